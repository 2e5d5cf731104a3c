#include "support/random_graph.h"

#include "support/test.h"

#include "base/random.h"
#include "ir/query.h"
#include "ops/build.h"
#include "ops/keys.h"
#include "ops/model_ops.h"

#include <math.h>

enum { MOST_STEPS = 9, MOST_ELEMENTS = 1500, MOST_AXES = 4 };

typedef struct generator {
    pl_random random;
    pl_function *function;
    pl_tensor_list values; /* all FP32 and wholly valid */
    bool has_loop;
} generator;

static int64_t between(generator *gen, int64_t low, int64_t high)
{
    return pl_random_int(&gen->random, low, high);
}

static bool one_in(generator *gen, int odds)
{
    return between(gen, 1, odds) == 1;
}

#define PICK(gen, array) ((array)[between(gen, 0, (int64_t)PL_COUNT_OF(array) - 1)])

static int any_axis(generator *gen, const pl_tensor *x)
{
    return (int)between(gen, 0, x->shape->count - 1);
}

/* An extent by which `others` elements can still be multiplied. */
static int64_t any_extent(generator *gen, int64_t others)
{
    static const int64_t extents[] = {1, 2, 3, 5, 7, 8, 9, 15, 16, 17, 24, 31, 33, 40, 65};
    const int64_t extent = PICK(gen, extents);
    return PL_MAX(1, PL_MIN(extent, MOST_ELEMENTS / others));
}

static const pl_ints *any_shape(generator *gen)
{
    int64_t extents[MOST_AXES], count = 1;
    const int rank = (int)between(gen, 1, MOST_AXES);
    for (int axis = rank - 1; axis >= 0; axis--) {
        extents[axis] = any_extent(gen, count * (axis > 0 && rank > 2 ? 3 * axis : 1));
        count *= extents[axis];
    }
    return pl_ints_of(extents, rank);
}

static pl_tensor *build(generator *gen, pl_op_spec spec)
{
    pl_tensor *result = NULL;
    pl_assert_ok(pl_build(gen->function, spec, &result, &pl_test_error));
    return result;
}

static pl_tensor *add_input(generator *gen, const pl_ints *shape)
{
    pl_tensor *input = pl_tensor_add(gen->function, PL_FP32, shape);
    input->raw->symbol = pl_intern_format("x%zu", gen->function->incasts.count);
    pl_function_add_incast(gen->function, input, NULL);
    return input;
}

static void add_output(generator *gen, pl_tensor *output)
{
    output->raw->symbol = pl_intern_format("y%zu", gen->function->outcasts.count);
    pl_function_add_outcast(gen->function, output, NULL);
}

static pl_tensor *add_constant(generator *gen, const pl_ints *shape)
{
    pl_array array;
    pl_constant *constant;
    pl_assert_ok(pl_array_init(&array, PL_FP32, shape, &pl_test_error));
    for (size_t i = 0; i < array.count; i++)
        array.values[i] = pl_dtype_round(PL_FP32, pl_random_real(&gen->random, -1, 1));
    pl_assert_ok(pl_constant_new(&array, NULL, &constant, &pl_test_error));
    pl_tensor *result = pl_build_constant(gen->function, constant);
    pl_constant_free(constant);
    return result;
}

static pl_tensor *fresh_operand(generator *gen, const pl_ints *shape)
{
    return one_in(gen, 2) ? add_input(gen, shape) : add_constant(gen, shape);
}

static pl_tensor *operand(generator *gen, const pl_ints *shape)
{
    for (size_t i = 0; i < gen->values.count; i++)
        if (gen->values.at[i]->shape == shape && one_in(gen, 2))
            return gen->values.at[i];
    return fresh_operand(gen, shape);
}

static const pl_ints *with_some_ones(generator *gen, const pl_ints *shape, int axes)
{
    for (int axis = 0; axis < axes; axis++)
        if (one_in(gen, 4))
            shape = pl_ints_with(shape, axis, 1);
    return shape;
}

