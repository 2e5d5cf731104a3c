#include "tensor/ge/types.h"

#include "base/memory.h"

#include <strings.h>

static const struct {
    const char *name;
    int number;
    pl_dtype dtype;
} dtypes[] = {
    {"DT_FLOAT", 1, PL_FP32},
    {"DT_FLOAT16", 2, PL_FP16},
    {"DT_INT8", 3, PL_INT8},
    {"DT_UINT8", 4, PL_UINT8},
    {"DT_INT16", 5, PL_INT16},
    {"DT_UINT16", 6, PL_UINT16},
    {"DT_INT32", 7, PL_INT32},
    {"DT_INT64", 8, PL_INT64},
    {"DT_UINT32", 9, PL_UINT32},
    {"DT_UINT64", 10, PL_UINT64},
    {"DT_BOOL", 11, PL_BOOL},
    {"DT_DOUBLE", 12, PL_DOUBLE},
    {"DT_BF16", 27, PL_BF16},
    {"DT_BFLOAT16", 27, PL_BF16},
    {"DT_INT4", 28, PL_INT4},
    {"DT_HIFLOAT8", 33, PL_HF8},
    {"DT_FLOAT8_E5M2", 34, PL_FP8E5M2},
    {"DT_FLOAT8_E4M3FN", 35, PL_FP8E4M3},
    {"DT_FLOAT8_E8M0", 36, PL_FP8E8M0},
    {"DT_FLOAT4_E2M1", 39, PL_FP4_E2M1},
    {"DT_FLOAT4_E1M2", 40, PL_FP4_E1M2},
};

pl_dtype pl_ge_dtype_named(const char *name)
{
    for (size_t i = 0; i < PL_COUNT_OF(dtypes); i++)
        if (strcasecmp(name, dtypes[i].name) == 0)
            return dtypes[i].dtype;
    return PL_DTYPE_UNKNOWN;
}

pl_dtype pl_ge_dtype_numbered(int64_t number)
{
    for (size_t i = 0; i < PL_COUNT_OF(dtypes); i++)
        if (number == dtypes[i].number)
            return dtypes[i].dtype;
    return PL_DTYPE_UNKNOWN;
}
