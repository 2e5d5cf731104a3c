/* GE's data dumps. No file from a device was available, so they are written here, byte by byte and
 * with index arithmetic that the reader does not share. */
#include "support/test.h"
#include "tensor/npy.h"
#include "tensor/recording.h"

#include <math.h>

enum { NCHW = 0, NHWC = 1, ND = 2, NC1HWC0 = 3, FRACTAL_Z = 4, HWCN = 16, NZ = 29 };
enum { NDHWC = 27, NCDHW = 30, NDC1HWC0 = 32 };
enum { WIRE_FP16 = 2, WIRE_UINT8 = 4, WIRE_STRING = 13, MOST_STORED = 4096 };

typedef struct tensor {
    bool is_input;
    int format;
    const pl_ints *shape, *original_shape;
    const char *original;
    int original_format, dtype;
    const double *values;
} tensor;

static void put_varint(pl_text *out, uint64_t value)
{
    for (; value > 127; value >>= 7)
        pl_text_add_char(out, (char)(value | 128));
    pl_text_add_char(out, (char)value);
}

static void put_number(pl_text *out, int field, uint64_t value)
{
    if (!value)
        return;
    put_varint(out, (uint64_t)field << 3);
    put_varint(out, value);
}

static void put_bytes(pl_text *out, int field, const char *bytes, size_t size)
{
    put_varint(out, (uint64_t)field << 3 | 2);
    put_varint(out, size);
    pl_text_add_span(out, bytes, size);
}

static void put_message(pl_text *out, int field, pl_text *message)
{
    put_bytes(out, field, message->chars, message->length);
    pl_text_release(message);
}

static void put_shape(pl_text *out, int field, const pl_ints *shape)
{
    pl_text dims = {0};
    for (int i = 0; shape && i < shape->count; i++)
        put_number(&dims, 1, (uint64_t)shape->at[i]);
    if (shape)
        put_message(out, field, &dims);
}

/* Each payload is followed by 32 spare bytes, as on a device. */
static void put_tensor(pl_text *header, pl_text *payloads, const tensor *t)
{
    const pl_dtype dtype = t->dtype == WIRE_UINT8 ? PL_UINT8 : PL_FP16;
    const int64_t count = pl_ints_product(t->shape);
    const size_t size = (size_t)pl_dtype_bytes(dtype, count) + 32;
    char bytes[2 * MOST_STORED + 32];
    memset(bytes, 0xff, sizeof bytes);
    pl_dtype_encode(dtype, t->values, bytes, (size_t)count);
    pl_text_add_span(payloads, bytes, size);
    pl_text fields = {0}, original = {0};
    put_number(&fields, 1, t->dtype ? t->dtype : WIRE_FP16);
    put_number(&fields, 2, t->format);
    put_shape(&fields, 3, t->shape);
    if (t->original) {
        put_bytes(&original, 1, t->original, strlen(t->original));
        put_number(&original, 4, t->original_format);
        put_message(&fields, 4, &original);
    }
    put_number(&fields, t->is_input ? 5 : 6, size);
    put_shape(&fields, t->is_input ? 6 : 7, t->original_shape);
    put_message(header, t->is_input ? 4 : 3, &fields);
}

static void write_bytes(const char *name, const void *bytes, size_t size)
{
    pl_assert_ok(pl_file_write(pl_test_write(name, ""), bytes, size, &pl_test_error));
}

/* Inputs come first in `tensors`. */
static void write_op(const char *name, const char *op, const tensor *tensors, size_t count)
{
    pl_text header = {0}, payloads = {0}, file = {0};
    put_bytes(&header, 1, "2.0", 3);
    for (size_t i = 0; i < count; i++)
        put_tensor(&header, &payloads, &tensors[i]);
    put_bytes(&header, 6, op, strlen(op));
    pl_text_add_span(&file, (const char *)&(uint64_t){header.length}, sizeof(uint64_t));
    pl_text_add_span(&file, header.chars, header.length);
    pl_text_add_span(&file, payloads.chars, payloads.length);
    write_bytes(name, file.chars, file.length);
    pl_text_release(&header);
    pl_text_release(&payloads);
    pl_text_release(&file);
}

