/* Plans each function once, then steps through the entry's ops and those of the leaves it calls.
 * A buffer is freed after the last op that names it. */
#include "exec/machine.h"

#include "ir/call_origins.h"

#include "ir/opaque.h"

typedef struct interpreter {
    pl_machine machine;
    PL_VEC(pl_frame *) frames;
    pl_map leaf_frames, leaf_plans; /* by hash */
} interpreter;

const char *pl_site_origin(pl_site site)
{
    return pl_op_origin_under(site.function, site.op, site.call);
}

const char *pl_site_text(pl_site site)
{
    if (!site.op)
        return "";
    pl_text text = {0};
    pl_text_printf(&text, "!%lld %s", (long long)site.op->magic, site.op->name);
    if (site.call)
        pl_text_printf(&text, " in leaf %d, called by !%lld", site.function->program_id,
                       (long long)site.call->magic);
    return pl_text_intern(&text);
}

static pl_status add_frame(interpreter *self, const pl_function *function, const pl_op *call,
                           pl_frame **out)
{
    pl_machine *machine = &self->machine;
    pl_frame *frame = *out = PL_NEW(pl_frame, 1);
    PL_PUSH(&self->frames, frame);
    *frame = (pl_frame){.machine = machine, .call = call, .first_call = call};
    machine->site = (pl_site){function, NULL, call};
    PL_TRY(pl_plan_make(&frame->plan, machine->graph, function, call ? NULL : &self->leaf_plans,
                        &machine->site.op, machine->err));
    frame->own = PL_NEW(pl_buffer, frame->plan.allocations.count);
    frame->buffers = PL_NEW(pl_buffer *, frame->plan.allocations.count);
    frame->outer = call ? PL_NEW(const pl_tensor *, function->tensors.count) : NULL;
    frame->extents = PL_NEW(const pl_ints *, function->tensors.count);
    frame->raw_shapes = PL_NEW(const pl_ints *, function->raws.count);
    return PL_OK;
}

static void free_frame(pl_frame *frame)
{
    for (size_t k = 0; frame->own && k < frame->plan.allocations.count; k++)
        pl_buffer_release(frame->machine, &frame->own[k]);
    free(frame->own);
    free((void *)frame->buffers);
    free((void *)frame->outer);
    free((void *)frame->extents);
    free((void *)frame->raw_shapes);
    pl_map_release(&frame->leaf_symbols);
    pl_plan_release(&frame->plan);
    free(frame);
}

static pl_status plan_leaves(interpreter *self, const pl_function *entry)
{
    PL_EACH_OP (op, entry) {
        const uint64_t hash = op->call.callee;
        if (op->opcode != PL_OP_CALL || pl_map_get(&self->leaf_frames, hash))
            continue;
        const pl_function *leaf = pl_graph_leaf(self->machine.graph, hash);
        if (!leaf)
            continue;
        pl_frame *frame;
        PL_TRY(add_frame(self, leaf, op, &frame));
        pl_map_put(&self->leaf_frames, hash, frame);
        pl_map_put(&self->leaf_plans, hash, &frame->plan);
    }
    return PL_OK;
}

/* Gives the frame fresh buffers, and makes it forget an earlier call. */
static void enter(pl_frame *frame)
{
    const pl_plan *plan = &frame->plan;
    for (size_t k = 0; k < plan->allocations.count; k++) {
        const pl_allocation *allocation = &plan->allocations.at[k];
        pl_buffer_release(frame->machine, &frame->own[k]);
        frame->own[k] = (pl_buffer){.count = allocation->elements,
                                    .id = frame->machine->buffer_count++,
                                    .grows = allocation->grows,
                                    .writer = PL_NO_STEP};
        frame->buffers[k] = &frame->own[k];
    }
    for (size_t k = 0; k < plan->contested.count; k++) {
        frame->own[plan->contested.at[k]].place = &plan->allocations.at[plan->contested.at[k]];
        frame->own[plan->contested.at[k]].home = frame;
    }
    const pl_function *function = plan->function;
    memset((void *)frame->extents, 0, function->tensors.count * sizeof *frame->extents);
    memset((void *)frame->raw_shapes, 0, function->raws.count * sizeof *frame->raw_shapes);
}

static pl_status bind_call(pl_frame *leaf, pl_frame *caller, const pl_op *call)
{
    const pl_function *function = leaf->plan.function;
    leaf->caller = caller;
    leaf->call = call;
    for (int port = 0; port < pl_port_count(function); port++) {
        const pl_tensor *inner = pl_port_tensor(function, port), *outer = pl_op_operand(call, port);
        const int allocation = leaf->plan.allocation_of[inner->slot];
        pl_buffer *buffer = pl_buffer_of(caller, outer);
        if (leaf->plan.allocations.at[allocation].port == port) {
            leaf->buffers[allocation] = buffer;
            leaf->outer[inner->slot] = outer;
        } else if (leaf->buffers[allocation] != buffer) {
            return pl_fail(leaf->machine->err, PL_FAULT,
                           "it passes two buffers, one of them %%%lld, for the leaf's %%%lld",
                           (long long)outer->magic, (long long)inner->magic);
        }
    }
    return PL_OK;
}

static void release_if_dead(pl_frame *frame, const pl_tensor *tensor, size_t position)
{
    const int index = frame->plan.allocation_of[tensor->slot];
    const pl_allocation *allocation = &frame->plan.allocations.at[index];
    if (allocation->last_use == (int)position && allocation->port == PL_NO_PORT &&
        !allocation->pinned)
        pl_buffer_release(frame->machine, &frame->own[index]);
}

