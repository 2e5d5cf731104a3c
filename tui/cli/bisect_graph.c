/* Prints what `bisect GRAPH` finds: the pass, its rewrites, and the command that makes just those.
 */
#include "cli/searching.h"
#include "cli/styled.h"
#include "cli/verdict.h"
#include "dfx/rewrite_names.h"
#include "diff/print.h"
#include "graph/json/build.h"
#include "search/rewrites.h"

enum { MOST_NAMES_SHOWN = 8, MOST_DIFF_LINES = 40 };

/* The first rewrite that an item let through, if it has an anchor. */
static const pl_suspect *anchor_of(const pl_culprits *culprits, const char *item)
{
    const pl_made_rewrites *made = &culprits->seen.made;
    for (size_t i = 0; i < made->count; i++)
        if (made->at[i].name == item || pl_rewrite_name_family(made->at[i].name) == item)
            return made->at[i].anchor.opcode ? &made->at[i].anchor : NULL;
    return NULL;
}

static const char *share_of(const pl_needed *pass)
{
    if (pass->items.count && strchr(pass->items.at[0], '+'))
        return "with each op that it leads to";
    if (pass->candidates == 1 && pass->items.count == 1)
        return "its only rewrite";
    return pl_intern_format("%zu of its %s", pass->items.count,
                            pl_counted((int64_t)pass->candidates, "rewrite"));
}

static void add_heading(pl_lines *lines, const pl_needed *pass, bool is_failing)
{
    const pl_style style = PL_STYLE_HEADING;
    if (pass->is_whole)
        pl_lines_add(lines, style, "%s many of the rewrites of %s, so all are kept",
                     is_failing ? "the fault needs" : "it also needs", pass->label);
    else if (!is_failing)
        pl_lines_add(lines, style, "it also needs, of %s, %s", pass->label, share_of(pass));
    else if (!pass->items.count)
        pl_lines_add(
            lines, style,
            "no optional rewrite of %s is needed: the fault is in work that it always does",
            pass->label);
    else
        pl_lines_add(lines, style, "%s of %s: %s",
                     pass->items.count > 1 ? "bad together, in the rewrites" : "bad rewrite",
                     pass->label, share_of(pass));
}

/* Takes the pass's graphs. */
static void add_diff(pl_lines *lines, pl_needed *pass, bool is_lowering)
{
    if (!pass->graph[PL_BEFORE] || !pass->graph[PL_AFTER] || !pass->items.count)
        return;
    pl_diff *diff = pl_diff_new(pass->graph[PL_BEFORE], pass->graph[PL_AFTER],
                                is_lowering ? PL_MATCH_CLOSEST : PL_MATCH_SAME_RUN);
    pass->graph[PL_BEFORE] = pass->graph[PL_AFTER] = NULL;
    pl_lines own = {0};
    pl_diff_lines(diff, MOST_DIFF_LINES, &own);
    for (size_t i = 0; i < own.count; i++)
        if (*own.at[i].text)
            pl_lines_add(lines, own.at[i].style, "    %s", own.at[i].text);
    pl_lines_release(&own);
    pl_diff_free(diff);
}

static void add_pass(pl_lines *lines, const pl_lab *lab, pl_culprits *culprits, pl_needed *pass)
{
    pl_lines_blank(lines);
    add_heading(lines, pass, pass->position == lab->position);
    const size_t count = pass->is_whole ? 0 : pass->items.count;
    for (size_t i = 0; i < PL_MIN(count, MOST_NAMES_SHOWN); i++) {
        const pl_suspect *anchor = anchor_of(culprits, pass->items.at[i]);
        pl_suspect named = anchor ? *anchor : (pl_suspect){0};
        named.role = pass->items.at[i];
        if (anchor)
            pl_suspect_lines(lines, &named);
        else
            pl_lines_add(lines, PL_STYLE_PLAIN, "  %s", named.role);
    }
    if (count > MOST_NAMES_SHOWN)
        pl_lines_add(lines, PL_STYLE_PLAIN, "  and %zu more", count - MOST_NAMES_SHOWN);
    add_diff(lines, pass, lab->options->plan.at[pass->position].pass->establishes != 0);
}

