/* Every kernel on small operands, against results worked out from the op's definition. */
#include "support/test.h"

#include "ops/ops.h"

#include <math.h>

/* Arrays read "TYPE[2,2] 1 2 3 4" and are separated by ';'. The type defaults to FP32, and the
 * shape to one axis. Attributes read "key=1 key=[1,0]", and '@' stands for "op_attr_". */
typedef struct example {
    const char *opcode, *attrs, *inputs, *results;
} example;

enum { MOST_OPERANDS = 6, MOST_ELEMENTS = 64 };

static const pl_ints *read_list(const char **at)
{
    int64_t items[PL_MAX_RANK];
    int count = 0;
    for (char *end; **at != ']'; *at = end)
        items[count++] = strtoll(*at + 1, &end, 10);
    ++*at;
    return pl_ints_of(items, count);
}

static pl_array read_array(const char **at)
{
    *at += strspn(*at, "; ");
    const size_t letters = **at >= 'A' && **at <= 'Z' ? strcspn(*at, "[ ") : 0;
    const pl_dtype dtype = letters ? pl_dtype_named(pl_intern_span(*at, letters)) : PL_FP32;
    *at += letters;
    const pl_ints *shape = **at == '[' ? read_list(at) : NULL;
    double values[MOST_ELEMENTS];
    int count = 0;
    for (char *end; **at && **at != ';'; *at = end)
        values[count++] = strtod(*at, &end);
    pl_array array;
    pl_assert_ok(pl_array_init(&array, dtype, shape ? shape : PL_INTS(count), &pl_test_error));
    assert_int_equal(array.count, count);
    memcpy(array.values, values, array.count * sizeof *values);
    return array;
}

static int read_operands(pl_function *function, const char *text, pl_array *arrays,
                         pl_tensor **tensors)
{
    int count = 0;
    for (; *text; count++) {
        arrays[count] = read_array(&text);
        tensors[count] = pl_tensor_add(function, arrays[count].dtype, arrays[count].shape);
    }
    return count;
}

static const pl_attrs *read_attrs(const char *at)
{
    const pl_attrs *attrs = NULL;
    while (*(at += strspn(at, " "))) {
        const int length = (int)strcspn(at, "="), prefixed = *at == '@';
        const char *key = pl_intern_format("%s%.*s", prefixed ? "op_attr_" : "", length - prefixed,
                                           at + prefixed);
        at += length + 1;
        if (*at == '[') {
            attrs = pl_attrs_with(attrs, pl_attr_ints(key, read_list(&at)));
            continue;
        }
        char *end;
        const double value = strtod(at, &end);
        attrs = pl_attrs_with(attrs, value == floor(value) ? pl_attr_int(key, (int64_t)value)
                                                           : pl_attr_real(key, value));
        at = end;
    }
    return attrs;
}

static bool agrees(const pl_array *found, const pl_array *wanted)
{
    bool same = found->shape == wanted->shape && found->dtype == wanted->dtype;
    for (size_t i = 0; same && i < wanted->count; i++)
        same = found->values[i] == wanted->values[i] ||
               (isnan(found->values[i]) && isnan(wanted->values[i])) ||
               fabs(found->values[i] - wanted->values[i]) < 1e-4;
    return same;
}

static pl_status attempt(const example *e, pl_mode mode, bool *agreed)
{
    pl_function *function = pl_function_new("f");
    pl_array in[MOST_OPERANDS], wanted[MOST_OPERANDS], found[PL_MAX_RESULTS];
    pl_tensor *inputs[MOST_OPERANDS], *outputs[MOST_OPERANDS];
    const int input_count = read_operands(function, e->inputs, in, inputs);
    const int output_count = read_operands(function, e->results, wanted, outputs);
    pl_op *op = pl_op_add_named(function, PL_NO_MAGIC, e->opcode);
    pl_op_set_operands(function, op, inputs, input_count, outputs, output_count);
    op->attrs = read_attrs(e->attrs);
    const pl_status status = pl_op_compute(op, in, mode, found, &pl_test_error);
    *agreed = status == PL_OK;
    for (int i = 0; i < output_count; i++) {
        *agreed = *agreed && agrees(&found[i], &wanted[i]);
        pl_array_release(&found[i]);
        pl_array_release(&wanted[i]);
    }
    for (int i = 0; i < input_count; i++)
        pl_array_release(&in[i]);
    pl_function_free(function);
    return status;
}