static pl_tensor *broadcast_operand(generator *gen, const pl_tensor *x)
{
    return operand(gen, with_some_ones(gen, x->shape, x->shape->count));
}

static const pl_attrs *scalar(double value)
{
    return PL_ATTRS(pl_attr_scalar(PL_KEY_SCALAR, PL_FP32, value));
}

static pl_tensor *scaled_down(generator *gen, pl_tensor *sum, int64_t terms)
{
    if (terms < 16)
        return sum;
    return build(gen, (pl_op_spec){PL_OP_MULS, PL_INPUTS(sum), scalar(1 / sqrt((double)terms))});
}

/* Centred values can sum to nothing but rounding noise, by which no output can be judged.
 * Equal shifts could cancel in the same way, so each is different. */
static pl_tensor *shifted(generator *gen, pl_tensor *x)
{
    const double shift = pl_dtype_round(PL_FP32, 1 / sqrt(gen->function->op_count + 5));
    return build(gen, (pl_op_spec){PL_OP_ADDS, PL_INPUTS(x), scalar(shift)});
}

static pl_tensor *add_unary(generator *gen, pl_tensor *x)
{
    static const pl_opcode opcodes[] = {PL_OP_NEG,     PL_OP_ABS,  PL_OP_TANH,         PL_OP_RELU,
                                        PL_OP_SIGMOID, PL_OP_GELU, PL_OP_REGISTER_COPY};
    if (one_in(gen, 4))
        return shifted(gen, x);
    return build(gen, (pl_op_spec){PICK(gen, opcodes), PL_INPUTS(x)});
}

static pl_tensor *add_binary(generator *gen, pl_tensor *x)
{
    static const pl_opcode opcodes[] = {PL_OP_ADD, PL_OP_SUB, PL_OP_MUL, PL_OP_MAXIMUM};
    pl_tensor *other = broadcast_operand(gen, x);
    const bool swapped = one_in(gen, 2);
    return build(
        gen, (pl_op_spec){PICK(gen, opcodes), PL_INPUTS(swapped ? other : x, swapped ? x : other)});
}

/* The condition is an input, which no rounding can move across the threshold. */
static pl_tensor *add_select(generator *gen, pl_tensor *x)
{
    pl_tensor *key = add_input(gen, with_some_ones(gen, x->shape, x->shape->count));
    const pl_attrs *positive = pl_attrs_with(scalar(0), pl_attr_int(PL_KEY_COMPARISON, PL_GT));
    pl_tensor *mask = build(gen, (pl_op_spec){PL_OP_CMPS, PL_INPUTS(key), positive});
    pl_tensor *other = broadcast_operand(gen, x);
    return build(gen, (pl_op_spec){PL_OP_WHERE_TT, PL_INPUTS(mask, x, other)});
}

static pl_tensor *add_casts(generator *gen, pl_tensor *x)
{
    pl_tensor *wide = build(gen, (pl_op_spec){PL_OP_CAST, PL_INPUTS(x), PL_AS(PL_DOUBLE)});
    wide = build(gen, (pl_op_spec){PL_OP_ABS, PL_INPUTS(wide)});
    return build(gen, (pl_op_spec){PL_OP_CAST, PL_INPUTS(wide), PL_AS(PL_FP32)});
}

static pl_tensor *add_reduction(generator *gen, pl_tensor *x)
{
    static const pl_opcode opcodes[] = {PL_OP_ROWSUM_SINGLE, PL_OP_ROWMAX_SINGLE,
                                        PL_OP_ROWMIN_SINGLE, PL_OP_ROWMEAN};
    const int axis = any_axis(gen, x);
    const pl_opcode opcode = PICK(gen, opcodes);
    pl_tensor *result = build(
        gen, (pl_op_spec){opcode, PL_INPUTS(x), PL_ATTRS(pl_attr_int(PL_KEY_REDUCE_AXIS, axis))});
    if (opcode == PL_OP_ROWSUM_SINGLE)
        result = scaled_down(gen, result, x->shape->at[axis]);
    const bool goes_back = x->shape->at[axis] > 1 && one_in(gen, 2);
    return goes_back ? shifted(gen, build(gen, (pl_op_spec){PL_OP_SUB, PL_INPUTS(x, result)}))
                     : result;
}

