/* Names and sizes. The arithmetic of the element types is in numbers.c. */
#include "ir/types.h"

#include "ir/platform.h"

#include <strings.h>

static const char *const dtype_names[] = {
    "INT4",   "INT8",    "INT16",   "INT32",   "INT64",      "FP8",        "FP16",     "FP32",
    "BF16",   "HF4",     "HF8",     "UINT8",   "UINT16",     "UINT32",     "UINT64",   "BOOL",
    "DOUBLE", "FP8E4M3", "FP8E5M2", "FP8E8M0", "FP4_E2M1X2", "FP4_E1M2X2", "FP4_E2M1", "FP4_E1M2"};
static const char *const layout_names[] = {"ND",       "NZ",        "NC1HWC0",
                                           "NDC1HWC0", "FRACTAL_Z", "FRACTAL_Z_3D"};
static const char *const memory_names[] = {"UB",
                                           "L1",
                                           "L0A",
                                           "L0B",
                                           "L0C",
                                           "FIX",
                                           "FIX_QUANT_PRE",
                                           "FIX_RELU_PRE",
                                           "FIX_RELU_POST",
                                           "FIX_QUANT_POST",
                                           "FIX_ELT_ANTIQ",
                                           "FIX_MTE2_ANTIQ",
                                           "BT",
                                           "L2",
                                           "L3",
                                           "DEVICE_DDR",
                                           "HOST1",
                                           "FAR1",
                                           "FAR2",
                                           "WORKSPACE",
                                           "VECTOR_REG",
                                           "L0AMX",
                                           "L0BMX"};
static const char *const pipe_names[] = {"S",   "V",    "M",    "MTE1", "MTE2", "MTE3",
                                         "ALL", "MTE4", "MTE5", "V2",   "FIX"};

const pl_platform pl_platform_a2 = {
    .capacity = {[PL_MEM_UB] = 192 << 10,
                 [PL_MEM_L1] = 512 << 10,
                 [PL_MEM_L0A] = 64 << 10,
                 [PL_MEM_L0B] = 64 << 10,
                 [PL_MEM_L0C] = 128 << 10,
                 [PL_MEM_BT] = 1 << 10,
                 [PL_MEM_FIX_QUANT_PRE] = 2 << 10},
    .needs_vector_barrier = true,
};

const pl_platform pl_platform_950 = {
    .capacity = {[PL_MEM_UB] = 248 << 10,
                 [PL_MEM_L1] = 512 << 10,
                 [PL_MEM_L0A] = 64 << 10,
                 [PL_MEM_L0B] = 64 << 10,
                 [PL_MEM_L0C] = 256 << 10,
                 [PL_MEM_BT] = 4 << 10,
                 [PL_MEM_FIX_QUANT_PRE] = 4 << 10},
};

static const char *name_at(const char *const *names, unsigned count, unsigned index)
{
    return index < count ? names[index] : "UNKNOWN";
}

static unsigned index_of(const char *const *names, unsigned count, const char *name)
{
    unsigned index = 0;
    while (index < count && strcasecmp(names[index], name) != 0)
        index++;
    return index;
}

const char *pl_dtype_name(pl_dtype dtype)
{
    return name_at(dtype_names, PL_DTYPE_UNKNOWN, dtype);
}

pl_dtype pl_dtype_named(const char *name)
{
    return index_of(dtype_names, PL_DTYPE_UNKNOWN, name);
}

const char *pl_layout_name(pl_layout layout)
{
    return name_at(layout_names, PL_LAYOUT_UNKNOWN, layout);
}

const char *pl_memory_name(pl_memory memory)
{
    return name_at(memory_names, PL_MEM_UNKNOWN, memory);
}

pl_memory pl_memory_named(const char *name)
{
    return index_of(memory_names, PL_MEM_UNKNOWN, name);
}

const char *pl_pipe_name(pl_pipe pipe)
{
    return name_at(pipe_names, PL_PIPE_UNKNOWN, pipe);
}

pl_pipe pl_pipe_named(const char *name)
{
    return index_of(pipe_names, PL_PIPE_UNKNOWN, name);
}

bool pl_memory_is_on_chip(pl_memory memory)
{
    return memory <= PL_MEM_BT || (memory >= PL_MEM_VECTOR_REG && memory < PL_MEM_UNKNOWN);
}
