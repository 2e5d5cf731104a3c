/* `overflow` on small kernels, each with one way to leave a range or one way to seem to. */
#include "support/commands.h"
#include "support/findings.h"

#include <math.h>

#define INPUT(folder, name, ...) PL_SAVE(folder, PL_DATA_INPUT, name, PL_INTS(1, 4), __VA_ARGS__)
#define X "input %x : fp32[1,4] \"x\"\n"
#define Y "output %y : \"y\"\n"

static const char norm[] = X "%s = MUL %x, %x node=\"square\"\n"
                             "%t = ROWSUM_SINGLE %s AXIS=1 node=\"sum\"\n"
                             "%r = SQRT %t node=\"root\"\n"
                             "%y = DIV %x, %r node=\"divide\"\n" Y;

/* With "tiled", AutoCast is behind the graph, so it is narrowed as it runs. */
static pl_test_outcome hunt_as(const char *heading, const char *kernel, const char *data)
{
    const char *path = pl_test_write("kernel.tifwkgr", pl_intern_format("%s%s", heading, kernel));
    return pl_test_cli("overflow", path, "--precision", "fp16", "--data", data, "--fix", "--json");
}

#define TILED "function main properties=[tiled]\n"

/* "fault KIND ORIGIN, warning KIND ORIGIN", for all that it reports. */
static const char *digest(pl_test_outcome outcome)
{
    static const char *const lists[][2] = {
        {"findings", "fault"}, {"warnings", "warning"}, {"undecided", "undecided"}};
    pl_text text = {0};
    for (size_t list = 0; list < PL_COUNT_OF(lists); list++)
        for (int k = 0;; k++) {
            const char *entry = pl_intern_format("%s/%d", lists[list][0], k);
            const char *kind = pl_test_json(outcome, pl_intern_format("%s/kind", entry));
            if (!*kind)
                break;
            pl_text_printf(&text, "%s%s %s %s", text.length ? ", " : "", lists[list][1], kind,
                           pl_test_json(outcome, pl_intern_format("%s/origin", entry)));
        }
    return pl_text_intern(&text);
}

/* Both ways of narrowing must agree. Gives the outcome of the one through AutoCast. */
static pl_test_outcome hunt(const char *kernel, const char *data, const char *expected)
{
    const pl_test_outcome compiled = hunt_as("", kernel, data),
                          running = hunt_as(TILED, kernel, data);
    assert_string_equal(digest(compiled), expected);
    assert_string_equal(digest(running), expected);
    pl_assert_exit(compiled, pl_starts_with(expected, "fault"));
    return compiled;
}

static void an_overflow_that_ends_as_zeros_is_found(void **state)
{
    (void)state;
    INPUT("large", "x", 1, 300, -400, 2);
    const pl_test_outcome found = hunt(norm, "large", "fault overflow square");
    assert_string_equal(pl_test_json(found, "findings/0/element"),
                        "element [0, 2] is MUL(-400, -400) = 160000, and is stored as inf");
    assert_string_equal(pl_test_json(found, "findings/0/path"),
                        "[\"square\",\"sum\",\"root\",\"divide\",\"output y\"]");
    assert_string_equal(pl_test_json(found, "keep_fp32"), "square,sum,root");
    assert_string_equal(pl_test_json(found, "ranges/0/origin"), "sum");
    assert_string_equal(pl_test_json(found, "ranges/1/largest"), "160000");
    assert_string_equal(pl_test_json(hunt_as(TILED, norm, "large"), "keep_fp32"),
                        "square,sum,root");
    pl_assert_says(
        pl_test_cli("overflow", "kernel.tifwkgr", "--precision", "bf16", "--data", "large"), 0,
        "ok: 0 faults");
}

static void underflow_is_a_fault_only_where_it_matters(void **state)
{
    (void)state;
    INPUT("tiny", "x", 1e-4, 1.1e-4, -1.2e-4, 1e-4);
    assert_string_equal(
        pl_test_json(hunt(norm, "tiny", "fault underflow square"), "findings/0/harm"), "inf");
    INPUT("one_tiny", "x", 1e-4, 1, 2, 3);
    assert_string_equal(
        pl_test_json(hunt(norm, "one_tiny", "warning underflow square"), "keep_fp32"), "");
    INPUT("subnormal", "x", 3e-4, 3e-4, 3e-4, 3e-4);
    pl_assert_contains(hunt(norm, "subnormal", "fault underflow square").out, "lose digits");
}

