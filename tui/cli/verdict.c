#include "cli/verdict.h"

#include "cli/cli.h"
#include "cli/styled.h"
#include "dfx/compile.h"
#include "diff/print.h"
#include "graph/json/build.h"

#include <math.h>

/* One mistake in a pass often trips a rule in every tile. */
enum { FAULTS_SHOWN_PER_PASS = 3 };

static void add_suspect(cJSON *entry, const pl_suspect *suspect)
{
    pl_json_add_figure(entry, "op", suspect->op == PL_NO_MAGIC ? NAN : (double)suspect->op);
    pl_json_add_optional(entry, "opcode", suspect->opcode);
    if (suspect->leaf >= 0)
        cJSON_AddNumberToObject(entry, "leaf", suspect->leaf);
    if (suspect->call != PL_NO_MAGIC)
        cJSON_AddNumberToObject(entry, "call", (double)suspect->call);
    pl_json_add_optional(entry, "origin", suspect->origin);
    pl_json_add_if_set(entry, "role", suspect->role);
    if (suspect->deleted)
        cJSON_AddTrueToObject(entry, "deleted");
    pl_json_add_if_set(entry, "changes", suspect->changes);
}

static cJSON *entry_of(const pl_finding *finding, const pl_suspect *suspect)
{
    cJSON *entry = cJSON_CreateObject();
    pl_json_add_optional(entry, "kind", finding->kind);
    pl_json_add_optional(entry, "pass", finding->pass);
    pl_json_add_if_set(entry, "after", finding->after);
    pl_json_add_if_set(entry, "before", finding->before);
    pl_json_add_optional(entry, "function", finding->function);
    if (suspect) {
        add_suspect(entry, suspect);
    } else {
        pl_json_add_optional(entry, "op", NULL);
        pl_json_add_optional(entry, "opcode", NULL);
        pl_json_add_optional(entry, "origin", NULL);
    }
    pl_json_add_optional(entry, "message", finding->message);
    pl_json_add_if_set(entry, "healed_by", finding->healed_by);
    return entry;
}

static void add_list(cJSON *object, const char *key, const pl_finding_list *list)
{
    cJSON *entries = cJSON_AddArrayToObject(object, key);
    for (size_t i = 0; i < list->count; i++) {
        const pl_finding *finding = &list->at[i];
        if (!finding->suspect_count)
            cJSON_AddItemToArray(entries, entry_of(finding, NULL));
        for (int k = 0; k < finding->suspect_count; k++)
            cJSON_AddItemToArray(entries, entry_of(finding, &finding->suspects[k]));
    }
}

cJSON *pl_verdict_json(const pl_findings *findings)
{
    cJSON *object = cJSON_CreateObject();
    pl_json_add_optional(object, "verdict", pl_verdict_name(pl_findings_verdict(findings)));
    add_list(object, "findings", &findings->faults);
    add_list(object, "warnings", &findings->warnings);
    add_list(object, "undecided", &findings->undecided);
    return object;
}

/* Empties the text. */
static void add_line(pl_lines *lines, pl_style style, pl_text *line)
{
    pl_lines_add(lines, style, "%s", pl_text_string(line));
    pl_text_release(line);
}

static void add_pass(pl_text *line, const pl_finding *finding)
{
    if (finding->pass_index >= 0)
        pl_text_printf(line, "%d ", finding->pass_index);
    pl_text_add(line, finding->pass);
}

static void print_heading(pl_lines *lines, const pl_finding *fault, bool is_first, bool in_dump)
{
    pl_text line = {0};
    if (fault->pass || fault->before)
        pl_text_add(&line, is_first ? "first bad pass: " : "bad pass: ");
    else
        pl_text_add(&line, in_dump ? "wrong before any pass" : "fault");
    if (fault->after)
        pl_text_printf(&line, "one after %s and %s ", fault->after,
                       fault->pass ? "up to" : "before");
    else if (fault->before)
        pl_text_add(&line, "one before ");
    if (fault->pass)
        add_pass(&line, fault);
    else if (fault->before)
        pl_text_printf(&line, "%s (not dumped)", fault->before);
    if (fault->function)
        pl_text_printf(&line, "   function %s", fault->function);
    add_line(lines, PL_STYLE_HEADING, &line);
}

void pl_suspect_lines(pl_lines *lines, const pl_suspect *suspect)
{
    pl_text line = {0};
    pl_text_printf(&line, "  %s: !%lld %s", suspect->role ? suspect->role : "op",
                   (long long)suspect->op, suspect->opcode);
    if (suspect->leaf >= 0)
        pl_text_printf(&line, " in leaf %d", suspect->leaf);
    else if (suspect->in_root)
        pl_text_add(&line, " in the ROOT");
    if (suspect->call != PL_NO_MAGIC)
        pl_text_printf(&line, ", called by !%lld", (long long)suspect->call);
    if (suspect->added)
        pl_text_add(&line, " (new)");
    if (suspect->origin)
        pl_text_printf(&line, "   %s %s", suspect->origin_is_near ? "near" : "from",
                       suspect->origin);
    add_line(lines, PL_STYLE_PLAIN, &line);
    for (const char *change = suspect->changes; change && *change;) {
        const size_t length = strcspn(change, "\n");
        const pl_style style = *change == '-'   ? PL_STYLE_REMOVED
                               : *change == '+' ? PL_STYLE_ADDED
                                                : PL_STYLE_PLAIN;
        pl_lines_add(lines, style, "    %.*s", (int)length, change);
        change += length + (change[length] == '\n');
    }
}

