/* Finds the op that a pass made round more coarsely. Both modes run the After side, and each step
 * keeps a few of its values; the culprit is the coarsened op at which their gap jumps the most. */
#include "ir/query.h"
#include "judge/blame/blame.h"
#include "ops/keys.h"
#include "ops/ops.h"

#include <math.h>

enum { SAMPLES = 32 };

typedef struct sampled_step {
    double values[SAMPLES];
} sampled_step;

typedef struct drift {
    const pl_twins *twins;
    pl_map ideal_by_site;
    pl_map line_types; /* the result types that each source line had */
    PL_VEC(sampled_step) ideal;
    PL_VEC(double) errors; /* by step of the device run */
    pl_site culprit;
    double jump;
} drift;

static sampled_step sample(const pl_run_step *step)
{
    sampled_step samples = {0};
    const pl_array *array = step->write_count ? &step->writes[0].values : NULL;
    for (size_t i = 0; array && array->count && i < SAMPLES; i++) {
        const size_t at = array->count <= SAMPLES ? i : pl_hash_mix(0, i);
        samples.values[i] = array->values[at % array->count];
    }
    return samples;
}

static pl_status observe_ideal(void *context, const pl_run_step *step, pl_error *err)
{
    (void)err;
    drift *state = context;
    pl_map_put_index(&state->ideal_by_site, pl_site_key(step->site), (int64_t)state->ideal.count);
    PL_PUSH(&state->ideal, sample(step));
    return PL_OK;
}

static double relative_error(const sampled_step *ideal, const sampled_step *device)
{
    double gap = 0, scale = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        if (!isfinite(ideal->values[i]))
            continue;
        if (!isfinite(device->values[i]))
            return 1;
        gap = fmax(gap, fabs(ideal->values[i] - device->values[i]));
        scale = fmax(scale, fabs(ideal->values[i]));
    }
    return scale > 0 ? fmin(gap / scale, 1) : 0;
}

static double inherited_error(const drift *state, const pl_run_step *step)
{
    double error = 0;
    for (int k = 0; k < step->read_count; k++) {
        const pl_access *read = &step->reads[k];
        for (size_t i = 0; read->writers && i < read->values.count; i++) {
            if (read->writers[i] >= 0 && (size_t)read->writers[i] < state->errors.count)
                error = PL_MAX(error, state->errors.at[read->writers[i]]);
        }
    }
    return error;
}

/* What the user asked for, in a graph that was narrowed on request. */
static bool had_type(const pl_graph *graph, pl_dtype dtype)
{
    const pl_function *entry = pl_graph_entry(graph);
    for (size_t i = 0; pl_graph_has(graph, PL_PROP_NARROWED) && i < entry->raws.count; i++) {
        if (entry->raws.at[i]->dtype == dtype)
            return true;
    }
    return false;
}

static uint64_t line_and_type(const pl_op *op)
{
    return pl_hash_mix(PL_KEY(pl_op_origin(op)), op->outputs[0]->raw->dtype);
}

/* A new op may only take over the rounding of an old one: as a tile of it, or by writing its
 * result. Rounding at other points can still flip a comparison, which is no fault. */
static bool rounds_as_before(const drift *state, const pl_op *op)
{
    const pl_twins *twins = state->twins;
    if (twins->tiles)
        return pl_map_get(&state->line_types, line_and_type(op)) != NULL;
    const pl_tensor *result = op->outputs[0];
    const pl_tensor *old = pl_function_tensor(pl_graph_entry(twins->before), result->magic);
    return !twins->before->root && old && old->raw->dtype == result->raw->dtype;
}

static bool is_coarsened(const drift *state, pl_site site, double error)
{
    const pl_twins *twins = state->twins;
    const pl_op *op = site.op, *twin = pl_twin_before(twins, site).op;
    const pl_dtype dtype = op->outputs[0]->raw->dtype;
    /* A constant carries its device value, which only its own rounding should separate from the
     * ideal one. */
    if (op->constant && dtype == PL_FP32 && error > 1e-4)
        return !twin || !twin->constant || twin->constant->hash != op->constant->hash;
    if (!pl_dtype_is_float(dtype))
        return false;
    if (!twin || !twin->output_count)
        return !pl_dtype_holds(dtype, PL_FP32) && !had_type(twins->before, dtype) &&
               !rounds_as_before(state, op);
    return !pl_dtype_holds(dtype, twin->outputs[0]->raw->dtype) ||
           pl_attrs_int(op->attrs, PL_KEY_CAST_MODE, 0) !=
               pl_attrs_int(twin->attrs, PL_KEY_CAST_MODE, 0);
}

