/* Element types, layouts, memories and pipes. The numbers are those of PyPTO's current dumps. */
#ifndef PL_IR_TYPES_H
#define PL_IR_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PL_MAX_RANK = 8 };

typedef enum pl_dtype {
    PL_INT4,
    PL_INT8,
    PL_INT16,
    PL_INT32,
    PL_INT64,
    PL_FP8,
    PL_FP16,
    PL_FP32,
    PL_BF16,
    PL_HF4,
    PL_HF8,
    PL_UINT8,
    PL_UINT16,
    PL_UINT32,
    PL_UINT64,
    PL_BOOL,
    PL_DOUBLE,
    PL_FP8E4M3,
    PL_FP8E5M2,
    PL_FP8E8M0,
    PL_FP4_E2M1X2,
    PL_FP4_E1M2X2,
    PL_FP4_E2M1,
    PL_FP4_E1M2,
    PL_DTYPE_UNKNOWN,
} pl_dtype;

typedef enum pl_layout {
    PL_LAYOUT_ND,
    PL_LAYOUT_NZ,
    PL_LAYOUT_NC1HWC0,
    PL_LAYOUT_NDC1HWC0,
    PL_LAYOUT_FRACTAL_Z,
    PL_LAYOUT_FRACTAL_Z_3D,
    PL_LAYOUT_UNKNOWN,
} pl_layout;

typedef enum pl_memory {
    PL_MEM_UB,
    PL_MEM_L1,
    PL_MEM_L0A,
    PL_MEM_L0B,
    PL_MEM_L0C,
    PL_MEM_FIX,
    PL_MEM_FIX_QUANT_PRE,
    PL_MEM_FIX_RELU_PRE,
    PL_MEM_FIX_RELU_POST,
    PL_MEM_FIX_QUANT_POST,
    PL_MEM_FIX_ELT_ANTIQ,
    PL_MEM_FIX_MTE2_ANTIQ,
    PL_MEM_BT,
    PL_MEM_L2,
    PL_MEM_L3,
    PL_MEM_DDR,
    PL_MEM_HOST1,
    PL_MEM_FAR1,
    PL_MEM_FAR2,
    PL_MEM_WORKSPACE,
    PL_MEM_VECTOR_REG,
    PL_MEM_L0AMX,
    PL_MEM_L0BMX,
    PL_MEM_UNKNOWN,
} pl_memory;

typedef enum pl_pipe {
    PL_PIPE_S,
    PL_PIPE_V,
    PL_PIPE_M,
    PL_PIPE_MTE1,
    PL_PIPE_MTE2,
    PL_PIPE_MTE3,
    PL_PIPE_ALL,
    PL_PIPE_MTE4,
    PL_PIPE_MTE5,
    PL_PIPE_V2,
    PL_PIPE_FIX,
    PL_PIPE_UNKNOWN,
} pl_pipe;

/* Names carry no DT_, TILEOP_, MEM_ or PIPE_ prefix: "FP32", "NZ", "DEVICE_DDR", "MTE2". Lookups
 * ignore letter case and give the UNKNOWN value for any other name. */
const char *pl_dtype_name(pl_dtype dtype);
pl_dtype pl_dtype_named(const char *name);
const char *pl_layout_name(pl_layout layout);
const char *pl_memory_name(pl_memory memory);
pl_memory pl_memory_named(const char *name);
const char *pl_pipe_name(pl_pipe pipe);
pl_pipe pl_pipe_named(const char *name);

bool pl_memory_is_on_chip(pl_memory memory);

int pl_dtype_bits(pl_dtype dtype);
/* The bytes that `count` packed elements take. */
int64_t pl_dtype_bytes(pl_dtype dtype, int64_t count);
bool pl_dtype_is_float(pl_dtype dtype);
bool pl_dtype_is_signed(pl_dtype dtype);
/* False for the few narrow float types whose encoding is not published. */
bool pl_dtype_is_executable(pl_dtype dtype);
/* The finite range. */
double pl_dtype_lowest(pl_dtype dtype);
double pl_dtype_highest(pl_dtype dtype);
/* Whether every value of `narrow` is a value of `wide`. */
bool pl_dtype_holds(pl_dtype wide, pl_dtype narrow);

/* What storing a value as this type leaves of it. Floats round to nearest even and overflow to
 * infinity, integers truncate and wrap, and a NaN passes untouched, payload and all. */
double pl_dtype_round(pl_dtype dtype, double value);
void pl_dtype_round_all(pl_dtype dtype, double *values, size_t count);
/* Between values and packed little-endian elements. Integers are exact up to 2^53. */
void pl_dtype_decode(pl_dtype dtype, const void *bytes, double *values, size_t count);
void pl_dtype_encode(pl_dtype dtype, const double *values, void *bytes, size_t count);
/* Truncates and saturates; NaN gives 0. */
int64_t pl_real_to_int(double value);

#endif
