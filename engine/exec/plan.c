/* Refuses what cannot be executed before anything runs, so that the answer does not depend on which
 * boxes an environment leaves empty, and so that the rest of exec/ may trust counts and ranks. */
#include "exec/plan.h"

#include "ops/keys.h"
#include "ops/ops.h"

/* Far more than a K axis has tiles. It bounds the walk on a graph with a cycle. */
enum { LONGEST_SUM = 4096 };

int pl_op_updated_input(const pl_op *op)
{
    const pl_op_family family = pl_op_info_of(op)->family;
    if (family != PL_FAMILY_OTHER && family != PL_FAMILY_MARKER && op->opcode != PL_OP_ASSEMBLE_SSA)
        return -1;
    if (op->output_count == 0 || op->input_count == 0 || pl_op_reinterprets(op))
        return -1;
    const int input = op->opcode == PL_OP_ASSEMBLE_SSA ? 1 : pl_op_in_place_input(op);
    return input < op->input_count ? input : -1;
}

static double row_bits(const pl_tensor *tensor)
{
    const int rank = tensor->shape->count;
    return (rank ? (double)tensor->shape->at[rank - 1] : 1) * pl_dtype_bits(tensor->raw->dtype);
}

bool pl_op_reinterprets(const pl_op *op)
{
    if (op->opcode == PL_OP_PACK || op->opcode == PL_OP_UNPACK)
        return true;
    if (op->opcode != PL_OP_VIEW && op->opcode != PL_OP_VIEW_TYPE)
        return false;
    const pl_tensor *from = op->inputs[0], *to = op->outputs[0];
    if (from->raw->dtype == to->raw->dtype || op->move.to == PL_MEM_BT || to->memory == PL_MEM_BT)
        return false;
    return op->opcode == PL_OP_VIEW_TYPE ||
           (from->memory == to->memory && row_bits(from) == row_bits(to));
}

const pl_tensor *pl_store_sum_start(const pl_op *store)
{
    const pl_tensor *partial = store->inputs[0];
    for (int link = 0; link < LONGEST_SUM; link++) {
        const pl_op *matmul = NULL;
        PL_EACH_USE (use, partial->producers)
            if (pl_op_in_family(use->op, PL_FAMILY_MATMUL))
                matmul = use->op;
        if (!matmul)
            return NULL;
        const int operands = matmul->opcode == PL_OP_A_MULACC_B ? 3 : 2;
        if (matmul->input_count > operands && pl_attrs_flag(matmul->attrs, PL_KEY_GM_ACC))
            return matmul->inputs[matmul->input_count - 1];
        if (operands == 2)
            return NULL;
        partial = matmul->inputs[2];
    }
    return NULL;
}

void pl_op_visit_expressions(const pl_op *op, pl_syms_visitor *visit, void *context)
{
    const pl_syms *own[] = {op->move.dyn_offset, op->move.valid_shape, op->move.raw_shape,
                            op->call.linear ? op->call.linear : op->call.words};
    for (size_t k = 0; k < PL_COUNT_OF(own); k++)
        if (own[k])
            visit(context, own[k]);
    for (int k = 0; k < op->output_count; k++) {
        if (op->outputs[k]->dyn_offset)
            visit(context, op->outputs[k]->dyn_offset);
        if (op->outputs[k]->valid_shape)
            visit(context, op->outputs[k]->valid_shape);
    }
    for (int k = 0; op->attrs && k < op->attrs->count; k++) {
        const pl_attr *attr = &op->attrs->at[k];
        if (attr->kind == PL_ATTR_SYMS)
            visit(context, attr->syms);
        else if (attr->kind == PL_ATTR_SYM)
            visit(context, pl_syms_of(&attr->sym, 1));
    }
}

static pl_status check_tensor(const pl_tensor *tensor, pl_error *err)
{
    const long long magic = tensor->magic;
    if (tensor->undeclared || !tensor->shape || !tensor->raw->shape)
        return pl_fail(err, PL_UNDECIDED, "the file does not give the type of %%%lld", magic);
    if (tensor->shape->count > PL_MAX_RANK || tensor->raw->shape->count > PL_MAX_RANK)
        return pl_fail(err, PL_UNDECIDED, "%%%lld has more than %d axes", magic, PL_MAX_RANK);
    if (!pl_dtype_is_executable(tensor->raw->dtype))
        return pl_fail(err, PL_UNDECIDED, "%%%lld has the type %s, which cannot be executed", magic,
                       pl_dtype_name(tensor->raw->dtype));
    return PL_OK;
}