static void print_next_command(pl_lines *lines, const pl_finding *fault, const char *dump,
                               bool names_function)
{
    pl_text line = {0};
    const bool died = !strcmp(fault->kind, PL_KIND_DIED) ||
                      !strcmp(fault->kind, PL_KIND_PRE_CHECK) ||
                      !strcmp(fault->kind, PL_KIND_CRASH) || !strcmp(fault->kind, PL_KIND_HANG);
    pl_text_add(&line, died ? "  next: passloupe show " : "  next: passloupe diff ");
    if (died) {
        pl_text_add_shell_word(&line, pl_intern_format("%s:%s^", dump, fault->pass));
    } else {
        pl_text_add_shell_word(&line, dump);
        pl_text_add(&line, " --pass ");
        pl_text_add_shell_word(&line, fault->pass);
    }
    if (names_function && fault->function) {
        pl_text_add(&line, " --function ");
        pl_text_add_shell_word(&line, fault->function);
    }
    if (fault->suspect_count && !(died && fault->suspects[0].added))
        pl_text_printf(&line, " --op %s -o fault.svg", pl_suspect_reference(&fault->suspects[0]));
    add_line(lines, PL_STYLE_PLAIN, &line);
}

static bool same_place(const pl_finding *a, const pl_finding *b)
{
    return a->pass == b->pass && a->before == b->before && a->function == b->function;
}

/* Prints the faults of one pass, which start at `first`, and gives their number. */
static size_t print_pass(pl_lines *lines, const pl_finding_list *faults, size_t first)
{
    size_t count = 0, hidden = 0, of_this_kind = 0;
    pl_text line = {0};
    for (; first + count < faults->count; count++) {
        const pl_finding *fault = &faults->at[first + count];
        if (!same_place(&faults->at[first], fault))
            break;
        of_this_kind = count && fault[-1].kind == fault->kind ? of_this_kind + 1 : 1;
        if (of_this_kind > FAULTS_SHOWN_PER_PASS) {
            hidden++;
            continue;
        }
        pl_lines_add(lines, PL_STYLE_PLAIN, "  %s", fault->message);
        for (int k = 0; k < fault->suspect_count; k++)
            pl_suspect_lines(lines, &fault->suspects[k]);
    }
    if (hidden)
        pl_lines_add(lines, PL_STYLE_PLAIN, "  and %zu more like these, which --json lists",
                     hidden);
    if (faults->at[first].healed_by) {
        pl_text_printf(&line, "  from %s on, the fault no longer shows",
                       faults->at[first].healed_by);
        add_line(lines, PL_STYLE_PLAIN, &line);
    }
    return count;
}

/* Notes about one opcode differ only in which op they happen to name. */
static uint64_t reason_of(const pl_finding *note)
{
    const char *reason = note->suspect_count ? note->suspects[0].opcode : note->message;
    return pl_hash_mix(PL_KEY(note->function), PL_KEY(reason));
}

/* Each reason takes one line, with the first and the last pass that have it. */
static void print_notes(pl_lines *lines, const char *label, const pl_finding_list *notes,
                        bool names_function)
{
    pl_map last_by_reason = {0};
    for (size_t i = 0; i < notes->count; i++)
        pl_map_put(&last_by_reason, reason_of(&notes->at[i]), &notes->at[i]);
    for (size_t i = 0; i < notes->count; i++) {
        const pl_finding *note = &notes->at[i],
                         *last = pl_map_get(&last_by_reason, reason_of(note));
        if (!last)
            continue;
        pl_map_put(&last_by_reason, reason_of(note), NULL);
        pl_text line = {0};
        pl_text_printf(&line, "%s: ", label);
        if (names_function && note->function)
            pl_text_printf(&line, "%s: ", note->function);
        if (note->pass)
            add_pass(&line, note);
        if (last->pass && last->pass != note->pass) {
            pl_text_add(&line, note->pass ? " to " : "up to ");
            add_pass(&line, last);
        }
        pl_text_printf(&line, "%s%s", note->pass || last->pass ? ": " : "", note->message);
        add_line(lines, PL_STYLE_PLAIN, &line);
    }
    pl_map_release(&last_by_reason);
}

void pl_verdict_lines(pl_lines *lines, const pl_findings *findings, const char *dump,
                      bool has_many_functions)
{
    const pl_finding_list *faults = &findings->faults;
    bool named_a_pass = false;
    for (size_t first = 0; first < faults->count;) {
        const pl_finding *fault = &faults->at[first];
        print_heading(lines, fault, !named_a_pass, dump != NULL);
        first += print_pass(lines, faults, first);
        if (dump && fault->pass && !fault->after && !named_a_pass)
            print_next_command(lines, fault, dump, has_many_functions);
        named_a_pass |= fault->pass || fault->before;
    }
    print_notes(lines, "warning", &findings->warnings, has_many_functions);
    print_notes(lines, "undecided", &findings->undecided, has_many_functions);
}

void pl_verdict_print_in(const pl_findings *findings, const char *dump, bool has_many_functions)
{
    pl_lines lines = {0};
    pl_verdict_lines(&lines, findings, dump, has_many_functions);
    pl_print_lines(&lines);
}

void pl_verdict_print(const pl_findings *findings, const char *dump)
{
    pl_verdict_print_in(findings, dump, false);
}