static void harm_decides_the_order(void **state)
{
    (void)state;
    INPUT("ranked", "x", 1, 2, 3, 12);
    hunt(X "%a = EXP %x node=\"harmless\"\n%b = RECIPROCAL %a node=\"b\"\n"
           "%c = MULS %x SCALAR=6000.0 node=\"mild\"\n%d = MULS %c SCALAR=0.00001 node=\"d\"\n"
           "%e = MINS %d SCALAR=1.0 node=\"e\"\n"
           "%f = POWS %x SCALAR=5.0 node=\"severe\"\n%g = LN %f node=\"g\"\n"
           "%h = MULS %g SCALAR=0.1 node=\"h\"\n%i = ADD %b, %e node=\"i\"\n%y = ADD %i, %h "
           "node=\"y\"\n" Y,
         "ranked", "fault overflow severe, fault overflow mild, warning overflow harmless");
}

/* Either side of the minimum hides an overflow on the other. */
static void events_that_only_harm_together_are_a_fault(void **state)
{
    (void)state;
    INPUT("joint", "x", 1, 2, 3, 300);
    pl_assert_contains(
        hunt(X "%a = MUL %x, %x node=\"first\"\n%b = MULS %x SCALAR=300.0 node=\"second\"\n"
               "%c = MINIMUM %a, %b node=\"c\"\n%y = SQRT %c node=\"y\"\n" Y,
             "joint", "fault overflow second, warning overflow first")
            .out,
        "together with");
}

static const char attention[] =
    X "input %m : fp32[1,4] \"m\"\n"
      "%s = ADD %x, %m node=\"masked\"\n%y = SOFTMAX %s AXIS=1 node=\"softmax\"\n" Y;

static void masks_are_no_events(void **state)
{
    (void)state;
    static const double masks[] = {-INFINITY, -3.4e38, -1e9, -65504};
    for (size_t k = 0; k < PL_COUNT_OF(masks); k++) {
        INPUT("masks", "x", -30, -31, -32, -33);
        INPUT("masks", "m", 0, masks[k], 0, masks[k]);
        assert_true(strtod(pl_test_json(hunt(attention, "masks", ""), "ranges/0/largest"), NULL) <
                    40);
    }
    hunt(X "%m : fp32[1,4] = CONSTANT value=[0, -1e30, 0, 0]\n%s = ADD %x, %m\n%y = SOFTMAX %s "
           "AXIS=1\n" Y,
         "masks", "");
}

static void a_row_that_is_all_mask_is_a_fault(void **state)
{
    (void)state;
    INPUT("hidden", "x", 1, 2, 3, 4);
    INPUT("hidden", "m", -INFINITY, -INFINITY, -INFINITY, -INFINITY);
    assert_string_equal(
        pl_test_json(hunt(attention, "hidden", "fault invalid softmax"), "keep_fp32"), "null");
}

static void a_huge_scale_is_not_taken_for_a_mask(void **state)
{
    (void)state;
    INPUT("scaled", "x", 0.01, 0.02, 0.03, 0.04);
    hunt(X "%s = MULS %x SCALAR=1e10 node=\"scale\"\n%y = SQRT %s\n" Y, "scaled",
         "fault overflow scale");
}

static void invalid_operations_count_if_they_reach_an_output(void **state)
{
    (void)state;
    INPUT("signs", "x", 4, -1, 0, 9);
    pl_assert_contains(
        hunt(X "%r = SQRT %x node=\"root\"\n%y = ADD %r, %x\n" Y, "signs", "fault invalid root")
            .out,
        "SQRT(-1) = NaN");
    hunt(X "%a = ABS %x\n%l = LN %a node=\"log\"\n%y = EXP %l\n" Y, "signs", "warning invalid log");
    /* The NaN is made by the product, but only because of the logarithm. */
    hunt(X "%a = ABS %x\n%l = LN %a node=\"log\"\n%y = MUL %l, %a node=\"product\"\n" Y, "signs",
         "fault invalid log");
    INPUT("nan", "x", 4, NAN, 0, 9);
    pl_assert_contains(hunt(X "%y = NEG %x\n" Y, "nan", "fault invalid null").out,
                       "input x is NaN");
}

static void cancellation_that_divides_by_zero_is_a_fault(void **state)
{
    (void)state;
    INPUT("close", "x", 1.5, 1.0001, 2, 3);
    const pl_test_outcome found =
        hunt(X "%d = ADDS %x SCALAR=-1.0 node=\"shift\"\n%y = DIV %x, %d node=\"divide\"\n" Y,
             "close", "fault invalid divide");
    pl_assert_contains(found.out, "DIV(1, 0) = inf; without rounding before it, it is 9999");
    assert_string_equal(pl_test_json(found, "keep_fp32"), "shift");
}