static pl_tensor *add_along_axis(generator *gen, pl_tensor *x)
{
    const int axis = any_axis(gen, x);
    const pl_attrs *attrs = PL_ATTRS(pl_attr_int(PL_KEY_AXIS, axis));
    if (one_in(gen, 3))
        return scaled_down(gen, build(gen, (pl_op_spec){PL_OP_CUM_SUM, PL_INPUTS(x), attrs}),
                           x->shape->at[axis]);
    return build(gen, (pl_op_spec){PL_OP_SOFTMAX, PL_INPUTS(x), attrs});
}

static const pl_ints *with_matrix(const pl_ints *shape, int64_t rows, int64_t columns)
{
    return pl_ints_with(pl_ints_with(shape, shape->count - 2, rows), shape->count - 1, columns);
}

static pl_tensor *add_matmul(generator *gen, pl_tensor *x)
{
    const int rank = x->shape->count;
    if (rank < 2)
        return NULL;
    const bool trans_a = one_in(gen, 3), trans_b = one_in(gen, 3), has_bias = one_in(gen, 3);
    const int64_t depth = x->shape->at[rank - 1 - trans_a], rows = x->shape->at[rank - 2 + trans_a];
    const int64_t columns = any_extent(gen, pl_ints_product(x->shape) / PL_MIN(depth, rows));
    const pl_ints *batch = with_some_ones(gen, x->shape, rank - 2);
    pl_tensor *inputs[3] = {x};
    inputs[1] = operand(gen, trans_b ? with_matrix(batch, columns, depth)
                                     : with_matrix(batch, depth, columns));
    if (has_bias)
        inputs[2] = operand(gen, with_matrix(pl_ints_filled(1, rank), 1, columns));
    const pl_attrs *attrs =
        PL_ATTRS(pl_attr_bool(PL_KEY_TRANS_A, trans_a), pl_attr_bool(PL_KEY_TRANS_B, trans_b),
                 pl_attr_bool(PL_KEY_HAS_BIAS, has_bias));
    return scaled_down(gen, build(gen, (pl_op_spec){PL_OP_A_MUL_B, inputs, 2 + has_bias, attrs}),
                       depth);
}

static int64_t any_divisor(generator *gen, int64_t number)
{
    int64_t divisor = between(gen, 1, number);
    while (number % divisor)
        divisor--;
    return divisor;
}

static pl_tensor *add_conv(generator *gen, pl_tensor *x)
{
    if (x->shape->count < 3)
        return NULL;
    pl_window window = {.rank = x->shape->count - 2};
    const int64_t channels = x->shape->at[1];
    const int64_t groups = one_in(gen, 3) ? channels : any_divisor(gen, channels);
    const int64_t filters = groups * (groups > 4 ? 1 : between(gen, 1, 5));
    const pl_ints *weights = pl_ints_with(pl_ints_with(x->shape, 0, filters), 1, channels / groups);
    for (int axis = 0; axis < window.rank; axis++) {
        window.strides[axis] = between(gen, 1, 2);
        window.dilations[axis] = between(gen, 1, 2);
        window.before[axis] = between(gen, 0, 4) / 2;
        window.after[axis] = between(gen, 0, 4) / 2;
        const int64_t padded = x->shape->at[axis + 2] + window.before[axis] + window.after[axis];
        const int64_t widest = (padded - 1) / window.dilations[axis] + 1;
        window.kernel[axis] = between(gen, 1, PL_MIN(3, widest));
        weights = pl_ints_with(weights, axis + 2, window.kernel[axis]);
    }
    pl_tensor *inputs[3] = {x, operand(gen, weights)};
    if (one_in(gen, 2))
        inputs[2] = operand(gen, PL_INTS(filters));
    const pl_attrs *attrs = pl_window_attrs(&window, PL_ATTRS(pl_attr_int(PL_KEY_GROUPS, groups)));
    return scaled_down(gen, build(gen, (pl_op_spec){PL_OP_CONV, inputs, inputs[2] ? 3 : 2, attrs}),
                       pl_ints_product(weights) / filters);
}

