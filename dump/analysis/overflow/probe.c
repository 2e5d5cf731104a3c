#include "analysis/overflow/probe.h"

#include "ir/numbers.h"
#include "ops/keys.h"
#include "ops/widths.h"

#include <math.h>

/* What an invalid operation gives when it is healed and has no true value. */
#define STAND_IN 1.0

/* What an array holds beside ordinary values. */
enum { HAS_NAN = 1, HAS_INFINITY = 2, HAS_HUGE = 4, HAS_TINY = 8 };

/* One array that is being rounded. */
typedef struct sight {
    pl_probe *probe;
    const pl_rounding *rounding;
    const pl_op *op;
    size_t position; /* of the op */
    pl_dtype dtype;  /* after any narrowing */
    bool narrows, is_elementwise, is_ideal;
    double least, most; /* the type's normal range */
    bool has_scalar;
    double scalar;
    const double *truth;
    /* These are found when first needed. */
    bool surveyed, sought_mask;
    unsigned input_traits;
    double input_sizes[PL_SAMPLE_OPERANDS], given_mask;
} sight;

/* One element that left the range. */
typedef struct event {
    pl_range_event kind;
    size_t element;
    double exact, stored, healed;
    bool is_own, is_quiet;
    double mask; /* its source, or 0 */
} event;

static bool is_partial_sum(const pl_rounding *rounding)
{
    const pl_op *op = rounding->site.op;
    if (rounding->what == PL_ROUNDED_OPERAND)
        return op->opcode == PL_OP_A_MULACC_B && rounding->operand == 2;
    PL_EACH_USE (use, op->outputs[0]->consumers)
        if (use->op->opcode == PL_OP_A_MULACC_B && use->index == 2)
            return true;
    return false;
}

/* As in AutoCast, scalars stay wide, and a constant is narrowed by the op that reads it. */
static bool is_narrowed(const pl_narrowing *narrowing, const pl_rounding *rounding)
{
    const pl_op *op = rounding->site.op;
    return narrowing->precision != PL_FP32 &&
           (rounding->what == PL_ROUNDED_RESULT || rounding->what == PL_ROUNDED_OPERAND) &&
           !pl_op_has_trait(op, PL_MOVES_ONLY) && !pl_op_depends_on_width(op) &&
           !(narrowing->keep_fp32 &&
             pl_origin_is_listed(pl_site_origin(rounding->site), narrowing->keep_fp32)) &&
           !is_partial_sum(rounding);
}

static pl_dtype stored_as(const sight *self, pl_dtype dtype)
{
    return self->narrows && dtype == PL_FP32 ? self->probe->narrowing.precision : dtype;
}

static double round_without_limits(pl_dtype dtype, double value)
{
    int exponent;
    const double fraction = frexp(value, &exponent);
    return ldexp(pl_dtype_round(dtype, 2 * fraction), exponent - 1);
}

static unsigned traits_of(pl_dtype dtype, double value)
{
    if (!isfinite(value))
        return isnan(value) ? HAS_NAN : HAS_INFINITY;
    if (value > pl_dtype_highest(dtype) || value < pl_dtype_lowest(dtype))
        return HAS_HUGE;
    return fabs(value) < pl_smallest_normal(dtype) && pl_dtype_round(dtype, value) != value
               ? HAS_TINY
               : 0;
}

static void survey_inputs(sight *self)
{
    for (int k = 0; !self->surveyed && k < self->rounding->input_count; k++) {
        const pl_array *input = &self->rounding->inputs[k];
        const pl_dtype dtype = stored_as(self, input->dtype);
        const double least = pl_smallest_normal(dtype), most = pl_dtype_highest(dtype);
        double size = 0;
        for (size_t i = 0; input->values && i < input->count; i++) {
            const double magnitude = fabs(input->values[i]);
            size = magnitude > size ? magnitude : size;
            if (!(magnitude >= least && magnitude <= most) && magnitude != 0)
                self->input_traits |= traits_of(dtype, input->values[i]);
        }
        if (k < PL_SAMPLE_OPERANDS)
            self->input_sizes[k] = size;
    }
    self->surveyed = true;
}

