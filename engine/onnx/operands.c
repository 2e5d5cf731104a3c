/* Reads a node's attributes, and checks the form of its operands. */
#include "onnx/importer.h"

/* ONNX's numbers for the kinds of attribute. */
enum { KIND_REAL = 1, KIND_INT = 2, KIND_TEXT = 3, KIND_INTS = 7 };
enum { MAX_LIST = 1 << 16 };

bool pl_onnx_wants(const pl_onnx_node *node, int output)
{
    return output < node->output_count && *node->proto->outputs[output];
}

void pl_onnx_expect_rank(const pl_onnx_node *node, pl_onnx_value value, int least, int most)
{
    if (!value.shape)
        pl_onnx_refuse(node, "an operand is missing, or is not a tensor");
    if (value.shape->count < least || value.shape->count > most)
        pl_onnx_refuse(node, "an operand is %s; expected rank %d%s", pl_ints_text(value.shape),
                       least, least == most ? "" : pl_intern_format(" to %d", most));
}

void pl_onnx_expect_type(const pl_onnx_node *node, pl_onnx_value value, pl_dtype dtype)
{
    if (value.dtype != dtype)
        pl_onnx_refuse(node, "an operand is %s; expected %s", pl_dtype_name(value.dtype),
                       pl_dtype_name(dtype));
}

