/* Sequences and optionals. They are resolved while importing, and leave only their tensors. */
#include "onnx/emit.h"

/* Stands for an optional without a value; one with a value is that value. */
static const pl_onnx_sequence nothing = {0};

static pl_onnx_value holding(const pl_onnx_sequence *sequence)
{
    return (pl_onnx_value){.sequence = sequence};
}

static const pl_onnx_sequence *items_of(const pl_onnx_node *node)
{
    if (!node->in[0].sequence)
        pl_onnx_refuse(node, "input 0 is a tensor, not a sequence");
    return node->in[0].sequence;
}

/* The place that an input names, which is `last` if it is absent. */
static int place_in(const pl_onnx_node *node, int input, int last)
{
    const int count = items_of(node)->count;
    const int64_t given = node->in[input].shape ? pl_onnx_known_int(node, node->in[input]) : last;
    if (given < -count || given > last)
        pl_onnx_refuse(node, "position %lld is outside a sequence of %d", (long long)given, count);
    return (int)(given < 0 ? given + count : given);
}

static pl_onnx_value lower_construct(pl_onnx_node *node)
{
    pl_onnx_sequence *sequence = pl_onnx_sequence_new(node, node->input_count);
    memcpy(sequence->at, node->in, (size_t)node->input_count * sizeof *node->in);
    return holding(sequence);
}

static pl_onnx_value lower_length(pl_onnx_node *node)
{
    return pl_onnx_number(node, PL_INT64, items_of(node)->count);
}

static pl_onnx_value lower_at(pl_onnx_node *node)
{
    return items_of(node)->at[place_in(node, 1, items_of(node)->count - 1)];
}

static pl_onnx_value lower_insert(pl_onnx_node *node)
{
    const pl_onnx_sequence *items = items_of(node);
    pl_onnx_expect_rank(node, node->in[1], 0, PL_MAX_RANK);
    const int place = place_in(node, 2, items->count);
    pl_onnx_sequence *longer = pl_onnx_sequence_new(node, items->count + 1);
    for (int i = 0; i < longer->count; i++)
        longer->at[i] = i == place ? node->in[1] : items->at[i - (i > place)];
    return holding(longer);
}

static pl_onnx_value lower_erase(pl_onnx_node *node)
{
    const pl_onnx_sequence *items = items_of(node);
    const int place = place_in(node, 1, items->count - 1);
    pl_onnx_sequence *shorter = pl_onnx_sequence_new(node, items->count - 1);
    for (int i = 0; i < shorter->count; i++)
        shorter->at[i] = items->at[i + (i >= place)];
    return holding(shorter);
}

static pl_onnx_value lower_concat(pl_onnx_node *node)
{
    const pl_onnx_sequence *items = items_of(node);
    const int64_t axis = pl_onnx_required_int(node, "axis");
    return pl_onnx_int(node, "new_axis", 0) ? pl_onnx_stack(node, items->at, items->count, axis)
                                            : pl_onnx_concat(node, items->at, items->count, axis);
}

/* Input 1 lists the sizes, or gives one for all parts; without it each part is one layer. */
static pl_onnx_value lower_split(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0], split = node->in[1];
    const int axis = pl_onnx_axis(node, pl_onnx_int(node, "axis", 0), x.shape->count);
    const pl_ints *sizes =
        split.shape && split.shape->count ? pl_onnx_known_ints(node, split) : NULL;
    const int64_t each = split.shape && !sizes ? pl_onnx_known_int(node, split) : 1;
    if (each < 1)
        pl_onnx_refuse(node, "the size of a part must be positive");
    const bool drops_axis = !split.shape && !pl_onnx_int(node, "keepdims", 1);
    const int64_t length = x.shape->at[axis];
    pl_onnx_sequence *parts =
        pl_onnx_sequence_new(node, sizes ? sizes->count : pl_ceil_div(length, each));
    int64_t start = 0;
    for (int i = 0; i < parts->count; i++) {
        const int64_t size = sizes ? sizes->at[i] : PL_MIN(each, length - start);
        parts->at[i] = drops_axis ? pl_onnx_layer(node, x, axis, start)
                                  : pl_onnx_slice(node, x, axis, start, size);
        start += size;
    }
    if (start != length)
        pl_onnx_refuse(node, "its sizes add up to %lld, not %lld", (long long)start,
                       (long long)length);
    return holding(parts);
}

static pl_onnx_value lower_map(pl_onnx_node *node)
{
    const int length = items_of(node)->count;
    pl_onnx_sequence **mapped = PL_ONNX_NEW(node, pl_onnx_sequence *, node->output_count);
    for (int i = 0; i < node->output_count; i++)
        node->out[i].sequence = mapped[i] = pl_onnx_sequence_new(node, length);
    pl_onnx_value *arguments = PL_ONNX_NEW(node, pl_onnx_value, node->input_count);
    for (int item = 0; item < length; item++) {
        for (int i = 0; i < node->input_count; i++) {
            const pl_onnx_sequence *items = node->in[i].sequence;
            if (items && items->count != length)
                pl_onnx_refuse(node, "its sequences differ in length");
            arguments[i] = items ? items->at[item] : node->in[i];
        }
        const pl_onnx_sequence *results =
            pl_onnx_inline(node, "body", arguments, node->input_count);
        for (int i = 0; i < node->output_count; i++) {
            if (i >= results->count || !results->at[i].shape)
                pl_onnx_refuse(node, "its body gives no tensor for output %d", i);
            mapped[i]->at[item] = results->at[i];
        }
    }
    return node->out[0];
}

static bool has_element(pl_onnx_value optional)
{
    return optional.shape || (optional.sequence && optional.sequence != &nothing);
}

static pl_onnx_value lower_optional(pl_onnx_node *node)
{
    return has_element(node->in[0]) ? node->in[0] : holding(&nothing);
}

static pl_onnx_value lower_has_element(pl_onnx_node *node)
{
    return pl_onnx_number(node, PL_BOOL, has_element(node->in[0]));
}

static pl_onnx_value lower_get_element(pl_onnx_node *node)
{
    if (!has_element(node->in[0]))
        pl_onnx_refuse(node, "the optional is empty");
    return node->in[0];
}

const pl_onnx_rule pl_onnx_sequence_rules[] = {
    {"SequenceEmpty", 0, 0, lower_construct},
    {"SequenceConstruct", 1, PL_MANY, lower_construct},
    {"SplitToSequence", 1, 2, lower_split},
    {"SequenceLength", 1, 1, lower_length, .takes_sequences = true},
    {"SequenceAt", 2, 2, lower_at, .takes_sequences = true},
    {"SequenceInsert", 2, 3, lower_insert, .takes_sequences = true},
    {"SequenceErase", 1, 2, lower_erase, .takes_sequences = true},
    {"ConcatFromSequence", 1, 1, lower_concat, .takes_sequences = true},
    {"SequenceMap", 1, PL_MANY, lower_map, .takes_sequences = true},
    {"Optional", 0, 1, lower_optional, .takes_sequences = true},
    {"OptionalHasElement", 0, 1, lower_has_element, .takes_sequences = true},
    {"OptionalGetElement", 1, 1, lower_get_element, .takes_sequences = true},
    {0},
};
