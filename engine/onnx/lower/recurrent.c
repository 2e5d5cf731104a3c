/* RNN, GRU and LSTM, unrolled over time. The input's share of every step is one matrix product. */
#include "onnx/emit.h"

#include <math.h>
#include <strings.h>

/* A rule's variant is its number of gates. */
enum { RNN = 1, GRU = 3, LSTM = 4 };
enum { IN_X, IN_W, IN_R, IN_BIAS, IN_LENGTHS, IN_HIDDEN, IN_CELL, IN_PEEPHOLES };
enum { MOST_ACTIVATIONS = 3, DIRECTIONS = 2 };

typedef enum curve { SIGMOID, TANH, RELU, LEAKY_RELU, HARD_SIGMOID, AFFINE, SCALED_TANH } curve;

typedef struct activation {
    curve curve;
    double alpha, beta;
} activation;

/* One direction. States are [batch, size]. */
typedef struct cell {
    const pl_onnx_node *node;
    int64_t size;
    const activation *activations;
    pl_onnx_value recurrence;      /* [size, gates * size] */
    pl_onnx_value recurrence_bias; /* may be absent, as may the peepholes */
    pl_onnx_value peepholes;
    pl_onnx_value hidden, memory;
} cell;

static curve curve_named(const pl_onnx_node *node, const char *name)
{
    static const char *const names[] = {"Sigmoid",     "Tanh",   "Relu",      "LeakyRelu",
                                        "HardSigmoid", "Affine", "ScaledTanh"};
    for (size_t i = 0; i < PL_COUNT_OF(names); i++)
        if (strcasecmp(name, names[i]) == 0)
            return (curve)i;
    pl_onnx_refuse(node, "activation '%s' is not supported", name);
}

static double next_parameter(const pl_onnx_node *node, const char *name, size_t *used,
                             double fallback)
{
    const Pl__Pb__Attribute *list = pl_onnx_attribute(node, name);
    return list && *used < list->n_reals ? list->reals[(*used)++] : (float)fallback;
}

/* The lists of alphas and betas skip the activations that take none. */
static void read_activations(const pl_onnx_node *node, activation all[DIRECTIONS][MOST_ACTIVATIONS])
{
    const size_t each = node->variant == RNN ? 1 : (size_t)node->variant - 1;
    const Pl__Pb__Attribute *names = pl_onnx_attribute(node, "activations");
    size_t alphas = 0, betas = 0;
    for (size_t i = 0; i < DIRECTIONS * each; i++) {
        activation *it = &all[i / each][i % each];
        it->curve = i % each == 0 && node->variant != RNN ? SIGMOID : TANH;
        if (names && i < names->n_texts)
            it->curve = curve_named(node, names->texts[i]);
        const bool is_hard = it->curve == HARD_SIGMOID;
        const double slope = it->curve == LEAKY_RELU ? 0.01 : is_hard ? 0.2 : 1;
        if (it->curve >= LEAKY_RELU)
            it->alpha = next_parameter(node, "activation_alpha", &alphas, slope);
        if (it->curve >= HARD_SIGMOID)
            it->beta = next_parameter(node, "activation_beta", &betas, is_hard ? 0.5 : 0);
    }
}

static pl_onnx_value activate(const cell *c, int which, pl_onnx_value x)
{
    const pl_onnx_node *node = c->node;
    const activation it = c->activations[which];
    static const pl_opcode plain[] = {PL_OP_SIGMOID, PL_OP_TANH, PL_OP_RELU};
    if (it.curve <= RELU)
        return pl_onnx_unary(node, plain[it.curve], x);
    if (it.curve == LEAKY_RELU)
        return pl_onnx_scalar(node, PL_OP_LRELU, x, it.alpha);
    if (it.curve == SCALED_TANH) {
        x = pl_onnx_unary(node, PL_OP_TANH, pl_onnx_scalar(node, PL_OP_MULS, x, it.beta));
        return pl_onnx_scalar(node, PL_OP_MULS, x, it.alpha);
    }
    x = pl_onnx_affine(node, x, it.alpha, it.beta);
    return it.curve == AFFINE ? x : pl_onnx_clip(node, x, 0, 1);
}

static pl_onnx_value open_gate(const cell *c, int which, pl_onnx_value x)
{
    const double limit = pl_onnx_real(c->node, "clip", INFINITY);
    return activate(c, which, isinf(limit) ? x : pl_onnx_clip(c->node, x, -limit, limit));
}

static pl_onnx_value add(const cell *c, pl_onnx_value a, pl_onnx_value b)
{
    return b.shape ? pl_onnx_binary(c->node, PL_OP_ADD, a, b) : a;
}