static void integers_that_wrap_are_found(void **state)
{
    (void)state;
    INPUT("whole", "x", 1, 2, 200, 3);
    const char *kernel =
        X "%n : int16 = CAST %x\n%s = MUL %n, %n node=\"square\"\n%y = FLOORDIV %s, %n\n" Y;
    const pl_test_outcome found = hunt(kernel, "whole", "fault integer_overflow square");
    pl_assert_contains(found.out, "MUL(200, 200) = 40000, and is stored as -25536");
    assert_string_equal(pl_test_json(found, "keep_fp32"), "null");
    hunt(pl_test_replace(kernel, "FLOORDIV %s, %n", "MULS %s SCALAR=0"), "whole",
         "warning integer_overflow square");
    hunt(X "%n : uint8 = CAST %x\n%y = BITWISENOT %n\n" Y, "whole", "");
    hunt(X "%n : int32 = CAST %x\n%z = ADDS %n SCALAR=-1\n%y = FLOORDIV %n, %z node=\"divide\"\n" Y,
         "whole", "fault invalid divide");
}

static void rounding_is_no_fault_but_can_be_fixed(void **state)
{
    (void)state;
    INPUT("coarse", "x", 1000.1, 1000.2, 1000.3, 1000.4);
    const pl_test_outcome found =
        hunt(X "%y = ADDS %x SCALAR=-1000.0 node=\"shift\"\n" Y, "coarse", "");
    assert_true(strtod(pl_test_json(found, "rounding"), NULL) > 0.2);
    assert_string_equal(pl_test_json(found, "keep_fp32"), "shift");
}

static void a_scalar_can_overflow_its_own_type(void **state)
{
    (void)state;
    const char *path = pl_test_write(
        "scalar.tifwkgr", "input %x : fp16[1,4] \"x\"\n%y = DIVS %x SCALAR=fp16:100000\n" Y);
    INPUT("thousands", "x", 1000, 2000, 3000, 4000);
    pl_assert_says(pl_test_cli("overflow", path, "--data", "thousands"), 1,
                   "its scalar is 100000, and is stored as inf");
}

static void a_shared_leaf_is_blamed_for_the_right_layer(void **state)
{
    (void)state;
    const char *path = pl_test_write(
        "layers.tifwkgr", "input %x : fp32[16,16] \"x\"\n%w : fp32[16,16] = CONSTANT value=4\n"
                          "%a = A_MUL_B %x, %w node=\"m1\"\n%b = MUL %a, %a node=\"square1\"\n"
                          "%c = A_MUL_B %b, %w node=\"m2\"\n%d = MUL %c, %c node=\"square2\"\n"
                          "%y = A_MUL_B %d, %w node=\"m3\"\n" Y);
    pl_assert_exit(pl_test_cli("compile", path, "-o", "layers", "--dump", "CodegenPreproc"), 0);
    pl_assert_contains(pl_test_cli("show", "layers:CodegenPreproc").out, "origins");
    const pl_test_outcome found =
        pl_test_cli("overflow", "layers:CodegenPreproc", "--precision", "fp16", "--json");
    assert_string_equal(pl_test_json(found, "findings/0/origin"), "square2");
}

static void the_sample_traps_get_a_minimal_fix(void **state)
{
    (void)state;
    static const char *const traps[][2] = {{"overflow_to_zero", "square"},
                                           {"overflow_before_scale", "scores"}};
    for (size_t k = 0; k < PL_COUNT_OF(traps); k++) {
        const char *folder =
            pl_test_source(pl_intern_format("samples/models/traps/%s", traps[k][0]));
        const pl_test_outcome found =
            pl_test_cli("overflow", pl_intern_format("%s/model.onnx", folder), "--data",
                        pl_intern_format("%s/test_data_set_0", folder), "--precision", "fp16",
                        "--fix", "--json");
        assert_string_equal(pl_test_json(found, "findings/0/origin"), traps[k][1]);
        pl_assert_minimal_fix(folder, pl_test_json(found, "keep_fp32"));
    }
}

