/* Races between the pipes of a leaf, and flags that do not pair up.
 *
 * A pipe finishes its ops in list order, so "what pipe P knows to be finished" is one list position
 * for each other pipe: a vector clock. A flag carries its setter's clock to its waiter. */
#include "judge/rules/rule.h"
#include "judge/rules/segments.h"
#include "ops/ops.h"

enum { PIPES = PL_PIPE_UNKNOWN + 1 };

/* By pipe: a list position, counted from 1. */
typedef struct moment {
    int at[PIPES];
} moment;

typedef struct flag {
    const pl_op *set_by; /* NULL while it is clear */
    moment carries;
} flag;

typedef struct last_uses {
    moment read, write;
} last_uses;

typedef struct machine {
    pl_rule_context *cx;
    bool has_addresses;
    pl_op_list ops; /* those walked so far */
    moment issued, known[PIPES];
    PL_VEC(flag) flags;
    pl_map flag_numbers;
    pl_segments segments;
    last_uses *uses; /* by segment */
} machine;

static void learn(moment *knowledge, const moment *news)
{
    for (int pipe = 0; pipe < PIPES; pipe++)
        knowledge->at[pipe] = PL_MAX(knowledge->at[pipe], news->at[pipe]);
}

static const char *flag_text(const pl_op *op)
{
    return pl_intern_format("flag %d from %s to %s", op->sync.event, pl_pipe_name(op->sync.setter),
                            pl_pipe_name(op->sync.waiter));
}

static flag *flag_of(machine *core, const pl_op *op)
{
    const pl_sync sync = op->sync;
    const uint64_t key = (uint64_t)(uint32_t)sync.event << 16 | sync.setter << 8 | sync.waiter;
    if (pl_map_get_index(&core->flag_numbers, key) < 0) {
        pl_map_put_index(&core->flag_numbers, key, (int64_t)core->flags.count);
        PL_PUSH(&core->flags, (flag){0});
    }
    return &core->flags.at[pl_map_get_index(&core->flag_numbers, key)];
}

static void set_flag(machine *core, const pl_op *op)
{
    flag *state = flag_of(core, op);
    if (op->sync.event < 0 || op->sync.event >= PL_EVENT_IDS)
        pl_rule_fail(core->cx, PL_KIND_FLAG, op, "%s does not exist: there are %d event ids",
                     flag_text(op), PL_EVENT_IDS);
    if (state->set_by) {
        pl_finding *finding = pl_rule_fail(core->cx, PL_KIND_FLAG, op,
                                           "%s is set again before its wait", flag_text(op));
        pl_finding_blame(finding, core->cx->function, state->set_by, "first set by");
    }
    state->set_by = op;
    state->carries = core->known[op->sync.setter];
    state->carries.at[op->sync.setter] = core->issued.at[op->sync.setter];
}

static void wait_for_flag(machine *core, const pl_op *op)
{
    flag *state = flag_of(core, op);
    if (state->set_by)
        learn(&core->known[op->sync.waiter], &state->carries);
    else
        pl_rule_fail(core->cx, PL_KIND_FLAG, op, "the wait for %s has no set before it",
                     flag_text(op));
    state->set_by = NULL;
}

static void synchronise(machine *core, const pl_op *op)
{
    if (op->opcode == PL_OP_BAR_ALL) {
        for (int pipe = 0; pipe < PIPES; pipe++)
            core->known[pipe] = core->issued;
    } else if (op->opcode == PL_OP_BAR_V || op->opcode == PL_OP_BAR_M) {
        const pl_pipe pipe = op->opcode == PL_OP_BAR_V ? PL_PIPE_V : PL_PIPE_M;
        core->known[pipe].at[pipe] = core->issued.at[pipe];
    } else if (op->sync.setter >= PL_PIPE_UNKNOWN || op->sync.waiter >= PL_PIPE_UNKNOWN) {
        pl_rule_fail(core->cx, PL_KIND_FLAG, op, "%s names no pipes", op->name);
    } else if (op->opcode == PL_OP_SYNC_SRC) {
        set_flag(core, op);
    } else {
        wait_for_flag(core, op);
    }
}

/* Aliasing ops move nothing, and ops that work wholly on DDR run one after another. */
static bool runs_on_a_pipe(const pl_op *op)
{
    if (pl_op_in_family(op, PL_FAMILY_MARKER) || pl_op_has_trait(op, PL_MAY_ALIAS))
        return false;
    for (int i = 0; i < op->input_count + op->output_count; i++) {
        if (pl_memory_is_on_chip(pl_op_operand(op, i)->memory))
            return true;
    }
    return false;
}

static bool has_address(const pl_tensor *tensor)
{
    return pl_memory_is_on_chip(tensor->memory) || pl_tensor_is_spill(tensor);
}

/* Which part of a DDR buffer a call touches is not known here, so each buffer counts as one byte.
 * So does each on-chip buffer where the file has no addresses, and then DDR is left out. */
static pl_range footprint(const machine *core, const pl_tensor *tensor)
{
    if (core->has_addresses && has_address(tensor))
        return pl_range_in_plane(tensor->mem_range, (int)tensor->memory);
    if (!core->has_addresses && !pl_memory_is_on_chip(tensor->memory))
        return (pl_range){0};
    const int64_t id =
        (tensor->mem_id >= 0 ? tensor->mem_id : pl_raw_buffer(tensor->raw)) & INT32_MAX;
    return pl_range_in_plane((pl_range){id, id + 1}, PL_MEM_UNKNOWN);
}

static bool needs_barrier(const machine *core, pl_pipe pipe)
{
    return pipe == PL_PIPE_M ||
           (pipe == PL_PIPE_V && core->cx->graph->platform.needs_vector_barrier);
}

