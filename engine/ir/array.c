#include "ir/array.h"

#include "base/map.h"
#include "base/memory.h"

pl_status pl_array_init(pl_array *array, pl_dtype dtype, const pl_ints *shape, pl_error *err)
{
    *array = (pl_array){0};
    int64_t count = pl_ints_product(shape);
    if (shape->count > PL_MAX_RANK)
        return pl_fail(err, PL_BAD_INPUT, "a tensor has %d axes; the limit is %d", shape->count,
                       PL_MAX_RANK);
    if (count < 0 || count > PL_MAX_ELEMENTS)
        return pl_fail(err, PL_BAD_INPUT,
                       "a tensor of shape %s is negative or past the limit of 2^30 elements",
                       pl_ints_text(shape));
    double *values = calloc((size_t)PL_MAX(count, 1), sizeof *values);
    if (!values)
        return pl_fail(err, PL_BAD_INPUT, "no memory for a tensor of shape %s",
                       pl_ints_text(shape));
    *array = (pl_array){dtype, shape, (size_t)count, values};
    return PL_OK;
}

pl_status pl_array_copy(pl_array *copy, const pl_array *array, pl_error *err)
{
    PL_TRY(pl_array_init(copy, array->dtype, array->shape, err));
    if (copy->count)
        memcpy(copy->values, array->values, copy->count * sizeof *copy->values);
    return PL_OK;
}

void pl_array_release(pl_array *array)
{
    free(array->values);
    *array = (pl_array){0};
}

void pl_shape_strides(const pl_ints *shape, int64_t strides[PL_MAX_RANK])
{
    uint64_t stride = 1;
    for (int axis = PL_MIN(shape->count, PL_MAX_RANK) - 1; axis >= 0; axis--) {
        strides[axis] = (int64_t)stride;
        stride *= (uint64_t)shape->at[axis];
    }
}

void pl_copy_strided(double *to, const int64_t *to_strides, const double *from,
                     const int64_t *from_strides, const int64_t *extents, int rank)
{
    while (rank > 0 && extents[0] == 1)
        rank--, extents++, to_strides++, from_strides++;
    if (rank == 0) {
        *to = *from;
    } else if (rank > 1) {
        for (int64_t i = 0; i < extents[0]; i++)
            pl_copy_strided(to + i * to_strides[0], to_strides + 1, from + i * from_strides[0],
                            from_strides + 1, extents + 1, rank - 1);
    } else if (extents[0] > 0 && to_strides[0] == 1 && from_strides[0] == 1) {
        memmove(to, from, (size_t)extents[0] * sizeof *to);
    } else {
        for (int64_t i = 0; i < extents[0]; i++)
            to[i * to_strides[0]] = from[i * from_strides[0]];
    }
}

pl_status pl_constant_new(pl_array *ideal, pl_array *device, pl_constant **out, pl_error *err)
{
    *out = NULL;
    pl_array rounded;
    if (!device) {
        device = &rounded;
        if (pl_array_copy(device, ideal, err) != PL_OK) {
            pl_array_release(ideal);
            return PL_BAD_INPUT;
        }
        pl_dtype_round_all(device->dtype, device->values, device->count);
    }
    size_t size = ideal->count * sizeof *ideal->values;
    uint64_t hash = pl_hash_mix(pl_interned_hash(ideal->shape), ideal->dtype);
    hash = pl_hash_mix(hash, pl_hash_bytes(ideal->values, size));

    pl_constant *constant = PL_NEW(pl_constant, 1);
    constant->ideal = constant->device = *ideal;
    if (memcmp(ideal->values, device->values, size) == 0) {
        free(device->values);
    } else {
        constant->device.values = device->values;
        hash = pl_hash_mix(hash, pl_hash_bytes(device->values, size));
    }
    constant->hash = hash;
    constant->references = 1;
    *ideal = *device = (pl_array){0};
    *out = constant;
    return PL_OK;
}

pl_constant *pl_constant_share(pl_constant *constant)
{
    if (constant)
        constant->references++;
    return constant;
}

void pl_constant_free(pl_constant *constant)
{
    if (!constant || --constant->references > 0)
        return;
    if (constant->device.values != constant->ideal.values)
        free(constant->device.values);
    free(constant->ideal.values);
    free(constant);
}
