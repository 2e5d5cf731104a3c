#include "judge/stress.h"

#include "judge/blame/blame.h"

#include <math.h>

enum { SCALE = 1 << 16 };

static bool subtracts_a_maximum(const pl_graph *graph)
{
    bool has_maximum = false, has_exponential = false;
    for (size_t part = 0; part < pl_graph_part_count(graph); part++) {
        PL_EACH_OP (op, pl_graph_part(graph, part)) {
            has_maximum |= op->opcode == PL_OP_ROWMAX_SINGLE || op->opcode == PL_OP_ROWMAXLINE;
            has_exponential |= op->opcode == PL_OP_EXP || op->opcode == PL_OP_EXPANDEXPDIF;
        }
    }
    return has_maximum && has_exponential;
}

/* A run that stops has no outputs, and so is compared with nothing. */
static pl_run run_stressed(const pl_stress *stress, const pl_graph *graph)
{
    pl_run run = {0};
    (void)pl_execute(graph, &stress->environment, &(pl_run_options){PL_IDEAL}, &run, NULL);
    return run;
}

static void start(pl_stress *stress, const pl_graph *before, const pl_environment *environment)
{
    stress->started = true;
    if (!subtracts_a_maximum(before) ||
        pl_environment_copy(&stress->environment, environment, NULL) != PL_OK)
        return;
    for (size_t k = 0; k < stress->environment.arguments.count; k++) {
        const pl_array *array = &stress->environment.arguments.at[k].array;
        for (size_t i = 0; array->values && pl_dtype_is_float(array->dtype) && i < array->count;
             i++)
            array->values[i] *= SCALE;
    }
    stress->baseline = run_stressed(stress, before);
}

static size_t count_overflows(const pl_array *old, const pl_array *new)
{
    size_t count = 0;
    for (size_t i = 0; old->shape == new->shape &&i < old->count; i++)
        count += isfinite(old->values[i]) && !isfinite(new->values[i]);
    return count;
}

void pl_stress_judge(pl_stress *stress, const pl_graph *before, const pl_graph *after,
                     const pl_environment *environment, pl_findings *findings)
{
    if (!pl_graph_has(after, PL_PROP_TILED))
        return;
    if (!stress->started)
        start(stress, before, environment);
    if (!stress->baseline.outcasts.count)
        return;
    pl_run run = run_stressed(stress, after);
    for (size_t k = 0; k < PL_MIN(run.outcasts.count, stress->baseline.outcasts.count); k++) {
        const pl_outcast *output = &stress->baseline.outcasts.at[k];
        const size_t count = count_overflows(&output->array, &run.outcasts.at[k].array);
        if (!count)
            continue;
        pl_twins twins;
        pl_twins_init(&twins, before, after);
        pl_blame_values(pl_finding_add(&findings->faults, PL_KIND_LOGIC,
                                       "output %s is right on small inputs, but on ones %d times "
                                       "larger %zu of its %zu elements now turn to NaN or infinity",
                                       output->name, SCALE, count, output->array.count),
                        &twins, &stress->environment);
        pl_twins_release(&twins);
        break;
    }
    pl_run_release(&stress->baseline);
    stress->baseline = run;
}

void pl_stress_release(pl_stress *stress)
{
    pl_environment_release(&stress->environment);
    pl_run_release(&stress->baseline);
}