static double broadcast_element(const pl_array *input, const pl_ints *shape, size_t element)
{
    if (input->shape == shape)
        return input->values[element];
    size_t flat = 0, stride = 1;
    for (int axis = shape->count - 1, own = input->shape->count - 1; axis >= 0 && own >= 0;
         axis--, own--) {
        const size_t extent = (size_t)input->shape->at[own];
        flat += extent > 1 ? element % (size_t)shape->at[axis] * stride : 0;
        element /= (size_t)shape->at[axis];
        stride *= extent;
    }
    return flat < input->count ? input->values[flat] : 0;
}

/* For an element-wise op; in the order of its formula. */
static int operands_of(const sight *self, size_t element, double operands[PL_SAMPLE_OPERANDS])
{
    const pl_rounding *rounding = self->rounding;
    const bool scalar_first = self->has_scalar && pl_op_takes_scalar_first(self->op);
    int count = 0;
    if (scalar_first)
        operands[count++] = self->scalar;
    for (int k = 0; k < rounding->input_count && count < PL_SAMPLE_OPERANDS; k++)
        operands[count++] =
            broadcast_element(&rounding->inputs[k], rounding->values->shape, element);
    if (self->has_scalar && !scalar_first && count < PL_SAMPLE_OPERANDS)
        operands[count++] = self->scalar;
    return count;
}

static unsigned operand_traits(sight *self, size_t element)
{
    const pl_rounding *rounding = self->rounding;
    unsigned traits = self->has_scalar ? traits_of(PL_DOUBLE, self->scalar) : 0;
    if (!self->is_elementwise) {
        survey_inputs(self);
        return traits | self->input_traits;
    }
    for (int k = 0; k < rounding->input_count; k++)
        traits |=
            traits_of(stored_as(self, rounding->inputs[k].dtype),
                      broadcast_element(&rounding->inputs[k], rounding->values->shape, element));
    return traits;
}

static pl_cause *cause_of(const sight *self, const event *what)
{
    pl_probe *probe = self->probe;
    int64_t *known = what->mask != 0 ? NULL : &probe->ops.at[self->position].cause[what->kind];
    if (known && *known)
        return &probe->causes.at[*known - 1];
    const char *origin = probe->ranges.ops.at[self->position].origin;
    const uint64_t key = what->mask != 0
                             ? pl_hash_bytes(&what->mask, sizeof what->mask)
                             : pl_hash_mix(origin ? PL_KEY(origin) : self->position, what->kind);
    if (pl_map_get_index(&probe->cause_by_key, key) < 0) {
        pl_map_put_index(&probe->cause_by_key, key, (int64_t)probe->causes.count);
        PL_PUSH(&probe->causes, (pl_cause){what->kind, .is_mask = what->mask != 0});
    }
    const int64_t position = pl_map_get_index(&probe->cause_by_key, key);
    if (known)
        *known = position + 1;
    return &probe->causes.at[position];
}

/* The sample is the largest value of the first op that has events of its own. */
static void consider_sample(sight *self, const event *what, pl_sample *sample)
{
    const bool is_larger = sample->op == self->position && sample->what == self->rounding->what &&
                           fabs(what->exact) > fabs(sample->exact);
    const bool is_loud = what->stored == 0, was_loud = sample->stored == 0;
    const bool is_better = what->is_own != sample->is_own                            ? what->is_own
                           : what->kind == PL_RANGE_UNDERFLOW && is_loud != was_loud ? is_loud
                                                                                     : is_larger;
    if (sample->suspect.opcode && !is_better)
        return;
    const pl_site site = self->rounding->site;
    pl_finding holder = {0};
    *sample = (pl_sample){*pl_finding_blame(&holder, site.function, site.op, NULL),
                          self->position,
                          self->rounding->what,
                          self->dtype,
                          self->rounding->values->shape,
                          what->element,
                          what->is_own,
                          self->is_elementwise,
                          .exact = what->exact,
                          .stored = what->stored,
                          .truth = self->truth ? self->truth[what->element] : NAN};
    sample->suspect.origin = self->probe->ranges.ops.at[self->position].origin;
    sample->suspect.call = site.call ? site.call->magic : PL_NO_MAGIC;
    if (self->is_elementwise) {
        sample->operand_count = operands_of(self, what->element, sample->operands);
        return;
    }
    survey_inputs(self);
    sample->operand_count = PL_MIN(self->rounding->input_count, PL_SAMPLE_OPERANDS);
    memcpy(sample->operands, self->input_sizes, sizeof sample->operands);
}

