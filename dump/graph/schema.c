#include "graph/schema.h"

#include "ir/query.h"
#include "ops/ops.h"

#include <inttypes.h>

const char *const pl_move_kind_names[] = {"none",    "view",     "assemble", "convert",
                                          "copy_in", "copy_out", NULL};

locale_t pl_use_plain_numbers(void)
{
    static _Thread_local locale_t plain;
    if (!plain)
        plain = pl_must_have(newlocale(LC_ALL_MASK, "C", NULL));
    return uselocale(plain);
}

pl_move_kind pl_move_kind_of(pl_opcode opcode)
{
    switch (opcode) {
    case PL_OP_VIEW:
    case PL_OP_SLICE:
        return PL_MOVE_VIEW;
    case PL_OP_ASSEMBLE:
    case PL_OP_ASSEMBLE_SSA:
    case PL_OP_CONTRACT:
    case PL_OP_ATOMIC_RMW:
        return PL_MOVE_ASSEMBLE;
    case PL_OP_CONVERT:
        return PL_MOVE_CONVERT;
    default:
        return pl_ops[opcode].family == PL_FAMILY_READ    ? PL_MOVE_COPY_IN
               : pl_ops[opcode].family == PL_FAMILY_WRITE ? PL_MOVE_COPY_OUT
                                                          : PL_MOVE_NONE;
    }
}

static const pl_syms *unless_empty(const pl_syms *list)
{
    return list && list->count ? list : NULL;
}

pl_move pl_move_carried(const pl_move *move)
{
    pl_move carried = {move->kind, PL_MEM_UNKNOWN, PL_MEM_UNKNOWN};
    if (move->kind == PL_MOVE_NONE)
        return carried;
    if (move->kind == PL_MOVE_CONVERT || pl_move_writes(move->kind))
        carried.from = move->from;
    if (!pl_move_writes(move->kind))
        carried.to = move->to;
    if (move->kind == PL_MOVE_CONVERT)
        return carried;
    carried.dyn_offset = unless_empty(move->dyn_offset);
    carried.valid_shape = unless_empty(move->valid_shape);
    if (pl_move_is_copy(move->kind)) {
        carried.shape = unless_empty(move->shape);
        carried.raw_shape = unless_empty(move->raw_shape);
    } else if (move->offset && move->offset->count) {
        carried.offset = move->offset;
    }
    return carried;
}

bool pl_call_next_group(const pl_call *call, pl_call_group *group)
{
    if (!call->words || !call->group_sizes || group->number >= call->group_sizes->count)
        return false;
    int64_t size = call->group_sizes->at[group->number++];
    group->start += group->count;
    group->count = (int)PL_MIN(PL_MAX(size, 0), call->words->count - group->start);
    group->words = call->words->at + group->start;
    return true;
}

static const char barrier_key[] = "vector_barrier";

bool pl_platforms_equal(const pl_platform *a, const pl_platform *b)
{
    return a->needs_vector_barrier == b->needs_vector_barrier &&
           memcmp(a->capacity, b->capacity, sizeof a->capacity) == 0;
}

const pl_attrs *pl_platform_describe(const pl_platform *platform)
{
    const pl_attrs *changes = NULL;
    for (pl_memory memory = 0; memory < PL_MEM_UNKNOWN; memory++) {
        int64_t bytes = platform->capacity[memory];
        if (bytes != pl_platform_a2.capacity[memory])
            changes = pl_attrs_with(changes, pl_attr_int(pl_memory_name(memory), bytes));
    }
    if (!platform->needs_vector_barrier)
        changes = pl_attrs_with(changes, pl_attr_bool(barrier_key, false));
    return changes;
}

bool pl_platform_from(const pl_attrs *description, pl_platform *platform)
{
    *platform = pl_platform_a2;
    for (int i = 0; description && i < description->count; i++) {
        const pl_attr *item = &description->at[i];
        pl_memory memory = pl_memory_named(item->key);
        if (strcmp(item->key, barrier_key) == 0)
            platform->needs_vector_barrier = pl_attrs_flag(description, barrier_key);
        else if (memory != PL_MEM_UNKNOWN && item->kind == PL_ATTR_INT && item->integer >= 0)
            platform->capacity[memory] = item->integer;
        else
            return false;
    }
    return true;
}

static int compare_raws(const void *left, const void *right)
{
    const pl_raw *a = *(const pl_raw *const *)left, *b = *(const pl_raw *const *)right;
    return a->magic != b->magic ? PL_COMPARE(a->magic, b->magic) : PL_COMPARE(a->slot, b->slot);
}

