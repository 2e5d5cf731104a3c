/* log, diff and the matcher on real dumps and models. PASSLOUPE_SWEEP=1 takes in every pass of the
 * large dump. */
#include "support/test.h"

#include "dfx/compile.h"
#include "diff/print.h"
#include "graph/operand.h"
#include "history/log.h"
#include "history/runs.h"
#include "picture/picture.h"
#include "support/findings.h"
#include "support/scramble.h"

#include <cjson/cJSON.h>

static pl_history *open_dump(const char *folder, const char *name)
{
    pl_history *history;
    const char *path = pl_test_corpus(pl_intern_format("pypto/%s/%s", folder, name));
    pl_assert_ok(pl_history_open(path, &history, &pl_test_error));
    return history;
}

static pl_names list_folder(const char *name)
{
    pl_names names = {0};
    pl_assert_ok(pl_folder_list(pl_test_corpus(name), &names, &pl_test_error));
    assert_true(names.count > 0);
    return names;
}

static int count_nodes(const char *svg)
{
    int count = 0;
    for (const char *at = svg; (at = strstr(at, "class=\"node\"")); at++)
        count++;
    return count;
}

static void assert_fits(const pl_history *history, const pl_step *step)
{
    pl_diff *diff;
    pl_assert_ok(pl_diff_of_step(history, step, &diff, &pl_test_error));
    assert_int_equal(diff->groups.count > 0,
                     pl_match_differs(diff->match) || diff->match->counts.annotated);
    if (diff->groups.count && diff->groups.at[0].odd_count)
        fail_msg("%s: %s", step->label, diff->groups.at[0].items.at[0].oddity);
    pl_lines lines = {0};
    pl_diff_lines(diff, PL_DIFF_MAX_LINES, &lines);
    assert_in_range(lines.count, 1, PL_DIFF_MAX_LINES);
    pl_lines_release(&lines);
    if (pl_match_differs(diff->match)) {
        pl_text svg = {0};
        pl_picture_request request = {.title = step->name, .view = pl_picture_view_for(diff)};
        pl_assert_ok(pl_picture_of_diff(diff, &request, &svg, &pl_test_error));
        assert_in_range(count_nodes(svg.chars), 1, PL_PICTURE_MAX_NODES);
        pl_text_release(&svg);
    }
    pl_diff_free(diff);
}

static void every_healthy_pass_has_a_short_diff_and_no_odd_one(void **state)
{
    (void)state;
    pl_names names = list_folder("pypto/healthy");
    for (size_t i = 0; i < names.count; i++) {
        pl_history *history = open_dump("healthy", names.at[i]);

        for (const pl_series *series = history->series.at;
             series < history->series.at + history->series.count; series++) {
            for (size_t k = 0; k < series->steps.count; k++) {
                pl_log_row row = pl_log_row_of(history, &series->steps.at[k]);
                assert_true(row.compared);
                if (row.changed)
                    assert_fits(history, row.step);
            }
        }
        pl_history_free(history);
    }
    PL_VEC_FREE(&names);
}

static void two_runs_part_at_the_broken_pass(void **state)
{
    (void)state;
    cJSON *truth = cJSON_Parse(pl_test_read(pl_test_corpus("pypto/faulty/truth.json")));
    int compared = 0;
    for (const cJSON *fault = truth->child; fault; fault = fault->next) {
        const char *kernel = cJSON_GetStringValue(cJSON_GetObjectItem(fault, "kernel"));
        if (!pl_is_folder(pl_intern_format("%s/%s", pl_test_corpus("pypto/healthy"), kernel)))
            continue;
        pl_history *good = open_dump("healthy", kernel), *bad = open_dump("faulty", fault->string);
        pl_parting parting;
        pl_assert_ok(pl_runs_compare((const pl_history *const[]){good, bad}, NULL, &parting,
                                     &pl_test_error));
        assert_int_equal(parting.kind, PL_PARTING_PASS);
        assert_string_equal(parting.step->name,
                            cJSON_GetStringValue(cJSON_GetObjectItem(fault, "pass")));
        compared++;
        pl_parting_release(&parting);
        pl_history_free(good);
        pl_history_free(bad);
    }
    assert_true(compared >= 9);
    cJSON_Delete(truth);
}

static void two_runs_of_one_kernel_do_not_part(void **state)
{
    (void)state;
    pl_assert_exit(pl_test_cli("diff", pl_test_corpus("pypto/healthy/attention"),
                               pl_test_corpus("pypto/healthy/attention_verified")),
                   0);
}

