/* Overflow in saved tensors. Nothing can be run again, so harm is known only where NaN or infinity
 * can be followed from tensor to tensor into an output. */
#include "analysis/overflow.h"

#include "judge/values.h"
#include "ops/ops.h"
#include "ops/widths.h"

#include <math.h>

typedef struct reading {
    size_t nans, infinities, negative_infinities, saturated, too_large;
    size_t first;      /* the first such element */
    double value;      /* and what it holds */
    int64_t next;      /* a later record that inherits its NaN or infinity, or -1 */
    bool reaches_end;  /* through those, an output has it */
    bool is_inherited; /* an input of its op has it already */
    bool knows_inputs;
} reading;

typedef struct scan {
    const pl_recording *recording;
    pl_dtype precision;
    pl_overflow *overflow;
    reading *readings;
    bool has_outputs, saw_unplaced;
} scan;

static bool is_spoilt(const reading *seen)
{
    return seen->nans || seen->infinities || seen->saturated;
}

static bool may_be_mask(const reading *seen)
{
    return !seen->nans && !seen->saturated && seen->infinities == seen->negative_infinities;
}

static bool only_moves(const pl_record *record)
{
    const pl_op_info *info = pl_record_op_info(record);
    return info && ((info->traits & PL_MOVES_ONLY) || info->family == PL_FAMILY_WRITE);
}

static void read_values(const pl_array *array, pl_op_range *range, reading *seen)
{
    /* Some devices stop at the limit instead of giving infinity. The lowest value is also a mask.
     */
    const double most = pl_dtype_highest(range->dtype),
                 limit = array->dtype == PL_FP16 ? most : NAN;
    size_t at_lowest = 0;
    for (size_t k = array->count; k-- > 0;) {
        const double value = array->values[k];
        const bool is_mask = value <= -PL_LEAST_MASK || value == -limit;
        at_lowest += value == -limit;
        if (isfinite(value) && !is_mask)
            pl_range_cover(range, fabs(value));
        const bool too_large =
            isfinite(value) && !is_mask && pl_dtype_is_float(range->dtype) && fabs(value) > most;
        if (pl_is_unwritten(value) || (isfinite(value) && value != limit && !too_large))
            continue;
        seen->nans += isnan(value) != 0;
        seen->infinities += isinf(value) != 0;
        seen->negative_infinities += value == -INFINITY;
        seen->saturated += value == limit;
        seen->too_large += too_large;
        seen->first = k;
        seen->value = value;
    }
    seen->saturated += seen->saturated ? at_lowest : 0;
    range->elements += (int64_t)array->count;
}

static pl_status read_record(scan *self, size_t position, pl_error *err)
{
    const pl_record *record = &self->recording->records.at[position];
    pl_op_range range = {record->function,
                         record->opcode ? record->opcode : "",
                         record->origin,
                         record->op,
                         record->leaf,
                         record->is_input || only_moves(record),
                         record->dtype == PL_FP32 ? self->precision : record->dtype};
    self->readings[position].next = -1;
    self->has_outputs |= pl_record_is(record, PL_RECORD_OUTPUT);
    if (record->load) {
        pl_array array;
        PL_TRY(record->load(record, &array, err));
        read_values(&array, &range, &self->readings[position]);
        pl_array_release(&array);
    }
    PL_PUSH(&self->overflow->ranges.ops, range);
    return PL_OK;
}

/* Minus infinity is passed on as such, so it does not excuse a NaN. */
static void inherit(scan *self, size_t position, size_t source)
{
    reading *seen = &self->readings[position], *from = &self->readings[source];
    seen->knows_inputs = true;
    if (seen->too_large && from->too_large)
        seen->is_inherited = true;
    if (!is_spoilt(seen) || !is_spoilt(from))
        return;
    const pl_record *records = self->recording->records.at;
    seen->is_inherited |= !may_be_mask(from) || may_be_mask(seen) ||
                          (!pl_record_op_info(&records[position]) && !records[source].is_input);
    if (from->next < 0 || seen->reaches_end)
        from->next = (int64_t)position;
    from->reaches_end |= seen->reaches_end;
}

