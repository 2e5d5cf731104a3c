/* What the check found: on one pass, on one op, and on the whole dump. */
#include "cli/verdict.h"
#include "screen/views/parts.h"

enum { MOST_LINKED_FAULTS = 64 };

static void link_suspects(pl_lines *lines, const pl_finding *fault, const pl_diff *diff)
{
    for (const pl_suspect *suspect = fault->suspects;
         suspect < fault->suspects + fault->suspect_count; suspect++) {
        const pl_match_op *op;
        if (pl_diff_find_op(diff, pl_suspect_reference(suspect), &op, NULL) != PL_OK)
            continue;
        pl_lines own = {0};
        pl_suspect_lines(&own, suspect);
        for (size_t i = 0; i + own.count <= lines->count; i++)
            for (size_t k = 0; k < own.count && !strcmp(lines->at[i + k].text, own.at[k].text); k++)
                lines->at[i + k].op = op;
        pl_lines_release(&own);
    }
}

void pl_add_findings(pl_sheet *sheet, const pl_findings *findings, const pl_diff *diff)
{
    const pl_finding_list *faults = &findings->faults;
    pl_lines lines = {0};
    pl_verdict_lines(&lines, findings, NULL, false);
    for (size_t i = 0; diff && i < PL_MIN(faults->count, MOST_LINKED_FAULTS); i++)
        link_suspects(&lines, &faults->at[i], diff);
    /* Told of one pass alone, the heading would call every fault the first. */
    const bool drops_heading = faults->count && !faults->at->after && !faults->at->before;
    for (size_t i = drops_heading; i < lines.count; i++) {
        const pl_line *line = &lines.at[i];
        pl_row *row = drops_heading && i == 1
                          ? pl_sheet_add(sheet, PL_STYLE_REMOVED | PL_INK_BOLD, "fault: %s",
                                         line->text + strspn(line->text, " "))
                          : pl_sheet_add(sheet, line->style, "%s", line->text);
        row->cells->op = line->op;
        row->wraps = true;
    }
    pl_lines_release(&lines);
}

void pl_add_verdict(pl_sheet *sheet, const pl_stop *stop, const pl_diff *diff)
{
    pl_add_findings(sheet, &stop->findings, diff);
    if (stop->verdict.heals)
        pl_sheet_add(sheet, PL_STYLE_PLAIN, "from here on, the fault of %s no longer shows",
                     stop->verdict.heals);
}

const pl_finding *pl_fault_naming(const pl_stop *stop, const pl_match *match, const pl_match_op *op)
{
    for (size_t i = 0; i < stop->findings.faults.count; i++) {
        const pl_finding *fault = &stop->findings.faults.at[i];
        for (int k = 0; k < fault->suspect_count; k++)
            if (fault->suspects[k].op == op->op->magic &&
                (op->part->side == PL_AFTER) != fault->suspects[k].deleted &&
                pl_suspect_reference(&fault->suspects[k]) == pl_match_op_label(match, op))
                return fault;
    }
    return NULL;
}

static size_t fill(pl_browser *browser, pl_sheet *sheet)
{
    const pl_survey *survey = &browser->survey;
    pl_findings so_far = {0};
    for (size_t i = 0; !survey->is_checked && i < survey->stops.count; i++)
        pl_findings_append(&so_far, &survey->stops.at[i].findings);
    const pl_findings *findings = survey->is_checked ? &survey->report.findings : &so_far;
    pl_lines lines = {0};
    if (survey->failure)
        pl_lines_add(&lines, PL_STYLE_ODD, "not checked: %s", survey->failure);
    else if (!survey->is_checked)
        pl_lines_add(&lines, PL_STYLE_FAINT, "still checking; this is what has been found so far");
    else if (pl_findings_verdict(findings) == PL_OK)
        pl_lines_add(&lines, PL_STYLE_ADDED, "ok: no pass is at fault");
    pl_verdict_lines(&lines, findings, browser->request->dump, survey->history->series.count > 1);
    pl_sheet_add_lines(sheet, &lines);
    pl_findings_release(&so_far);
    return 0;
}

const pl_view pl_view_findings = {
    .name = "findings",
    .hints = "f first fault  / search  q back",
    .wraps = true,
    .is_pager = true,
    .shows_survey = true,
    .fill = fill,
};
