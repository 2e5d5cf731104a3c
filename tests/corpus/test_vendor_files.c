/* Every distinct snapshot of the healthy PyPTO dumps, read and written again. */
#include "graph/history.h"
#include "graph/load.h"
#include "ir/query.h"
#include "support/round_trip.h"
#include "support/test.h"

#include <cjson/cJSON.h>
#include <ctype.h>

/* Long integers become strings, so that cJSON keeps them exact. */
static cJSON *parse_exactly(const char *json)
{
    enum { EXACT_DIGITS = 15 };
    pl_text text = {0};
    const char *copied = json;
    for (const char *at = json; *at; at++) {
        if (*at == '"') {
            for (at++; *at != '"'; at++)
                at += *at == '\\';
        } else if (isdigit((unsigned char)*at) || *at == '-') {
            size_t length = strspn(at, "0123456789.eE+-");
            if (length > EXACT_DIGITS && strspn(at, "-0123456789") == length) {
                pl_text_add_span(&text, copied, (size_t)(at - copied));
                pl_text_printf(&text, "\"integer %.*s\"", (int)length, at);
                copied = at + length;
            }
            at += length - 1;
        }
    }
    pl_text_add(&text, copied);
    cJSON *tree = cJSON_Parse(text.chars);
    assert_non_null(tree);
    pl_text_release(&text);
    return tree;
}

static void assert_same_value(const cJSON *found, const cJSON *wanted, const char *path)
{
    if (!found || found->type != wanted->type || found->valuedouble != wanted->valuedouble ||
        (wanted->valuestring && strcmp(found->valuestring, wanted->valuestring) != 0) ||
        cJSON_GetArraySize(found) != cJSON_GetArraySize(wanted)) {
        fail_msg("%s: found %.900s, wanted %.900s", path,
                 found ? cJSON_PrintUnformatted(found) : "nothing", cJSON_PrintUnformatted(wanted));
        return;
    }
    const cJSON *item = found->child;
    for (const cJSON *child = wanted->child; child && item; child = child->next, item = item->next)
        assert_same_value(child->string ? cJSON_GetObjectItemCaseSensitive(found, child->string)
                                        : item,
                          child, path);
}

static void assert_written_as_read(const char *path, const pl_text *original)
{
    pl_snapshot snapshot;
    pl_assert_ok(pl_snapshot_load(path, &snapshot, &pl_test_error));
    pl_text written = {0};
    pl_snapshot_print(&written, &snapshot, snapshot.notation);
    if (snapshot.notation == PL_NOTATION_JSON) {
        cJSON *found = parse_exactly(written.chars), *wanted = parse_exactly(original->chars);
        assert_same_value(found, wanted, path);
        cJSON_Delete(found);
        cJSON_Delete(wanted);
    } else {
        pl_assert_same_text(written.chars, original->chars, " ", path);
    }
    pl_text_release(&written);
    pl_snapshot_release(&snapshot);
}

static bool is_snapshot(const char *name)
{
    pl_file_name parsed;
    return pl_file_name_parse(name, &parsed) || pl_starts_with(name, "Begin_") ||
           pl_starts_with(name, "End_") || strcmp(name, "program.json") == 0 ||
           pl_ends_with(name, ".tifwkgr");
}

static void check_folder(const char *folder, pl_map *seen)
{
    pl_names names = {0};
    pl_text contents = {0};
    pl_assert_ok(pl_folder_list(folder, &names, &pl_test_error));
    for (size_t i = 0; i < names.count; i++) {
        const char *path = pl_intern_format("%s/%s", folder, names.at[i]);
        if (pl_is_folder(path)) {
            check_folder(path, seen);
        } else if (is_snapshot(names.at[i]) || pl_ends_with(folder, "/TensorGraph")) {
            pl_assert_ok(pl_file_read(path, &contents, &pl_test_error));
            uint64_t hash = pl_hash_bytes(contents.chars, contents.length);
            if (!pl_map_get(seen, hash))
                assert_written_as_read(path, &contents);
            pl_map_put(seen, hash, path);
        }
    }
    pl_text_release(&contents);
    PL_VEC_FREE(&names);
}