static void check_all(const example *examples, size_t count, pl_mode mode)
{
    int wrong = 0;
    for (const example *e = examples; e < examples + count; e++) {
        for (const char *name = e->opcode; *name; name += strspn(name, " ")) {
            example one = *e;
            one.opcode = pl_intern_span(name, strcspn(name, " "));
            name += strlen(one.opcode);
            bool agreed;
            const pl_status status = attempt(&one, mode, &agreed);
            if (!agreed)
                print_error("%s {%s} of %s is not %s. %s\n", one.opcode, e->attrs, e->inputs,
                            e->results, status == PL_OK ? "" : pl_test_error.message);
            wrong += !agreed;
        }
    }
    assert_int_equal(wrong, 0);
}

#define CHECK(mode, ...)                                                                           \
    check_all((example[]){__VA_ARGS__}, PL_COUNT_OF(((example[]){__VA_ARGS__})), mode)

static void moves_rearrange_elements(void **state)
{
    (void)state;
    CHECK(PL_DEVICE,
          {"CONVERT REGISTER_COPY UB_COPY_ND2NZ UB_COPY_L1_ND UB_TO_UB DUPLICATE HUB", "", "1 2",
           "1 2"},
          {"RESHAPE", "", "[2,2] 1 2 3 4", "[4,1] 1 2 3 4"},
          {"VIEW_TYPE PACK UNPACK", "", "INT16 258 -1", "UINT8 2 1 255 255"},
          {"TRANSPOSE_VNCHWCONV TRANSPOSE_MOVEIN TRANSPOSE_MOVEOUT", "@shape=[0,2]",
           "[2,1,3] 1 2 3 4 5 6", "[3,1,2] 1 4 2 5 3 6"},
          {"PERMUTE PERMUTE_ELEMENT", "perm=[1,2,0]", "[2,2,2] 0 1 2 3 4 5 6 7",
           "[2,2,2] 0 4 1 5 2 6 3 7"},
          {"EXPAND BRCB", "", "[2,1] 1 2", "[2,2] 1 1 2 2"},
          {"VEC_DUP", "SCALAR=1.5", "", "1.5 1.5"},
          {"VEC_DUP", "SCALAR=1.5 DYN_SCALAR=7", "", "7 7"},
          {"PAD FILLPAD", "SCALAR=-1", "[1,2] 1 2", "[2,3] 1 2 -1 -1 -1 -1"},
          {"PAD", "SCALAR=0 @pad_before=[1]", "1 2", "0 1 2 0"},
          {"CONCAT", "@axis=1", "[2,1] 1 2; [2,2] 3 4 5 6", "[2,3] 1 3 4 2 5 6"},
          {"INTERLEAVE", "", "1 2; 3 4", "1 3; 2 4"}, {"DEINTERLEAVE", "", "1 2; 3 4", "1 3; 2 4"},
          {"DEINTERLEAVE_SINGLE", "", "1 2 3 4 5 6", "1 3 5; 2 4 6"});
}

static void matrices_multiply(void **state)
{
    (void)state;
    CHECK(PL_DEVICE, {"A_MUL_B", "", "[1,2] 1 2; [2,2] 3 4 5 6", "[1,2] 13 16"},
          {"A_MUL_B", "@trans_a=1 @trans_b=1", "[2,1] 1 2; [2,2] 3 4 5 6", "[1,2] 11 17"},
          {"A_MUL_B", "@has_bias=1", "[2,1] 1 2; [1,2] 3 4; [1,2] 10 20", "[2,2] 13 24 16 28"},
          {"A_MUL_B", "@gm_acc=1", "[1,1] 2; [1,1] 3; [1,1] 100", "[1,1] 6"},
          {"A_MUL_B", "", "[2,1,1] 2 3; [1,1,2] 1 10", "[2,1,2] 2 20 3 30"},
          {"A_MULACC_B", "", "[1,1] 2; [1,1] 3; [1,1] 100", "[1,1] 106"},
          {"A_MUL_B", "", "[1,1] 2; [1,1] 3; FP8E8M0[1,1,2] 4 1; FP8E8M0[1,1,2] 0.5 1", "[1,1] 12"},
          /* 0x3f000000 is the float 0.5. */
          {"A_MUL_B", "@scale_value=1056964608 @relu_type=1", "INT8[1,1] 3; INT8[1,2] 5 -5",
           "FP16[1,2] 7.5 0"},
          {"A_MUL_B", "", "INT8[1,1] 3; INT8[1,1] 5; UINT64[1,1] 1056964608", "FP16[1,1] 7.5"});
}

