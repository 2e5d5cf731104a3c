#include "judge/blame/cone.h"

#include "judge/values.h"

static void add_source(pl_trace *trace, pl_traced_step *reader, bool *listed, int32_t writer)
{
    if (writer < 0) {
        reader->unsupplied++;
    } else if (!listed[writer]) {
        listed[writer] = true;
        PL_PUSH(&trace->sources, writer);
        reader->source_count++;
    }
}

/* The last step of one trace: it reads the output elements on which the two runs part. */
static void add_output_reader(pl_trace *trace, const pl_run *before, const pl_run *after)
{
    pl_traced_step reader = {.first_source = trace->sources.count};
    bool *listed = PL_NEW(bool, trace->steps.count);
    for (size_t k = 0; k < PL_MIN(before->outcasts.count, after->outcasts.count); k++) {
        const pl_array *old = &before->outcasts.at[k].array, *new = &after->outcasts.at[k].array;
        const int32_t *writers = trace->run.outcasts.at[k].writers;
        pl_difference difference;
        if (pl_values_compare(old, new, PL_IDEAL_TOLERANCE, &difference) || !writers)
            continue;
        const double limit = PL_IDEAL_TOLERANCE * difference.scale;
        for (size_t i = 0; i < trace->run.outcasts.at[k].array.count; i++) {
            if (difference.other_shape || !pl_value_agrees(old->values[i], new->values[i], limit))
                add_source(trace, &reader, listed, writers[i]);
        }
    }
    free(listed);
    PL_PUSH(&trace->steps, reader);
}

/* The last step of a run that stopped: it reads whatever produces the op's inputs. */
static void add_stopped_reader(pl_trace *trace)
{
    const pl_site site = trace->run.stopped_at;
    pl_traced_step reader = {.site = site, .first_source = trace->sources.count};
    bool *listed = PL_NEW(bool, trace->steps.count);
    for (int i = 0; i < site.op->input_count; i++) {
        PL_EACH_USE (use, site.op->inputs[i]->producers) {
            const int32_t writer =
                pl_trace_step_at(trace, (pl_site){site.function, use->op, site.call});
            if (writer != PL_NO_STEP)
                add_source(trace, &reader, listed, writer);
        }
    }
    free(listed);
    PL_PUSH(&trace->steps, reader);
}

static void pair_steps(pl_cone *cone)
{
    const int32_t last = (int32_t)cone->after.steps.count - 1;
    for (size_t i = 0; i < cone->before.steps.count; i++)
        cone->successor[i] = PL_NO_STEP;
    for (int32_t i = 0; i <= last; i++) {
        const pl_traced_step *step = &cone->after.steps.at[i];
        const int32_t twin =
            step->site.op ? pl_trace_step_at(&cone->before, pl_twin_before(cone->twins, step->site))
                          : (int32_t)cone->before.steps.count - 1;
        pl_standing standing = step->has_new_values ? PL_STEP_WRONG : PL_STEP_UNSURE;
        if (twin != PL_NO_STEP) {
            cone->successor[twin] = i;
            const bool same = pl_digests_agree(cone->before.steps.at[twin].written, step->written);
            standing = same ? PL_STEP_RIGHT : PL_STEP_WRONG;
        }
        cone->steps[i] = (pl_cone_step){twin, i == last ? PL_STEP_WRONG : standing};
    }
}

/* What wrote the outputs through steps that are gone. For every step this would be quadratic. */
static void add_remote_suppliers(const pl_cone *cone, int32_t reader, pl_step_numbers *suppliers)
{
    bool *reached = PL_NEW(bool, cone->before.steps.count);
    reached[reader] = true;
    for (int32_t i = reader; i >= 0; i--) {
        const pl_traced_step *step = &cone->before.steps.at[i];
        if (reached[i] && i < reader && cone->successor[i] != PL_NO_STEP) {
            PL_PUSH(suppliers, cone->successor[i]);
            continue;
        }
        for (size_t k = 0; reached[i] && !step->computes && k < step->source_count; k++)
            reached[cone->before.sources.at[step->first_source + k]] = true;
    }
    free(reached);
}