static const char *stamped(const char *start, int time)
{
    return pl_intern_format("%s.17000000000%05d", start, time);
}

/* An op with one input and one output of two elements. */
static void write_pair(const char *name, const char *op, double in, double out)
{
    write_op(name, op,
             (tensor[]){{true, ND, PL_INTS(2), .values = (double[]){1, in}},
                        {false, ND, PL_INTS(2), .values = (double[]){1, out}}},
             2);
}

static void write_opdebug(const char *name, const uint64_t words[256])
{
    double bytes[2048];
    pl_dtype_decode(PL_UINT8, words, bytes, PL_COUNT_OF(bytes));
    write_op(name, "Node_OpDebug", &(tensor){false, ND, PL_INTS(2048), .dtype = WIRE_UINT8, bytes},
             1);
}

static pl_recording open_dump(const char *name)
{
    pl_recording recording;
    pl_assert_ok(pl_recording_open(pl_test_path(name), &recording, &pl_test_error));
    return recording;
}

static void the_published_example_is_read(void **state)
{
    (void)state;
    static const char bytes[] = "\x15\0\0\0\0\0\0\0\x0a\x03"
                                "2.0\x1a\x0b\x08\x02\x10\x02\x1a\x03\x0a\x01\x02\x30\x04\x32\x01"
                                "a\x00\x3c\x00\x7c";
    const char *name = stamped("example/Mul.b.1", 0);
    for (size_t size = 0; size < sizeof bytes - 1; size++) {
        pl_recording cut;
        write_bytes(name, bytes, size);
        pl_assert_fails(pl_recording_open(pl_test_path("example"), &cut, &pl_test_error),
                        PL_BAD_INPUT, "cut short");
        pl_recording_release(&cut);
    }
    write_bytes(name, bytes, sizeof bytes - 1);
    pl_recording dump = open_dump("example");
    pl_array array;
    assert_int_equal(dump.records.count, 1);
    assert_string_equal(dump.records.at[0].origin, "a");
    pl_assert_ok(dump.records.at[0].load(&dump.records.at[0], &array, &pl_test_error));
    assert_true(array.count == 2 && array.values[0] == 1 && array.values[1] == INFINITY);
    pl_array_release(&array);
    pl_recording_release(&dump);
}

/* The places of element i of a tensor with N = 2, C = 19, H = 2, W = 3, or of [2, 20, 35]. */
static int blocked(int n, int c, int h, int w)
{
    return (((n * 2 + c / 16) * 2 + h) * 3 + w) * 16 + c % 16;
}

static int fractal(int n, int c, int h, int w)
{
    return (((c / 16 * 2 + h) * 3 + w) * 16 + n) * 16 + c % 16;
}

static int nchw_blocked(int i)
{
    return blocked(i / 114, i / 6 % 19, i / 3 % 2, i % 3);
}

static int nhwc_blocked(int i)
{
    return blocked(i / 114, i % 19, i / 57 % 2, i / 19 % 3);
}

static int nhwc_as_nchw(int i)
{
    return ((i / 114 * 19 + i % 19) * 2 + i / 57 % 2) * 3 + i / 19 % 3;
}

/* With D = 2 as well. */
static int ncdhw_blocked(int i)
{
    return blocked(i / 228 * 2 + i / 6 % 2, i / 12 % 19, i / 3 % 2, i % 3);
}

static int nchw_fractal(int i)
{
    return fractal(i / 114, i / 6 % 19, i / 3 % 2, i % 3);
}

static int hwcn_fractal(int i)
{
    return fractal(i % 2, i / 2 % 19, i / 114, i / 38 % 3);
}

static int batch_nz(int i)
{
    const int b = i / 700, m = i / 35 % 20, k = i % 35;
    return (((b * 3 + k / 16) * 2 + m / 16) * 16 + m % 16) * 16 + k % 16;
}