static void binary_maps_keep_their_operand_order(void **state)
{
    (void)state;
    CHECK(PL_DEVICE, {"ADD ADD_BRC S_ADD", "", "[2,2] 1 2 3 4; [2,1] 10 20", "[2,2] 11 12 23 24"},
          {"SUB SUB_BRC S_SUB", "", "7 2; 2 7", "5 -5"}, {"MUL MUL_BRC S_MUL", "", "7; -2", "-14"},
          {"DIV DIV_BRC S_DIV", "", "7 1; 2 0", "3.5 inf"},
          {"MAXIMUM MAX_BRC S_MAX", "", "1 5 nan; 2 2 2", "2 5 nan"},
          {"MINIMUM MIN_BRC S_MIN", "", "1 5 2; 2 2 nan", "1 2 nan"},
          {"MOD", "", "-7 7; 3 -3", "-1 1"}, {"REM", "", "-7 7; 3 -3", "2 -2"},
          {"FLOORDIV", "", "INT32 -7 7; INT32 2 2", "INT32 -4 3"}, {"POW", "", "2 -3; 3 2", "8 9"},
          {"ATAN2", "", "1; -1", "2.35619"}, {"HYPOT", "", "3; 4", "5"},
          {"COPYSIGN", "", "3; -1", "-3"}, {"GCD GCD_BRC", "", "INT32 -12; INT32 18", "INT32 6"},
          {"BITWISEAND", "", "INT16 -4; INT16 6", "INT16 4"},
          {"BITWISEOR", "", "INT16 12; INT16 6", "INT16 14"},
          {"BITWISEXOR", "", "INT16 12; INT16 6", "INT16 10"},
          {"BITWISELEFTSHIFT", "", "INT8 3 65; INT8 2 1", "INT8 12 -126"},
          {"BITWISERIGHTSHIFT", "", "INT8 -5; INT8 1", "INT8 -3"},
          {"EXPANDEXPDIF", "", "3; 2", "2.71828"}, {"AXPY", "SCALAR=2", "1; 10", "21"},
          {"LOGICALAND", "", "2 0; 3 3", "BOOL 1 0"},
          {"PRELU", "@axis=0", "[2,2] 1 -1 2 -2; 0.5 3", "[2,2] 1 -0.5 2 -6"});
}

static void scalar_maps_take_the_scalar_on_the_right_side(void **state)
{
    (void)state;
    CHECK(PL_DEVICE, {"ADDS S_ADDS", "SCALAR=2", "5", "7"}, {"SUBS S_SUBS", "SCALAR=2", "5", "3"},
          {"SUBS", "SCALAR=2 @reverseOperand=1", "5", "-3"}, {"MULS S_MULS", "SCALAR=2", "5", "10"},
          {"DIVS S_DIVS", "SCALAR=2", "5", "2.5"},
          {"DIVS", "SCALAR=2 @reverseOperand=1", "5", "0.4"},
          {"MAXS S_MAXS", "SCALAR=2", "1 5", "2 5"}, {"MINS S_MINS", "SCALAR=2", "1 5", "1 2"},
          {"MODS", "SCALAR=3", "-7", "-1"}, {"REMS", "SCALAR=3", "-7", "2"},
          {"REMRS", "SCALAR=7", "3", "1"}, {"FLOORDIVS", "SCALAR=2", "-7", "-4"},
          {"POWS", "SCALAR=3", "2", "8"}, {"GCDS", "SCALAR=4", "INT32 6", "INT32 2"},
          {"BITWISEANDS", "SCALAR=6", "INT16 12", "INT16 4"},
          {"BITWISEORS", "SCALAR=6", "INT16 12", "INT16 14"},
          {"BITWISEXORS", "SCALAR=6", "INT16 12", "INT16 10"},
          {"BITWISELEFTSHIFTS", "SCALAR=3", "INT16 1", "INT16 8"},
          {"BITWISERIGHTSHIFTS", "SCALAR=1", "INT16 8", "INT16 4"},
          {"SBITWISELEFTSHIFT", "SCALAR=3", "INT16 1", "INT16 6"},
          {"SBITWISERIGHTSHIFT", "SCALAR=8", "INT16 1", "INT16 4"},
          {"LReLU", "SCALAR=0.5", "4 -4", "4 -2"});
}