static void follow_records(scan *self)
{
    const pl_record *records = self->recording->records.at;
    for (size_t k = self->recording->records.count; k-- > 0;) {
        self->readings[k].reaches_end |= pl_record_is(&records[k], PL_RECORD_OUTPUT);
        const pl_ints *sources = pl_recording_sources(self->recording, k);
        self->readings[k].knows_inputs = sources != NULL;
        for (int n = 0; sources && n < sources->count; n++)
            inherit(self, k, (size_t)sources->at[n]);
    }
}

static pl_incident incident_at(const pl_record *record, pl_range_event event, const char *message)
{
    return (pl_incident){{pl_intern(pl_range_event_name(event)), pl_record_placed(record, message),
                          record->function, .pass_index = -1, .suspect_count = 1,
                          .suspects = {pl_record_suspect(record, NULL)}},
                         event,
                         .harm = -1};
}

static void trace(const scan *self, size_t position, pl_names *path)
{
    for (int64_t at = (int64_t)position; at >= 0; at = self->readings[at].next) {
        const pl_record *record = &self->recording->records.at[at];
        const bool is_output = pl_record_is(record, PL_RECORD_OUTPUT);
        const char *name = record->origin && !is_output ? record->origin : pl_record_label(record);
        if (!path->count || (name != path->at[path->count - 1] && !only_moves(record)))
            PL_PUSH(path, name);
    }
}

static pl_incident describe(const scan *self, size_t position)
{
    const pl_record *record = &self->recording->records.at[position];
    const reading *seen = &self->readings[position];
    pl_op_range *range = &self->overflow->ranges.ops.at[position];
    range->events[PL_RANGE_INVALID] = (int64_t)seen->nans;
    range->events[PL_RANGE_OVERFLOW] =
        (int64_t)(seen->infinities + seen->saturated + seen->too_large);
    const size_t counts[] = {seen->nans, seen->infinities, seen->saturated, seen->too_large};
    const char *const words[] = {"NaN", "infinite", "saturated at 65504",
                                 pl_intern_format("too large for %s", pl_dtype_name(range->dtype))};
    pl_text text = {0};
    pl_text_printf(&text, "of %lld elements", (long long)range->elements);
    for (size_t k = 0; k < PL_COUNT_OF(counts); k++)
        if (counts[k])
            pl_text_printf(&text, ", %zu %s %s", counts[k], counts[k] == 1 ? "is" : "are",
                           words[k]);
    if (record->is_padded)
        pl_text_add(&text, ", perhaps in the padding");
    else if (record->is_input)
        pl_text_printf(&text, ", already in its input %d, whose writer was not saved",
                       record->port);
    else if (seen->knows_inputs && !seen->is_inherited && !pl_record_is(record, PL_RECORD_INPUT))
        pl_text_add(&text, ", and that starts here");
    pl_incident incident =
        incident_at(record, seen->nans && !seen->infinities ? PL_RANGE_INVALID : PL_RANGE_OVERFLOW,
                    pl_text_intern(&text));
    incident.element =
        pl_intern_format("element %s is %g", pl_element_text(record->shape, seen->first),
                         isnan(seen->value) ? NAN : seen->value);
    if (seen->reaches_end)
        trace(self, position, &incident.path);
    return incident;
}

typedef enum standing { CLEAN, FAULT, WARNING, UNKNOWN } standing;

/* Ops that compute nothing give minus infinity only on purpose. */
static bool places_masks(const pl_record *record)
{
    const pl_op_info *info = pl_record_op_info(record);
    return pl_record_is(record, PL_RECORD_INPUT) || only_moves(record) ||
           (info && (info->family == PL_FAMILY_SOURCE || pl_starts_with(info->name, "WHERE") ||
                     strstr(info->name, "PAD")));
}

/* An op's own copy of an input is news only if no tensor before it can be the cause. One that the
 * op does not pass on may be a bound, such as that of a clip. */