static int vector_nz(int i)
{
    return i / 8 * 16 * 8 + i % 8;
}

static int rows_blocked(int i)
{
    return i / 19 * 32 + i % 19;
}

static void layouts_are_undone_and_their_padding_dropped(void **state)
{
    (void)state;
    const pl_ints *five = PL_INTS(2, 2, 2, 3, 16), *weights = PL_INTS(12, 1, 16, 16);
    const pl_ints *six = PL_INTS(2, 2, 2, 2, 3, 16);
    const pl_ints *nchw = PL_INTS(2, 19, 2, 3), *nhwc = PL_INTS(2, 2, 3, 19);
    const struct {
        tensor tensor;
        int (*place)(int);
    } cases[] = {
        {{false, NC1HWC0, five, nchw, "a", NCHW}, nchw_blocked},
        {{false, NC1HWC0 | 5 << 24, five, nhwc, "a", NHWC}, nhwc_blocked},
        {{true, NC1HWC0, five, nhwc}, nhwc_blocked},
        {{false, NC1HWC0, PL_INTS(2, 2, 1, 1, 16), PL_INTS(2, 19)}, rows_blocked},
        {{false, NDC1HWC0, six, PL_INTS(2, 19, 2, 2, 3), "a", NCDHW}, ncdhw_blocked},
        {{false, NDC1HWC0, six, PL_INTS(2, 2, 2, 3, 19), "a", NDHWC}, nhwc_blocked},
        {{false, NCHW, nchw, nhwc, "a", NHWC}, nhwc_as_nchw},
        {{true, FRACTAL_Z, weights, nchw}, nchw_fractal},
        {{false, FRACTAL_Z, weights, PL_INTS(2, 3, 19, 2), "a", HWCN}, hwcn_fractal},
        {{false, NZ, PL_INTS(2, 3, 2, 16, 16), PL_INTS(2, 20, 35)}, batch_nz},
        {{false, NZ, PL_INTS(3, 1, 16, 8), PL_INTS(19)}, vector_nz},
    };
    assert_int_equal(batch_nz(17 * 35 + 18), 786);
    for (size_t k = 0; k < PL_COUNT_OF(cases); k++) {
        tensor t = cases[k].tensor;
        double stored[MOST_STORED];
        for (size_t i = 0; i < MOST_STORED; i++)
            stored[i] = NAN;
        for (int i = 0; i < pl_ints_product(t.original_shape); i++)
            stored[cases[k].place(i)] = i;
        t.values = stored;
        write_op(stamped("layout/Op.a.1.2", 0), "a", &t, 1);
        pl_recording dump = open_dump("layout");
        pl_array array;
        pl_assert_ok(dump.records.at[0].load(&dump.records.at[0], &array, &pl_test_error));
        assert_ptr_equal(array.shape, t.original_shape);
        for (size_t i = 0; i < array.count; i++)
            assert_true(array.values[i] == (double)i);
        assert_int_equal(dump.notes.count, 0);
        pl_array_release(&array);
        pl_recording_release(&dump);
    }
}

static void what_cannot_be_undone_is_told(void **state)
{
    (void)state;
    static const double zeros[MOST_STORED];
    write_op(
        stamped("odd/Op.a.1.2", 0), "a",
        (tensor[]){{true, NC1HWC0, PL_INTS(1, 1, 2, 2, 16), PL_INTS(1, 2, 2, 2), .values = zeros},
                   {false, NZ, PL_INTS(1, 1, 16, 16), PL_INTS(2, 40), .values = zeros},
                   {false, ND, PL_INTS(1), .dtype = WIRE_STRING, zeros}},
        3);
    pl_recording dump = open_dump("odd");
    assert_int_equal(dump.notes.count, 3);
    pl_assert_contains(dump.notes.at[0], "element type is not supported");
    pl_assert_contains(dump.notes.at[1], "with any padding");
    pl_assert_contains(dump.notes.at[2], "another order of the axes");
    pl_recording_release(&dump);
}

