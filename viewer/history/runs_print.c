#include "graph/json/build.h"
#include "history/runs.h"

#include "diff/print.h"

enum { LIST_WIDTH = 160 };

static const char *explanation(const pl_parting *parting, const char *const names[2])
{
    const char *own = names[parting->run], *other = names[!parting->run];
    switch (parting->kind) {
    case PL_PARTING_PASS:
        return "both runs gave it the same graph, and got different ones back";
    case PL_PARTING_OWN_PASS:
        return pl_intern_format("it changed the graph in %s, and %s has no such pass", own, other);
    case PL_PARTING_INPUT:
        return "the graphs that went into it differ already";
    case PL_PARTING_GAP:
        return parting->last_equal
                   ? pl_intern_format("they agree after %s; the passes between were not dumped",
                                      parting->last_equal)
                   : "no earlier snapshot is in both runs";
    case PL_PARTING_ENDED:
        return pl_intern_format("%s ends in this pass, and %s goes on", other, own);
    default:
        return pl_intern_format("only %s has this function", own);
    }
}

/* Lists the passes that `others` has too, or those that it lacks. */
static void add_passes(pl_lines *lines, const char *which, const pl_names *passes,
                       const pl_names *others, bool shared)
{
    pl_text list = {0};
    for (size_t i = 0; i < passes->count; i++)
        if (pl_names_have(others, passes->at[i]) == shared)
            pl_text_printf(&list, "%s%s", list.length ? ", " : "", passes->at[i]);
    if (list.length)
        pl_lines_add(lines, PL_STYLE_FAINT, "  passes %s: %s", which,
                     pl_shortened(list.chars, LIST_WIDTH));
    pl_text_release(&list);
}

void pl_parting_lines(const pl_parting *parting, const char *const names[2], pl_lines *lines)
{
    if (parting->kind == PL_PARTING_NONE) {
        pl_lines_add(lines, PL_STYLE_PLAIN, "no difference; passes compared: %zu",
                     parting->compared);
    } else {
        const char *when = parting->kind == PL_PARTING_INPUT ? "before "
                           : parting->kind == PL_PARTING_GAP ? "at or before "
                                                             : "";
        pl_lines_add(lines, PL_STYLE_ODD, "first difference: %s%s%sfunction %s", when,
                     parting->step ? pl_step_title(parting->step) : "", parting->step ? "   " : "",
                     parting->function);
        pl_lines_add(lines, PL_STYLE_PLAIN, "  %s", explanation(parting, names));
    }
    const pl_names *own = parting->own_passes;
    for (int run = 0; run < 2; run++)
        add_passes(lines, pl_intern_format("only in %s", names[run]), &own[run], &own[!run], false);
    add_passes(lines, "that run at another point", &own[0], &own[1], true);
}

void pl_parting_json(const pl_parting *parting, bool with_counts, cJSON *object)
{
    static const char *const kinds[] = {NULL,  "pass",  "own_pass", "input",
                                        "gap", "ended", "function"};
    static const char *const counts[] = {"added", "removed", "changed", "unchanged"};
    cJSON *first = parting->kind == PL_PARTING_NONE ? cJSON_CreateNull() : cJSON_CreateObject();
    cJSON_AddItemToObject(object, "first_difference", first);
    if (parting->kind != PL_PARTING_NONE) {
        pl_json_add_optional(
            first, "pass",
            parting->step && parting->kind != PL_PARTING_INPUT ? parting->step->name : NULL);
        cJSON_AddStringToObject(first, "function", parting->function);
        cJSON_AddStringToObject(first, "kind", kinds[parting->kind]);
    }
    for (size_t i = 0; with_counts && i < PL_COUNT_OF(counts); i++)
        cJSON_AddNumberToObject(object, counts[i], 0);
    if (with_counts)
        cJSON_AddArrayToObject(object, "groups");
}