static void each_file_is_written_as_it_was_read(void **state)
{
    (void)state;
    pl_map seen = {0};
    check_folder(pl_test_corpus("pypto/healthy"), &seen);
    assert_true(seen.count > 1000);
    pl_map_release(&seen);
}

static pl_graph *load_after(const char *dump, const char *function, const char *pass)
{
    pl_history *history;
    const pl_series *series;
    const pl_step *step;
    pl_graph *graph;
    pl_assert_ok(pl_history_open(pl_test_corpus(pl_intern_format("pypto/healthy/%s", dump)),
                                 &history, &pl_test_error));
    pl_assert_ok(pl_history_find_series(history, function, &series, &pl_test_error));
    pl_assert_ok(pl_series_find_step(series, pass, &step, &pl_test_error));
    pl_assert_ok(pl_history_load(history, &step->at[PL_AFTER], &graph, &pl_test_error));
    pl_history_free(history);
    return graph;
}

static void assert_whole(const pl_graph *graph, const char *path)
{
    assert_null(graph->lacks);
    assert_true(pl_graph_op_count(graph) > 0);
    assert_int_equal(graph->root != NULL, pl_graph_has(graph, PL_PROP_OUTLINED));
    for (size_t i = 0; i < pl_graph_part_count(graph); i++) {
        PL_EACH_OP (op, pl_graph_part(graph, i)) {
            if (op->opcode == PL_OP_CALL && !pl_graph_leaf(graph, op->call.callee))
                fail_msg("%s: op %lld calls a leaf that was not found", path, (long long)op->magic);
            if (pl_attrs_find(op->extra, "json.attr"))
                fail_msg("%s: the attr of op %lld was not understood", path, (long long)op->magic);
        }
    }
}

static void every_dump_is_a_whole_history(void **state)
{
    (void)state;
    pl_names dumps = {0};
    const char *healthy = pl_test_corpus("pypto/healthy");
    pl_assert_ok(pl_folder_list(healthy, &dumps, &pl_test_error));
    for (size_t d = 0; d < dumps.count; d++) {
        pl_history *history;
        const char *folder = pl_intern_format("%s/%s", healthy, dumps.at[d]);
        if (!pl_is_folder(folder))
            continue;
        pl_assert_ok(pl_history_open(folder, &history, &pl_test_error));
        for (size_t s = 0; s < history->series.count; s++) {
            const pl_series *series = &history->series.at[s];
            assert_true(series->finished);
            assert_true(series->steps.count >= 37);
            for (size_t i = 0; i < series->steps.count; i++) {
                const pl_moment *moment = &series->steps.at[i].at[PL_AFTER];
                pl_graph *graph;
                pl_assert_ok(pl_history_load(history, moment, &graph, &pl_test_error));
                assert_whole(graph, moment->path);
                assert_int_equal(graph->platform.needs_vector_barrier, !strstr(folder, "_950"));
                if (i % 8 == d % 8) {
                    pl_assert_survives(graph, PL_NOTATION_JSON, moment->path);
                    /* Text has one spelling for the old and the new minimum. */
                    if (!strstr(folder, "_r011"))
                        pl_assert_survives(graph, PL_NOTATION_LONG, moment->path);
                }
                pl_graph_free(graph);
            }
        }
        pl_history_free(history);
    }
    PL_VEC_FREE(&dumps);
}