static pl_tensor *add_permute(generator *gen, pl_tensor *x)
{
    int64_t axes[PL_MAX_RANK] = {0};
    for (int axis = 1; axis < x->shape->count; axis++) {
        const int64_t other = between(gen, 0, axis);
        axes[axis] = axes[other];
        axes[other] = axis;
    }
    const pl_attr order = pl_attr_ints(PL_KEY_PERM, pl_ints_of(axes, x->shape->count));
    return build(gen, (pl_op_spec){PL_OP_PERMUTE, PL_INPUTS(x), PL_ATTRS(order)});
}

static pl_tensor *add_reshape(generator *gen, pl_tensor *x)
{
    int64_t extents[MOST_AXES + 1], left = pl_ints_product(x->shape);
    const int rank = (int)between(gen, 1, MOST_AXES + 1);
    for (int axis = rank - 1; axis >= 0; axis--) {
        extents[axis] = axis == 0 ? left : any_divisor(gen, left);
        left /= extents[axis];
    }
    return pl_build_reshape(gen->function, x, pl_ints_of(extents, rank), NULL);
}

static pl_tensor *add_slice(generator *gen, pl_tensor *x)
{
    const pl_ints *offset = pl_ints_filled(0, x->shape->count), *shape = x->shape;
    for (int axis = 0; axis < shape->count; axis++) {
        if (one_in(gen, 2))
            continue;
        offset = pl_ints_with(offset, axis, between(gen, 0, (shape->at[axis] - 1) / 2));
        shape = pl_ints_with(shape, axis, between(gen, 1, shape->at[axis] - offset->at[axis]));
    }
    return pl_build_view(gen->function, x, pl_syms_from_ints(offset), shape);
}

static pl_tensor *add_concat(generator *gen, pl_tensor *x)
{
    const int axis = any_axis(gen, x);
    const pl_ints *shape = pl_ints_with(x->shape, axis, between(gen, 1, x->shape->at[axis]));
    pl_tensor *inputs[3] = {x, NULL, x};
    inputs[1] = operand(gen, one_in(gen, 2) ? x->shape : shape);
    const int count = one_in(gen, 4) ? 3 : 2;
    return build(
        gen, (pl_op_spec){PL_OP_CONCAT, inputs, count, PL_ATTRS(pl_attr_int(PL_KEY_AXIS, axis))});
}

static pl_tensor *add_expand(generator *gen, pl_tensor *x)
{
    const int axis = any_axis(gen, x);
    if (x->shape->at[axis] == 1) {
        const pl_ints *shape =
            pl_ints_with(x->shape, axis, any_extent(gen, pl_ints_product(x->shape)));
        return build(gen, (pl_op_spec){PL_OP_EXPAND, PL_INPUTS(x), .shape = shape});
    }
    pl_tensor *fill = build(
        gen, (pl_op_spec){PL_OP_VEC_DUP, .attrs = scalar(0.25), PL_AS(PL_FP32), .shape = x->shape});
    return build(gen, (pl_op_spec){PL_OP_MAXIMUM, PL_INPUTS(x, fill)});
}