static void unary_maps_are_what_they_are_named(void **state)
{
    (void)state;
    CHECK(PL_DEVICE, {"EXP", "", "1", "2.71828"}, {"LN", "", "2 0", "0.69315 -inf"},
          {"SQRT", "", "9 -1", "3 nan"}, {"RSQRT", "", "4", "0.5"}, {"RECIPROCAL", "", "4", "0.25"},
          {"ABS", "", "-2 2", "2 2"}, {"NEG", "", "2", "-2"}, {"RELU", "", "-2 2", "0 2"},
          {"CEIL", "", "-1.5 1.5", "-1 2"}, {"FLOOR", "", "-1.5 1.5", "-2 1"},
          {"TRUNC", "", "-1.5 1.5", "-1 1"}, {"EXP2", "", "3", "8"}, {"EXPM1", "", "1", "1.71828"},
          {"Log1p", "", "1", "0.69315"}, {"SIN", "", "1", "0.84147"}, {"COS", "", "1", "0.54030"},
          {"TAN", "", "1", "1.55741"}, {"SINH", "", "1", "1.17520"}, {"COSH", "", "1", "1.54308"},
          {"TANH", "", "1", "0.76159"}, {"ASIN", "", "0.5", "0.52360"},
          {"ACOS", "", "0.5", "1.04720"}, {"ATAN", "", "1", "0.78540"},
          {"ASINH", "", "1", "0.88137"}, {"ACOSH", "", "2", "1.31696"},
          {"ATANH", "", "0.5", "0.54931"}, {"ERF", "", "1", "0.84270"},
          {"ERFC", "", "1", "0.15730"}, {"SIGN", "", "-3 0 3", "-1 0 1"},
          {"BITWISENOT", "", "UINT8 1", "UINT8 254"}, {"SIGNBIT", "", "-0 0", "BOOL 1 0"},
          {"ISFINITE", "", "1 inf nan", "BOOL 1 0 0"}, {"ISNAN", "", "inf nan", "BOOL 0 1"},
          {"LOGICALNOT", "", "0 2", "BOOL 1 0"}, {"ROUND", "@decimals=1", "0.25 0.75", "0.2 0.8"});
}

static void casts_compares_and_selects(void **state)
{
    (void)state;
    CHECK(PL_DEVICE, {"CAST", "", "2.5 3.5", "INT32 2 4"}, {"CAST", "@mode=2", "-2.5", "INT32 -3"},
          {"CAST", "@mode=3", "-2.5", "INT32 -3"}, {"CAST", "@mode=4", "-2.5", "INT32 -2"},
          {"CAST", "@mode=5", "-2.7", "INT32 -2"}, {"CAST", "@mode=6", "2.1 4", "INT32 3 4"},
          {"CAST", "@satmode=0", "300", "INT8 127"}, {"CAST", "", "300", "INT8 44"},
          {"CAST", "", "70000 2049", "FP16 inf 2048"}, {"CAST", "", "0.1 0", "BOOL 1 0"},
          {"CMP", "@cmp_operation=3", "1 2 3; 2 2 2", "BOOL 1 1 0"},
          {"CMPS", "@cmp_operation=4 SCALAR=0 @cmp_mode=1", "1 0 1 0 0 0 0 0 1", "UINT8 5 1"},
          {"WHERE_TT", "", "BOOL 1 0; 1 2; 3 4", "1 4"},
          {"WHERE_TT", "", "UINT8 2; 1 2 3; 4 5 6", "4 2 6"},
          {"WHERE_TS", "SCALAR=9", "BOOL 1 0; 1 2", "1 9"},
          {"WHERE_ST", "SCALAR=9", "BOOL 1 0; 1 2", "9 2"},
          {"QUANTIZE_SYM", "", "[2,2] 1.25 -100 1 2; 2 10", "INT8[2,2] 2 -128 10 20"},
          {"QUANTIZE_ASYM", "", "[1,2] 1 -9; 2; 3", "UINT8[1,2] 5 0"},
          {"DEQUANTIZE", "", "INT8[1,2] 4 6; 0.5; 1", "[1,2] 1 2"});
    CHECK(PL_IDEAL, {"CAST", "", "70000 2049", "FP16 70000 2049"}, {"CAST", "", "2.5", "INT32 2"});
}