static void the_broken_op_is_the_odd_one_out(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"fault01", "GenerateMoveOp", "its offset changed too\n  ~ !10118 "},
        {"fault02", "RemoveRedundantOp", "!10015 ABS is gone"},
        {"fault04", "ExpandFunction", "!10066 SUB has its operands the other way round"},
        {"fault07", "ProcessAtomic", "it did not get op_attr_atomic_add"},
        {"fault09", "SubgraphToFunction", "the CALL passes offset [0, 0], where"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(cases); i++) {
        const char *dump = pl_test_corpus(pl_intern_format("pypto/faulty/%s", cases[i][0]));
        pl_assert_contains(pl_test_cli("diff", dump, "--pass", cases[i][1]).out,
                           pl_intern_format("odd one out: %s", cases[i][2]));
    }
}

static void a_bypassed_op_is_not_said_to_make_its_stand_in(void **state)
{
    (void)state;
    pl_assert_contains(
        pl_test_cli("blame", pl_test_corpus("pypto/faulty/fault02"), "--op", "10015").out,
        "RemoveRedundantOp: removed !10015 ABS, and !10071 VIEW took its place");
}

static void a_scalar_equals_its_six_printed_digits(void **state)
{
    (void)state;
    pl_history *history = open_dump("healthy", "attention");
    const char *json = history->series.at[0].steps.at[0].at[PL_AFTER].path;
    const char *text =
        pl_intern_format("%.*s.tifwkgr", (int)(strlen(json) - strlen(".json")), json);
    pl_assert_exit(pl_test_cli("diff", json, text), 0);
    pl_test_write("edited.tifwkgr", pl_test_replace(pl_test_read(text), "0.176777", "0.176778"));
    pl_assert_exit(pl_test_cli("diff", json, "edited.tifwkgr"), 1);
    pl_history_free(history);
}

static void an_overlap_and_a_race_are_marked(void **state)
{
    (void)state;
    static const char *const cases[][4] = {{"fault05", "rmsnorm_bf16", "OoOSchedule", "!! overlap"},
                                           {"fault03", "eltwise", "InsertSync", "!! race"}};
    for (size_t i = 0; i < PL_COUNT_OF(cases); i++) {
        for (int healthy = 0; healthy < 2; healthy++) {
            const char *dump = pl_test_corpus(
                pl_intern_format("pypto/%s/%s", healthy ? "healthy" : "faulty", cases[i][healthy]));
            pl_assert_exit(pl_test_cli("diff", dump, "--pass", cases[i][2], "-o", "time.svg"), 0);
            assert_int_equal(strstr(pl_test_read(pl_test_path("time.svg")), cases[i][3]) == NULL,
                             healthy);
        }
    }
}

static void alike_tiles_are_told_apart(void **state)
{
    (void)state;
    pl_history *history = open_dump("large", "decoder_layer");
    const pl_step *step;
    pl_assert_ok(
        pl_series_find_step(&history->series.at[0], "ExpandFunction", &step, &pl_test_error));
    pl_graph *graph;
    pl_assert_ok(pl_history_load(history, &step->at[PL_AFTER], &graph, &pl_test_error));
    assert_int_equal(graph->main->op_count, 10301);
    for (uint64_t seed = 0; seed < 24; seed++) {
        pl_graph *copy = pl_scramble(graph, seed, NULL);
        pl_op *edited = seed ? copy->main->first_op : NULL;
        if (edited && edited->move.offset && seed % 2) {
            edited->move.offset =
                pl_ints_with(edited->move.offset, 0, edited->move.offset->at[0] + 32);
            edited->move.dyn_offset =
                edited->move.dyn_offset ? pl_syms_from_ints(edited->move.offset) : NULL;
        } else if (edited) {
            edited->attrs = pl_attrs_with(edited->attrs, pl_attr_int("op_attr_edited", 1));
        }
        pl_match *match = pl_match_new(graph, copy, PL_MATCH_CLOSEST);
        assert_int_equal(match->counts.added + match->counts.removed, 0);
        assert_int_equal(match->counts.changed, edited != NULL);
        assert_true(!edited ||
                    pl_match_find(match, PL_AFTER, copy->main, edited)->changes & PL_CHANGE_OP);
        pl_match_free(match);
        pl_graph_free(copy);
    }
    pl_graph_free(graph);
    pl_history_free(history);
}

static void diffs_of_the_large_dump_stay_small(void **state)
{
    (void)state;
    pl_history *history = open_dump("large", "decoder_layer");
    const pl_series *series = &history->series.at[0];
    const char *usual = " ExpandFunction GraphPartition SubgraphToFunction OoOSchedule InsertSync ";
    for (const pl_step *step = series->steps.at; step < series->steps.at + series->steps.count;
         step++)
        if (getenv("PASSLOUPE_SWEEP") || strstr(usual, pl_intern_format(" %s ", step->name)))
            assert_fits(history, step);
    pl_history_free(history);
}

static void the_report_of_the_large_dump_can_be_attached(void **state)
{
    (void)state;
    pl_assert_exit(
        pl_test_cli("report", pl_test_corpus("pypto/large/decoder_layer"), "-o", "large.html"), 0);
    const char *page = pl_test_read(pl_test_path("large.html"));
    assert_in_range(strlen(page), 1, 10000000);
    pl_assert_contains(page, "\"ops\":10301");
    pl_assert_lacks(page, "\"missing\":");
}