static pl_status check_call(const pl_op *call, const pl_map *leaf_plans, pl_error *err)
{
    if (!leaf_plans)
        return pl_fail(err, PL_FAULT, "a leaf cannot make calls");
    const pl_plan *leaf = pl_map_get(leaf_plans, call->call.callee);
    if (!leaf)
        return pl_fail(err, PL_UNDECIDED,
                       "the function that it calls, of hash %llu, is not at hand",
                       (unsigned long long)call->call.callee);
    const pl_function *callee = leaf->function;
    if ((size_t)call->input_count != callee->incasts.count ||
        (size_t)call->output_count != callee->outcasts.count)
        return pl_fail(
            err, PL_FAULT, "it has %d inputs and %d outputs, but its leaf has %zu and %zu",
            call->input_count, call->output_count, callee->incasts.count, callee->outcasts.count);
    return PL_OK;
}

static pl_status check_op(const pl_op *op, const pl_map *leaf_plans, pl_error *err)
{
    const pl_op_info *info = pl_op_info_of(op);
    const bool addressed = info->family == PL_FAMILY_READ || info->family == PL_FAMILY_WRITE;
    if (info->family == PL_FAMILY_CALL)
        PL_TRY(check_call(op, leaf_plans, err));
    else if (info->family != PL_FAMILY_MARKER && !addressed && !info->kernel)
        return pl_fail(err, PL_UNDECIDED, "the opcode %s cannot be executed", op->name);
    if (op->input_count < info->fewest_inputs || op->input_count > info->most_inputs ||
        (info->results > 0 && op->output_count == 0))
        return pl_fail(err, PL_FAULT, "it cannot have %d inputs and %d outputs", op->input_count,
                       op->output_count);
    for (int k = 0; k < op->input_count; k++)
        PL_TRY(check_tensor(op->inputs[k], err));
    for (int k = 0; k < op->output_count; k++)
        PL_TRY(check_tensor(op->outputs[k], err));
    return PL_OK;
}

static bool is_filled_here(const pl_tensor *tensor)
{
    for (const pl_tensor *other = tensor->raw->first_tensor; other; other = other->next_on_raw)
        PL_EACH_USE (use, other->producers)
            if (!pl_op_has_trait(use->op, PL_ALLOCATES))
                return true;
    return false;
}

/* No file says which calls run together and pass such tensors. */
static pl_status check_own_core(const pl_op *op, pl_error *err)
{
    for (int k = 0; k < op->input_count; k++)
        if (pl_memory_is_on_chip(op->inputs[k]->memory) && !is_filled_here(op->inputs[k]))
            return pl_fail(err, PL_UNDECIDED, "it takes %%%lld on chip from a call on another core",
                           (long long)op->inputs[k]->magic);
    return PL_OK;
}

pl_status pl_plan_make(pl_plan *plan, const pl_graph *graph, const pl_function *function,
                       const pl_map *leaf_plans, const pl_op **culprit, pl_error *err)
{
    *plan = (pl_plan){.function = function};
    PL_EACH_OP (op, function) {
        *culprit = op;
        PL_TRY(check_op(op, leaf_plans, err));
        if (!leaf_plans && pl_graph_has(graph, PL_PROP_MIXED_SPLIT))
            PL_TRY(check_own_core(op, err));
    }
    *culprit = NULL;
    for (int port = 0; port < pl_port_count(function); port++)
        PL_TRY(check_tensor(pl_port_tensor(function, port), err));
    PL_TRY(pl_plan_order(plan, graph, leaf_plans, culprit, err));
    pl_plan_allocate(plan, graph, leaf_plans);
    pl_plan_find_contested(plan);
    return PL_OK;
}

void pl_plan_release(pl_plan *plan)
{
    PL_VEC_FREE(&plan->order);
    PL_VEC_FREE(&plan->allocations);
    PL_VEC_FREE(&plan->contested);
    PL_VEC_FREE(&plan->joined_ports);
    free(plan->allocation_of);
    free((void *)plan->anchors);
}