static pl_tensor *add_norm(generator *gen, pl_tensor *x)
{
    const pl_attrs *attrs = PL_ATTRS(pl_attr_real(PL_KEY_EPSILON, 0.25));
    if (x->shape->count < 2 || one_in(gen, 2)) {
        attrs = pl_attrs_with(attrs, pl_attr_int(PL_KEY_AXIS, any_axis(gen, x)));
        return shifted(gen, build(gen, (pl_op_spec){PL_OP_LAYER_NORM, PL_INPUTS(x), attrs}));
    }
    pl_tensor *inputs[5] = {x};
    for (int i = 1; i < 5; i++)
        inputs[i] = add_constant(gen, PL_INTS(x->shape->at[1]));
    inputs[4] = build(gen, (pl_op_spec){PL_OP_ABS, PL_INPUTS(inputs[4])});
    return build(gen, (pl_op_spec){PL_OP_BATCH_NORM, inputs, 5, attrs});
}

/* Writes that overlap, of which the later one wins. */
static pl_tensor *add_overwrite(generator *gen, pl_tensor *x)
{
    pl_tensor *whole = pl_tensor_add(gen->function, PL_FP32, x->shape);
    pl_build_assemble(gen->function, x, whole,
                      pl_syms_from_ints(pl_ints_filled(0, x->shape->count)));
    for (int64_t left = between(gen, 1, 2); left > 0; left--) {
        pl_tensor *box = add_slice(gen, operand(gen, x->shape));
        const pl_syms *offset = pl_move_offset(&pl_tensor_producer(box)->move);
        pl_build_assemble(gen->function, one_in(gen, 2) ? add_unary(gen, box) : box, whole, offset);
    }
    return whole;
}

/* A window that overhangs its source: at a fixed place, or as in the last iteration of a loop. */
static pl_tensor *add_window(generator *gen, pl_tensor *x, int axis)
{
    const int64_t length = x->shape->at[axis], size = between(gen, 2, length + 9);
    const pl_sym *start = pl_sym_int(between(gen, PL_MAX(length - size, 0), length - 1));
    if (!gen->has_loop && one_in(gen, 2)) {
        start = pl_sym_mul(pl_sym_name("i"), pl_sym_int(size));
        gen->has_loop = true;
    }
    const pl_syms *zeros = pl_syms_from_ints(pl_ints_filled(0, x->shape->count));
    pl_tensor *window = pl_build_view(gen->function, x, pl_syms_with(zeros, axis, start),
                                      pl_ints_with(x->shape, axis, size));
    window->valid_shape = pl_syms_with(pl_syms_from_ints(x->shape), axis,
                                       pl_sym_window(pl_sym_int(length), start, size));
    pl_tensor_producer(window)->move.valid_shape = window->valid_shape;
    return window;
}

/* Keeps the shape, and mixes the elements, so that one from outside the valid part would show. */
static pl_tensor *mix_window(generator *gen, pl_tensor *window)
{
    const int rank = window->shape->count;
    if (rank < 2 || window->shape->at[rank - 2] > 65 || one_in(gen, 2)) {
        const int axis = any_axis(gen, window);
        const bool sums = one_in(gen, 2);
        pl_tensor *row = build(gen, (pl_op_spec){sums ? PL_OP_ROWSUM_SINGLE : PL_OP_ROWMAX_SINGLE,
                                                 PL_INPUTS(window),
                                                 PL_ATTRS(pl_attr_int(PL_KEY_REDUCE_AXIS, axis))});
        return build(gen, (pl_op_spec){PL_OP_ADD, PL_INPUTS(row, window)});
    }
    pl_tensor *small = build(gen, (pl_op_spec){PL_OP_TANH, PL_INPUTS(window)});
    pl_tensor *scores = build(gen, (pl_op_spec){PL_OP_A_MUL_B, PL_INPUTS(small, small),
                                                PL_ATTRS(pl_attr_bool(PL_KEY_TRANS_B, true))});
    return build(gen, (pl_op_spec){PL_OP_A_MUL_B, PL_INPUTS(scores, small)});
}

/* Only the valid part of the window may reach the output. */
static pl_tensor *add_tail(generator *gen, pl_tensor *x)
{
    pl_tensor *window = add_window(gen, x, any_axis(gen, x));
    pl_tensor *output = pl_tensor_add(gen->function, PL_FP32, x->shape);
    pl_build_assemble(gen->function, mix_window(gen, window), output,
                      pl_move_offset(&pl_tensor_producer(window)->move));
    add_output(gen, output);
    return NULL;
}

