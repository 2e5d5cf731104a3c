/* What the lowering of one ONNX node works with: its operands, its attributes and the table that
 * names it. The ops themselves are added through emit.h.
 *
 * Lowerings are written as expressions, so nothing here returns a status: pl_onnx_refuse jumps back
 * to pl_onnx_import. That is safe because the importer owns all memory; a lowering frees nothing.
 */
#ifndef PL_ONNX_NODE_H
#define PL_ONNX_NODE_H

#include "ir/function.h"
#include "onnx/proto.h"

typedef struct pl_onnx_value {
    const pl_ints *shape; /* ONNX's, so a scalar has rank 0; NULL if absent or a sequence */
    pl_dtype dtype;
    pl_tensor *tensor; /* NULL if there are no elements */
    bool varies;       /* it depends on an input of the model */
    const struct pl_onnx_sequence *sequence;
} pl_onnx_value;

/* Sequences exist only while importing. */
typedef struct pl_onnx_sequence {
    int count;
    pl_onnx_value at[];
} pl_onnx_sequence;

/* `in` and `out` have at least this many items, so that optional ones can be read unchecked. */
enum { PL_ONNX_OPERAND_ROOM = 9 };

typedef struct pl_onnx_node {
    struct pl_importer *importer;
    struct pl_onnx_scope *scope;
    const Pl__Pb__Node *proto; /* NULL while the model's own arguments are handled */
    const char *name;
    int opset;
    int variant; /* from the rule */
    pl_onnx_value *in, *out;
    int input_count, output_count;
} pl_onnx_node;

/* Returns the first output, and puts any others in node->out. */
typedef pl_onnx_value pl_onnx_lowering(pl_onnx_node *node);

typedef struct pl_onnx_rule {
    const char *op_type;
    int fewest_inputs, most_inputs;
    pl_onnx_lowering *lower;
    int variant; /* tells apart ops that share a lowering; often an opcode */
    bool takes_sequences;
} pl_onnx_rule;

/* Each file lower/NAME.c defines pl_onnx_NAME_rules, which ends in {0}. */
#define PL_EACH_ONNX_FAMILY(X)                                                                     \
    X(elementwise)                                                                                 \
    X(shape)                                                                                       \
    X(index)                                                                                       \
    X(reduce)                                                                                      \
    X(matrix)                                                                                      \
    X(window)                                                                                      \
    X(normalise)                                                                                   \
    X(control)                                                                                     \
    X(sequence) X(recurrent) X(quantise) X(resize) X(sample) X(detect) X(signal) X(attention)
#define PL_ONNX_DECLARE_RULES(family) extern const pl_onnx_rule pl_onnx_##family##_rules[];
PL_EACH_ONNX_FAMILY(PL_ONNX_DECLARE_RULES)
#undef PL_ONNX_DECLARE_RULES

_Noreturn void pl_onnx_refuse(const pl_onnx_node *node, const char *format, ...) PL_PRINTF(2, 3);
/* Refuses, with the importer's current error, unless the status is PL_OK. */
void pl_onnx_try(const pl_onnx_node *node, pl_status status);
pl_error *pl_onnx_error(const pl_onnx_node *node);
/* Zeroed, and kept until the import ends. It counts against a limit, as its size is the model's to
 * choose. */
void *pl_onnx_scratch(const pl_onnx_node *node, int64_t count, size_t size);
#define PL_ONNX_NEW(node, type, count) ((type *)pl_onnx_scratch(node, count, sizeof(type)))

/* Whether the model uses that output. */
bool pl_onnx_wants(const pl_onnx_node *node, int output);
/* These refuse a value of another form. */
void pl_onnx_expect_rank(const pl_onnx_node *node, pl_onnx_value value, int least, int most);
void pl_onnx_expect_type(const pl_onnx_node *node, pl_onnx_value value, pl_dtype dtype);
/* Counts a negative axis from the end, and refuses one outside the rank. */
int pl_onnx_axis(const pl_onnx_node *node, int64_t axis, int rank);
/* One bit for each axis of the list. */
unsigned pl_onnx_axis_set(const pl_onnx_node *node, const pl_ints *axes, int rank);

/* Attributes. One of the wrong kind is refused. Integers are clamped to just past any valid extent,
 * so that "to the end" keeps its meaning and the product of two cannot overflow. */
#define PL_ONNX_FAR ((int64_t)1 << 31)
/* NULL if absent. */
const Pl__Pb__Attribute *pl_onnx_attribute(const pl_onnx_node *node, const char *name);
int64_t pl_onnx_int(const pl_onnx_node *node, const char *name, int64_t fallback);
int64_t pl_onnx_required_int(const pl_onnx_node *node, const char *name);
double pl_onnx_real(const pl_onnx_node *node, const char *name, double fallback);
const char *pl_onnx_text(const pl_onnx_node *node, const char *name, const char *fallback);
/* The place of a string attribute among the choices, of which the first is the default. */
#define PL_ONNX_CHOICE(node, name, ...)                                                            \
    pl_onnx_choice(node, name, (const char *const[]){__VA_ARGS__, NULL})
int pl_onnx_choice(const pl_onnx_node *node, const char *name, const char *const *choices);
pl_dtype pl_onnx_dtype(const pl_onnx_node *node, const char *name, pl_dtype fallback);
/* NULL if absent. */
const pl_ints *pl_onnx_ints(const pl_onnx_node *node, const char *name);
/* The attribute `axes`, made non-negative; all axes if it is absent. */
const pl_ints *pl_onnx_axes(const pl_onnx_node *node, int rank);
/* A list that newer opsets pass as an input and older ones as an attribute; NULL if neither does.
 */
const pl_ints *pl_onnx_list(const pl_onnx_node *node, int input, const char *name);
const pl_ints *pl_onnx_required_list(const pl_onnx_node *node, int input, const char *name);

/* The elements of a value, computed now. If they depend on inputs of the model, those must have
 * been given, and the graph is marked as right for their values only. */
const double *pl_onnx_known(const pl_onnx_node *node, pl_onnx_value value);
double pl_onnx_known_number(const pl_onnx_node *node, pl_onnx_value value);
/* These clamp, as for attributes. */
int64_t pl_onnx_known_int(const pl_onnx_node *node, pl_onnx_value value);
const pl_ints *pl_onnx_known_ints(const pl_onnx_node *node, pl_onnx_value value);

/* Inlines the graph in an attribute, and returns its results. */
const pl_onnx_sequence *pl_onnx_inline(const pl_onnx_node *node, const char *attribute,
                                       const pl_onnx_value *arguments, int count);
pl_onnx_sequence *pl_onnx_sequence_new(const pl_onnx_node *node, int64_t count);

#endif
