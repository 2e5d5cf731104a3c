/* The --config file: PyPTO's tile_fwk_config.json in either of its layouts, with two sections of
 * our own. docs/compile.md lists the keys. Their letter case does not matter. */
#ifndef PL_DFX_CONFIG_H
#define PL_DFX_CONFIG_H

#include "dfx/compile.h"

/* Limits on what the file and the flags may ask for. */
#define PL_MAX_TILE_EXTENT ((int64_t)1 << 30)
#define PL_MAX_MEMORY_BYTES ((int64_t)1 << 40)

/* Lays the file over `options`, whose plan is made, and over `platform`. Keys and passes that we
 * lack are ignored, except in our own sections, where they add a line to `warnings`. */
pl_status pl_config_apply(const char *path, pl_compile_options *options, pl_platform *platform,
                          pl_names *warnings, pl_error *err);

/* "fp32", "fp16" or "bf16", in any letter case. */
pl_status pl_precision_named(const char *name, pl_dtype *precision, pl_error *err);

/* The value for pl_tuning.keep_fp32: interned, or NULL if there are none. */
const char *pl_origins_join(const pl_names *origins);

#endif