static void the_old_pipeline_places_the_workspace_before_it_synchronises(void **state)
{
    (void)state;
    pl_graph *old = load_after("softmax_r011", NULL, "GlobalMemoryReuse");
    assert_true(pl_graph_has(old, PL_PROP_WORKSPACE | PL_PROP_SCHEDULED));
    assert_false(pl_graph_has(old, PL_PROP_SYNCHRONISED));
    pl_graph *current = load_after("softmax", NULL, "InsertSync");
    assert_true(pl_graph_has(current, PL_PROP_SYNCHRONISED));
    assert_false(pl_graph_has(current, PL_PROP_WORKSPACE));
    pl_graph_free(old);
    pl_graph_free(current);
}

static const char *shape_and_place(const pl_tensor *tensor)
{
    return pl_intern_format(
        "%%%lld@%lld %s %s %s %s", (long long)tensor->magic, (long long)pl_raw_buffer(tensor->raw),
        pl_dtype_name(tensor->raw->dtype), pl_ints_text(tensor->shape),
        pl_syms_text(pl_tensor_offset(tensor)), pl_syms_text(tensor->valid_shape));
}

static void assert_twins_agree(const char *json_path)
{
    pl_graph *json, *text;
    pl_assert_ok(pl_graph_load(json_path, &json, &pl_test_error));
    pl_assert_ok(pl_graph_load(
        pl_intern_format("%.*stifwkgr", (int)(strlen(json_path) - strlen("json")), json_path),
        &text, &pl_test_error));
    assert_int_equal(text->main->op_count, json->main->op_count);
    assert_int_equal(text->properties, json->properties);
    PL_EACH_OP (op, json->main) {
        const pl_op *twin = pl_function_op(text->main, op->magic);
        assert_string_equal(twin->name, op->name);
        assert_int_equal(twin->move.kind, op->move.kind);
        assert_string_equal(pl_syms_text(pl_move_offset(&twin->move)),
                            pl_syms_text(pl_move_offset(&op->move)));
        for (int i = 0; i < op->output_count; i++)
            assert_string_equal(shape_and_place(twin->outputs[i]), shape_and_place(op->outputs[i]));
    }
    pl_graph_free(json);
    pl_graph_free(text);
}

static void text_and_json_give_the_same_graph(void **state)
{
    (void)state;
    static const char *const dumps[] = {"dyn_loop_tail", "dyn_loop_tail_r011",       "paged_unroll",
                                        "cond_paths",    "reshape_transpose_concat", "topk_gather"};
    for (size_t d = 0; d < PL_COUNT_OF(dumps); d++) {
        pl_history *history;
        pl_assert_ok(pl_history_open(pl_test_corpus(pl_intern_format("pypto/healthy/%s", dumps[d])),
                                     &history, &pl_test_error));
        const pl_series *series = &history->series.at[history->series.count - 1];
        for (size_t i = 0; strcmp(series->steps.at[i].name, "SubgraphToFunction") != 0; i++)
            assert_twins_agree(series->steps.at[i].at[PL_AFTER].path);
        pl_history_free(history);
    }
}

static void old_text_is_not_trusted_once_shapes_are_padded(void **state)
{
    (void)state;
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++) {
        pl_file_name name = {side, 22, "PadLocalBuffer", "TENSOR_rows_Unroll1_PATH0_hiddenfunc0_8",
                             .notation = PL_NOTATION_LONG};
        const char *path = pl_intern_format("%s/dump/Pass_22_PadLocalBuffer/%s",
                                            pl_test_corpus("pypto/healthy/dyn_loop_tail_r011"),
                                            pl_file_name_text(&name));
        pl_graph *graph;
        pl_assert_ok(pl_graph_load(path, &graph, &pl_test_error));
        assert_int_equal(graph->lacks != NULL, side == PL_AFTER);
        pl_graph_free(graph);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_file_is_written_as_it_was_read),
        cmocka_unit_test(every_dump_is_a_whole_history),
        cmocka_unit_test(the_old_pipeline_places_the_workspace_before_it_synchronises),
        cmocka_unit_test(text_and_json_give_the_same_graph),
        cmocka_unit_test(old_text_is_not_trusted_once_shapes_are_padded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