static void reductions_keep_their_axis(void **state)
{
    (void)state;
    const char *x = "[2,3] 1 5 5 4 2 2";
    CHECK(
        PL_DEVICE, {"ROWSUM_SINGLE ROWSUM_COMBINE_AXIS_SINGLE", "@AXIS=1", x, "[2,1] 11 8"},
        {"ROWMAX_SINGLE ROWMAX_COMBINE_AXIS_SINGLE", "@AXIS=-1", x, "[2,1] 5 4"},
        {"ROWMIN_SINGLE", "@AXIS=1", x, "[2,1] 1 2"},
        {"ROWPROD_SINGLE", "@AXIS=1", x, "[2,1] 25 16"},
        {"ROWSUMLINE", "@AXIS=0", x, "[1,3] 5 7 7"}, {"ROWMAXLINE", "@AXIS=0", x, "[1,3] 4 5 5"},
        {"ROWMINLINE", "@AXIS=0", x, "[1,3] 1 2 2"}, {"ROWPRODLINE", "@AXIS=0", x, "[1,3] 4 10 10"},
        {"PAIRSUM", "", "[2,2] 1 2 3 4; [2,1] 10 20", "[2,2] 11 2 23 4"},
        {"PAIRMAX", "", "9; 1 2", "9 2"}, {"PAIRMIN", "", "1 2; [0]", "1 2"},
        {"PAIRPROD", "", "2 3; 4 5", "8 15"}, {"ROWARGMAX_SINGLE", "@AXIS=1", x, "INT32[2,1] 1 0"},
        {"ROWARGMIN_SINGLE", "@AXIS=1", x, "INT32[2,1] 0 1"},
        {"ROWARGMAXWITHVALUE_SINGLE", "@AXIS=1", x, "[2,1] 5 4; INT32[2,1] 1 0"},
        {"ROWARGMINWITHVALUE_SINGLE", "@AXIS=1", x, "[2,1] 1 2; INT32[2,1] 0 1"},
        {"ROWARGMAXWITHVALUE_LINE", "@AXIS=0", x, "[1,3] 4 5 5; INT32[1,3] 1 0 0"},
        {"ROWARGMINWITHVALUE_LINE", "@AXIS=0", x, "[1,3] 1 2 2; INT32[1,3] 0 1 1"},
        {"PAIRARGMAX", "", "1 2; INT32 0 1; 3 2; INT32 8 9", "3 2; INT32 8 1"},
        {"PAIRARGMIN", "", "1 2; INT32 0 1; 0 2; INT32 8 9", "0 2; INT32 8 1"},
        {"ROWEXPMAX", "", x, "[2,3] 5 5 5 4 4 4"}, {"ROWEXPSUM", "", x, "[2,3] 11 11 11 8 8 8"},
        {"REDUCE_ACC", "", "1; 2; 4", "7"}, {"CUM_SUM", "@axis=1", x, "[2,3] 1 6 11 4 6 8"},
        {"CUM_PROD", "@axis=0", x, "[2,3] 1 5 5 4 10 10"});
    CHECK(PL_IDEAL,
          {"ONLINE_SOFTMAX", "SCALAR=0.5", "[2,1] 2 4", "[2,1] 0.36788 1; [1,1] 2; [1,1] 1.36788"},
          {"ONLINE_SOFTMAX_UPDATE", "", "1; 10; 100; 2; 1; 2", "2; 4.67879; 38.78794"});
}

