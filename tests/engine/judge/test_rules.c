/* Each rule gets a graph that keeps it, and edits of that graph that break it. */
#include "graph/snapshot.h"
#include "judge/rules.h"
#include "support/findings.h"

static const char *judged(const char *text)
{
    pl_graph *graph;
    pl_assert_ok(pl_graph_parse(text, &graph, &pl_test_error));
    pl_findings findings = {0};
    const pl_status status = pl_rules_check(graph, PL_RULES_ALL, &findings);
    assert_int_equal(status, pl_findings_verdict(&findings));
    pl_graph_free(graph);
    return pl_test_findings(&findings);
}

#define assert_breaks(text, old, new, finding)                                                     \
    pl_assert_contains(judged(pl_test_replace(text, old, new)), finding)
#define assert_keeps(text, old, new)                                                               \
    assert_string_equal(judged(pl_test_replace(text, old, new)), "")

static void malformed_ops_are_named(void **state)
{
    (void)state;
    const char *graph = "function f properties=[shaped]\n"
                        "input %x : fp32[4,8]\n"
                        "tensor %b : fp32[4,8]\n"
                        "%a : fp32[4,8] = !1 ADD %x, %x\n"
                        "%b = !2 EXP %a\n"
                        "%c : fp32[2,8] = !3 VIEW %b offset=[2,0]\n"
                        "output %c\n";
    assert_string_equal(judged(graph), "");
    assert_breaks(graph, "ADD %x, %x", "ADD %x", "structure !1: ADD needs at least 2");
    assert_breaks(graph, "ADD %x, %x", "ADD %x, %b", "in a cycle");
    assert_breaks(graph, "!2 EXP", "!1 EXP", "two ops have the magic 1");
    assert_breaks(graph, "%b = !2 EXP %a\n", "", "structure !3: VIEW reads");
    assert_breaks(graph, "offset=[2,0]", "offset=[2]", "structure !3: the offset [2]");
    assert_breaks(graph, "%a : fp32[4,8]", "%a : fp32[4,4]", "type !1: ADD gives the shape");
    assert_breaks(pl_test_replace(graph, "shaped", ""), "%a : fp32", "%a : fp16",
                  "type !1: ADD mixes");
}

static void subgraphs_meet_only_in_ddr(void **state)
{
    (void)state;
    const char *graph = "function f properties=[tiled,memory_types,partitioned,explicit_moves]\n"
                        "input %x : fp32[8] DDR\n"
                        "%a : UB = !1 COPY_IN %x subgraph=0\n"
                        "%b : UB = !2 EXP %a subgraph=0\n"
                        "%c : DDR = !3 COPY_OUT %b subgraph=0\n"
                        "%d : UB = !4 COPY_IN %c subgraph=1\n"
                        "%e : DDR = !5 COPY_OUT %d subgraph=1\n"
                        "%f : UB = !6 COPY_IN %e subgraph=2\n"
                        "%y : DDR = !7 COPY_OUT %f subgraph=2\n"
                        "output %y\n";
    assert_string_equal(judged(graph), "");
    assert_breaks(graph, "subgraph=2", "subgraph=0", "depends on its own results");
    assert_breaks(graph, "%b subgraph=0", "%b subgraph=1", "partition !3 !2:");
    assert_breaks(graph, "EXP %a subgraph=0", "EXP %a", "EXP belongs to no subgraph");
    assert_breaks(graph, "%a : UB", "%a : L1", "partition !2: EXP needs");
    assert_breaks(graph, "!4 COPY_IN", "!4 VIEW", "which only a copy can do");
}

static void an_alias_sits_where_its_op_says(void **state)
{
    (void)state;
    const char *graph = "function f properties=[tiled,aliased]\n"
                        "input %x : fp32[4,8]\n"
                        "%a@7 = !1 EXP %x\n"
                        "%b@7 : [2,8] offset=[2,0] = !2 VIEW %a offset=[2,0]\n"
                        "%y = !3 ABS %b\n"
                        "output %y\n";
    assert_string_equal(judged(graph), "");
    assert_breaks(graph, "[2,8] offset=[2,0]", "[2,8]", "alias !2:");
}

static const char leaf[] =
    "function f level=BLOCK_GRAPH properties=[tiled,scheduled,synchronised]\n"
    "input %x : fp32[64] DDR\n"
    "%a : UB mem_id=1 address=[0,256] = !1 COPY_IN %x\n"
    "!11 SYNC_SRC sync=[MTE2,V,1]\n"
    "!12 SYNC_DST sync=[MTE2,V,1]\n"
    "%b : UB mem_id=2 address=[256,512] = !2 EXP %a\n"
    "!13 BAR.V\n"
    "%c : UB mem_id=3 address=[512,768] = !3 ADD %a, %b\n"
    "!14 SYNC_SRC sync=[V,MTE3,1]\n"
    "!15 SYNC_DST sync=[V,MTE3,1]\n"
    "%y : DDR = !4 COPY_OUT %c\n"
    "%z : DDR = !5 COPY_OUT %a\n"
    "output %y, %z\n";