/* Absent if `b` is. */
static pl_onnx_value times(const cell *c, pl_onnx_value a, pl_onnx_value b)
{
    return b.shape ? pl_onnx_binary(c->node, PL_OP_MUL, a, b) : b;
}

/* The columns of some gates; absent if `x` is. */
static pl_onnx_value gates(const cell *c, pl_onnx_value x, int first, int count)
{
    if (!x.shape)
        return x;
    return pl_onnx_slice(c->node, x, x.shape->count - 1, first * c->size, count * c->size);
}

static pl_onnx_value recur(const cell *c, pl_onnx_value state, int first, int count)
{
    const pl_onnx_value product =
        pl_onnx_matmul(c->node, state, gates(c, c->recurrence, first, count));
    return add(c, product, gates(c, c->recurrence_bias, first, count));
}

static void step_rnn(cell *c, pl_onnx_value input)
{
    c->hidden = open_gate(c, 0, add(c, input, recur(c, c->hidden, 0, RNN)));
}

static void step_gru(cell *c, pl_onnx_value input)
{
    const pl_onnx_value fed_back = recur(c, c->hidden, 0, 2);
    const pl_onnx_value both = open_gate(c, 0, add(c, gates(c, input, 0, 2), fed_back));
    const pl_onnx_value update = gates(c, both, 0, 1), reset = gates(c, both, 1, 1);
    pl_onnx_value fresh = pl_onnx_int(c->node, "linear_before_reset", 0)
                              ? times(c, reset, recur(c, c->hidden, 2, 1))
                              : recur(c, times(c, reset, c->hidden), 2, 1);
    fresh = open_gate(c, 1, add(c, gates(c, input, 2, 1), fresh));
    const pl_onnx_value change = pl_onnx_binary(c->node, PL_OP_SUB, c->hidden, fresh);
    c->hidden = add(c, fresh, times(c, update, change));
}

static pl_onnx_value peeping_gate(const cell *c, pl_onnx_value sums, int gate)
{
    const pl_onnx_value peep = times(c, c->memory, gates(c, c->peepholes, gate, 1));
    return open_gate(c, 0, add(c, gates(c, sums, gate, 1), peep));
}

static void step_lstm(cell *c, pl_onnx_value input)
{
    enum { INPUT, OUTPUT, FORGET, CANDIDATE };
    const pl_onnx_value sums = add(c, input, recur(c, c->hidden, 0, LSTM));
    const pl_onnx_value admit = peeping_gate(c, sums, INPUT);
    const pl_onnx_value keep = pl_onnx_int(c->node, "input_forget", 0)
                                   ? pl_onnx_affine(c->node, admit, -1, 1)
                                   : peeping_gate(c, sums, FORGET);
    const pl_onnx_value fresh = times(c, admit, open_gate(c, 1, gates(c, sums, CANDIDATE, 1)));
    c->memory = add(c, times(c, keep, c->memory), fresh);
    const pl_onnx_value emit = peeping_gate(c, sums, OUTPUT);
    c->hidden = times(c, emit, activate(c, 2, c->memory));
}

/* Returns the step's output. An item whose sequence has ended keeps its state and gives zeros. */
static pl_onnx_value step(cell *c, pl_onnx_value input, int64_t time)
{
    const pl_onnx_node *node = c->node;
    const cell before = *c;
    (node->variant == LSTM ? step_lstm : node->variant == GRU ? step_gru : step_rnn)(c, input);
    if (!node->in[IN_LENGTHS].shape)
        return c->hidden;
    const pl_onnx_value goes_on =
        pl_onnx_test(node, pl_onnx_along(node, node->in[IN_LENGTHS], 0, 2), PL_GT, (double)time);
    c->hidden = pl_onnx_select(node, goes_on, c->hidden, before.hidden);
    if (node->variant == LSTM)
        c->memory = pl_onnx_select(node, goes_on, c->memory, before.memory);
    return pl_onnx_mask(node, goes_on, c->hidden, 0);
}

/* One direction's part of an operand that has this shape; absent if the operand is. */
static pl_onnx_value part_of(const pl_onnx_node *node, int input, int direction,
                             const pl_ints *shape)
{
    if (!node->in[input].shape)
        return node->in[input];
    const pl_onnx_value part = pl_onnx_layer(node, node->in[input], 0, direction);
    if (part.shape != shape)
        pl_onnx_refuse(node, "input %d is %s; expected %s for each direction", input,
                       pl_ints_text(node->in[input].shape), pl_ints_text(shape));
    return part;
}

