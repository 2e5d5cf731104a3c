/* Branches and loops, which are flattened: the graph that comes out has no control flow. */
#include "onnx/emit.h"

typedef const pl_onnx_sequence *values;

static pl_onnx_value give(pl_onnx_node *node, const pl_onnx_value *results, int count)
{
    if (count < node->output_count)
        pl_onnx_refuse(node, "it has %d outputs, but its graph gives %d", node->output_count,
                       count);
    for (int i = 0; i < node->output_count; i++)
        node->out[i] = results[i];
    return node->out[0];
}

static bool are_alike(values a, values b)
{
    bool alike = a->count == b->count;
    for (int i = 0; alike && i < a->count; i++)
        alike =
            a->at[i].shape && a->at[i].shape == b->at[i].shape && a->at[i].dtype == b->at[i].dtype;
    return alike;
}

/* A condition that depends on the inputs selects between both branches, if their shapes agree. */
static pl_onnx_value lower_if(pl_onnx_node *node)
{
    const pl_onnx_value condition = node->in[0];
    values taken;
    if (!condition.varies) {
        const bool holds = pl_onnx_known_number(node, condition) != 0;
        taken = pl_onnx_inline(node, holds ? "then_branch" : "else_branch", NULL, 0);
        return give(node, taken->at, taken->count);
    }
    values yes = pl_onnx_inline(node, "then_branch", NULL, 0);
    values no = pl_onnx_inline(node, "else_branch", NULL, 0);
    if (!are_alike(yes, no)) {
        taken = pl_onnx_known_number(node, condition) != 0 ? yes : no;
        return give(node, taken->at, taken->count);
    }
    const pl_onnx_value flag = pl_onnx_reshape(node, condition, PL_ONNX_SCALAR);
    pl_onnx_value *chosen = PL_ONNX_NEW(node, pl_onnx_value, yes->count);
    for (int i = 0; i < yes->count; i++)
        chosen[i] = pl_onnx_select(node, flag, yes->at[i], no->at[i]);
    return give(node, chosen, yes->count);
}

/* The results of a body's runs, the latest first. */
typedef struct trip {
    values results;
    const struct trip *earlier;
    int count;
} trip;

static const trip *run_body(const pl_onnx_node *node, const trip *earlier,
                            const pl_onnx_value *arguments, int count, int fewest_results)
{
    trip *latest = PL_ONNX_NEW(node, trip, 1);
    *latest = (trip){pl_onnx_inline(node, "body", arguments, count), earlier,
                     earlier ? earlier->count + 1 : 1};
    if (latest->results->count < fewest_results)
        pl_onnx_refuse(node, "its body gives %d results; expected %d", latest->results->count,
                       fewest_results);
    return latest;
}

static pl_onnx_value collect(const pl_onnx_node *node, const trip *latest, int result, int64_t axis,
                             bool backwards)
{
    if (!latest)
        pl_onnx_refuse(node, "its body never runs, so the shape of what it collects is not known");
    const int count = latest->count;
    pl_onnx_value *layers = PL_ONNX_NEW(node, pl_onnx_value, count);
    for (const trip *at = latest; at; at = at->earlier)
        layers[backwards ? count - at->count : at->count - 1] = at->results->at[result];
    return pl_onnx_stack(node, layers, count, axis);
}

/* The body takes the trip's number, the condition and the carried values. It gives the last two,
 * and then what is collected. */
static pl_onnx_value lower_loop(pl_onnx_node *node)
{
    const int carried = PL_MAX(node->input_count - 2, 0);
    const bool has_condition = node->in[1].shape;
    if (!node->in[0].shape && !has_condition)
        pl_onnx_refuse(node, "it has neither a trip count nor a condition, so it never ends");
    const int64_t limit = node->in[0].shape ? pl_onnx_known_int(node, node->in[0]) : INT64_MAX;
    pl_onnx_value *arguments = PL_ONNX_NEW(node, pl_onnx_value, carried + 2);
    memcpy(arguments, node->in, (size_t)(carried + 2) * sizeof *arguments);
    if (!has_condition)
        arguments[1] = pl_onnx_number(node, PL_BOOL, 1);
    const trip *latest = NULL;
    for (int64_t i = 0; i < limit; i++) {
        if (has_condition && pl_onnx_known_number(node, arguments[1]) == 0)
            break;
        arguments[0] = pl_onnx_number(node, PL_INT64, (double)i);
        latest =
            run_body(node, latest, arguments, carried + 2, 1 + PL_MAX(carried, node->output_count));
        memcpy(arguments + 1, latest->results->at, (size_t)(carried + 1) * sizeof *arguments);
    }
    for (int i = 0; i < node->output_count; i++)
        node->out[i] = i < carried ? arguments[2 + i] : collect(node, latest, 1 + i, 0, false);
    return node->out[0];
}