static void ops_come_by_step_and_time_under_their_true_names(void **state)
{
    (void)state;
    write_pair(stamped("steps/0/net/1/10/Add.last.1.0", 9), "last", 1, 2);
    write_pair(stamped("steps/0/net/1/2/Add.a_b.2.0", 2), "a/b", 1, 2);
    write_pair("steps/0/net/1/2/8127364", "long", 1, 2);
    pl_test_write("steps/0/net/1/2/mapping.csv",
                  pl_intern_format("8127364,%s\r\n", stamped("Mul.long.1.0", 1)));
    pl_recording dump = open_dump("steps");
    static const char *const names[] = {"long", "a/b", "last"};
    assert_int_equal(dump.records.count, 6);
    for (size_t i = 0; i < 6; i++) {
        assert_string_equal(dump.records.at[i].origin, names[i / 2]);
        assert_int_equal(dump.records.at[i].is_input, i % 2 == 0);
    }
    pl_recording_release(&dump);
}

static const char *alarms_in(const char *name)
{
    pl_recording dump = open_dump(name);
    pl_text text = {0};
    for (size_t i = 0; i < dump.records.count; i++)
        if (dump.records.at[i].alarm)
            pl_text_printf(&text, "%s: %s\n", dump.records.at[i].origin, dump.records.at[i].alarm);
    pl_recording_release(&dump);
    return pl_text_intern(&text);
}

