#include "codegen/storage.h"

#include "codegen/element_types.h"
#include "exec/environment.h"
#include "ir/layout.h"

int64_t pl_raw_stored_bytes(const pl_raw *raw)
{
    return pl_stored_bytes(raw->dtype, raw->layout, raw->shape);
}

static int64_t home_index(const pl_storage_plan *plan, const pl_tensor *tensor)
{
    return pl_map_get_index(&plan->home_by_buffer, (uint64_t)pl_raw_buffer(tensor->raw));
}

pl_home pl_storage_home(const pl_storage_plan *plan, const pl_tensor *tensor)
{
    return plan->homes.at[home_index(plan, tensor)];
}

static void settle(pl_storage_plan *plan, const pl_tensor *tensor, int area, int64_t offset)
{
    if (home_index(plan, tensor) >= 0)
        return;
    pl_map_put_index(&plan->home_by_buffer, (uint64_t)pl_raw_buffer(tensor->raw),
                     (int64_t)plan->homes.count);
    PL_PUSH(&plan->homes, (pl_home){area, offset});
}

/* Ports on one buffer, or of one name, are one argument. */
static pl_kernel_argument *argument_for(pl_storage_plan *plan, pl_map *by_name,
                                        const pl_tensor *port, const char *name)
{
    if (home_index(plan, port) < 0 && pl_map_get_index(by_name, PL_KEY(name)) < 0) {
        pl_map_put_index(by_name, PL_KEY(name), (int64_t)plan->arguments.count);
        PL_PUSH(&plan->arguments, (pl_kernel_argument){name, port->raw});
    }
    settle(plan, port, PL_AREA_FIRST_ARGUMENT + (int)pl_map_get_index(by_name, PL_KEY(name)), 0);
    return &plan->arguments.at[pl_storage_home(plan, port).area - PL_AREA_FIRST_ARGUMENT];
}

static void settle_arguments(pl_storage_plan *plan, const pl_function *root)
{
    pl_map by_name = {0};
    for (size_t i = 0; i < root->incasts.count; i++)
        argument_for(plan, &by_name, root->incasts.at[i].tensor, pl_incast_name(NULL, root, i))
            ->is_input = true;
    for (size_t i = 0; i < root->outcasts.count; i++)
        argument_for(plan, &by_name, root->outcasts.at[i].tensor, pl_outcast_name(NULL, root, i))
            ->is_output = true;
    pl_map_release(&by_name);
}

static pl_status reserve(const pl_tensor *tensor, int64_t *end, int64_t *offset, pl_error *err)
{
    const int64_t bytes = pl_raw_stored_bytes(tensor->raw);
    if (bytes < 0 || *end > INT64_MAX / 4)
        return pl_fail(err, PL_UNDECIDED, "%%%lld is %s, and so has no fixed place",
                       (long long)tensor->magic, pl_ints_text(tensor->raw->shape));
    *offset = pl_round_up(*end, PL_BLOCK_BYTES);
    *end = *offset + bytes;
    return PL_OK;
}

static pl_status settle_constant(pl_storage_plan *plan, const pl_op *op, pl_error *err)
{
    if (!op->constant || op->output_count != 1 ||
        op->constant->device.shape != op->outputs[0]->raw->shape ||
        !pl_runtime_has_type(op->outputs[0]->raw->dtype))
        return pl_fail(err, PL_UNDECIDED, "the runtime cannot store the constant !%lld",
                       (long long)op->magic);
    pl_kernel_constant entry = {op};
    PL_TRY(reserve(op->outputs[0], &plan->constant_bytes, &entry.offset, err));
    PL_PUSH(&plan->constants, entry);
    settle(plan, op->outputs[0], PL_AREA_CONSTANTS, entry.offset);
    return PL_OK;
}

/* Without GlobalMemoryReuse there are no planned places, and each tensor gets its own. */
static pl_status settle_intermediates(pl_storage_plan *plan, const pl_function *root, pl_error *err)
{
    for (size_t i = 0; i < root->tensors.count; i++) {
        const pl_tensor *tensor = root->tensors.at[i];
        const pl_storage *place = &tensor->storage;
        if (!place->assigned || !pl_tensor_is_used(tensor) || home_index(plan, tensor) >= 0)
            continue;
        int64_t end = place->start, offset;
        PL_TRY(reserve(tensor, &end, &offset, err));
        settle(plan, tensor, PL_AREA_WORKSPACE, place->start);
        plan->workspace_bytes = PL_MAX(plan->workspace_bytes, end);
    }
    for (size_t i = 0; i < root->tensors.count; i++) {
        const pl_tensor *tensor = root->tensors.at[i];
        if (!pl_tensor_is_used(tensor) || home_index(plan, tensor) >= 0)
            continue;
        int64_t offset;
        PL_TRY(reserve(tensor, &plan->workspace_bytes, &offset, err));
        settle(plan, tensor, PL_AREA_WORKSPACE, offset);
    }
    return PL_OK;
}

pl_status pl_storage_plan_make(const pl_function *root, pl_storage_plan *plan, pl_error *err)
{
    settle_arguments(plan, root);
    for (size_t i = 0; i < plan->arguments.count; i++)
        if (!pl_runtime_has_type(plan->arguments.at[i].raw->dtype))
            return pl_fail(err, PL_UNDECIDED, "the runtime has no %s",
                           pl_dtype_name(plan->arguments.at[i].raw->dtype));
    PL_EACH_OP (op, root)
        if (op->opcode == PL_OP_CONSTANT)
            PL_TRY(settle_constant(plan, op, err));
    return settle_intermediates(plan, root, err);
}

void pl_storage_plan_release(pl_storage_plan *plan)
{
    PL_VEC_FREE(&plan->arguments);
    PL_VEC_FREE(&plan->constants);
    PL_VEC_FREE(&plan->homes);
    pl_map_release(&plan->home_by_buffer);
}

void *pl_storage_constants(const pl_storage_plan *plan)
{
    char *bytes = pl_alloc((size_t)plan->constant_bytes, 1);
    for (size_t i = 0; i < plan->constants.count; i++) {
        const pl_op *op = plan->constants.at[i].op;
        const pl_raw *raw = op->outputs[0]->raw;
        pl_store_array(&op->constant->device, raw->dtype, raw->layout,
                       bytes + plan->constants.at[i].offset);
    }
    return bytes;
}
