#include "base/utf8.h"
#include "support/test.h"

#include "base/process.h"
#include "base/random.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void the_map_agrees_with_an_array(void **state)
{
    (void)state;
    int64_t model[500];
    memset(model, 0xff, sizeof model);
    pl_map map = {0};
    pl_random random = {3};
    for (int step = 0; step < 20000; step++) {
        const uint64_t key = (uint64_t)pl_random_int(&random, 0, PL_COUNT_OF(model) - 1);
        assert_int_equal(pl_map_get_index(&map, key << 32), model[key]);
        model[key] = pl_random_int(&random, -1, 2);
        pl_map_put_index(&map, key << 32, model[key]);
    }
    pl_map_release(&map);
}

static void equal_values_are_one_pointer(void **state)
{
    (void)state;
    assert_ptr_equal(pl_intern_span("tiles", 4), pl_intern_format("ti%s", "le"));
    assert_ptr_equal(pl_ints_with(PL_INTS(1, 2), 0, 2), pl_ints_filled(2, 2));
    assert_int_equal(pl_ints_product(PL_INTS(INT64_MAX, 2)), -1);
}

static void reals_print_short_and_exact(void **state)
{
    (void)state;
    pl_text text = {0};
    pl_text_add_real(&text, 1e-12);
    assert_string_equal(pl_text_intern(&text), "1e-12");
    pl_random random = {5};
    for (int trial = 0; trial < 1000; trial++) {
        const double value = pl_random_real(&random, -1e6, 1e6);
        pl_text_add_real(&text, value);
        assert_true(strtod(pl_text_intern(&text), NULL) == value);
    }
}

static void users_text_stays_text(void **state)
{
    (void)state;
    pl_text text = {0};
    pl_text_add_printable(&text, "\033[2J卷积\n");
    assert_string_equal(pl_text_intern(&text), "\\x1b[2J卷积\\x0a");
    /* A C1 control, the same as one byte, an overlong slash, a surrogate and half a character. */
    pl_text_add_printable(&text, "\xc2\x9b \x9b \xc0\xaf \xed\xa0\x80 \xe5\x8d");
    assert_string_equal(pl_text_intern(&text),
                        "\\xc2\\x9b \\x9b \\xc0\\xaf \\xed\\xa0\\x80 \\xe5\\x8d");
    pl_text_add_printable_json(&text, "[\n\t\"卷\xc2\x9b\xff\"]");
    assert_string_equal(pl_text_intern(&text), "[\n\t\"卷\\u009b\\ufffd\"]");

    const char *word = "it's $(a) \"b\"; *";
    pl_text_add(&text, "printf %s ");
    pl_text_add_shell_word(&text, word);
    pl_process_end end;
    pl_assert_ok(pl_process_run((const char *[]){"sh", "-c", pl_text_intern(&text), NULL},
                                pl_test_path("log"), &end, &pl_test_error));
    assert_string_equal(pl_test_read(pl_test_path("log")), word);

    assert_null(strchr(pl_path_safe_name("../a/b"), '/'));
    assert_true(pl_path_stays_inside("a/..b"));
    assert_false(pl_path_stays_inside("a/../../b") || pl_path_stays_inside("/a"));
}

static void a_mistyped_word_gets_a_suggestion_only_if_one_is_close(void **state)
{
    (void)state;
    const char *choices[] = {"bisect", "blame", "compile"};
    assert_string_equal(pl_closest_word("bisekt", choices, 3), "bisect");
    assert_null(pl_closest_word("overflow", choices, 3));
}

static void rewriting_a_file_leaves_its_hard_links_alone(void **state)
{
    (void)state;
    const char *path = pl_test_write("a", "old");
    assert_int_equal(link(path, pl_test_path("b")), 0);
    pl_assert_ok(pl_file_write(path, "new", 3, &pl_test_error));
    assert_string_equal(pl_test_read(path), "new");
    assert_string_equal(pl_test_read(pl_test_path("b")), "old");
}

static void what_is_no_plain_file_is_refused_by_name(void **state)
{
    (void)state;
    pl_text text = {0};
    assert_int_equal(mkfifo(pl_test_path("pipe"), 0600), 0);
    pl_assert_fails(pl_file_read(pl_test_path("pipe"), &text, &pl_test_error), PL_BAD_INPUT,
                    "pipe");
    pl_assert_fails(pl_file_write(pl_test_path("no/folder"), "", 0, &pl_test_error), PL_BAD_INPUT,
                    "no/folder");
    pl_text_release(&text);
}

static void a_process_ends_by_status_or_by_signal(void **state)
{
    (void)state;
    pl_process_end end;
    pl_assert_ok(pl_process_run((const char *[]){"sh", "-c", "exit 7", NULL}, NULL, &end, NULL));
    assert_int_equal(end.status, 7);
    pl_assert_ok(pl_process_run((const char *[]){"sh", "-c", "kill $$", NULL}, NULL, &end, NULL));
    assert_int_equal(end.signal, SIGTERM);
    pl_assert_fails(pl_process_run((const char *[]){"/no/such", NULL}, NULL, &end, &pl_test_error),
                    PL_BAD_INPUT, "/no/such");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_map_agrees_with_an_array),
        cmocka_unit_test(equal_values_are_one_pointer),
        cmocka_unit_test(reals_print_short_and_exact),
        cmocka_unit_test(users_text_stays_text),
        cmocka_unit_test(a_mistyped_word_gets_a_suggestion_only_if_one_is_close),
        cmocka_unit_test(rewriting_a_file_leaves_its_hard_links_alone),
        cmocka_unit_test(what_is_no_plain_file_is_refused_by_name),
        cmocka_unit_test(a_process_ends_by_status_or_by_signal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
