#include "history/verdicts.h"

bool pl_verdict_starts_function(const pl_check_report *check, const pl_pass_verdict *verdict)
{
    return verdict == check->passes.at || verdict[-1].series != verdict->series;
}

static bool ends_function(const pl_check_report *check, const pl_pass_verdict *verdict)
{
    return verdict + 1 == check->passes.at + check->passes.count ||
           verdict[1].series != verdict->series;
}

const pl_step *pl_verdict_next_step(const pl_check_report *check, const pl_pass_verdict *verdict)
{
    return verdict->step || ends_function(check, verdict) ? NULL : verdict[1].step;
}

static bool belongs_to(const pl_check_report *check, const pl_finding *finding,
                       const pl_pass_verdict *verdict)
{
    const pl_series *series = finding->function ? verdict->series : check->passes.at[0].series;
    if (series != verdict->series || (finding->function && finding->function != series->function))
        return false;
    if (finding->pass)
        return verdict->step && verdict->step->label == finding->pass;
    const pl_step *next = pl_verdict_next_step(check, verdict);
    if (finding->before && finding->before != series->steps.at[0].label)
        return next && next->label == finding->before;
    return pl_verdict_starts_function(check, verdict);
}

pl_findings pl_verdict_findings(const pl_check_report *check, const pl_pass_verdict *verdict)
{
    const pl_findings *all = &check->findings;
    pl_findings own = {0};
    const pl_finding_list *from[] = {&all->faults, &all->warnings, &all->undecided};
    pl_finding_list *to[] = {&own.faults, &own.warnings, &own.undecided};
    for (size_t k = 0; k < PL_COUNT_OF(from); k++)
        for (size_t i = 0; i < from[k]->count; i++)
            if (belongs_to(check, &from[k]->at[i], verdict))
                PL_PUSH(to[k], from[k]->at[i]);
    return own;
}

bool pl_verdict_has_first_fault(const pl_check_report *check, const pl_pass_verdict *verdict)
{
    return check->findings.faults.count && belongs_to(check, check->findings.faults.at, verdict);
}
