#include "support/round_trip.h"

#include "ir/query.h"
#include "support/test.h"

void pl_assert_same_text(const char *found, const char *wanted, const char *ignored,
                         const char *what)
{
    enum { CONTEXT = 100 };
    const char *a = found, *b = wanted;
    for (;; a++, b++) {
        while (*a != *b && *a && strchr(ignored, *a))
            a++;
        while (*a != *b && *b && strchr(ignored, *b))
            b++;
        if (*a != *b || !*a)
            break;
    }
    if (*a != *b)
        fail_msg("%s differs:\n found  %.200s\n wanted %.200s", what,
                 a - PL_MIN(a - found, CONTEXT), b - PL_MIN(b - wanted, CONTEXT));
}

void pl_assert_survives(const pl_graph *graph, pl_notation notation, const char *what)
{
    pl_constant_store *store = pl_constant_store_new(pl_test_path("round_trip"));
    for (size_t i = 0; i < pl_graph_part_count(graph); i++)
        pl_assert_ok(pl_constant_store_add(store, pl_graph_part(graph, i), &pl_test_error));
    pl_text text = {0}, wanted = {0}, found = {0};
    pl_graph_print(&text, graph, notation);
    pl_snapshot back;
    pl_assert_ok(pl_snapshot_parse(what, text.chars, text.length, store, &back, &pl_test_error));

    /* JSON shows where they differ; the checksum owes nothing to any writer. */
    pl_graph_print(&wanted, graph, PL_NOTATION_JSON);
    pl_snapshot_print(&found, &back, PL_NOTATION_JSON);
    pl_assert_same_text(found.chars, wanted.chars, "", what);
    assert_int_equal(back.properties, graph->properties);
    assert_int_equal(back.functions.count, pl_graph_part_count(graph));
    for (size_t i = 0; i < back.functions.count; i++) {
        if (pl_function_checksum(back.functions.at[i]) !=
            pl_function_checksum(pl_graph_part(graph, i)))
            fail_msg("%s: %s lost something in notation %d", what, back.functions.at[i]->name,
                     notation);
    }
    pl_snapshot_release(&back);
    pl_text_release(&text);
    pl_text_release(&wanted);
    pl_text_release(&found);
    pl_constant_store_free(store);
}
