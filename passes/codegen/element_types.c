#include "codegen/element_types.h"

#include "ir/layout.h"

static const char *const type_names[PL_DTYPE_UNKNOWN + 1] = {
    [PL_INT8] = "int8_t",     [PL_INT16] = "int16_t",   [PL_INT32] = "int32_t",
    [PL_INT64] = "int64_t",   [PL_UINT8] = "uint8_t",   [PL_UINT16] = "uint16_t",
    [PL_UINT32] = "uint32_t", [PL_UINT64] = "uint64_t", [PL_BOOL] = "uint8_t",
    [PL_FP16] = "half",       [PL_BF16] = "bfloat16_t", [PL_FP32] = "float",
    [PL_DOUBLE] = "double",
};

bool pl_runtime_has_type(pl_dtype dtype)
{
    return type_names[dtype] != NULL;
}

const char *pl_element_type_name(pl_dtype dtype)
{
    return type_names[dtype] ? type_names[dtype] : pl_dtype_name(dtype);
}

void pl_store_array(const pl_array *array, pl_dtype dtype, pl_layout layout, void *bytes)
{
    for (size_t done = 0; done < array->count;) {
        const pl_stored_run run = pl_stored_run_at(dtype, layout, array->shape, (int64_t)done);
        pl_dtype_encode(dtype, array->values + done,
                        (char *)bytes + pl_dtype_bytes(dtype, run.place), (size_t)run.length);
        done += (size_t)run.length;
    }
}

void pl_load_array(const void *bytes, pl_layout layout, pl_array *array)
{
    const pl_dtype dtype = array->dtype;
    for (size_t done = 0; done < array->count;) {
        const pl_stored_run run = pl_stored_run_at(dtype, layout, array->shape, (int64_t)done);
        pl_dtype_decode(dtype, (const char *)bytes + pl_dtype_bytes(dtype, run.place),
                        array->values + done, (size_t)run.length);
        done += (size_t)run.length;
    }
}
