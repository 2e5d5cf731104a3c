/* The ranges of each snapshot's values. The functions of a program run together, so a pass is
 * analysed once for all of them. */
#include "report/content.h"

#include "ranges/text.h"

typedef struct pl_measurement {
    const char *pass;
    pl_side side;
    pl_overflow overflow;
} measurement;

static const pl_overflow *measure(pl_report_ranges *store, const pl_step *step, pl_side side)
{
    for (size_t i = 0; i < store->known.count; i++)
        if (store->known.at[i]->pass == step->label && store->known.at[i]->side == side)
            return &store->known.at[i]->overflow;
    measurement *made = PL_NEW(measurement, 1);
    *made = (measurement){step->label, side};
    PL_PUSH(&store->known, made);
    pl_error error;
    const pl_report_request *request = store->request;
    if (request->measure(request->context, step, side, &made->overflow, &error) != PL_OK)
        PL_PUSH(&made->overflow.findings.undecided,
                (pl_finding){.message = pl_intern(error.message)});
    return &made->overflow;
}

static cJSON *lines_of(const pl_overflow *overflow)
{
    pl_lines lines = {0};
    for (size_t i = 0; i < overflow->findings.undecided.count; i++)
        pl_lines_add(&lines, PL_STYLE_ODD, "undecided: %s",
                     overflow->findings.undecided.at[i].message);
    pl_overflow_lines(overflow, &lines);
    pl_lines_add(&lines, PL_STYLE_FAINT, "`passloupe overflow DUMP:Pass` has --json and --fix.");
    return pl_report_lines(&lines, 0);
}

const pl_overflow *pl_report_add_ranges(cJSON *pass, pl_report_ranges *store, const pl_step *step,
                                        pl_side side)
{
    if (!store->request->measure || !step->at[side].path)
        return NULL;
    const pl_overflow *overflow = measure(store, step, side);
    cJSON *object = cJSON_AddObjectToObject(pass, "ranges");
    cJSON_AddStringToObject(object, "verdict",
                            pl_verdict_name(pl_findings_verdict(&overflow->findings)));
    cJSON_AddItemToObject(object, "lines", lines_of(overflow));
    return overflow;
}

void pl_report_ranges_release(pl_report_ranges *store)
{
    for (size_t i = 0; i < store->known.count; i++) {
        pl_overflow_release(&store->known.at[i]->overflow);
        free(store->known.at[i]);
    }
    PL_VEC_FREE(&store->known);
}