static pl_onnx_value initial_state(const cell *c, int input, int direction)
{
    const pl_onnx_value x = c->node->in[IN_X];
    const pl_ints *shape = PL_INTS(x.shape->at[1], c->size);
    const pl_onnx_value given = part_of(c->node, input, direction, shape);
    return given.shape ? given : pl_onnx_fill(c->node, x.dtype, shape, 0);
}

/* Loads the weights and states, and returns the input's share of each step. */
static pl_onnx_value start(cell *c, int direction)
{
    const pl_onnx_node *node = c->node;
    const int count = node->variant;
    const int64_t width = count * c->size;
    const pl_onnx_value x = node->in[IN_X];
    const pl_onnx_value bias = part_of(node, IN_BIAS, direction, PL_INTS(2 * width));
    c->recurrence = pl_onnx_permute(node, part_of(node, IN_R, direction, PL_INTS(width, c->size)),
                                    PL_INTS(1, 0));
    c->recurrence_bias = gates(c, bias, count, count);
    c->peepholes = part_of(node, IN_PEEPHOLES, direction, PL_INTS(3 * c->size));
    c->hidden = initial_state(c, IN_HIDDEN, direction);
    if (count == LSTM)
        c->memory = initial_state(c, IN_CELL, direction);
    const pl_onnx_value weights = pl_onnx_permute(
        node, part_of(node, IN_W, direction, PL_INTS(width, x.shape->at[2])), PL_INTS(1, 0));
    const pl_onnx_value shares = pl_onnx_matmul(node, x, weights);
    return add(c, shares, gates(c, bias, 0, count));
}

/* Returns [time, batch, size], if the node's first output is used. */
static pl_onnx_value unroll(cell *c, int direction, bool backwards)
{
    const pl_onnx_node *node = c->node;
    const pl_onnx_value shares = start(c, direction);
    const int64_t length = shares.shape->at[0];
    pl_onnx_value *outputs = PL_ONNX_NEW(node, pl_onnx_value, length);
    for (int64_t i = 0; i < length; i++) {
        const int64_t time = backwards ? length - 1 - i : i;
        outputs[time] = step(c, pl_onnx_layer(node, shares, 0, time), time);
    }
    return pl_onnx_wants(node, 0) ? pl_onnx_stack(node, outputs, (int)length, 0)
                                  : (pl_onnx_value){0};
}

static pl_onnx_value swap_if(const pl_onnx_node *node, bool swaps, pl_onnx_value x)
{
    return swaps && x.shape ? pl_onnx_permute(node, x, PL_INTS(1, 0, 2)) : x;
}

static pl_onnx_value lower_recurrent(pl_onnx_node *node)
{
    enum { FORWARD, REVERSE, BOTH };
    const int way = PL_ONNX_CHOICE(node, "direction", "forward", "reverse", "bidirectional");
    const int directions = way == BOTH ? DIRECTIONS : 1;
    const bool batch_first = pl_onnx_int(node, "layout", 0);
    pl_onnx_expect_rank(node, node->in[IN_X], 3, 3);
    pl_onnx_expect_rank(node, node->in[IN_R], 3, 3);
    if (!node->in[IN_X].tensor || !node->in[IN_R].tensor)
        pl_onnx_refuse(node, "its input or its weights are empty");
    node->in[IN_X] = swap_if(node, batch_first, node->in[IN_X]);
    for (int i = IN_HIDDEN; i <= IN_CELL; i++)
        node->in[i] = swap_if(node, batch_first, node->in[i]);
    activation activations[DIRECTIONS][MOST_ACTIVATIONS] = {0};
    read_activations(node, activations);
    pl_onnx_value results[3][DIRECTIONS] = {0};
    for (int i = 0; i < directions; i++) {
        cell c = {node, node->in[IN_R].shape->at[2], activations[i]};
        results[0][i] = unroll(&c, i, way == REVERSE || i == 1);
        results[1][i] = c.hidden;
        results[2][i] = c.memory;
    }
    for (int i = 1; i <= 2; i++)
        if (pl_onnx_wants(node, i))
            node->out[i] = pl_onnx_stack(node, results[i], directions, batch_first);
    if (!pl_onnx_wants(node, 0))
        return node->out[0];
    const pl_onnx_value all = pl_onnx_stack(node, results[0], directions, 1);
    return batch_first ? pl_onnx_permute(node, all, PL_INTS(2, 0, 1, 3)) : all;
}

const pl_onnx_rule pl_onnx_recurrent_rules[] = {
    {"RNN", 3, 6, lower_recurrent, RNN},
    {"GRU", 3, 6, lower_recurrent, GRU},
    {"LSTM", 3, 8, lower_recurrent, LSTM},
    {0},
};