static void count(pl_tally *tally, pl_probe_phase phase, const event *what)
{
    tally->on_device += phase == PL_PROBE_DEVICE;
    tally->healed += phase == PL_PROBE_HEALED;
    tally->own += phase == PL_PROBE_HEALED && what->is_own;
}

/* Notes the event, and gives the value to go on with. */
static double settle(sight *self, const event *what)
{
    pl_probe *probe = self->probe;
    pl_cause *cause = cause_of(self, what);
    if (probe->phase == PL_PROBE_HEALED) {
        cause->rank = cause->all.healed ? cause->rank : probe->ranked++;
        consider_sample(self, what, &cause->sample);
    }
    cause->occurred = true;
    cause->is_inherent |= probe->phase == PL_PROBE_IDEAL;
    count(&cause->all, probe->phase, what);
    if (!what->is_quiet) {
        count(&cause->loud, probe->phase, what);
        count(&probe->ops.at[self->position].loud[what->kind], probe->phase, what);
    }
    if (probe->phase == PL_PROBE_TRIAL)
        return cause->is_healed || (probe->heals_followers && cause->is_primary &&
                                    !cause->is_mask && !what->is_own)
                   ? what->healed
                   : what->stored;
    if (self->is_ideal && pl_dtype_is_float(self->dtype))
        return probe->phase == PL_PROBE_IDEAL_TRIAL && cause->is_healed ? STAND_IN : what->exact;
    return probe->phase == PL_PROBE_DEVICE ? what->stored : what->healed;
}

/* Infinity from finite operands is a pole, unless it overflowed even a double. */
static bool is_pole(const sight *self, size_t element)
{
    double operands[PL_SAMPLE_OPERANDS];
    const int count = self->is_elementwise ? operands_of(self, element, operands) : 0;
    bool found =
        !self->is_elementwise || self->op->opcode == PL_OP_ATANH || self->op->opcode == PL_OP_LOG1P;
    for (int k = 0; k < count; k++)
        found = found || operands[k] == 0;
    return found;
}

static double round_not_finite(sight *self, size_t element, double exact, double stored)
{
    if (self->rounding->what != PL_ROUNDED_RESULT || pl_is_unwritten(exact))
        return stored;
    const unsigned traits = operand_traits(self, element);
    /* The maximum of nothing is infinite by definition. */
    const bool may_give_infinity =
        self->is_elementwise || pl_op_in_family(self->op, PL_FAMILY_COMPOSITE);
    const bool is_float = pl_dtype_is_float(self->dtype);
    if ((traits & HAS_NAN) || self->rounding->input_count == 0 ||
        (isinf(exact) && !may_give_infinity) ||
        ((traits & HAS_INFINITY) && (isinf(exact) || !is_float)))
        return stored;
    const bool is_invalid = isnan(exact) || is_pole(self, element);
    event what = {is_invalid ? PL_RANGE_INVALID : PL_RANGE_OVERFLOW,
                  element,
                  exact,
                  stored,
                  is_float ? stored : STAND_IN,
                  .is_own = true};
    if (is_float && self->truth && isfinite(self->truth[element]))
        what.healed = round_without_limits(self->dtype, self->truth[element]);
    self->probe->ops.at[self->position].wants_truth |=
        is_float && self->probe->phase == PL_PROBE_HEALED;
    return settle(self, &what);
}