static void the_picture_keeps_names_as_text(void **state)
{
    (void)state;
    INPUT("drawn", "x", 1, 300, -400, 2);
    const char *path = pl_test_write("drawn.tifwkgr", pl_test_replace(norm, "square", "<b>&"));
    pl_assert_says(
        pl_test_cli("overflow", path, "--data", "drawn", "--precision", "fp16", "-o", "ranges.svg"),
        1, "root cause: !10000 MUL   from <b>&");
    const char *svg = pl_test_read(pl_test_path("ranges.svg"));
    pl_assert_contains(svg, "&lt;b&gt;&amp;");
    pl_assert_contains(svg, "FP16 ends at 65504");
    pl_assert_contains(svg, "2 overflow (a fault)");
}

static pl_test_outcome hunt_saved(const char *kernel, const char *data)
{
    const char *path = pl_test_write("saved.tifwkgr", pl_test_replace(kernel, "fp32", "fp16"));
    pl_assert_exit(pl_test_cli("run", path, "--data", data, "--dump-tensors", "saved"), 0);
    return pl_test_cli("overflow", "saved", "--json");
}

static void saved_tensors_show_only_what_they_can(void **state)
{
    (void)state;
    INPUT("seen", "x", 1, 300, -400, 2);
    INPUT("seen", "m", 0, -INFINITY, 0, 0);
    assert_string_equal(
        digest(hunt_saved(X "%s = MUL %x, %x node=\"square\"\n%y = SUB %s, %s\n" Y, "seen")),
        "fault overflow square");
    assert_string_equal(digest(hunt_saved(norm, "seen")),
                        "warning overflow square, undecided not_judged null");
    assert_string_equal(digest(hunt_saved(attention, "seen")), "");
    pl_assert_says(pl_test_cli("overflow", "saved", "--fix"), 2, "--fix needs a graph");
}

static void mistakes_are_refused(void **state)
{
    (void)state;
    const char *path = pl_test_write("norm.tifwkgr", norm);
    pl_assert_says(pl_test_cli("overflow", path, "--fix"), 2, "--fix needs --precision");
    pl_assert_says(pl_test_cli("overflow", path, "--precision", "fp8"), 2, "fp8");
    pl_assert_says(pl_test_cli("overflow", path, "-o", "ranges.txt"), 2, "must end in .svg");
    pl_assert_contains(
        pl_test_cli("overflow", path, "--precision", "fp16", "--keep-fp32", "sqare").err,
        "did you mean square?");
    pl_assert_exit(pl_test_cli("compile", path, "-o", "graphs", "--stop-after", "InferShape"), 0);
    pl_assert_says(pl_test_cli("overflow", "graphs"), 2, "graphs:Pass");
    pl_assert_says(
        pl_test_cli("overflow", pl_test_write("odd.tifwkgr", X "%y : fp32[1,4] = MYSTERY %x\n" Y)),
        125, "MYSTERY");
}

static void a_scalar_that_only_fits_wide_is_a_warning(void **state)
{
    (void)state;
    INPUT("hundredths", "x", 0.01, 0.02, 0.03, 0.04);
    hunt(X "%y = MULS %x SCALAR=1e5 node=\"scale\"\n" Y, "hundredths", "warning overflow scale");
    hunt(X "%y = MULS %x SCALAR=6e4 node=\"scale\"\n" Y, "hundredths", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_overflow_that_ends_as_zeros_is_found),
        cmocka_unit_test(underflow_is_a_fault_only_where_it_matters),
        cmocka_unit_test(harm_decides_the_order),
        cmocka_unit_test(events_that_only_harm_together_are_a_fault),
        cmocka_unit_test(masks_are_no_events),
        cmocka_unit_test(a_row_that_is_all_mask_is_a_fault),
        cmocka_unit_test(a_huge_scale_is_not_taken_for_a_mask),
        cmocka_unit_test(invalid_operations_count_if_they_reach_an_output),
        cmocka_unit_test(cancellation_that_divides_by_zero_is_a_fault),
        cmocka_unit_test(integers_that_wrap_are_found),
        cmocka_unit_test(rounding_is_no_fault_but_can_be_fixed),
        cmocka_unit_test(a_scalar_can_overflow_its_own_type),
        cmocka_unit_test(a_scalar_that_only_fits_wide_is_a_warning),
        cmocka_unit_test(a_shared_leaf_is_blamed_for_the_right_layer),
        cmocka_unit_test(the_sample_traps_get_a_minimal_fix),
        cmocka_unit_test(the_picture_keeps_names_as_text),
        cmocka_unit_test(saved_tensors_show_only_what_they_can),
        cmocka_unit_test(mistakes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
