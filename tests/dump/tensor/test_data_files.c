#include "support/test.h"

#include "onnx/import.h"
#include "tensor/data.h"
#include "tensor/npy.h"

/* "FP32 [2]: 1 2". Releases the array. */
static const char *described(pl_array *array)
{
    pl_text text = {0};
    pl_text_printf(&text, "%s %s:", pl_dtype_name(array->dtype), pl_ints_text(array->shape));
    for (size_t i = 0; i < array->count; i++)
        pl_text_printf(&text, " %g", array->values[i]);
    pl_array_release(array);
    return pl_text_intern(&text);
}

/* What reading a .npy file with this header and data gives, or its error. */
static const char *read_npy(const char *header, const char *data, size_t size)
{
    pl_text file = {0};
    pl_text_add_span(&file, "\x93NUMPY\1\0", 8);
    pl_text_add_span(&file, (const char[]){(char)strlen(header), 0}, 2);
    pl_text_add(&file, header);
    pl_text_add_span(&file, data, size);
    const char *path = pl_test_path("a.npy");
    pl_assert_ok(pl_file_write(path, file.chars, file.length, &pl_test_error));
    pl_text_release(&file);
    pl_array array;
    return pl_npy_read(path, &array, &pl_test_error) == PL_OK ? described(&array)
                                                              : pl_test_error.message;
}

#define NPY(type, order, shape, data)                                                              \
    read_npy("{'descr': " type ", 'fortran_order': " order ", 'shape': " shape ", }\n", data,      \
             sizeof(data) - 1)

static void npy_files_are_read_in_any_order(void **state)
{
    (void)state;
    assert_string_equal(NPY("'<i2'", "False", "(2,)", "\1\0\0\1"), "INT16 [2]: 1 256");
    assert_string_equal(NPY("'>i2'", "False", "(2,)", "\1\0\0\1"), "INT16 [2]: 256 1");
    assert_string_equal(NPY("'|u1'", "True", "(2, 3)", "\1\2\3\4\5\6"),
                        "UINT8 [2, 3]: 1 3 5 2 4 6");
    assert_string_equal(NPY("'<f2'", "False", "()", "\0\xc0"), "FP16 [1]: -2");
    assert_string_equal(NPY("'<f4'", "False", "(0, 3)", ""), "FP32 [0, 3]:");
}

static void bad_npy_files_name_their_fault(void **state)
{
    (void)state;
    pl_assert_contains(NPY("'<f4'", "False", "(2,)", "1234"), "a.npy: holds 4 bytes");
    pl_assert_contains(NPY("'<c8'", "False", "(1,)", "12345678"), "'c8' is not supported");
    pl_assert_contains(NPY("'|O'", "False", "(1,)", ""), "'O' is not supported");
    pl_assert_contains(NPY("[('a', '<f4')]", "False", "(1,)", "1234"), "no plain element type");
    pl_assert_contains(NPY("'<f4'", "False", "(-1,)", ""), "malformed");
    pl_assert_contains(NPY("'<f4'", "False", "(99999999999, 99999999999)", ""), "past the limit");
    pl_array array;
    pl_assert_fails(pl_npy_read(pl_test_write("b.npy", "1.0, 2.0, 3.0\n"), &array, &pl_test_error),
                    PL_BAD_INPUT, "b.npy: not a .npy file");
}

static const char *read_back(const char *folder, pl_data_role role, int position, const char *name)
{
    pl_array array;
    pl_assert_ok(pl_data_read(folder, role, position, name, &array, &pl_test_error));
    return array.shape ? described(&array) : "none";
}

static void a_folder_finds_what_was_written_under_any_name(void **state)
{
    (void)state;
    const char *folder = pl_test_path("data");
    const pl_array narrow = {PL_BF16, PL_INTS(1, 2), 2, (double[]){257, -0.5}};
    pl_assert_ok(pl_data_write(folder, PL_DATA_INITIAL, "../up", &narrow, &pl_test_error));
    assert_false(pl_is_file(pl_test_path("up.init.npy")));
    assert_string_equal(read_back(folder, PL_DATA_INITIAL, 0, "../up"), "FP32 [1, 2]: 256 -0.5");
    assert_string_equal(read_back(folder, PL_DATA_EXPECTED, 0, "../up"), "none");
}

static void a_name_wins_over_a_position(void **state)
{
    (void)state;
    /* One dimension of 2, the type INT64, and the values 5 and 7. */
    pl_test_write("both/input_1.pb", "\x08\x02\x10\x07\x38\x05\x38\x07");
    const char *folder = pl_test_path("both");
    const pl_array named = {PL_BOOL, PL_INTS(1), 1, (double[]){1}};
    pl_assert_ok(pl_data_write(folder, PL_DATA_INPUT, "x", &named, &pl_test_error));
    assert_string_equal(read_back(folder, PL_DATA_INPUT, 1, "x"), "BOOL [1]: 1");
    assert_string_equal(read_back(folder, PL_DATA_INPUT, 1, "w"), "INT64 [2]: 5 7");
    assert_string_equal(read_back(folder, PL_DATA_EXPECTED, 1, "w"), "none");
}

static void bad_pb_files_name_their_fault(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "t.pb: the file is empty"},
        {"\x08\x02\x10\x07\x38\x05\x38", "cut short"},
        {"\x08\x02\x10\x07\x38\x05", "holds 1 values, but INT64 [2] needs 2"},
        {"\x08\x01\x10\x08", "string is not supported"},
    };
    pl_array array;
    for (size_t i = 0; i < PL_COUNT_OF(cases); i++)
        pl_assert_fails(
            pl_onnx_read_tensor(pl_test_write("t.pb", cases[i][0]), &array, &pl_test_error),
            PL_BAD_INPUT, cases[i][1]);
}

static void only_a_bf16_argument_takes_words_as_bits(void **state)
{
    (void)state;
    double word = 0x4040;
    pl_array array = {PL_UINT16, PL_INTS(1), 1, &word};
    pl_data_unpack_bits(&array, PL_FP32);
    assert_true(array.dtype == PL_UINT16 && word == 0x4040);
    pl_data_unpack_bits(&array, PL_BF16);
    assert_true(array.dtype == PL_BF16 && word == 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(npy_files_are_read_in_any_order),
        cmocka_unit_test(bad_npy_files_name_their_fault),
        cmocka_unit_test(a_folder_finds_what_was_written_under_any_name),
        cmocka_unit_test(a_name_wins_over_a_position),
        cmocka_unit_test(bad_pb_files_name_their_fault),
        cmocka_unit_test(only_a_bf16_argument_takes_words_as_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