/* A mask that is an argument is first seen where it is narrowed. */
static double given_mask(sight *self)
{
    const pl_rounding *rounding = self->rounding;
    if (!self->sought_mask && rounding->what == PL_ROUNDED_OPERAND)
        self->given_mask = pl_mask_value_of(rounding->values);
    self->sought_mask = true;
    return self->given_mask;
}

static double mask_source(sight *self, size_t element, double exact)
{
    pl_masks *masks = &self->probe->masks;
    const pl_rounded what = self->rounding->what;
    const bool is_constant = what == PL_ROUNDED_CONSTANT || what == PL_ROUNDED_SCALAR;
    if (is_constant ? pl_is_mask_constant(self->dtype, exact) : exact == given_mask(self))
        pl_masks_add(masks, exact, exact);
    else if (is_constant)
        return 0;
    if (!self->is_elementwise)
        return pl_masks_find(masks, exact);
    double operands[PL_SAMPLE_OPERANDS], source = 0;
    const int count = operands_of(self, element, operands);
    for (int k = 0; k < count && source == 0; k++)
        source = pl_masks_derive(masks, operands[k], exact);
    return source;
}

static double round_unusual(sight *self, pl_op_range *range, size_t element, double exact,
                            double stored)
{
    const double size = fabs(exact);
    const bool may_be_mask = size * 2 >= pl_dtype_highest(PL_FP16) ||
                             (self->probe->masks.count && size >= self->probe->masks.least);
    event what = {size > 1 ? PL_RANGE_OVERFLOW : PL_RANGE_UNDERFLOW, element, exact, stored,
                  .mask = may_be_mask ? mask_source(self, element, exact) : 0};
    if (range && what.mask == 0)
        pl_range_cover(range, size);
    if (size >= self->least && size <= self->most && isfinite(stored))
        return stored;
    what.healed = round_without_limits(self->dtype, exact);
    if (what.healed == stored)
        return stored;
    if (what.mask != 0 && self->narrows && pl_stands_for_infinity(self->dtype, exact))
        what.stored = copysign(self->most, exact);
    what.is_quiet = what.mask != 0 || (what.kind == PL_RANGE_UNDERFLOW && stored != 0);
    if (self->probe->phase != PL_PROBE_DEVICE) {
        /* An operand with few digits was healed by the op that gave it. */
        const unsigned inherited = what.kind == PL_RANGE_OVERFLOW ? HAS_HUGE : HAS_TINY;
        what.is_own = self->rounding->what == PL_ROUNDED_OPERAND
                          ? what.healed != exact
                          : !(operand_traits(self, element) & inherited);
    }
    const double value = settle(self, &what);
    if (what.mask != 0)
        pl_masks_add(&self->probe->masks, value, what.mask);
    return value;
}

static void round_floats(sight *self, pl_op_range *range, double *stored)
{
    const pl_array *array = self->rounding->values;
    const pl_masks *masks = &self->probe->masks;
    const double usual =
        fmin(self->most, masks->count ? masks->least : pl_dtype_highest(PL_FP16) / 2);
    for (size_t k = 0; k < array->count; k++) {
        const double exact = array->values[k], size = fabs(exact);
        if (!isfinite(exact))
            stored[k] = round_not_finite(self, k, exact, stored[k]);
        else if (self->is_ideal || size == 0)
            continue;
        else if (size < self->least || size >= usual || !isfinite(stored[k]))
            stored[k] = round_unusual(self, range, k, exact, stored[k]);
        else if (range)
            pl_range_cover(range, size);
    }
}

static void round_integers(sight *self, pl_op_range *range, double *stored)
{
    const pl_array *array = self->rounding->values;
    for (size_t k = 0; k < array->count; k++) {
        const double exact = trunc(array->values[k]);
        if (!isfinite(exact)) {
            stored[k] = round_not_finite(self, k, array->values[k], stored[k]);
            continue;
        }
        if (range)
            pl_range_cover(range, fabs(exact));
        if (exact == stored[k] || !(traits_of(self->dtype, exact) & HAS_HUGE))
            continue;
        stored[k] = settle(self, &(event){PL_RANGE_INTEGER_OVERFLOW, k, exact, stored[k], exact,
                                          !(operand_traits(self, k) & HAS_HUGE)});
    }
}

