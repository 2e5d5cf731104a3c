#include "judge/blame/trace.h"

#include "judge/blame/twins.h"
#include "ops/keys.h"
#include "ops/ops.h"

#include <math.h>

/* Past this many values the baseline stops collecting, and nothing counts as new. */
enum { MOST_VALUES = 1 << 25, BITS_PER_VALUE = 32 };

bool pl_digests_agree(pl_digest a, pl_digest b)
{
    return a.form == b.form && fabs(a.sum - b.sum) <= 1e-13 * PL_MAX(a.mass, b.mass);
}

/* Adds an array to a digest. Each place has its own weight, so that moved values show. */
static void digest_array(pl_digest *digest, const pl_array *array)
{
    uint64_t form = pl_hash_mix(0, array->count), weight_bits = 0;
    for (size_t i = 0; i < array->count; i++) {
        const double value = array->values[i];
        weight_bits = weight_bits * 6364136223846793005U + 1442695040888963407U;
        if (isfinite(value) && fabs(value) < 1e30) {
            digest->sum += value * (1 + (double)(int64_t)(weight_bits >> 11) * 0x1p-53);
            digest->mass += fabs(value);
        } else {
            form = pl_hash_mix(form,
                               i * 4 + (isnan(value) ? pl_is_unwritten(value) : 2 + (value > 0)));
        }
    }
    digest->form += form;
}

/* The value to about nine digits. Values that differ by rounding are at most one bucket apart. */
static uint32_t value_hash(double value, int shift)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (uint32_t)pl_hash_mix(0, (bits >> 22) + (uint64_t)shift);
}

static void collect_values(pl_trace *trace, const pl_array *array)
{
    for (size_t i = 0; i < array->count && trace->value_hashes.count < MOST_VALUES; i++)
        PL_PUSH(&trace->value_hashes, value_hash(array->values[i], 0));
}

static void index_values(pl_trace *trace)
{
    if (trace->value_hashes.count < MOST_VALUES) {
        trace->value_bit_count = (trace->value_hashes.count + 1) * BITS_PER_VALUE;
        trace->value_bits = PL_NEW(uint64_t, trace->value_bit_count / 64 + 1);
        for (size_t i = 0; i < trace->value_hashes.count; i++) {
            const size_t bit = trace->value_hashes.at[i] % trace->value_bit_count;
            trace->value_bits[bit / 64] |= (uint64_t)1 << bit % 64;
        }
    }
    PL_VEC_FREE(&trace->value_hashes);
}

static bool has_seen(const pl_trace *baseline, double value)
{
    for (int shift = 0; shift < 3; shift++) {
        const size_t bit = value_hash(value, shift == 2 ? -1 : shift) % baseline->value_bit_count;
        if (baseline->value_bits[bit / 64] >> bit % 64 & 1)
            return true;
    }
    return false;
}

static bool has_new_values(const pl_trace *baseline, const pl_array *array)
{
    for (size_t i = 0; baseline->value_bits && i < array->count; i++) {
        if (!pl_is_unwritten(array->values[i]) && !has_seen(baseline, array->values[i]))
            return true;
    }
    return false;
}

static void record_sources(pl_trace *trace, pl_traced_step *step, const pl_access *read)
{
    const int32_t reader = (int32_t)trace->steps.count;
    for (size_t i = 0; read->writers && i < read->values.count; i++) {
        const int32_t writer = read->writers[i];
        if (writer < 0 || writer >= reader) {
            step->unsupplied++;
        } else if (trace->last_reader.at[writer] != reader) {
            trace->last_reader.at[writer] = reader;
            PL_PUSH(&trace->sources, writer);
            step->source_count++;
        }
    }
}

static const pl_ints *offset_of(const pl_access *access)
{
    return pl_ints_of(access->offset, access->values.shape ? access->values.shape->count : 0);
}

static bool computes(const pl_op *op)
{
    if (pl_op_in_family(op, PL_FAMILY_WRITE))
        return pl_attrs_find(op->attrs, PL_KEY_ATOMIC_ADD) != NULL;
    return !pl_op_has_trait(op, PL_MOVES_ONLY) && !pl_op_in_family(op, PL_FAMILY_READ) &&
           op->opcode != PL_OP_CAST;
}

static pl_status observe(void *context, const pl_run_step *event, pl_error *err)
{
    (void)err;
    pl_trace *trace = context;
    pl_traced_step step = {.site = event->site,
                           .first_source = trace->sources.count,
                           .computes = computes(event->site.op)};
    for (int i = 0; i < event->read_count; i++) {
        digest_array(&step.read, &event->reads[i].values);
        record_sources(trace, &step, &event->reads[i]);
    }
    for (int i = 0; i < event->write_count; i++) {
        const pl_array *values = &event->writes[i].values;
        digest_array(&step.written, values);
        if (trace->baseline)
            step.has_new_values |= step.computes && has_new_values(trace->baseline, values);
        else if (step.computes || step.unsupplied)
            collect_values(trace, values);
    }
    if (event->read_count)
        step.read_offset = offset_of(&event->reads[0]);
    if (event->write_count) {
        step.write_offset = offset_of(&event->writes[0]);
        step.extent = event->writes[0].values.shape;
    }
    pl_map_put_index(&trace->by_site, pl_site_key(event->site), (int64_t)trace->steps.count);
    PL_PUSH(&trace->steps, step);
    PL_PUSH(&trace->last_reader, PL_NO_STEP);
    return PL_OK;
}

void pl_trace_record(pl_trace *trace, const pl_graph *graph, const pl_environment *environment,
                     const pl_trace *baseline)
{
    const pl_run_options options = {
        .mode = PL_IDEAL, .track_writers = true, .observer = observe, .context = trace};
    trace->baseline = baseline;
    trace->status = pl_execute(graph, environment, &options, &trace->run, NULL);
    PL_VEC_FREE(&trace->last_reader);
    if (!baseline)
        index_values(trace);
}

void pl_trace_release(pl_trace *trace)
{
    pl_run_release(&trace->run);
    PL_VEC_FREE(&trace->steps);
    PL_VEC_FREE(&trace->sources);
    pl_map_release(&trace->by_site);
    free(trace->value_bits);
}

int32_t pl_trace_step_at(const pl_trace *trace, pl_site site)
{
    return site.op ? (int32_t)pl_map_get_index(&trace->by_site, pl_site_key(site)) : PL_NO_STEP;
}