static void list_declared(const pl_function *function, pl_listing *listing)
{
    for (size_t i = 0; i < function->tensors.count; i++) {
        if (!function->tensors.at[i]->undeclared)
            PL_PUSH(&listing->tensors, function->tensors.at[i]);
    }
    for (size_t i = 0; i < function->raws.count; i++) {
        if (!pl_attrs_find(function->raws.at[i]->extra, PL_KEY_UNLISTED))
            PL_PUSH(&listing->raws, function->raws.at[i]);
    }
}

pl_listing pl_listing_of(const pl_function *function, bool as_vendor)
{
    pl_listing listing = {0};
    if (as_vendor) {
        list_declared(function, &listing);
        return listing;
    }
    pl_function_used_tensors(function, &listing.tensors);
    bool *listed = PL_NEW(bool, function->raws.count + 1), sorted = true;
    for (size_t i = 0; i < listing.tensors.count; i++) {
        const pl_raw *raw = listing.tensors.at[i]->raw;
        if (listed[raw->slot])
            continue;
        listed[raw->slot] = true;
        sorted &=
            !listing.raws.count || listing.raws.at[listing.raws.count - 1]->magic < raw->magic;
        PL_PUSH(&listing.raws, raw);
    }
    if (!sorted)
        PL_SORT(&listing.raws, compare_raws);
    free(listed);
    return listing;
}

void pl_listing_release(pl_listing *listing)
{
    PL_VEC_FREE(&listing->tensors);
    PL_VEC_FREE(&listing->raws);
}

pl_raw *pl_raw_add_unlisted(pl_function *function, int64_t magic)
{
    pl_raw *raw = pl_raw_add(function, magic, PL_DTYPE_UNKNOWN, pl_ints_of(NULL, 0));
    raw->extra = PL_ATTRS(pl_attr_bool(PL_KEY_UNLISTED, true));
    return raw;
}

static pl_status fill_array(pl_array *array, pl_dtype dtype, const pl_ints *shape,
                            const pl_reals *values, pl_error *err)
{
    if (!shape || (values->count != 1 && pl_ints_product(shape) != (int64_t)values->count))
        return pl_fail(err, PL_BAD_INPUT, "%zu values do not fill a constant of shape %s",
                       values->count, shape ? pl_ints_text(shape) : "unknown");
    PL_TRY(pl_array_init(array, dtype, shape, err));
    for (size_t i = 0; i < array->count; i++)
        array->values[i] = values->at[values->count == 1 ? 0 : i];
    return PL_OK;
}

pl_status pl_op_set_values(pl_op *op, pl_dtype dtype, const pl_ints *shape, const pl_reals *ideal,
                           const pl_reals *device, pl_error *err)
{
    pl_array arrays[2] = {0};
    pl_constant *constant = NULL;
    pl_status status = fill_array(&arrays[0], dtype, shape, ideal, err);
    if (status == PL_OK && device->count)
        status = fill_array(&arrays[1], dtype, shape, device, err);
    if (status == PL_OK)
        status = pl_constant_new(&arrays[0], device->count ? &arrays[1] : NULL, &constant, err);
    pl_op_set_constant(op, constant);
    pl_constant_free(constant);
    pl_array_release(&arrays[0]);
    pl_array_release(&arrays[1]);
    return status;
}

pl_status pl_op_set_stored(pl_op *op, pl_constant_store *constants, const char *hash, pl_error *err)
{
    enum { DIGITS = 16 };
    if (strlen(hash) != DIGITS || strspn(hash, "0123456789abcdefABCDEF") != DIGITS)
        return pl_fail(err, PL_BAD_INPUT, "a constant's hash has %d hexadecimal digits", DIGITS);
    pl_constant *constant;
    PL_TRY(pl_constant_store_get(constants, strtoull(hash, NULL, 16), &constant, err));
    pl_op_set_constant(op, constant);
    pl_constant_free(constant);
    return PL_OK;
}

bool pl_constant_has_own_device_value(const pl_constant *constant)
{
    for (size_t i = 0; i < constant->ideal.count; i++) {
        double rounded = pl_dtype_round(constant->ideal.dtype, constant->ideal.values[i]);
        if (!pl_reals_identical(rounded, constant->device.values[i]))
            return true;
    }
    return false;
}

void pl_print_constant_hash(pl_text *text, uint64_t hash)
{
    pl_text_printf(text, "%016" PRIx64, hash);
}