static void gathers_and_scatters_follow_their_indexes(void **state)
{
    (void)state;
    CHECK(
        PL_DEVICE,
        {"GATHER GATHER_FROM_UB", "@axis=1", "[2,3] 1 2 3 4 5 6; INT32[1,2] 2 -3",
         "[2,1,2] 3 1 6 4"},
        {"GATHER_ELEMENT", "@axis=0", "[2,2] 1 2 3 4; INT32[1,2] 1 0", "[1,2] 3 2"},
        {"GATHER_IN_UB", "block_size=2", "[4,1] 10 11 12 13; INT32[1,2] 1 2; INT32[1,2] 1 0",
         "[2,1] 13 10"},
        {"GATHER_IN_L1", "@blocksize=1 start_offset=1", "[2,2] 1 2 3 4; INT32 0; INT32 1",
         "[1,1] 4"},
        {"GATHER_MASK GATHER_MASK_BUILDIN", "@patternMode=2", "1 2 3 4 5", "2 4"},
        {"GATHER_MASK", "@patternMode=3", "1 2 3 4 5", "1 5"},
        {"SCATTER", "@axis=0", "1 2 3; INT32 2 0; 8 9", "9 2 8"},
        {"SCATTER", "@axis=0 @scatter_mode=1", "1 2; INT32 1 1; 8 9", "1 19"},
        {"SCATTER_ELEMENT", "@axis=0 @scatter_mode=2 SCALAR=5", "1 2; INT32 1", "1 10"},
        {"INDEX_OUTCAST", "", "[2,1] 8 9; INT32[1,2] 2 0; [3,1] 1 2 3", "[3,1] 9 2 8"},
        {"INDEX_OUTCAST", "", "[1,1,1,1] 9; INT32[1,1] 2; [2,2,1,1] 1 2 3 4", "[2,2,1,1] 1 2 9 4"},
        {"INDEX_PUT", "accumulate=1", "[2,2] 1 2 3 4; 10; INT32 1; INT32 0", "[2,2] 1 2 13 4"},
        {"INDEX_ADD INDEX_ADD_UB", "@axis=0 SCALAR=2", "1 2; 10 20; INT32 1 1", "1 62"},
        {"RANGE", "@START=1 @STEP=3 DYN_SCALAR=2", "", "INT32 7 10"},
        {"ONEHOT", "@numClasses=3", "INT32 2 0", "INT64[2,3] 0 0 1 1 0 0"},
        {"TRIUL", "is_upper=1 DYN_SCALAR=1", "[2,2] 1 2 3 4", "[2,2] 0 2 0 0"},
        {"TRIUL", "DYN_SCALAR=0", "[2,2] 1 2 3 4", "[2,2] 1 0 3 4"});
}

static void sorts_break_ties_by_the_lower_index(void **state)
{
    (void)state;
    CHECK(PL_DEVICE, {"TOPK RADIX_SELECT", "@kvalue=2", "3 7 7 1", "7 7; INT32 1 2"},
          {"TOPK", "@kvalue=1 @order=0", "3 7 1", "1; INT32 2"},
          {"SORTUB", "", "3 7 1", "7 3 1; INT32 1 0 2"},
          {"BITSORT", "@offset=10", "3 7", "7 11 3 10 -inf 12"},
          {"TOPK_SORT", "@start_index=2 @order=0", "3 7", "-3 4 -7 5"},
          {"MRGSORT", "@kvalue=1", "3 0 7 1", "7 1 -inf 0"},
          {"TWOTILEMRGSORT TOPK_MERGE", "", "3 5 7 1 3 2", "7 1 3 2 3 5"},
          {"TILEDMRGSORT", "@validBit=2 @kvalue=2", "3 0; 7 1; 9 2; 9 3", "7 1 3 0"},
          {"EXTRACT EXTRACTSINGLE", "@makeMode=0 @order=0", "-3 4 -7 5", "3 7"},
          {"EXTRACT", "@makeMode=1", "7 4 3 5", "INT32 4 5"},
          {"TOPK_EXTRACT", "@k=1 @is_index=1", "7 4 3 5", "INT32 4"});
}

