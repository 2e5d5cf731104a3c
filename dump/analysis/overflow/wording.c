/* Puts a cause into words. */
#include "analysis/overflow/probe.h"

#include "ir/numbers.h"
#include "judge/values.h"

#include <math.h>

static const char *number(double value)
{
    if (isnan(value))
        return "NaN";
    return pl_intern_format(value == trunc(value) && fabs(value) < 1e12 ? "%.0f" : "%.6g", value);
}

static const char *subject_of(const pl_sample *sample, int64_t count)
{
    static const char *const nouns[] = {[PL_ROUNDED_RESULT] = "result",
                                        [PL_ROUNDED_CONSTANT] = "constant value",
                                        [PL_ROUNDED_SCALAR] = "scalar",
                                        [PL_ROUNDED_OPERAND] = "operand value"};
    return pl_intern_format("%lld %s%s", (long long)count, nouns[sample->what],
                            count == 1 ? "" : "s");
}

static const char *message_of(const pl_cause *cause)
{
    const pl_sample *sample = &cause->sample;
    const int64_t loud = pl_tally_count(cause->loud),
                  count = loud ? loud : pl_tally_count(cause->all);
    const char *type = pl_dtype_name(sample->dtype), *what = subject_of(sample, count);
    const char *s = count == 1 ? "s" : "";
    if (cause->is_mask)
        return pl_intern_format("%s does not fit %s, and so becomes %s", number(sample->exact),
                                type, number(sample->stored));
    if (cause->event == PL_RANGE_OVERFLOW)
        return pl_intern_format("%s overflow%s %s, which ends at %.6g", what, s, type,
                                pl_dtype_highest(sample->dtype));
    if (cause->event == PL_RANGE_INTEGER_OVERFLOW)
        return pl_intern_format("%s overflow%s %s, which holds %.0f to %.0f", what, s, type,
                                pl_dtype_lowest(sample->dtype), pl_dtype_highest(sample->dtype));
    if (cause->event == PL_RANGE_INVALID)
        return pl_intern_format("%s come%s from an invalid operation%s", what, s,
                                cause->is_inherent ? ", in any precision" : "");
    if (loud)
        return pl_intern_format("%s underflow%s to zero in %s, which starts at %.2g", what, s, type,
                                pl_smallest_subnormal(sample->dtype));
    return pl_intern_format("%s lose%s digits as %s subnormals, below %.2g", what, s, type,
                            pl_smallest_normal(sample->dtype));
}

static void add_operands(pl_text *text, const pl_sample *sample)
{
    for (int k = 0; k < sample->operand_count; k++)
        pl_text_printf(text, "%s%s",
                       k == 0                   ? ""
                       : sample->is_elementwise ? ", "
                                                : " and ",
                       number(sample->operands[k]));
}

static const char *element_of(const pl_sample *sample)
{
    pl_text text = {0};
    if (sample->what == PL_ROUNDED_SCALAR)
        pl_text_add(&text, "its scalar is ");
    else
        pl_text_printf(&text, "element %s%s is ", pl_element_text(sample->shape, sample->element),
                       sample->what == PL_ROUNDED_OPERAND ? " of an operand" : "");
    if (sample->is_elementwise) {
        pl_text_printf(&text, "%s(", sample->suspect.opcode);
        add_operands(&text, sample);
        pl_text_add(&text, ") = ");
    }
    pl_text_add(&text, number(sample->exact));
    if (!sample->is_elementwise && sample->operand_count > 0) {
        pl_text_add(&text, ", from inputs as large as ");
        add_operands(&text, sample);
    }
    if (isfinite(sample->exact) || isfinite(sample->stored))
        pl_text_printf(&text, ", and is stored as %s", number(sample->stored));
    else if (isfinite(sample->truth))
        pl_text_printf(&text, "; without rounding before it, it is %s", number(sample->truth));
    return pl_text_intern(&text);
}

pl_incident pl_cause_describe(const pl_probe *probe, const pl_cause *cause)
{
    const pl_sample *sample = &cause->sample;
    return (pl_incident){
        .finding = {pl_intern(pl_range_event_name(cause->event)), message_of(cause),
                    probe->ranges.ops.at[sample->op].function, .pass_index = -1, .suspect_count = 1,
                    .suspects = {sample->suspect}},
        .event = cause->event,
        .harm = -1,
        .element = element_of(sample),
    };
}

void pl_probe_report_scalars(const pl_probe *probe, pl_overflow *overflow)
{
    pl_map reported = {0};
    for (size_t k = 0; k < probe->ops.count; k++) {
        const pl_probed_op *op = &probe->ops.at[k];
        const pl_op_range *range = &probe->ranges.ops.at[k];
        if (op->wide_scalar == 0 || op->cause[PL_RANGE_OVERFLOW] ||
            pl_map_get(&reported, PL_KEY(range->origin)))
            continue;
        pl_map_put(&reported, PL_KEY(range->origin), op);
        const pl_finding finding = {
            pl_intern(pl_range_event_name(PL_RANGE_OVERFLOW)),
            pl_intern_format("its scalar %s is too large for %s; it stays wide here, but a "
                             "converter that narrows it makes it infinite",
                             number(op->wide_scalar), pl_dtype_name(range->dtype)),
            range->function,
            .pass_index = -1,
            .suspect_count = 1,
            .suspects = {{range->op, range->opcode, range->origin, .leaf = range->leaf,
                          .call = PL_NO_MAGIC}}};
        pl_overflow_add(overflow, (pl_incident){finding, PL_RANGE_OVERFLOW, .harm = -1});
    }
    pl_map_release(&reported);
}