static const char *reproduction_of(const pl_arguments *arguments, const pl_lab *lab,
                                   const pl_culprits *culprits)
{
    pl_text line = {0};
    const char *const dropped[] = {"--rewrites", "--verify", lab->test ? "--stop-after" : NULL,
                                   NULL};
    pl_compile_command_add(&line, arguments, "compile", lab->graph, dropped);
    return pl_search_command_finish(&line, lab, pl_culprits_value(culprits));
}

static void print_text(const pl_arguments *arguments, const pl_lab *lab, pl_culprits *culprits,
                       const pl_findings *findings)
{
    pl_lines lines = {0};
    pl_verdict_lines(&lines, findings, NULL, false);
    if (pl_findings_verdict(findings) == PL_OK)
        pl_lines_add(&lines, PL_STYLE_PLAIN, "ok: %s",
                     lab->test ? "no pass turns the test from good to bad"
                               : "the checks passed, and every pass kept the values");
    if (culprits->is_confirmed) {
        for (size_t k = 0; k < culprits->passes.count; k++)
            add_pass(&lines, lab, culprits, &culprits->passes.at[k]);
        pl_lines_blank(&lines);
        pl_lines_add(&lines, PL_STYLE_PLAIN, "found in %s", pl_counted(lab->runs, "compile"));
        pl_lines_add(&lines, PL_STYLE_PLAIN, "reproduce: %s",
                     reproduction_of(arguments, lab, culprits));
    }
    pl_print_lines(&lines);
}

static cJSON *item_json(const pl_culprits *culprits, const pl_needed *pass, const char *item)
{
    cJSON *entry = cJSON_CreateObject();
    const char *rule = strchr(pl_rewrite_name_prefix(item, 2), '/');
    const pl_suspect *anchor = pass->is_whole ? NULL : anchor_of(culprits, item);
    cJSON_AddStringToObject(entry, "name", item);
    cJSON_AddStringToObject(entry, "pass", pass->label);
    pl_json_add_optional(entry, "rule", rule ? rule + 1 : NULL);
    cJSON_AddItemToObject(entry, "op",
                          anchor ? cJSON_CreateNumber((double)anchor->op) : cJSON_CreateNull());
    pl_json_add_optional(entry, "opcode", anchor ? anchor->opcode : NULL);
    pl_json_add_optional(entry, "origin", anchor ? anchor->origin : NULL);
    return entry;
}

static void print_json(const pl_arguments *arguments, const pl_lab *lab,
                       const pl_culprits *culprits, const pl_findings *findings)
{
    cJSON *object = pl_verdict_json(findings), *items = cJSON_AddArrayToObject(object, "rewrites");
    for (size_t k = 0; culprits->is_confirmed && k < culprits->passes.count; k++) {
        const pl_needed *pass = &culprits->passes.at[k];
        for (size_t i = 0; i < pass->items.count; i++)
            cJSON_AddItemToArray(items, item_json(culprits, pass, pass->items.at[i]));
    }
    pl_json_add_optional(object, "reproduce",
                         culprits->is_confirmed ? reproduction_of(arguments, lab, culprits) : NULL);
    cJSON_AddNumberToObject(object, "compiles", lab->runs);
    pl_print_json(object);
}

pl_status pl_bisect_graph(const pl_arguments *arguments, pl_compile_job *job, pl_lab *lab,
                          pl_error *err)
{
    (void)job;
    pl_culprits culprits = {0};
    pl_status status = lab->label ? pl_rewrites_bisect(lab, &culprits, err) : PL_OK;
    pl_findings *findings = culprits.is_confirmed ? &culprits.seen.findings : &lab->first.findings;
    if (lab->label && !culprits.is_confirmed)
        pl_finding_add(&findings->warnings, PL_KIND_NOT_JUDGED,
                       "no rewrite is named, since the failure did not come back in later "
                       "compiles; look for memory that is read before it is set");
    if (lab->ignored_gate)
        pl_finding_add(&findings->warnings, PL_KIND_NOT_JUDGED,
                       "sound rewrites may be named too, since none could be skipped: %s",
                       lab->ignored_gate);
    if (status == PL_OK && pl_flag_given(arguments, "--json"))
        print_json(arguments, lab, &culprits, findings);
    else if (status == PL_OK)
        print_text(arguments, lab, &culprits, findings);
    if (status == PL_OK)
        status = pl_findings_verdict(findings);
    pl_culprits_release(&culprits);
    return status;
}