static int64_t listed_for(const pl_onnx_node *node, const char *name, int index)
{
    const pl_ints *list = pl_onnx_ints(node, name);
    return list && index < list->count ? list->at[index] : 0;
}

static int scan_axis(const pl_onnx_node *node, pl_onnx_value x, int index)
{
    pl_onnx_expect_rank(node, x, 1, PL_MAX_RANK);
    return pl_onnx_axis(node, listed_for(node, "scan_input_axes", index), x.shape->count);
}

static void scan(const pl_onnx_node *node, const pl_onnx_value *in, int count, pl_onnx_value *out)
{
    const int64_t scanned = pl_onnx_required_int(node, "num_scan_inputs");
    if (scanned < 1 || scanned > count)
        pl_onnx_refuse(node, "it cannot scan %lld of %d inputs", (long long)scanned, count);
    const int carried = count - (int)scanned;
    const int first_axis = scan_axis(node, in[carried], 0);
    const int64_t length = in[carried].shape->at[first_axis];
    const char *directions = node->opset < 9 ? "directions" : "scan_input_directions";
    pl_onnx_value *arguments = PL_ONNX_NEW(node, pl_onnx_value, count);
    memcpy(arguments, in, (size_t)carried * sizeof *arguments);
    const trip *latest = NULL;
    for (int64_t step = 0; step < length; step++) {
        for (int i = 0; i < scanned; i++)
            arguments[carried + i] =
                pl_onnx_layer(node, in[carried + i], scan_axis(node, in[carried + i], i),
                              listed_for(node, directions, i) ? length - 1 - step : step);
        latest = run_body(node, latest, arguments, count, PL_MAX(carried, node->output_count));
        memcpy(arguments, latest->results->at, (size_t)carried * sizeof *arguments);
    }
    for (int i = 0; i < node->output_count; i++)
        out[i] = i < carried
                     ? arguments[i]
                     : collect(node, latest, i, listed_for(node, "scan_output_axes", i - carried),
                               listed_for(node, "scan_output_directions", i - carried));
}

/* Opset 8 has the sequence lengths as input 0, and a batch axis on every other operand. */
static void scan_batches(pl_onnx_node *node)
{
    if (node->in[0].shape)
        pl_onnx_refuse(node, "sequence_lens is not supported; export with opset 9 or later");
    pl_onnx_expect_rank(node, node->in[1], 1, PL_MAX_RANK);
    const int count = node->input_count - 1;
    const trip *latest = NULL;
    for (int batch = 0; batch < node->in[1].shape->at[0]; batch++) {
        pl_onnx_value *in = PL_ONNX_NEW(node, pl_onnx_value, count);
        for (int i = 0; i < count; i++)
            in[i] = pl_onnx_layer(node, node->in[1 + i], 0, batch);
        pl_onnx_sequence *results = pl_onnx_sequence_new(node, node->output_count);
        scan(node, in, count, results->at);
        trip *next = PL_ONNX_NEW(node, trip, 1);
        *next = (trip){results, latest, batch + 1};
        latest = next;
    }
    for (int i = 0; i < node->output_count; i++)
        node->out[i] = collect(node, latest, i, 0, false);
}

static pl_onnx_value lower_scan(pl_onnx_node *node)
{
    if (node->opset < 9)
        scan_batches(node);
    else
        scan(node, node->in, node->input_count, node->out);
    return node->out[0];
}

const pl_onnx_rule pl_onnx_control_rules[] = {
    {"If", 1, 1, lower_if},
    {"Loop", 0, PL_MANY, lower_loop, .takes_sequences = true},
    {"Scan", 0, PL_MANY, lower_scan},
    {0},
};