static pl_status observe_device(void *context, const pl_run_step *step, pl_error *err)
{
    (void)err;
    drift *state = context;
    const int64_t ideal = pl_map_get_index(&state->ideal_by_site, pl_site_key(step->site));
    const sampled_step device = sample(step);
    const double error = ideal < 0 ? 0 : relative_error(&state->ideal.at[ideal], &device);
    const double jump = error - inherited_error(state, step);
    PL_PUSH(&state->errors, error);
    /* Tiles of one op jump about alike, and the first of them is the easiest to find. */
    if (jump > 2 * state->jump && is_coarsened(state, step->site, error)) {
        state->jump = jump;
        state->culprit = step->site;
    }
    return PL_OK;
}

static void name_culprit(pl_finding *finding, const pl_twins *twins, pl_site site)
{
    const pl_tensor *result = site.op->outputs[0];
    pl_suspect *suspect = pl_blame_site(finding, twins, site, "loses precision");
    if (suspect && !suspect->changes)
        suspect->changes = pl_intern_format("+ rounds to %s\n", pl_dtype_name(result->raw->dtype));
    const pl_site reader = {site.function, pl_tensor_consumer(result), site.call};
    if (reader.op && !pl_twin_before(twins, reader).op)
        pl_blame_site(finding, twins, reader, "read by");
}

/* Whether the op casts a value down that its reader used to get as it was, and a second new cast
 * brings it back up. A value that came up from as narrow a type loses nothing by that. */
static bool is_round_trip(const pl_twins *twins, pl_site site)
{
    const pl_op *down = site.op;
    if (down->opcode != PL_OP_CAST || down->input_count != 1 || !down->output_count)
        return false;
    const pl_tensor *value = down->inputs[0];
    const pl_dtype wide = value->raw->dtype, narrow = down->outputs[0]->raw->dtype;
    const pl_op *maker = pl_tensor_producer(value), *up = pl_tensor_consumer(down->outputs[0]);
    if (!pl_dtype_is_float(wide) || !pl_dtype_is_float(narrow) || pl_dtype_holds(narrow, wide) ||
        !up || up->opcode != PL_OP_CAST || !up->output_count ||
        up->outputs[0]->raw->dtype != wide ||
        (maker && maker->opcode == PL_OP_CAST && maker->input_count &&
         pl_dtype_holds(narrow, maker->inputs[0]->raw->dtype)))
        return false;
    PL_EACH_USE (use, up->outputs[0]->consumers) {
        const pl_op *twin = pl_twin_before(twins, (pl_site){site.function, use->op}).op;
        if (twin && use->index < twin->input_count &&
            twin->inputs[use->index]->magic == value->magic &&
            twin->inputs[use->index]->raw->dtype == wide)
            return true;
    }
    return false;
}

void pl_blame_round_trip(pl_finding_list *faults, const pl_graph *before, const pl_graph *after)
{
    if (before->root || after->root)
        return;
    pl_twins twins;
    pl_twins_init(&twins, before, after);
    const size_t known = faults->count;
    PL_EACH_OP (op, pl_graph_entry(after)) {
        const pl_site site = {pl_graph_entry(after), op};
        if (faults->count == known && is_round_trip(&twins, site))
            name_culprit(pl_finding_add(faults, PL_KIND_PRECISION,
                                        "%%%lld is now rounded to %s and cast back to %s before it "
                                        "is used (the logic is unchanged)",
                                        (long long)op->inputs[0]->magic,
                                        pl_dtype_name(op->outputs[0]->raw->dtype),
                                        pl_dtype_name(op->inputs[0]->raw->dtype)),
                         &twins, site);
    }
    pl_twins_release(&twins);
}

bool pl_blame_precision(pl_finding *finding, const pl_twins *twins,
                        const pl_environment *environment)
{
    drift state = {.twins = twins};
    PL_EACH_OP (op, pl_graph_entry(twins->before))
        if (op->output_count)
            pl_map_put(&state.line_types, line_and_type(op), op);
    const pl_run_options modes[] = {
        {.mode = PL_IDEAL, .observer = observe_ideal, .context = &state},
        {.mode = PL_DEVICE, .track_writers = true, .observer = observe_device, .context = &state},
    };
    for (size_t i = 0; i < PL_COUNT_OF(modes); i++) {
        pl_run run = {0};
        /* A run that stops has still shown its steps. */
        (void)pl_execute(twins->after, environment, &modes[i], &run, NULL);
        pl_run_release(&run);
    }
    if (state.culprit.op)
        name_culprit(finding, twins, state.culprit);
    pl_map_release(&state.ideal_by_site);
    pl_map_release(&state.line_types);
    PL_VEC_FREE(&state.ideal);
    PL_VEC_FREE(&state.errors);
    return state.culprit.op != NULL;
}