typedef struct hazard {
    int position; /* of the earlier op; 0 if there is none */
    bool earlier_writes, later_writes;
    const pl_tensor *tensor;
} hazard;

static void find_hazard(const machine *core, pl_pipe start, const pl_tensor *tensor, bool writes,
                        hazard *latest)
{
    const pl_range run = pl_segments_of(&core->segments, footprint(core, tensor));
    for (int64_t segment = run.start; segment < run.end; segment++) {
        const last_uses *uses = &core->uses[segment];
        for (pl_pipe pipe = 0; pipe < PL_PIPE_UNKNOWN; pipe++) {
            if (pipe == start && !needs_barrier(core, pipe))
                continue;
            /* Two writes need no order on one pipe, nor in DDR, where they fill different parts. */
            const bool after_write = !writes || (pipe != start && has_address(tensor));
            const int write = after_write ? uses->write.at[pipe] : 0;
            const int position = PL_MAX(write, writes ? uses->read.at[pipe] : 0);
            if (position > core->known[start].at[pipe] && position > latest->position)
                *latest = (hazard){position, position == write, writes, tensor};
        }
    }
}

static void report_race(machine *core, const pl_op *op, hazard race)
{
    const pl_op *earlier = core->ops.at[race.position - 1];
    const pl_pipe from = pl_op_pipe(earlier), to = pl_op_start_pipe(op);
    const pl_tensor *tensor = race.tensor;
    const char *place =
        core->has_addresses && has_address(tensor)
            ? pl_intern_format("%s [%lld, %lld)", pl_memory_name(tensor->memory),
                               (long long)tensor->mem_range.start, (long long)tensor->mem_range.end)
            : pl_intern_format("%s buffer @%lld", pl_memory_name(tensor->memory),
                               (long long)pl_raw_buffer(tensor->raw));
    const char *missing =
        from == to ? pl_intern_format("BAR.%s", pl_pipe_name(to))
                   : pl_intern_format("flag from %s to %s", pl_pipe_name(from), pl_pipe_name(to));
    pl_finding *finding = pl_rule_fail(
        core->cx, PL_KIND_RACE, NULL, "%s %s %s while %s may still be %s it: no %s orders them",
        op->name, race.later_writes ? "writes" : "reads", place, earlier->name,
        race.earlier_writes ? "writing" : "reading", missing);
    pl_finding_blame(finding, core->cx->function, op, "starts too early");
    pl_finding_blame(finding, core->cx->function, earlier, "not waited for");
    /* Go on as if the missing sync were here, so that it is reported once. */
    learn(&core->known[to], &core->known[from]);
    core->known[to].at[from] = core->issued.at[from];
}

static void issue(machine *core, const pl_op *op)
{
    const pl_pipe start = pl_op_start_pipe(op), end = pl_op_pipe(op);
    const int operand_count = op->input_count + op->output_count;
    hazard latest = {0};
    for (int i = 0; i < operand_count; i++)
        find_hazard(core, start, pl_op_operand(op, i), i >= op->input_count, &latest);
    if (latest.position)
        report_race(core, op, latest);

    PL_PUSH(&core->ops, (pl_op *)op);
    const int position = (int)core->ops.count;
    core->issued.at[end] = position;
    learn(&core->known[end], &core->known[start]);
    for (int i = 0; i < operand_count; i++) {
        const pl_range run = pl_segments_of(&core->segments, footprint(core, pl_op_operand(op, i)));
        for (int64_t segment = run.start; segment < run.end; segment++) {
            last_uses *uses = &core->uses[segment];
            (i < op->input_count ? &uses->read : &uses->write)->at[end] = position;
        }
    }
}

bool pl_has_cross_core_flags(const pl_function *leaf)
{
    PL_EACH_OP (op, leaf) {
        if (op->opcode == PL_OP_CV_SYNC_SRC || op->opcode == PL_OP_CV_SYNC_DST)
            return true;
    }
    return false;
}

void pl_check_sync(pl_rule_context *cx)
{
    if (cx->function == cx->graph->root)
        return;
    if (pl_has_cross_core_flags(cx->function)) {
        pl_rule_give_up(
            cx, "flags between cube and vector cores are not modelled, so races were not checked");
        return;
    }
    machine core = {.cx = cx, .has_addresses = pl_leaf_has_addresses(cx->function)};
    if (!core.has_addresses)
        pl_rule_give_up(
            cx, "the snapshot holds no addresses, so races over reused memory were not checked");
    for (size_t i = 0; i < cx->function->tensors.count; i++)
        pl_segments_add(&core.segments, footprint(&core, cx->function->tensors.at[i]));
    pl_segments_seal(&core.segments);
    core.uses = PL_NEW(last_uses, core.segments.count);
    PL_EACH_OP (op, cx->function) {
        if (pl_op_has_trait(op, PL_SYNCS))
            synchronise(&core, op);
        else if (pl_op_in_family(op, PL_FAMILY_OPAQUE) ||
                 (runs_on_a_pipe(op) && pl_op_pipe(op) == PL_PIPE_UNKNOWN))
            pl_rule_give_up(
                cx, pl_intern_format("the pipe of %s is not known, so its races were not checked",
                                     op->name));
        else if (runs_on_a_pipe(op))
            issue(&core, op);
    }
    for (size_t i = 0; i < core.flags.count; i++) {
        const pl_op *setter = core.flags.at[i].set_by;
        if (setter)
            pl_rule_fail(cx, PL_KIND_FLAG, setter, "%s is set and never awaited",
                         flag_text(setter));
    }
    free(core.uses);
    PL_VEC_FREE(&core.segments);
    PL_VEC_FREE(&core.flags);
    PL_VEC_FREE(&core.ops);
    pl_map_release(&core.flag_numbers);
}
