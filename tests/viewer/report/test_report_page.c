/* The report, as a reader uses it in a browser. */
#include "support/browser.h"

#include <math.h>

#define assert_page(wanted, ...) assert_string_equal(pl_browser_ask(__VA_ARGS__), wanted)
#define assert_shows(selector, part)                                                               \
    pl_assert_contains(pl_browser_ask("$('%s').innerText", selector), part)
#define assert_on_pass(title) assert_page(title, "$('h2').innerText")

/* The page is moved away from its dump, as when it is attached to a bug. */
static int write_report(void **state)
{
    (void)state;
    return pl_test_shell("cmake -E tar xf \"$SOURCE/samples/dumps/fault01.tar.zst\"\n"
                         "\"$BUILD/passloupe\" report fault01 -o fault.html\n"
                         "rm -r fault01")
        .status;
}

static int quit_browser(void **state)
{
    (void)state;
    pl_browser_quit();
    return 0;
}

static void it_opens_on_the_first_fault(void **state)
{
    (void)state;
    pl_browser_open(pl_test_path("fault.html"), "");
    assert_on_pass("20 GenerateMoveOp");
    assert_shows("#verdict", "first fault: 20 GenerateMoveOp");
    assert_shows("#head", "+ row offset 24");
    assert_shows("#groups details[open]", "odd one out");
    assert_shows("#tabs [aria-selected=true]", "Around !10118");
    assert_page("GenerateMoveOp", "$$('#passes .fault .name').map((name) => name.innerText)");
}

static void the_plot_has_a_bar_for_each_pass(void **state)
{
    (void)state;
    pl_browser_open(pl_test_path("fault.html"), "");
    assert_page("41,41", "[$$('#passes a').length, $$('#plot .bar').length]");
    assert_page("true",
                "$$('#plot .bar').every((bar, i, bars) => Math.abs("
                "bar.getBBox().height / bars[0].getBBox().height - "
                "$$('#passes .ops')[i].lastChild.data / $('#passes .ops').lastChild.data) < 0.01)");
    pl_browser_click("#plot .column:nth-of-type(13)");
    assert_on_pass("5 ExpandFunction");
}

static void keys_and_links_choose_a_pass(void **state)
{
    (void)state;
    pl_browser_open(pl_test_path("fault.html"), "#0.6");
    assert_on_pass("5 ExpandFunction");
    pl_browser_type("]");
    assert_on_pass("6 MergeViewAssemble");
    assert_shows("#groups", "VIEW(VIEW) -> VIEW");
    pl_browser_click("#busy");
    pl_browser_type("]");
    assert_on_pass("9 SplitLargeFanoutTensor");
    pl_browser_type("f");
    assert_on_pass("20 GenerateMoveOp");
}

static void every_picture_is_drawn(void **state)
{
    (void)state;
    pl_browser_open(pl_test_path("fault.html"), "");
    assert_page("", "allPasses.filter((pass) => !pass.idle && !(pass.pictures.length && "
                    "pass.pictures.every((picture) => (showPass(pass), showPicture(picture), "
                    "$('#canvas .node')?.getBoundingClientRect().width > 0)))).map(titleOf)");
}

static double node_width(void)
{
    return strtod(pl_browser_ask("$('#canvas .node').getBoundingClientRect().width"), NULL);
}

static void assert_node_at(pl_point wanted)
{
    const pl_point found = pl_browser_find("#canvas .node");
    assert_true(hypot(found.x - wanted.x, found.y - wanted.y) < 1.5);
}

static void the_picture_pans_and_zooms(void **state)
{
    (void)state;
    pl_browser_open(pl_test_path("fault.html"), "");
    const pl_point first = pl_browser_find("#canvas .node"), moved = {first.x - 60, first.y + 90};
    pl_browser_drag(first, moved);
    assert_node_at(moved);
    assert_page("true", "$('#detail').hidden");

    const double width = node_width();
    pl_browser_scroll(moved, -300);
    assert_true(node_width() > width * 1.2);
    assert_node_at(moved);

    pl_browser_click("#canvas .node");
    assert_shows("#detail", "!10118 COPY_IN");
    pl_browser_click("#fit");
    assert_page("true", "canvas.nodes().every((node) => canvas.shows(node))");
}

