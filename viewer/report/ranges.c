/* The ranges of each snapshot's values. The functions of a program run together, so a pass is
 * analysed once for all of them. */
#include "report/content.h"

#include "diff/print.h"

enum { MOST_INCIDENTS = 6 };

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

static void add_incidents(pl_lines *lines, const pl_overflow *overflow)
{
    for (size_t i = 0; i < PL_MIN(overflow->incidents.count, MOST_INCIDENTS); i++) {
        const pl_incident *incident = &overflow->incidents.at[i];
        const pl_suspect *op = incident->finding.suspect_count ? incident->finding.suspects : NULL;
        pl_lines_add(lines, incident->is_fault ? PL_STYLE_REMOVED : PL_STYLE_CHANGED, "%s: %s",
                     incident->is_fault ? "fault" : "warning", incident->finding.message);
        if (op)
            pl_lines_add(lines, PL_STYLE_PLAIN, "  !%s %s  %s", pl_suspect_reference(op),
                         op->opcode, op->origin ? op->origin : "");
    }
    for (size_t i = 0; i < overflow->findings.undecided.count; i++)
        pl_lines_add(lines, PL_STYLE_ODD, "undecided: %s",
                     overflow->findings.undecided.at[i].message);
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
    pl_lines lines = {0};
    add_incidents(&lines, overflow);
    cJSON_AddItemToObject(object, "lines", pl_report_lines(&lines, 0));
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