static standing standing_of_input(scan *self, size_t position)
{
    const reading *seen = &self->readings[position];
    if (!is_spoilt(seen) || may_be_mask(seen) || self->saw_unplaced)
        return CLEAN;
    if (self->recording->records.at[position].is_padded || (!seen->nans && seen->next < 0))
        return UNKNOWN;
    self->saw_unplaced = true;
    return FAULT;
}

static standing standing_of(scan *self, size_t position)
{
    const pl_record *record = &self->recording->records.at[position];
    const reading *seen = &self->readings[position];
    if (record->is_input)
        return standing_of_input(self, position);
    if (seen->is_inherited || (!is_spoilt(seen) && !seen->too_large))
        return CLEAN;
    if (!is_spoilt(seen) || record->is_padded)
        return UNKNOWN;
    if (may_be_mask(seen))
        return places_masks(record)                      ? CLEAN
               : seen->reaches_end && seen->knows_inputs ? FAULT
                                                         : WARNING;
    if (self->has_outputs)
        return seen->reaches_end ? FAULT : UNKNOWN;
    /* With nothing known of its inputs, any tensor after the first may just have inherited it. */
    const bool follows = !seen->knows_inputs && self->saw_unplaced;
    self->saw_unplaced = true;
    return follows ? WARNING : FAULT;
}

/* Tiles of one origin, and its repeats, make one incident. */
static bool is_first_of_origin(pl_map *reported, const pl_record *record, standing kind)
{
    const uint64_t key =
        pl_hash_mix(record->origin ? PL_KEY(record->origin) : (uint64_t)record->op, kind);
    const bool is_first = !pl_map_get(reported, key);
    pl_map_put(reported, key, record);
    return is_first;
}

static void report_alarms(const scan *self, pl_map *reported)
{
    for (size_t k = 0; k < self->recording->records.count; k++) {
        const pl_record *record = &self->recording->records.at[k];
        self->overflow->ranges.ops.at[k].is_fault = record->alarm != NULL;
        if (!record->alarm || !is_first_of_origin(reported, record, FAULT))
            continue;
        pl_incident incident = incident_at(record, PL_RANGE_OVERFLOW, record->alarm);
        if (is_spoilt(&self->readings[k])) {
            incident = describe(self, k);
            incident.finding.message =
                pl_intern_format("%s; %s", record->alarm, incident.finding.message);
        }
        incident.is_fault = true;
        pl_overflow_add(self->overflow, incident);
    }
}

static void report_values(scan *self, pl_map *reported, standing wanted)
{
    pl_findings *findings = &self->overflow->findings;
    self->saw_unplaced = false;
    for (size_t k = 0; k < self->recording->records.count; k++) {
        const pl_record *record = &self->recording->records.at[k];
        if (standing_of(self, k) != wanted || record->alarm)
            continue;
        pl_incident incident = describe(self, k);
        incident.is_fault = self->overflow->ranges.ops.at[k].is_fault = wanted == FAULT;
        if (!is_first_of_origin(reported, record, wanted)) {
            PL_VEC_FREE(&incident.path);
            continue;
        }
        pl_overflow_add(self->overflow, incident);
        if (wanted == UNKNOWN && findings->undecided.count + findings->faults.count == 0)
            pl_finding_add(&findings->undecided, PL_KIND_NOT_JUDGED,
                           "no output has NaN or infinity, but an overflow can end as clean "
                           "numbers; `overflow GRAPH` measures the harm");
    }
}

pl_status pl_overflow_find_recorded(const pl_recording *recording, pl_dtype precision,
                                    pl_overflow *overflow, pl_error *err)
{
    scan self = {recording, precision, overflow, PL_NEW(reading, recording->records.count)};
    pl_status status = PL_OK;
    for (size_t k = 0; status == PL_OK && k < recording->records.count; k++)
        status = read_record(&self, k, err);
    if (status == PL_OK) {
        pl_map reported = {0};
        follow_records(&self);
        report_alarms(&self, &reported);
        report_values(&self, &reported, FAULT);
        report_values(&self, &reported, UNKNOWN);
        report_values(&self, &reported, WARNING);
        pl_map_release(&reported);
        pl_recording_report_damage(recording, &overflow->findings);
    }
    free(self.readings);
    return status;
}
