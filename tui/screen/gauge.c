#include "screen/gauge.h"

static pl_reading subject_of(const pl_spot *spot)
{
    return (pl_reading){pl_stop_step(spot->stop), pl_spot_side(spot)};
}

const pl_reading *pl_gauge_reading(const pl_gauge *gauge, const pl_spot *spot)
{
    const pl_reading wanted = subject_of(spot);
    for (size_t i = 0; pl_spot_match(spot) && i < gauge->readings.count; i++)
        if (gauge->readings.at[i]->step == wanted.step &&
            gauge->readings.at[i]->side == wanted.side)
            return gauge->readings.at[i];
    return NULL;
}

static void measure(void *context)
{
    const pl_gauge *gauge = context;
    pl_reading *reading = gauge->pending;
    pl_error err;
    if (pl_ranges_of_snapshot(&gauge->request, gauge->history, reading->step, reading->side,
                              &reading->overflow, &err) != PL_OK)
        reading->failure = pl_intern(err.message);
    else if (!reading->overflow.ranges.ops.count && reading->overflow.findings.undecided.count)
        reading->failure = reading->overflow.findings.undecided.at->message;
}

bool pl_gauge_advance(pl_gauge *gauge, const pl_spot *spot)
{
    const bool has_news = pl_job_collect(&gauge->job);
    if (has_news) {
        PL_PUSH(&gauge->readings, gauge->pending);
        gauge->pending = NULL;
    }
    if (gauge->request.is_wanted && !gauge->pending && pl_spot_match(spot) &&
        !pl_gauge_reading(gauge, spot)) {
        gauge->pending = PL_NEW(pl_reading, 1);
        *gauge->pending = subject_of(spot);
        pl_job_start(&gauge->job, measure, gauge, false);
    }
    return has_news;
}

const pl_op_range *pl_gauge_range(const pl_gauge *gauge, const pl_spot *spot, const pl_match_op *op)
{
    const pl_reading *reading = pl_gauge_reading(gauge, spot);
    return reading ? pl_ranges_find(&reading->overflow.ranges, op->part->function, op->op) : NULL;
}

pl_style pl_range_style(const pl_op_range *range)
{
    return range->is_fault                ? PL_STYLE_REMOVED
           : *pl_range_events_text(range) ? PL_STYLE_CHANGED
                                          : PL_STYLE_PLAIN;
}

const char *pl_gauge_text(const pl_gauge *gauge, const pl_spot *spot, pl_style *style)
{
    const pl_reading *reading = pl_gauge_reading(gauge, spot);
    *style = PL_STYLE_FAINT;
    if (!reading)
        return pl_spot_is_ready(spot) && !spot->scene.diff ? "" : "range: measuring…";
    if (reading->failure)
        return pl_intern_format("range: not known: %s", reading->failure);
    if (!spot->op)
        return pl_intern_format("ranges in this snapshot: %s",
                                pl_verdict_name(pl_findings_verdict(&reading->overflow.findings)));
    const pl_op_range *range = pl_gauge_range(gauge, spot, spot->op);
    if (!range)
        return "range: none, as this op did not run or gives no values";
    *style = pl_range_style(range);
    return pl_intern_format("range: %s", pl_range_text(range));
}

void pl_gauge_release(pl_gauge *gauge)
{
    for (size_t i = 0; i < gauge->readings.count; i++) {
        pl_overflow_release(&gauge->readings.at[i]->overflow);
        free(gauge->readings.at[i]);
    }
    PL_VEC_FREE(&gauge->readings);
}