static void composites_follow_their_definitions(void **state)
{
    (void)state;
    CHECK(PL_DEVICE, {"SOFTMAX", "@axis=0", "[2,2] 1000 0 1000 1", "[2,2] 0.5 0.26894 0.5 0.73106"},
          {"LOG_SOFTMAX", "", "0 -1000", "0 -1000"},
          {"ROWMEAN", "@AXIS=0", "[2,2] 1 2 3 6", "[1,2] 2 4"},
          {"LAYER_NORM", "@axis=1 @epsilon=3", "[1,2] 1 3; [1,2] 2 4; [1,1] 10", "[1,2] 9 12"},
          {"BATCH_NORM", "@epsilon=1", "[1,2] 5 5; 2 3; 10 20; 1 2; 3 8", "[1,2] 14 23"},
          {"GELU", "", "-2", "-0.0455"}, {"GELU", "@tanh_form=1", "-3", "-0.003637"},
          {"SIGMOID", "", "0 -1000", "0.5 0"}, {"CLIP", "@high=6", "-9 9", "-9 6"});
}

#define WINDOW "@kernel=[2] @strides=[2] @dilations=[1] @pads=[1,0] "

static void windows_leave_their_padding_out(void **state)
{
    (void)state;
    CHECK(PL_DEVICE, {"MAX_POOL", WINDOW, "[1,1,3] -1 -2 -3", "[1,1,2] -1 -2"},
          {"SUM_POOL", WINDOW, "[1,1,3] 1 2 3", "[1,1,2] 1 5"},
          {"CONV", WINDOW "@groups=2", "[1,2,3] 1 2 3 4 5 6; [2,1,2] 1 10 2 0; 0 100",
           "[1,2,2] 10 32 100 110"},
          {"IMG2COL", WINDOW "@origin=[0,1,0]", "[1,2,3] 1 2 3 4 5 6", "[3,2] 1 3 0 5 4 6"});
}

static void what_cannot_be_computed_says_why(void **state)
{
    (void)state;
    const struct {
        example example;
        pl_status status;
        const char *message;
    } refusals[] = {
        {{"ADD", "", "1 2; 1 2 3", "1"}, PL_FAULT, "do not broadcast"},
        {{"ADD", "", "1", "1"}, PL_FAULT, "at least 2 inputs"},
        {{"A_MUL_B", "", "[1,2] 1 2; [1,1] 1", "[1,1] 1"}, PL_FAULT, "cannot multiply"},
        {{"GATHER", "@axis=0", "1 2; INT32 2", "1"}, PL_FAULT, "index 2 is outside"},
        {{"PERMUTE", "perm=[0,0]", "[1,1] 1", "[1,1] 1"}, PL_FAULT, "do not reorder"},
        {{"IMG2COL", WINDOW "@origin=[0,2,0]", "[1,1,1] 1", "[1,1] 1"},
         PL_FAULT,
         "leaves the patch"},
        {{"CONV", WINDOW, "[1,2,1] 1 2; [1,1,2] 1 2", "1"}, PL_FAULT, "do not fit"},
        {{"ADDS", "", "1", "1"}, PL_UNDECIDED, "SCALAR"},
        {{"WHERE_SS", "", "BOOL 1", "1"}, PL_UNDECIDED, "not recorded"},
        {{"FROBNICATE", "", "1", "1"}, PL_UNDECIDED, "FROBNICATE"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(refusals); i++) {
        bool agreed;
        pl_assert_fails(attempt(&refusals[i].example, PL_DEVICE, &agreed), refusals[i].status,
                        refusals[i].message);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(moves_rearrange_elements),
        cmocka_unit_test(matrices_multiply),
        cmocka_unit_test(binary_maps_keep_their_operand_order),
        cmocka_unit_test(scalar_maps_take_the_scalar_on_the_right_side),
        cmocka_unit_test(unary_maps_are_what_they_are_named),
        cmocka_unit_test(casts_compares_and_selects),
        cmocka_unit_test(reductions_keep_their_axis),
        cmocka_unit_test(gathers_and_scatters_follow_their_indexes),
        cmocka_unit_test(sorts_break_ties_by_the_lower_index),
        cmocka_unit_test(composites_follow_their_definitions),
        cmocka_unit_test(windows_leave_their_padding_out),
        cmocka_unit_test(what_cannot_be_computed_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
