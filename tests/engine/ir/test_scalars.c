/* Element types and symbolic scalars. */
#include "support/test.h"

#include "base/random.h"
#include "ir/layout.h"
#include "ir/sym.h"

#include <math.h>
#include <string.h>

static double decoded(pl_dtype dtype, unsigned code)
{
    double value;
    pl_dtype_decode(dtype, (uint8_t[]){code & 0xff, code >> 8}, &value, 1);
    return value;
}

static unsigned encoded(pl_dtype dtype, double value)
{
    uint8_t bytes[2];
    pl_dtype_encode(dtype, &value, bytes, 1);
    return bytes[0] | (unsigned)bytes[1] << 8;
}

/* BF16 is the top of a float. FP16's fields, moved into a float's, are too small by 2^112. */
static double by_way_of_float(pl_dtype dtype, uint32_t code)
{
    uint32_t bits = dtype == PL_BF16 ? code << 16 : (code & 0x8000) << 16 | (code & 0x7fff) << 13;
    if (dtype == PL_FP16 && (code & 0x7c00) == 0x7c00)
        bits |= 0x7f800000;
    float value;
    memcpy(&value, &bits, sizeof value);
    return dtype == PL_BF16 ? value : value * 0x1p112;
}

static const pl_dtype halves[] = {PL_FP16, PL_BF16};

static void every_16_bit_float_converts_both_ways(void **state)
{
    (void)state;
    for (const pl_dtype *dtype = halves; dtype < halves + 2; dtype++) {
        for (unsigned code = 0; code <= 0xffff; code++) {
            const double value = decoded(*dtype, code), wanted = by_way_of_float(*dtype, code);
            if (isnan(wanted)) {
                assert_true(isnan(value) && isnan(decoded(*dtype, encoded(*dtype, value))));
                continue;
            }
            assert_true(value == wanted && pl_dtype_round(*dtype, value) == value);
            assert_int_equal(encoded(*dtype, value), code);
        }
    }
}

static void every_tie_rounds_to_even(void **state)
{
    (void)state;
    for (const pl_dtype *dtype = halves; dtype < halves + 2; dtype++) {
        for (unsigned code = 0; isfinite(decoded(*dtype, code)); code++) {
            const double low = decoded(*dtype, code), high = decoded(*dtype, code + 1);
            const double tie =
                low + (isinf(high) ? low - decoded(*dtype, code - 1) : high - low) / 2;
            assert_int_equal(encoded(*dtype, tie), code + code % 2);
            assert_int_equal(encoded(*dtype, -tie), 0x8000 + code + code % 2);
            assert_true(pl_dtype_round(*dtype, nextafter(tie, 0)) == low);
            assert_true(pl_dtype_round(*dtype, nextafter(tie, INFINITY)) == high);
        }
    }
}

static void integers_truncate_and_wrap(void **state)
{
    (void)state;
    assert_true(pl_dtype_round(PL_INT8, 128.9) == -128 && pl_dtype_round(PL_UINT8, -1.5) == 255);
    assert_true(pl_dtype_round(PL_INT32, 0x1p32 + 5) == 5 && pl_dtype_round(PL_BOOL, -0.5) == 1);
    double values[3] = {-8, 7, -1};
    uint8_t nibbles[2];
    pl_dtype_encode(PL_INT4, values, nibbles, 3);
    assert_memory_equal(nibbles, "\x78\x0f", 2);
    pl_dtype_decode(PL_INT4, "\x9f", values, 2);
    assert_true(values[0] == -1 && values[1] == -7);
}

static void a_type_holds_only_what_it_can_store_exactly(void **state)
{
    (void)state;
    assert_true(pl_dtype_holds(PL_FP32, PL_BF16) && pl_dtype_holds(PL_FP16, PL_UINT8));
    assert_false(pl_dtype_holds(PL_FP16, PL_BF16) || pl_dtype_holds(PL_BF16, PL_FP16));
    assert_false(pl_dtype_holds(PL_FP32, PL_INT32) || pl_dtype_holds(PL_UINT16, PL_INT8));
}

static void nz_stores_padded_strips(void **state)
{
    (void)state;
    const pl_ints *shape = PL_INTS(2, 3, 10);
    assert_int_equal(pl_stored_bytes(PL_FP32, PL_LAYOUT_ND, shape), 240);
    assert_int_equal(pl_stored_bytes(PL_FP32, PL_LAYOUT_NZ, shape), 2 * 16 * 16 * 4);
    assert_int_equal(pl_stored_bytes(PL_FP32, PL_LAYOUT_NZ, PL_INTS(-1, 8)), -1);
    const pl_stored_run run = pl_stored_run_at(PL_FP32, PL_LAYOUT_NZ, shape, 30 + 2 * 10 + 8);
    assert_int_equal(run.place, 16 * 16 + 16 * 8 + 2 * 8);
    assert_int_equal(run.length, 2);
}

