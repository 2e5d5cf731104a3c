#include "support/findings.h"

#include "graph/snapshot.h"

#include <unistd.h>

const char *pl_test_replace(const char *text, const char *old, const char *replacement)
{
    pl_assert_contains(text, old);
    pl_text edited = {0};
    for (const char *at = strstr(text, old); at; at = strstr(text, old)) {
        pl_text_add_span(&edited, text, (size_t)(at - text));
        pl_text_add(&edited, replacement);
        text = at + strlen(old);
    }
    pl_text_add(&edited, text);
    return pl_text_intern(&edited);
}

static void add_list(pl_text *text, const char *prefix, const pl_finding_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const pl_finding *finding = &list->at[i];
        pl_text_printf(text, "%s%s", prefix, finding->kind);
        for (int k = 0; k < finding->suspect_count; k++)
            pl_text_printf(text, " %c%lld", finding->suspects[k].deleted ? '-' : '!',
                           (long long)finding->suspects[k].op);
        pl_text_printf(text, ": %s\n", finding->message);
    }
}

const char *pl_test_findings(pl_findings *findings)
{
    pl_text text = {0};
    add_list(&text, "", &findings->faults);
    add_list(&text, "warning ", &findings->warnings);
    add_list(&text, "", &findings->undecided);
    pl_findings_release(findings);
    return pl_text_intern(&text);
}

const char *pl_test_link_tree(const char *folder, const char *name, const char *skipped_suffix)
{
    pl_names pending = {0};
    PL_PUSH(&pending, "");
    while (pending.count) {
        const char *part = PL_POP(&pending);
        const char *from = pl_intern_format("%s%s", folder, part);
        const char *to = pl_intern_format("%s%s", pl_test_path(name), part);
        if (!pl_is_folder(from)) {
            if (!skipped_suffix || !pl_ends_with(part, skipped_suffix))
                assert_int_equal(symlink(from, to), 0);
            continue;
        }
        pl_names children = {0};
        pl_assert_ok(pl_folder_make(to, &pl_test_error));
        pl_assert_ok(pl_folder_list(from, &children, &pl_test_error));
        for (size_t i = 0; i < children.count; i++)
            PL_PUSH(&pending, pl_intern_format("%s/%s", part, children.at[i]));
        PL_VEC_FREE(&children);
    }
    PL_VEC_FREE(&pending);
    return pl_test_path(name);
}

pl_graph *pl_test_graph(const char *text)
{
    pl_graph *graph;
    pl_assert_ok(pl_graph_parse(text, &graph, &pl_test_error));
    return graph;
}