static void release_dead(pl_frame *frame, size_t position)
{
    const pl_op *op = frame->plan.order.at[position];
    for (int k = 0; k < op->input_count; k++)
        release_if_dead(frame, op->inputs[k], position);
    for (int k = 0; k < op->output_count; k++)
        release_if_dead(frame, op->outputs[k], position);
}

static pl_status run_retyping(pl_frame *frame, const pl_op *op)
{
    pl_op retyping = *op;
    if (op->opcode == PL_OP_VIEW)
        retyping.opcode = PL_OP_VIEW_TYPE;
    if (frame->machine->options.mode == PL_IDEAL)
        frame->machine->run->reinterpreted = true;
    return pl_run_kernel(frame, &retyping);
}

static pl_status run_op(pl_frame *frame, const pl_op *op)
{
    frame->machine->site = (pl_site){frame->plan.function, op, frame->call};
    if (pl_op_reinterprets(op))
        return run_retyping(frame, op);
    if (op->opcode == PL_OP_VIEW_TYPE)
        return pl_run_read(frame, op);
    PL_TRY(pl_inherit(frame, op));
    switch (pl_op_info_of(op)->family) {
    case PL_FAMILY_MARKER:
        return PL_OK;
    case PL_FAMILY_READ:
        return pl_run_read(frame, op);
    case PL_FAMILY_WRITE:
        return pl_run_write(frame, op);
    case PL_FAMILY_RESHAPE:
        return pl_run_reshape(frame, op);
    default:
        return pl_run_kernel(frame, op);
    }
}

static pl_status run_call(interpreter *self, const pl_op *call)
{
    pl_frame *entry = self->machine.entry,
             *leaf = pl_map_get(&self->leaf_frames, call->call.callee);
    self->machine.site = (pl_site){entry->plan.function, call};
    enter(leaf);
    PL_TRY(bind_call(leaf, entry, call));
    for (size_t position = 0; position < leaf->plan.order.count; position++) {
        PL_TRY(run_op(leaf, leaf->plan.order.at[position]));
        release_dead(leaf, position);
    }
    return PL_OK;
}

static pl_status run_graph(interpreter *self)
{
    pl_machine *machine = &self->machine;
    const pl_function *function = pl_graph_entry(machine->graph);
    if (!function)
        return pl_fail(machine->err, PL_UNDECIDED, "there is no function to run");
    PL_TRY(plan_leaves(self, function));
    PL_TRY(add_frame(self, function, NULL, &machine->entry));
    pl_frame *entry = machine->entry;
    enter(entry);
    PL_TRY(pl_bind_arguments(entry));
    for (size_t position = 0; position < entry->plan.order.count; position++) {
        const pl_op *op = entry->plan.order.at[position];
        PL_TRY(op->opcode == PL_OP_CALL ? run_call(self, op) : run_op(entry, op));
        release_dead(entry, position);
    }
    machine->site = (pl_site){0};
    return pl_collect_outcasts(entry);
}

static void release_outcasts(pl_run *run)
{
    for (size_t k = 0; k < run->outcasts.count; k++) {
        pl_array_release(&run->outcasts.at[k].array);
        free(run->outcasts.at[k].writers);
    }
    PL_VEC_FREE(&run->outcasts);
}

static pl_status explain(const pl_machine *machine, pl_status status)
{
    pl_run *run = machine->run;
    release_outcasts(run);
    if (machine->site.op) {
        run->stopped_at = machine->site;
        pl_error_prepend(machine->err, "%s", pl_site_text(machine->site));
    }
    if (status != PL_FAULT || !run->guessed.op)
        return status;
    return pl_error_prefix(machine->err, PL_UNDECIDED, "after the valid extent at %s was guessed",
                           pl_site_text(run->guessed));
}

static void release_interpreter(interpreter *self)
{
    pl_machine *machine = &self->machine;
    for (size_t k = 0; k < self->frames.count; k++)
        free_frame(self->frames.at[k]);
    for (size_t k = 0; k < machine->scratch.count; k++)
        free(machine->scratch.at[k].bytes);
    PL_VEC_FREE(&machine->scratch);
    PL_VEC_FREE(&machine->reads);
    PL_VEC_FREE(&machine->writes);
    PL_VEC_FREE(&self->frames);
    pl_map_release(&machine->builtins);
    pl_map_release(&machine->started_sums);
    pl_map_release(&self->leaf_frames);
    pl_map_release(&self->leaf_plans);
}

pl_status pl_execute(const pl_graph *graph, const pl_environment *environment,
                     const pl_run_options *options, pl_run *run, pl_error *err)
{
    *run = (pl_run){0};
    if (pl_graph_is_opaque(graph))
        return pl_fail(err, PL_UNDECIDED, "%s", PL_OPAQUE_REASON);
    interpreter self = {{graph, environment, *options, run, err}};
    if (options->memory_limit <= 0)
        self.machine.options.memory_limit = pl_default_memory_limit();
    pl_status status = run_graph(&self);
    if (status != PL_OK)
        status = explain(&self.machine, status);
    release_interpreter(&self);
    return status;
}

void pl_run_release(pl_run *run)
{
    release_outcasts(run);
    PL_VEC_FREE(&run->steps);
}