/* Keeps or fetches the ideal result of this execution of the op. */
static void exchange_truth(sight *self)
{
    pl_probe *probe = self->probe;
    pl_probed_op *op = &probe->ops.at[self->position];
    const pl_array *values = self->rounding->values;
    const uint64_t key = pl_hash_mix(self->position, (uint64_t)op->executions++);
    const int64_t known = op->wants_truth ? pl_map_get_index(&probe->truth_by_execution, key) : -1;
    pl_array copy;
    if (known >= 0 && probe->truths.at[known].count == values->count)
        self->truth = probe->truths.at[known].values;
    if (known >= 0 || !op->wants_truth || probe->phase != PL_PROBE_IDEAL)
        return;
    op->has_truth = true;
    if (pl_array_copy(&copy, values, NULL) != PL_OK)
        return;
    pl_map_put_index(&probe->truth_by_execution, key, (int64_t)probe->truths.count);
    PL_PUSH(&probe->truths, copy);
}

/* Masks that no op has computed: a scalar without a type, and an argument. */
static void notice_masks(sight *self)
{
    pl_masks *masks = &self->probe->masks;
    if (self->has_scalar && pl_is_mask_constant(self->dtype, self->scalar))
        pl_masks_add(masks, self->scalar, self->scalar);
    const bool may_take_mask = self->op->opcode == PL_OP_CAST || self->op->opcode == PL_OP_ADD;
    for (int k = 0; may_take_mask && k < self->rounding->input_count; k++) {
        const double mask = pl_mask_value_of(&self->rounding->inputs[k]);
        if (mask != 0)
            pl_masks_add(masks, mask, mask);
    }
}

static sight look_at(pl_probe *probe, const pl_rounding *rounding)
{
    const pl_op *op = rounding->site.op;
    const bool is_result = rounding->what == PL_ROUNDED_RESULT;
    sight self = {probe,
                  rounding,
                  op,
                  pl_ranges_enter(&probe->ranges, rounding->site.function, op,
                                  pl_site_origin(rounding->site)),
                  .narrows = is_narrowed(&probe->narrowing, rounding),
                  .is_ideal =
                      probe->phase == PL_PROBE_IDEAL || probe->phase == PL_PROBE_IDEAL_TRIAL};
    self.dtype = stored_as(&self, rounding->values->dtype);
    self.least = pl_smallest_normal(self.dtype);
    self.most = pl_dtype_highest(self.dtype);
    self.is_elementwise =
        is_result && (pl_op_in_family(op, PL_FAMILY_MAP) || !pl_op_info_of(op)->kernel);
    self.has_scalar = is_result && pl_op_has_trait(op, PL_TAKES_SCALAR) &&
                      pl_attrs_number(op->attrs, PL_KEY_SCALAR, &self.scalar);
    if (self.position == probe->ops.count)
        PL_PUSH(&probe->ops, (pl_probed_op){0});
    pl_op_range *range = &probe->ranges.ops.at[self.position];
    if (probe->ops.at[self.position].executions == 0)
        range->dtype = is_result ? self.dtype : stored_as(&self, op->outputs[0]->raw->dtype);
    if (is_result)
        exchange_truth(&self);
    if (is_result && !self.is_ideal && pl_dtype_is_float(self.dtype))
        notice_masks(&self);
    if (self.has_scalar && probe->phase == PL_PROBE_DEVICE && pl_dtype_is_float(self.dtype) &&
        fabs(self.scalar) > self.most && fabs(self.scalar) < PL_LEAST_MASK)
        probe->ops.at[self.position].wide_scalar = self.scalar;
    return self;
}

/* Bits are not magnitudes, so wrapping them is no overflow. */
static bool works_on_bits(const sight *self)
{
    return self->dtype == PL_BOOL || pl_op_depends_on_width(self->op) ||
           strstr(pl_op_info_of(self->op)->name, "BITWISE");
}