static void an_overflow_record_names_the_task_inside_it(void **state)
{
    (void)state;
    write_pair(stamped("alarm/Add.namesake.9.3", 1), "namesake", 1, 2);
    write_pair(stamped("alarm/Add.other_stream.7.4", 2), "other_stream", 1, 2);
    write_pair(stamped("alarm/Cast.guilty.7.3", 3), "guilty", 1, 2);
    write_pair(pl_intern_format("%s.4.5.0.0", stamped("alarm/Mul.slice0.8.3", 4)), "slice0", 1, 2);
    write_pair(pl_intern_format("%s.4.5.1.0", stamped("alarm/Mul.slice1.8.3", 0)), "slice1", 1, 2);
    const char *record = stamped("alarm/Opdebug.Node_OpDebug.9.3", 5);
    const uint64_t magic = 0x5a5a5a5a, valid = 1, any = 65535;
    const struct {
        uint64_t words[256];
        const char *alarm;
    } cases[] = {
        {{[33] = 3, 7, [130] = 272},
         "guilty: task 7 of stream 3, AI Core, status 0x110: integer arithmetic overflowed, and a "
         "value was too large to convert to float16\n"},
        {{[1] = 3, 7, [64] = 0xb00},
         "guilty: task 7 of stream 3, DHA Atomic Add, status 0xb00: the source is NaN\n"},
        {{[17] = 3, 7, [96] = 2 << 16},
         "guilty: task 7 of stream 3, L2 Atomic Add, status 0x20000: the sum underflowed\n"},
        {{[33] = 3, 7}, ""},
        {{magic, valid | 1ULL << 32, [4] = 3, 8, [7] = 5, 1, [13] = 0x20},
         "slice1: task 8 of stream 3, AI Core (AIV), status 0x20: a floating-point result "
         "overflowed\n"},
        {{magic | 1ULL << 32, valid, [4] = 3, 7, [7] = any, any, [15] = 2},
         "guilty: task 7 of stream 3, AI Core (AIC), status 0x2: an overflow\n"},
        {{magic, valid | 2ULL << 32, [4] = 3, 7, [7] = any, 0, any, 1},
         "guilty: task 7 of stream 3, AICPU, status 0x1: an overflow\n"},
        {{magic, valid | 3ULL << 32, [4] = 3, 6, [7] = any, any, [12] = 1},
         "Opdebug.Node_OpDebug.9.3.1700000000000005: task 6 of stream 3 (whose op left no file), "
         "SDMA, status 0x1: an overflow\n"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(cases); i++) {
        write_opdebug(record, cases[i].words);
        assert_string_equal(alarms_in("alarm"), cases[i].alarm);
    }
}

static const char *expect(pl_test_outcome outcome, int status, const char *part)
{
    pl_assert_exit(outcome, status);
    pl_assert_contains(outcome.out, part);
    return outcome.out;
}

/* Three ops in a chain, with the four values that pass along it. */
static void write_chain(const char *folder, const double values[4])
{
    static const char *const names[] = {"net/a.0", "net/b", "net/c"};
    for (int i = 0; i < 3; i++)
        write_pair(stamped(pl_intern_format("%s/Mul.op%d.%d.0", folder, i, i), i), names[i],
                   values[i], values[i + 1]);
}

static void overflow_names_the_op_where_it_starts(void **state)
{
    (void)state;
    static const struct {
        double values[4];
        int status;
        const char *part;
    } cases[] = {
        {{1, 2, 3, 4}, 0, "ok"},
        {{1, 2, INFINITY, NAN}, 1, "root cause: net/b"},
        {{1, 2, 65504, 4}, 1, "root cause: net/b"},
        {{-INFINITY, -INFINITY, 0, 0}, 0, "ok"},
        {{-INFINITY, -INFINITY, -INFINITY, NAN}, 1, "root cause: net/c"},
        {{NAN, NAN, NAN, NAN}, 1, "already in its input 0"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(cases); i++) {
        write_chain("chain", cases[i].values);
        pl_assert_lacks(expect(pl_test_cli("overflow", "chain"), cases[i].status, cases[i].part),
                        "\nfault: net");
    }
    write_chain("chain", cases[0].values);
    write_opdebug(stamped("chain/Opdebug.Node_OpDebug.0.0", 3),
                  (uint64_t[256]){[34] = 2, [130] = 0x400});
    pl_assert_contains(expect(pl_test_cli("overflow", "chain"), 1, "root cause: net/c"),
                       "accumulator overflowed");
}

static void nan_in_padding_is_no_fault(void **state)
{
    (void)state;
    tensor t = {false, NC1HWC0, PL_INTS(1, 1, 1, 1, 16), PL_INTS(1, 2, 1, 1),
                .values = (double[16]){1, 2, NAN}};
    write_op(stamped("padding/Op.a.1.2", 0), "a", &t, 1);
    expect(pl_test_cli("overflow", "padding"), 0, "ok");
    t.original_shape = NULL;
    write_op(stamped("padding/Op.a.1.2", 0), "a", &t, 1);
    expect(pl_test_cli("overflow", "padding"), 125, "perhaps in the padding");
}

static void compare_names_the_op_whose_inputs_agree(void **state)
{
    (void)state;
    write_chain("good", (double[]){1, 2, 3, 4});
    write_chain("same", (double[]){1, 2, 3, 4});
    write_chain("bad", (double[]){1, 2, 5, 6});
    write_chain("fed", (double[]){7, 8, 9, 10});
    expect(pl_test_cli("compare", "good", "same"), 0, "ok");
    const char *json = expect(pl_test_cli("compare", "good", "bad", "--json"), 1, "inputs agree");
    pl_assert_contains(pl_intern_span(json, (size_t)(strstr(json, "inputs agree") - json)),
                       "net/b");
    expect(pl_test_cli("compare", "good", "fed"), 1, "an input differs");

    const pl_array reference = {PL_FP32, PL_INTS(2), 2, (double[]){1, 2}};
    pl_assert_ok(pl_npy_write(pl_test_write("reference/net_a_0.0.1700000000000000.npy", ""),
                              &reference, &pl_test_error));
    expect(pl_test_cli("compare", "reference", "good"), 0, "ok");
    expect(pl_test_cli("compare", "reference", "fed"), 1, "net/a.0");

    const char *const converted[] = {"converted/Mul.net_a_0.0.0.1700000000000000.output.0.npy",
                                     "converted/labels.npy"};
    for (size_t i = 0; i < PL_COUNT_OF(converted); i++)
        pl_assert_ok(pl_npy_write(pl_test_write(converted[i], ""), &reference, &pl_test_error));
    expect(pl_test_cli("compare", "converted", "good"), 0, "1 of 1");
    expect(pl_test_cli("compare", "converted", "fed"), 1, "net/a.0");
}

/* The fused op keeps the name of its first member, but has other weights and a blocked result. */
static void a_fused_run_compares_with_an_unfused_one(void **state)
{
    (void)state;
    write_chain("unfused", (double[]){1, 2, 3, 4});
    for (int result = 4; result <= 5; result++) {
        write_op(stamped("fused/Conv2D.net_b.1.0", 0), "net/b",
                 (tensor[]){{true, ND, PL_INTS(2), .values = (double[]){1, result == 4 ? 9 : 2}},
                            {false, NC1HWC0, PL_INTS(1, 1, 1, 1, 16), PL_INTS(2), "net/c",
                             .values = (double[16]){1, result, NAN}}},
                 2);
        expect(pl_test_cli("compare", "unfused", "fused"), result - 4,
               result == 4 ? "ok" : "in the fused op net/b");
    }
}

static void a_file_that_is_cut_short_is_named_and_the_rest_is_read(void **state)
{
    (void)state;
    write_pair(stamped("killed/Add.first.1.3", 1), "first", 1, 2);
    write_bytes(stamped("killed/Add.last.3.3", 3), "\x15\0\0", 3);
    pl_test_outcome outcome = pl_test_cli("overflow", "killed");
    pl_assert_exit(outcome, 125);
    pl_assert_contains(outcome.out, "Add.last.3.3");
    pl_assert_exit(pl_test_cli("compare", "killed", "killed"), 125);
    write_pair(stamped("killed/Mul.second.2.3", 2), "second", 2, INFINITY);
    outcome = pl_test_cli("overflow", "killed");
    pl_assert_exit(outcome, 1);
    pl_assert_contains(outcome.out, "second");
}

static void a_difference_that_may_be_padding_is_undecided(void **state)
{
    (void)state;
    const double values[][16] = {{1, 2}, {1, 2, 9}, {5, 2}};
    for (int i = 0; i < 3; i++)
        write_op(stamped(pl_intern_format("stored%d/Op.a.1.2", i), 0), "a",
                 &(tensor){false, NC1HWC0, PL_INTS(1, 1, 1, 1, 16), .values = values[i]}, 1);
    expect(pl_test_cli("compare", "stored0", "stored1"), 125, "may be padding");
    expect(pl_test_cli("compare", "stored0", "stored2"), 1, "first difference: a");
    for (int i = 0; i < 2; i++)
        write_pair(stamped(pl_intern_format("stored%d/Op.b.2.2", i), 1), "b", 1, i);
    expect(pl_test_cli("compare", "stored0", "stored1"), 1, "first difference: b");
}

static void a_silent_overflow_record_is_not_ok(void **state)
{
    (void)state;
    write_pair(stamped("silent/Add.a.1.2", 0), "a", 1, 2);
    write_opdebug(stamped("silent/Opdebug.Node_OpDebug.9.2", 1), (uint64_t[256]){0});
    expect(pl_test_cli("overflow", "silent"), 125, "no unit reports anything");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_published_example_is_read),
        cmocka_unit_test(a_file_that_is_cut_short_is_named_and_the_rest_is_read),
        cmocka_unit_test(layouts_are_undone_and_their_padding_dropped),
        cmocka_unit_test(what_cannot_be_undone_is_told),
        cmocka_unit_test(ops_come_by_step_and_time_under_their_true_names),
        cmocka_unit_test(an_overflow_record_names_the_task_inside_it),
        cmocka_unit_test(a_silent_overflow_record_is_not_ok),
        cmocka_unit_test(overflow_names_the_op_where_it_starts),
        cmocka_unit_test(nan_in_padding_is_no_fault),
        cmocka_unit_test(a_difference_that_may_be_padding_is_undecided),
        cmocka_unit_test(compare_names_the_op_whose_inputs_agree),
        cmocka_unit_test(a_fused_run_compares_with_an_unfused_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