int pl_onnx_axis(const pl_onnx_node *node, int64_t axis, int rank)
{
    if (axis < -rank || axis >= rank)
        pl_onnx_refuse(node, "axis %lld is out of range for rank %d", (long long)axis, rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

unsigned pl_onnx_axis_set(const pl_onnx_node *node, const pl_ints *axes, int rank)
{
    if (rank > PL_MAX_RANK)
        pl_onnx_refuse(node, "rank %d is past the limit of %d", rank, PL_MAX_RANK);
    unsigned set = 0;
    for (int i = 0; i < axes->count; i++) {
        const unsigned bit = 1U << pl_onnx_axis(node, axes->at[i], rank);
        if (set & bit)
            pl_onnx_refuse(node, "%s names an axis twice", pl_ints_text(axes));
        set |= bit;
    }
    return set;
}

static const Pl__Pb__Attribute *find_named(Pl__Pb__Attribute *const *attributes, size_t count,
                                           const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(attributes[i]->name, name) == 0)
            return attributes[i];
    return NULL;
}

const Pl__Pb__Attribute *pl_onnx_attribute(const pl_onnx_node *node, const char *name)
{
    const Pl__Pb__Attribute *found =
        find_named(node->proto->attributes, node->proto->n_attributes, name);
    if (!found || !*found->reference)
        return found;
    const pl_onnx_scope *scope = node->scope;
    if (!scope->caller)
        pl_onnx_refuse(node, "attribute %s is a reference, but not inside a function", name);
    const Pl__Pb__Attribute *passed = pl_onnx_attribute(scope->caller, found->reference);
    return passed
               ? passed
               : find_named(scope->callee->defaults, scope->callee->n_defaults, found->reference);
}

/* A writer may leave out a value of 0, and an old one the kind. */
static const Pl__Pb__Attribute *find_of_kind(const pl_onnx_node *node, const char *name, int kind,
                                             const char *what)
{
    const Pl__Pb__Attribute *found = pl_onnx_attribute(node, name);
    if (!found)
        return NULL;
    const int found_kind = found->kind          ? found->kind
                           : found->has_real    ? KIND_REAL
                           : found->has_integer ? KIND_INT
                           : found->text        ? KIND_TEXT
                                                : KIND_INTS;
    if (found_kind != kind)
        pl_onnx_refuse(node, "attribute %s must be %s", name, what);
    return found;
}

static int64_t clamp(int64_t value)
{
    return PL_MAX(-PL_ONNX_FAR, PL_MIN(value, PL_ONNX_FAR));
}

int64_t pl_onnx_int(const pl_onnx_node *node, const char *name, int64_t fallback)
{
    const Pl__Pb__Attribute *found = find_of_kind(node, name, KIND_INT, "an integer");
    return found ? clamp(found->integer) : fallback;
}

int64_t pl_onnx_required_int(const pl_onnx_node *node, const char *name)
{
    if (!pl_onnx_attribute(node, name))
        pl_onnx_refuse(node, "attribute %s is missing", name);
    return pl_onnx_int(node, name, 0);
}

double pl_onnx_real(const pl_onnx_node *node, const char *name, double fallback)
{
    const Pl__Pb__Attribute *found = find_of_kind(node, name, KIND_REAL, "a float");
    return found ? found->real : (float)fallback;
}

const char *pl_onnx_text(const pl_onnx_node *node, const char *name, const char *fallback)
{
    const Pl__Pb__Attribute *found = find_of_kind(node, name, KIND_TEXT, "a string");
    return found && found->text && *found->text ? found->text : fallback;
}

int pl_onnx_choice(const pl_onnx_node *node, const char *name, const char *const *choices)
{
    const char *text = pl_onnx_text(node, name, choices[0]);
    for (int i = 0; choices[i]; i++)
        if (strcmp(text, choices[i]) == 0)
            return i;
    pl_onnx_refuse(node, "%s '%s' is not supported", name, text);
}

pl_dtype pl_onnx_dtype(const pl_onnx_node *node, const char *name, pl_dtype fallback)
{
    if (fallback != PL_DTYPE_UNKNOWN && pl_onnx_int(node, name, 0) == 0)
        return fallback;
    pl_dtype dtype = fallback;
    pl_onnx_try(node,
                pl_proto_dtype(pl_onnx_required_int(node, name), &dtype, pl_onnx_error(node)));
    return dtype;
}

static int64_t *new_list(const pl_onnx_node *node, int64_t count)
{
    if (count > MAX_LIST)
        pl_onnx_refuse(node, "a list of %lld integers is past the limit of %d", (long long)count,
                       MAX_LIST);
    return PL_ONNX_NEW(node, int64_t, count);
}

const pl_ints *pl_onnx_ints(const pl_onnx_node *node, const char *name)
{
    const Pl__Pb__Attribute *found = find_of_kind(node, name, KIND_INTS, "a list of integers");
    if (!found)
        return NULL;
    int64_t *items = new_list(node, (int64_t)found->n_integers);
    for (size_t i = 0; i < found->n_integers; i++)
        items[i] = clamp(found->integers[i]);
    return pl_ints_of(items, (int)found->n_integers);
}

const pl_ints *pl_onnx_axes(const pl_onnx_node *node, int rank)
{
    const pl_ints *given = pl_onnx_ints(node, "axes");
    if (given)
        pl_onnx_axis_set(node, given, rank);
    const int count = given ? given->count : rank;
    int64_t axes[PL_MAX_RANK] = {0};
    for (int i = 0; i < count; i++)
        axes[i] = given ? pl_onnx_axis(node, given->at[i], rank) : i;
    return pl_ints_of(axes, count);
}

const pl_ints *pl_onnx_list(const pl_onnx_node *node, int input, const char *name)
{
    return node->in[input].shape ? pl_onnx_known_ints(node, node->in[input])
                                 : pl_onnx_ints(node, name);
}

const pl_ints *pl_onnx_required_list(const pl_onnx_node *node, int input, const char *name)
{
    const pl_ints *list = pl_onnx_list(node, input, name);
    if (!list)
        pl_onnx_refuse(node, "%s is missing", name);
    return list;
}

double pl_onnx_known_number(const pl_onnx_node *node, pl_onnx_value value)
{
    pl_onnx_expect_rank(node, value, 0, PL_MAX_RANK);
    if (pl_ints_product(value.shape) != 1)
        pl_onnx_refuse(node, "an operand is %s; expected one number", pl_ints_text(value.shape));
    return *pl_onnx_known(node, value);
}

int64_t pl_onnx_known_int(const pl_onnx_node *node, pl_onnx_value value)
{
    return clamp(pl_real_to_int(pl_onnx_known_number(node, value)));
}

const pl_ints *pl_onnx_known_ints(const pl_onnx_node *node, pl_onnx_value value)
{
    const int64_t count = pl_ints_product(value.shape);
    int64_t *items = new_list(node, count);
    const double *values = pl_onnx_known(node, value);
    for (int64_t i = 0; i < count; i++)
        items[i] = clamp(pl_real_to_int(values[i]));
    return pl_ints_of(items, (int)count);
}