static const pl_sym *parsed(const char *text)
{
    const pl_sym *sym;
    pl_assert_ok(pl_sym_parse(&text, &sym, &pl_test_error));
    assert_string_equal(text, "");
    return sym;
}

static void equal_sums_simplify_to_one_pointer(void **state)
{
    (void)state;
    const char *pairs[][2] = {
        {"(i + 2) * 8 - 16", "i * 8"},
        {"a + b - a", "b"},
        {"2 * (j + i) + 1", "i + 1 + j * 2 + i"},
        {"min(min(n, 64), 32)", "min(32, n)"},
        {"min(n + 1, n + 5)", "n + 1"},
        {"RUNTIME_GetViewValidShapeDim(21, 16, 8)", "5"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(pairs); i++)
        assert_ptr_equal(pl_sym_simplify(parsed(pairs[i][0])),
                         pl_sym_simplify(parsed(pairs[i][1])));
    assert_ptr_not_equal(pl_sym_simplify(parsed("i / 2 * 2")), parsed("i"));
}

static const pl_sym *random_sym(pl_random *random, int depth)
{
    static const pl_sym_kind kinds[] = {PL_SYM_ADD, PL_SYM_SUB, PL_SYM_MUL, PL_SYM_DIV, PL_SYM_MOD,
                                        PL_SYM_MIN, PL_SYM_MAX, PL_SYM_LT,  PL_SYM_EQ,  PL_SYM_AND};
    if (depth == 0 || pl_random_int(random, 0, 5) == 0)
        return pl_random_int(random, 0, 1) ? pl_sym_int(pl_random_int(random, -4, 9))
                                           : pl_sym_name(pl_random_int(random, 0, 1) ? "i" : "n");
    const pl_sym *args[2] = {random_sym(random, depth - 1)};
    args[1] = random_sym(random, depth - 1);
    const size_t kind = (size_t)pl_random_int(random, 0, PL_COUNT_OF(kinds));
    return kind < PL_COUNT_OF(kinds) ? pl_sym_operator(kinds[kind], args, 2)
                                     : pl_sym_operator(PL_SYM_NEGATE, args, 1);
}

static pl_status look_up(void *values, const pl_sym *node, int64_t *value, pl_error *err)
{
    (void)err;
    *value = ((int64_t *)values)[*node->name == 'n'];
    return PL_OK;
}

static void simplifying_and_printing_keep_the_value(void **state)
{
    (void)state;
    pl_random random = {1};
    int compared = 0;
    for (int trial = 0; trial < 3000; trial++) {
        const pl_sym *sym = random_sym(&random, 4);
        const pl_sym *forms[] = {pl_sym_simplify(sym), parsed(pl_sym_text(sym)),
                                 parsed(pl_sym_text(pl_sym_simplify(sym)))};
        int64_t values[] = {pl_random_int(&random, -9, 9), 0}, wanted, found;
        values[1] = pl_random_int(&random, -9, 99);
        if (pl_sym_evaluate(sym, look_up, values, &wanted, NULL) != PL_OK)
            continue;
        for (size_t i = 0; i < PL_COUNT_OF(forms); i++, compared++) {
            pl_assert_ok(pl_sym_evaluate(forms[i], look_up, values, &found, &pl_test_error));
            if (found != wanted)
                fail_msg("%s became %s", pl_sym_text(sym), pl_sym_text(forms[i]));
        }
    }
    assert_true(compared > 5000);
}

static void bad_expressions_are_refused(void **state)
{
    (void)state;
    char deep[4 * PL_SYM_MAX_DEPTH] = "";
    memset(deep, '(', sizeof deep - 1);
    const char *texts[] = {"(i + 1", "f(1,", "", "99999999999999999999", deep};
    const pl_sym *sym;
    for (size_t i = 0; i < PL_COUNT_OF(texts); i++)
        assert_int_equal(pl_sym_parse(&texts[i], &sym, NULL), PL_BAD_INPUT);
    int64_t value;
    assert_int_equal(pl_sym_evaluate(parsed("1 / 0"), NULL, NULL, &value, NULL), PL_FAULT);
    assert_int_equal(pl_sym_evaluate(parsed("n"), NULL, NULL, &value, NULL), PL_UNDECIDED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_16_bit_float_converts_both_ways),
        cmocka_unit_test(every_tie_rounds_to_even),
        cmocka_unit_test(integers_truncate_and_wrap),
        cmocka_unit_test(a_type_holds_only_what_it_can_store_exactly),
        cmocka_unit_test(nz_stores_padded_strips),
        cmocka_unit_test(equal_sums_simplify_to_one_pointer),
        cmocka_unit_test(simplifying_and_printing_keep_the_value),
        cmocka_unit_test(bad_expressions_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