static void round_values(void *context, const pl_rounding *rounding)
{
    pl_probe *probe = context;
    pl_array *array = rounding->values;
    if (rounding->what == PL_ROUNDED_OPERAND && !is_narrowed(&probe->narrowing, rounding))
        return;
    sight self = look_at(probe, rounding);
    PL_RESERVE(&probe->scratch, array->count + 1);
    pl_array stored = {self.dtype, array->shape, array->count, probe->scratch.at};
    const bool is_stored = rounding->stored && !self.is_ideal;
    memcpy(stored.values, is_stored ? rounding->stored : array->values,
           array->count * sizeof(double));
    if (!rounding->stored)
        pl_result_round(&stored, self.is_ideal ? PL_IDEAL : PL_DEVICE);
    pl_op_range *range = &probe->ranges.ops.at[self.position];
    if (probe->phase != PL_PROBE_HEALED || range->dtype != self.dtype ||
        rounding->what == PL_ROUNDED_SCALAR)
        range = NULL;
    if (range && rounding->what != PL_ROUNDED_OPERAND)
        range->elements += (int64_t)array->count;
    probe->elements += (int64_t)array->count;
    if (!works_on_bits(&self))
        (pl_dtype_is_float(self.dtype) ? round_floats : round_integers)(&self, range,
                                                                        stored.values);
    memcpy(array->values, stored.values, array->count * sizeof(double));
}

static pl_status follow(void *context, const pl_run_step *step, pl_error *err)
{
    const pl_probe *probe = context;
    (void)err;
    pl_trail_step(probe->trail, step);
    return PL_OK;
}

static void forget_healed_run(pl_probe *probe)
{
    for (size_t k = 0; k < probe->ops.count; k++) {
        pl_op_range *range = &probe->ranges.ops.at[k];
        range->smallest = range->largest = 0;
        range->elements = 0;
        for (int kind = 0; kind < PL_RANGE_EVENTS; kind++)
            probe->ops.at[k].loud[kind].healed = probe->ops.at[k].loud[kind].own = 0;
    }
    for (size_t k = 0; k < probe->causes.count; k++) {
        pl_cause *cause = &probe->causes.at[k];
        cause->all.healed = cause->all.own = cause->loud.healed = cause->loud.own = 0;
        cause->sample = (pl_sample){0};
    }
}

pl_status pl_probe_run(pl_probe *probe, const pl_subject *subject, pl_probe_phase phase,
                       pl_outcome *outcome, pl_error *err)
{
    const bool is_ideal = phase == PL_PROBE_IDEAL || phase == PL_PROBE_IDEAL_TRIAL;
    probe->phase = phase;
    probe->masks = (pl_masks){0};
    probe->elements = 0;
    for (size_t k = 0; k < probe->ops.count; k++)
        probe->ops.at[k].executions = 0;
    for (size_t k = 0; k < probe->causes.count; k++)
        probe->causes.at[k].occurred = false;
    if (phase == PL_PROBE_HEALED)
        forget_healed_run(probe);
    const pl_runner runner = {{
        .mode = is_ideal ? PL_IDEAL : PL_DEVICE,
        .observer = probe->trail ? follow : NULL,
        .context = probe,
        .rounder = round_values,
        .rounds_operands = !is_ideal && probe->narrowing.precision != PL_FP32,
    }};
    return pl_subject_run(subject, &runner, outcome, err);
}

bool pl_probe_lacks_truths(const pl_probe *probe)
{
    for (size_t k = 0; k < probe->ops.count; k++)
        if (probe->ops.at[k].wants_truth && !probe->ops.at[k].has_truth)
            return true;
    return false;
}

void pl_probe_release(pl_probe *probe)
{
    for (size_t k = 0; k < probe->truths.count; k++)
        pl_array_release(&probe->truths.at[k]);
    pl_ranges_release(&probe->ranges);
    PL_VEC_FREE(&probe->ops);
    PL_VEC_FREE(&probe->causes);
    PL_VEC_FREE(&probe->truths);
    PL_VEC_FREE(&probe->scratch);
    pl_map_release(&probe->cause_by_key);
    pl_map_release(&probe->truth_by_execution);
}