/* Each gives a new value made from x, or NULL. */
static pl_tensor *(*const steps[])(generator *, pl_tensor *) = {
    add_unary,  add_unary,     add_binary,    add_binary,     add_binary, add_select,
    add_casts,  add_reduction, add_reduction, add_matmul,     add_matmul, add_conv,
    add_conv,   add_permute,   add_reshape,   add_along_axis, add_slice,  add_concat,
    add_expand, add_permute,   add_tail,      add_tail,       add_norm,   add_overwrite,
};

/* Tiles are at least 3 by 4, to bound the op count, and three of doubles fit in the smallest UB. */
static void choose_target(generator *gen, pl_platform *platform, pl_tuning *tuning)
{
    static const pl_dtype precisions[] = {PL_FP32, PL_FP32, PL_FP32, PL_FP16, PL_BF16};
    *tuning = (pl_tuning){.precision = PICK(gen, precisions)};
    const int64_t kind = between(gen, 0, 5);
    if (kind <= 2) {
        tuning->tile_rows = between(gen, 3, 20);
        tuning->tile_columns = between(gen, 4, 24);
    }
    if (kind < 2 || kind == 5)
        return;
    const int64_t tile_bytes =
        8 * pl_round_up(tuning->tile_rows, 8) * pl_round_up(tuning->tile_columns, 8);
    platform->capacity[PL_MEM_UB] = PL_MAX(3 * tile_bytes, 512) + 256 * between(gen, 0, 12);
    const int64_t block = kind == 2 ? 4096 : 1024;
    platform->capacity[PL_MEM_L0A] = block * between(gen, 1, 4);
    platform->capacity[PL_MEM_L0B] = block * between(gen, 1, 4);
    platform->capacity[PL_MEM_L0C] = block * between(gen, 1, 4);
    platform->capacity[PL_MEM_L1] = block * between(gen, 3, 24);
}

pl_graph *pl_random_graph(uint64_t seed, pl_tuning *tuning)
{
    generator gen = {.random = {pl_hash_mix(seed, 0)}, .function = pl_function_new("random")};
    pl_graph *graph = pl_graph_new(gen.function);
    choose_target(&gen, &graph->platform, tuning);
    PL_PUSH(&gen.values, add_input(&gen, any_shape(&gen)));
    for (int64_t left = between(&gen, 1, MOST_STEPS); left > 0 || gen.values.count < 2; left--) {
        const int64_t last = (int64_t)gen.values.count - 1;
        pl_tensor *x = gen.values.at[one_in(&gen, 3) ? between(&gen, 0, last) : last];
        pl_tensor *value = pl_ints_product(x->shape) > 2 * MOST_ELEMENTS
                               ? add_slice(&gen, x)
                               : PICK(&gen, steps)(&gen, x);
        if (value)
            PL_PUSH(&gen.values, value);
    }
    for (size_t i = 1; i < gen.values.count; i++) {
        const bool is_read = gen.values.at[i]->consumers.count > 0;
        if (!is_read || one_in(&gen, 5))
            add_output(&gen, gen.values.at[i]);
    }
    PL_VEC_FREE(&gen.values);
    return graph;
}

static int64_t number_in_environment(const char *name, int64_t fallback)
{
    const char *text = getenv(name);
    int64_t value = fallback;
    if (text && (!pl_parse_int(text, &value) || value < 1))
        fail_msg("%s must be a positive integer", name);
    return value;
}

pl_seeds pl_random_seeds(int64_t usual_count)
{
    const uint64_t first = (uint64_t)number_in_environment("PASSLOUPE_RANDOM_SEED", 1);
    return (pl_seeds){
        first, first + (uint64_t)number_in_environment("PASSLOUPE_RANDOM_COUNT", usual_count)};
}