static void live_buffers_stay_apart_and_inside(void **state)
{
    (void)state;
    assert_string_equal(judged(leaf), "");
    assert_breaks(leaf, "[256,512]", "[224,480]", "overlap !2 !1 !5:");
    assert_breaks(leaf, "[512,768]", "[256,512]", "overlap !3 !2:");
    assert_breaks(leaf, "[512,768]", "[520,776]", "alignment !3:");
    assert_breaks(leaf, "[512,768]", "[512,736]", "too small for its 256 bytes");
    assert_breaks(leaf, "[512,768]", "[196384,196640]", "capacity !3:");
    assert_keeps(leaf, "[512,768]", "[196352,196608]");
}

static void every_hazard_needs_its_sync(void **state)
{
    (void)state;
    const char *first_pair = "!11 SYNC_SRC sync=[MTE2,V,1]\n!12 SYNC_DST sync=[MTE2,V,1]\n";
    assert_breaks(leaf, first_pair, "", "race !2 !1: EXP reads UB [0, 256)");
    assert_breaks(leaf, "!13 BAR.V\n", "", "race !3 !2:");
    assert_breaks(leaf, "!15 SYNC_DST sync=[V,MTE3,1]\n", "", "flag !14:");
    assert_breaks(leaf, "!14 SYNC_SRC sync=[V,MTE3,1]\n", "", "flag !15:");
    assert_breaks(leaf, "!12 ", "!16 SYNC_SRC sync=[MTE2,V,1]\n!12 ", "is set again");
    assert_breaks(leaf, "MTE3,1]", "MTE3,8]", "does not exist");
    assert_keeps(leaf, first_pair, "!11 BAR.ALL\n");
    assert_keeps(pl_test_replace(leaf, "!13 BAR.V\n", ""), "properties", "platform=950 properties");
}

static void what_a_rule_cannot_see_is_undecided(void **state)
{
    (void)state;
    assert_breaks(leaf, "%b : UB mem_id=2 address=[256,512] = !2 EXP",
                  "%b : fp32[64] UB mem_id=2 address=[256,512] = !2 WARP",
                  "not_judged: the pipe of WARP is not known");
}

static void workspace_is_reused_only_after_its_last_reader(void **state)
{
    (void)state;
    const char *graph = "root f properties=[tiled,workspace]\n"
                        "input %x : fp32[128] DDR\n"
                        "%a : fp32[128] DDR storage=[1,0,512] = !1 CALL %x callee=5\n"
                        "%b : fp32[128] DDR storage=[2,512,512] = !2 CALL %a callee=5\n"
                        "%c : fp32[128] DDR storage=[3,0,512] = !3 CALL %b callee=5\n"
                        "%y : fp32[128] DDR = !4 CALL %c callee=5\n"
                        "output %y\n"
                        "leaf g hash=5\n"
                        "input %p : fp32[128] DDR\n"
                        "%q : UB mem_id=1 = COPY_IN %p\n"
                        "%r : DDR = COPY_OUT %q\n"
                        "output %r\n";
    assert_string_equal(judged(graph), "");
    assert_breaks(graph, "!3 CALL %b", "!3 CALL %x", "workspace !3");
    assert_keeps(graph, "[2,512,512]", "[2,0,512]");
    const char *rereads =
        pl_test_replace(graph, "output %r", "%s : UB mem_id=2 = COPY_IN %p\noutput %r");
    assert_breaks(rereads, "[2,512,512]", "[2,256,512]", "workspace !2:");
    assert_breaks(rereads, "[2,512,512]", "[2,0,512]", "warning workspace: !2 CALL reads");
    assert_breaks(graph, "[2,512,512]", "[2,512,256]", "capacity !2:");
    assert_breaks(graph, "!2 CALL %a", "!2 CALL %a, %x", "structure !2: the call has 2 inputs");
}

static void buffers_are_judged_before_they_have_addresses(void **state)
{
    (void)state;
    const char *graph = "function f level=BLOCK_GRAPH properties=[tiled,padded,shared_buffers]\n"
                        "input %x : fp32[2,8] DDR\n"
                        "%a : UB mem_id=1 = !1 COPY_IN %x\n"
                        "%b : UB mem_id=2 = !2 EXP %a\n"
                        "%c : UB mem_id=1 = !3 ADD %a, %b\n"
                        "%y : DDR = !4 COPY_OUT %c\n"
                        "output %y\n";
    assert_string_equal(judged(graph), "");
    assert_breaks(graph, "ADD %a, %b", "ADD %a, %a", "overlap !3 !2:");
    assert_breaks(graph, "output", "%a = !5 UB_ALLOC\noutput", "structure !2: no op allocates");
    assert_keeps(graph, "output", "%a = !5 UB_ALLOC\n%b = !6 UB_ALLOC\noutput");
    assert_breaks(graph, "[2,8]", "[2,6]", "not padded");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(malformed_ops_are_named),
        cmocka_unit_test(subgraphs_meet_only_in_ddr),
        cmocka_unit_test(an_alias_sits_where_its_op_says),
        cmocka_unit_test(live_buffers_stay_apart_and_inside),
        cmocka_unit_test(every_hazard_needs_its_sync),
        cmocka_unit_test(what_a_rule_cannot_see_is_undecided),
        cmocka_unit_test(workspace_is_reused_only_after_its_last_reader),
        cmocka_unit_test(buffers_are_judged_before_they_have_addresses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