void pl_cone_suppliers(const pl_cone *cone, int32_t step, pl_step_numbers *suppliers)
{
    suppliers->count = 0;
    const pl_traced_step *now = &cone->after.steps.at[step];
    for (size_t i = 0; i < now->source_count; i++)
        PL_PUSH(suppliers, cone->after.sources.at[now->first_source + i]);
    if (cone->steps[step].twin == PL_NO_STEP)
        return;
    if (!now->site.op && !cone->twins->tiles) {
        add_remote_suppliers(cone, cone->steps[step].twin, suppliers);
        return;
    }
    const pl_traced_step *then = &cone->before.steps.at[cone->steps[step].twin];
    for (size_t i = 0; i < then->source_count; i++) {
        const int32_t former = cone->successor[cone->before.sources.at[then->first_source + i]];
        if (former != PL_NO_STEP && former < step)
            PL_PUSH(suppliers, former);
    }
}

/* Walks back from the last step. Tiling makes partial results that are new and yet right, so a step
 * without a twin stays wrong only if its values reach the end without passing through old ones. */
static void mark_cone(pl_cone *cone)
{
    const int32_t last = (int32_t)cone->after.steps.count - 1;
    bool *direct = PL_NEW(bool, cone->after.steps.count);
    pl_step_numbers suppliers = {0};
    cone->steps[last].in_cone = direct[last] = true;
    for (int32_t i = last; i >= 0; i--) {
        pl_cone_step *step = &cone->steps[i];
        const bool computes = cone->after.steps.at[i].computes;
        if (step->standing == PL_STEP_WRONG && step->twin == PL_NO_STEP && !direct[i])
            step->standing = PL_STEP_UNSURE;
        const bool suspect = step->in_cone && step->standing != PL_STEP_RIGHT;
        const bool vouches = step->feeds_right || (!suspect && step->standing != PL_STEP_WRONG);
        const bool passes_on = direct[i] && (step->standing == PL_STEP_WRONG || !computes);
        pl_cone_suppliers(cone, i, &suppliers);
        for (size_t k = 0; k < suppliers.count; k++) {
            cone->steps[suppliers.at[k]].in_cone |= suspect;
            cone->steps[suppliers.at[k]].feeds_right |= vouches;
            direct[suppliers.at[k]] |= suspect && passes_on;
        }
    }
    for (int32_t i = 0; i <= last; i++) {
        if (!cone->steps[i].in_cone || cone->steps[i].standing == PL_STEP_RIGHT)
            continue;
        pl_cone_suppliers(cone, i, &suppliers);
        for (size_t k = 0; k < suppliers.count; k++) {
            const pl_cone_step *supplier = &cone->steps[suppliers.at[k]];
            cone->steps[i].inherits |= supplier->standing == PL_STEP_WRONG || supplier->inherits;
        }
    }
    PL_VEC_FREE(&suppliers);
    free(direct);
}

bool pl_cone_build(pl_cone *cone, const pl_twins *twins, const pl_environment *environment)
{
    *cone = (pl_cone){.twins = twins};
    pl_trace_record(&cone->before, twins->before, environment, NULL);
    if (cone->before.status != PL_OK)
        return false;
    pl_trace_record(&cone->after, twins->after, environment, &cone->before);
    if (cone->after.status == PL_OK) {
        add_output_reader(&cone->before, &cone->before.run, &cone->after.run);
        add_output_reader(&cone->after, &cone->before.run, &cone->after.run);
    } else if (cone->after.status == PL_FAULT && cone->after.run.stopped_at.op) {
        add_stopped_reader(&cone->after);
    } else {
        return false;
    }
    cone->steps = PL_NEW(pl_cone_step, cone->after.steps.count);
    cone->successor = PL_NEW(int32_t, cone->before.steps.count);
    pair_steps(cone);
    mark_cone(cone);
    return true;
}

void pl_cone_release(pl_cone *cone)
{
    pl_trace_release(&cone->before);
    pl_trace_release(&cone->after);
    free(cone->steps);
    free(cone->successor);
}
