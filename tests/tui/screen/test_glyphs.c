/* Columns of text, where bytes, characters and columns all differ. */
#include "screen/glyphs.h"
#include "support/test.h"

#include <locale.h>

static void wide_characters_are_never_split(void **state)
{
    (void)state;
    assert_int_equal(pl_columns("a核e\u0301"), 4);
    assert_string_equal(pl_clipped("核函数", 6), "核函数");
    assert_string_equal(pl_padded("核函数", 4), "核… ");
    assert_string_equal(pl_clipped_left("核函数", 4), "…数");
    assert_string_equal(pl_clipped("核", 0), "");
}

static void bytes_that_are_no_text_take_a_column_each(void **state)
{
    (void)state;
    assert_int_equal(pl_columns("\xe6\xa0"), 2);
    assert_int_equal(pl_glyph_at("\033[2J").character, L'?');
    assert_int_equal(pl_glyph_at("\xc2\x9b").character, L'?');
    assert_int_equal(pl_glyph_at("\xe0\x80\x80").character, L'?');
    assert_int_equal(pl_glyph_at("\xff\xbf\xbf\xbf").character, L'?');
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wide_characters_are_never_split),
        cmocka_unit_test(bytes_that_are_no_text_take_a_column_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
