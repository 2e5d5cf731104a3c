/* GE's element types, as its graph dumps name them and its data dumps number them. */
#ifndef PL_TENSOR_GE_TYPES_H
#define PL_TENSOR_GE_TYPES_H

#include "ir/types.h"

/* PL_DTYPE_UNKNOWN for one that we have no counterpart of, such as DT_STRING. */
pl_dtype pl_ge_dtype_named(const char *name);
/* In the numbering of files, which is not that of GE's programming interface. */
pl_dtype pl_ge_dtype_numbered(int64_t number);

#endif