static void a_search_finds_the_passes_and_the_node_of_an_op(void **state)
{
    (void)state;
    pl_browser_open(pl_test_path("fault.html"), "");
    pl_browser_type("/10118\n");
    assert_shows("#passes", "MergeViewAssemble");
    pl_assert_lacks(pl_browser_ask("$('#passes').innerText"), "AutoCast");
    assert_page("1", "$$('#canvas .hit').length");
    assert_shows("#detail", "!10118 COPY_IN");
    pl_browser_type("9");
    assert_shows("#found", "0 passes, 0 in this picture");
    pl_browser_type("\033");
    assert_shows("#passes", "AutoCast");
}

static void a_folder_of_ge_is_undecided_and_drawn(void **state)
{
    (void)state;
    pl_assert_exit(pl_test_cli("report", pl_test_source("tests/dump/graph/ge"), "-o", "ge.html"),
                   0);
    pl_browser_open(pl_test_path("ge.html"), "");
    assert_shows("#verdict", "undecided");
    pl_assert_contains(pl_browser_ask("$('#canvas').textContent"), "BatchNorm");
    pl_browser_type("]");
    assert_shows("#groups", "ConvReluFusion");
}

static void ranges_are_shown_on_ops(void **state)
{
    (void)state;
    pl_assert_exit(pl_test_shell("trap=\"$SOURCE/samples/models/traps/overflow_to_zero\"\n"
                                 "\"$BUILD/passloupe\" compile \"$trap/model.onnx\" -o trap "
                                 "--stop-after ExpandFunction --tile 16,16\n"
                                 "for type in fp16 bf16; do\n"
                                 "\"$BUILD/passloupe\" report trap --precision $type -o $type.html "
                                 "--data \"$trap/test_data_set_0\"; done"),
                   0);
    pl_browser_open(pl_test_path("fp16.html"), "");
    assert_shows("#ranges", "FP16 ranges: fault");
    assert_shows(".ranges[open]", "square");
    assert_shows("#tabs", "Ranges");
    pl_browser_type("/a fault\n");
    assert_shows("#detail", "square");
    assert_shows("#detail", "too large");

    pl_browser_open(pl_test_path("bf16.html"), "");
    assert_shows("#ranges", "BF16 ranges: ok");
    pl_assert_contains(pl_browser_ask("$('#canvas').textContent"), "headroom");
    pl_assert_lacks(pl_browser_ask("$('#canvas').textContent"), "fault");
}

static void names_stay_text(void **state)
{
    (void)state;
    pl_test_write("names.tifwkgr",
                  "input %1 : fp32[4] \"<b>&lt; \xe6\xb1\x89\xff\"\n"
                  "%2 = EXP %1 node=\"</script><!--<img src=x>\"\n%3 = NEG %1\noutput %2\n");
    pl_assert_exit(pl_test_cli("compile", "names.tifwkgr", "--passes",
                               "InferShape,DeadOperationEliminate", "-o", "<i>dump"),
                   0);
    pl_assert_exit(pl_test_cli("report", "<i>dump", "-o", "names.html"), 0);
    pl_browser_open(pl_test_path("names.html"), "");
    assert_shows("h1", "<i>dump");
    pl_browser_type("/<img\n");
    assert_shows("#detail", "</script><!--<img src=x>");
    pl_assert_contains(pl_browser_ask("$('#canvas').textContent"), "\xe6\xb1\x89");
    assert_page("0", "$$('b, i, img').length");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_opens_on_the_first_fault),
        cmocka_unit_test(the_plot_has_a_bar_for_each_pass),
        cmocka_unit_test(keys_and_links_choose_a_pass),
        cmocka_unit_test(every_picture_is_drawn),
        cmocka_unit_test(the_picture_pans_and_zooms),
        cmocka_unit_test(a_search_finds_the_passes_and_the_node_of_an_op),
        cmocka_unit_test(a_folder_of_ge_is_undecided_and_drawn),
        cmocka_unit_test(ranges_are_shown_on_ops),
        cmocka_unit_test(names_stay_text),
    };
    return cmocka_run_group_tests(tests, write_report, quit_browser);
}