typedef struct recall {
    int64_t pairs, found;
} recall;

/* A pair counts as found if the two ops are twins again, or in one rewrite. */
static bool are_related(const pl_match_op *before, const pl_match_op *after)
{
    for (const pl_match_link *a = before->rewrites; a; a = a->next)
        for (const pl_match_link *b = after->rewrites; b; b = b->next)
            if (a->rewrite == b->rewrite)
                return true;
    return before->twin == after;
}

static recall measure_recall(const pl_match *truth)
{
    pl_map copies = {0};
    pl_graph *copy = pl_scramble(truth->graph[PL_AFTER], 1, &copies);
    pl_match *guess = pl_match_new(truth->graph[PL_BEFORE], copy, PL_MATCH_STRUCTURE);
    recall result = {0};
    pl_match_ops parents = {0};
    for (size_t i = 0; i < truth->op_count[PL_AFTER]; i++) {
        const pl_match_op *entry = &truth->ops[PL_AFTER][i];
        const pl_match_part *part = &guess->parts[PL_AFTER][entry->part - truth->parts[PL_AFTER]];
        const pl_op *twin = pl_map_get(&copies, PL_KEY(entry->op));
        parents.count = 0;
        if (entry->twin)
            PL_PUSH(&parents, entry->twin);
        else if (entry->op->opcode != PL_OP_CALL)
            pl_match_relatives(truth, entry, &parents);
        for (size_t k = 0; k < parents.count; k++) {
            result.pairs++;

            result.found +=
                are_related(&guess->ops[PL_BEFORE][parents.at[k] - truth->ops[PL_BEFORE]],
                            part->by_slot[twin->slot]);
        }
    }
    PL_VEC_FREE(&parents);
    pl_map_release(&copies);
    pl_match_free(guess);
    pl_graph_free(copy);
    return result;
}

static recall recall_over_passes(const char *model)
{
    pl_graph *graph;
    const char *folder = pl_test_corpus(pl_intern_format("onnx/%s", model));
    pl_operand_options operand = {.data = pl_intern_format("%s/test_data_set_0", folder)};
    pl_assert_ok(pl_graph_resolve(pl_intern_format("%s/model.onnx", folder), &operand, &graph,
                                  &pl_test_error));
    pl_plan pipeline = {0};
    pl_plan_add_pipeline(&pipeline);
    recall total = {0};
    for (size_t i = 0; i < pipeline.count; i++) {
        pl_graph *before = pl_graph_clone(graph);
        pl_compile_options options = pl_compile_defaults();
        pl_plan_add(&options.plan, pipeline.at[i].pass);
        pl_compile_result result;
        pl_assert_ok(pl_compile(graph, &options, &result, &pl_test_error));
        pl_match *truth = pl_match_new(before, graph, PL_MATCH_SAME_RUN);
        if (pl_match_differs(truth) && strcmp(pipeline.at[i].pass->name, "ExpandFunction") != 0) {
            recall one = measure_recall(truth);
            if (one.found * 100 < one.pairs * 98)
                fail_msg("%s, %s: %lld of %lld", model, pipeline.at[i].pass->name,
                         (long long)one.found, (long long)one.pairs);
            total = (recall){total.pairs + one.pairs, total.found + one.found};
        }
        pl_match_free(truth);
        pl_compile_result_release(&result);
        PL_VEC_FREE(&options.plan);
        pl_graph_free(before);
    }
    PL_VEC_FREE(&pipeline);
    pl_graph_free(graph);
    return total;
}

static void structure_recovers_what_lineage_gives(void **state)
{
    (void)state;
    pl_names models = list_folder("onnx");
    for (size_t i = 0; i < models.count; i++) {

        recall total = recall_over_passes(models.at[i]);
        print_message("%s: %lld of %lld pairs\n", models.at[i], (long long)total.found,
                      (long long)total.pairs);
        assert_true(total.pairs > 0);
    }
    PL_VEC_FREE(&models);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_healthy_pass_has_a_short_diff_and_no_odd_one),
        cmocka_unit_test(two_runs_part_at_the_broken_pass),
        cmocka_unit_test(two_runs_of_one_kernel_do_not_part),
        cmocka_unit_test(the_broken_op_is_the_odd_one_out),
        cmocka_unit_test(a_bypassed_op_is_not_said_to_make_its_stand_in),
        cmocka_unit_test(a_scalar_equals_its_six_printed_digits),
        cmocka_unit_test(an_overlap_and_a_race_are_marked),
        cmocka_unit_test(alike_tiles_are_told_apart),
        cmocka_unit_test(diffs_of_the_large_dump_stay_small),
        cmocka_unit_test(the_report_of_the_large_dump_can_be_attached),
        cmocka_unit_test(structure_recovers_what_lineage_gives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
