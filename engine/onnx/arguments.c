/* The model's inputs and outputs, and the binding of symbolic dimensions. */
#include "onnx/emit.h"
#include "onnx/importer.h"

/* Above 1, so that a wrong broadcast shows. */
enum { DEFAULT_FIRST_EXTENT = 2, DEFAULT_EXTENT = 16, MAX_SYMBOLS = 1024 };

/* Integers by name: every dimension met so far. */
typedef const pl_attrs *symbols;

/* NULL for a fixed extent. One without a name is called after its place, as in "image:0". */
static const char *symbol_of(const Pl__Pb__Argument *input, size_t axis)
{
    const Pl__Pb__Dimension *dimension = input->type->tensor->shape->dimensions[axis];
    if (dimension->has_value && dimension->value >= 0)
        return NULL;
    return *dimension->name && strcmp(dimension->name, "?") != 0
               ? pl_intern(dimension->name)
               : pl_intern_format("%s:%zu", input->name, axis);
}

static int64_t assume_extent(const pl_onnx_node *top, const char *symbol, size_t axis)
{
    const int extent = axis == 0 ? DEFAULT_FIRST_EXTENT : DEFAULT_EXTENT;
    const char *earlier = top->importer->assumed;
    top->importer->assumed = pl_intern_format("%.500s%s%s=%d", earlier ? earlier : "",
                                              earlier ? ", " : "", symbol, extent);
    return extent;
}

/* `found` is the extent in the data, or -1. */
static int64_t bind_symbol(const pl_onnx_node *top, symbols *bound, const Pl__Pb__Argument *input,
                           size_t axis, int64_t found)
{
    const char *symbol = symbol_of(input, axis);
    int64_t extent = pl_attrs_int(*bound, symbol, -1);
    if (pl_attrs_find(top->importer->options->dims, symbol)) {
        extent = pl_attrs_int(top->importer->options->dims, symbol, -1);
        if (extent < 0)
            pl_onnx_refuse(top, "dimension '%s' cannot be negative", symbol);
    }
    if (extent >= 0 && found >= 0 && extent != found)
        pl_onnx_refuse(top, "dimension '%s' is %lld, but %lld in the data for input '%s'", symbol,
                       (long long)extent, (long long)found, input->name);
    if (extent < 0)
        extent = found >= 0 ? found : assume_extent(top, symbol, axis);
    *bound = pl_attrs_with(*bound, pl_attr_int(symbol, extent));
    if ((*bound)->count > MAX_SYMBOLS)
        pl_onnx_refuse(top, "the inputs are past the limit of %d symbolic dimensions", MAX_SYMBOLS);
    return extent;
}

/* `data` is the shape of the input's data, or NULL. */
static const pl_ints *input_shape(const pl_onnx_node *top, symbols *bound,
                                  const Pl__Pb__Argument *input, const pl_ints *data)
{
    const Pl__Pb__Shape *declared = input->type->tensor->shape;
    if (!declared && !data)
        pl_onnx_refuse(top, "input '%s' has no declared shape; give it with --data", input->name);
    if (!declared)
        return data;
    const size_t rank = declared->n_dimensions;
    if (rank > PL_MAX_RANK)
        pl_onnx_refuse(top, "input '%s' has rank %zu, past the limit of %d", input->name, rank,
                       PL_MAX_RANK);
    if (data && (size_t)data->count != PL_MAX(rank, 1))
        pl_onnx_refuse(top, "input '%s' has rank %zu, but its data is %s", input->name, rank,
                       pl_ints_text(data));
    int64_t extents[PL_MAX_RANK] = {0};
    for (size_t axis = 0; axis < rank; axis++)
        extents[axis] = symbol_of(input, axis)
                            ? bind_symbol(top, bound, input, axis, data ? data->at[axis] : -1)
                            : declared->dimensions[axis]->value;
    const pl_ints *shape = pl_ints_of(extents, (int)rank);
    if (data && data != pl_onnx_stored_shape(shape))
        pl_onnx_refuse(top, "input '%s' is %s, but its data is %s", input->name,
                       pl_ints_text(shape), pl_ints_text(data));
    return shape;
}

static void add_input(const pl_onnx_node *top, symbols *bound, const Pl__Pb__Argument *input)
{
    pl_importer *importer = top->importer;
    if (!input->type || !input->type->tensor)
        pl_onnx_refuse(top,
                       "input '%s' is not a tensor; sequences, maps and optionals are not "
                       "supported as arguments",
                       input->name);
    pl_onnx_value value = {.varies = true};
    if (pl_proto_dtype(input->type->tensor->element, &value.dtype, &importer->error) != PL_OK)
        pl_onnx_refuse(top, "input '%s': %s", input->name, importer->error.message);
    pl_array *data = pl_onnx_array_new(top);
    const pl_onnx_options *options = importer->options;
    if (options->read_input)
        pl_onnx_try(top,
                    options->read_input(options->context, (int)importer->function->incasts.count,
                                        input->name, data, &importer->error));
    value.shape = input_shape(top, bound, input, data->shape);
    const bool is_empty = pl_onnx_count(top, value.shape) == 0;
    pl_tensor *tensor =
        pl_tensor_add(importer->function, value.dtype, pl_onnx_stored_shape(value.shape));
    tensor->raw->symbol = pl_intern(input->name);
    pl_function_add_incast(importer->function, tensor, NULL);
    if (data->shape)
        pl_map_put(&importer->given, (uint64_t)tensor->slot, data);
    value.tensor = is_empty ? NULL : tensor;
    value.varies = !is_empty;
    pl_onnx_bind(top, input->name, value);
}

static void refuse_unknown_dims(const pl_onnx_node *top, symbols bound)
{
    const pl_attrs *dims = top->importer->options->dims;
    for (int i = 0; dims && i < dims->count; i++) {
        if (pl_attrs_find(bound, dims->at[i].key))
            continue;
        pl_text names = {0};
        for (int k = 0; bound && k < bound->count; k++)
            pl_text_printf(&names, "%s%s", k ? ", " : "", bound->at[k].key);
        pl_onnx_refuse(top, "there is no dimension '%s'; the model has %s", dims->at[i].key,
                       bound ? pl_text_intern(&names) : "only fixed ones");
    }
}

void pl_onnx_add_inputs(const pl_onnx_node *top)
{
    const Pl__Pb__Graph *graph = top->importer->model->graph;
    symbols bound = NULL;
    /* Old exporters list the weights among the inputs too. */
    for (size_t i = 0; i < graph->n_inputs; i++)
        if (!pl_onnx_is_bound(top, graph->inputs[i]->name))
            add_input(top, &bound, graph->inputs[i]);
    refuse_unknown_dims(top, bound);
    if (top->importer->assumed)
        pl_onnx_note(top, "assuming %s; set dimensions with --dim NAME=N or --data DIR",
                     top->importer->assumed);
}

static bool fits_declaration(const pl_ints *shape, const Pl__Pb__Type *type)
{
    const Pl__Pb__Shape *declared = type && type->tensor ? type->tensor->shape : NULL;
    if (!declared || declared->n_dimensions == 0)
        return true;
    if (declared->n_dimensions != (size_t)shape->count)
        return false;
    for (int axis = 0; axis < shape->count; axis++)
        if (declared->dimensions[axis]->value > 0 &&
            declared->dimensions[axis]->value != shape->at[axis])
            return false;
    return true;
}

/* An outcast needs an op to write it, unless it is empty, and a buffer that no other argument has.
 */
static pl_tensor *outcast_for(const pl_onnx_node *node, pl_onnx_value value)
{
    if (!value.tensor)
        return pl_tensor_add(node->importer->function, value.dtype, value.shape);
    const pl_op *producer = pl_tensor_producer(value.tensor);
    if (producer && producer->opcode != PL_OP_CONSTANT && !value.tensor->is_outcast)
        return value.tensor;
    return pl_onnx_unary(node, PL_OP_REGISTER_COPY, value).tensor;
}

/* Arguments of one name are one buffer, so a passed-through input needs another name. */
static const char *outcast_name(const pl_function *function, const char *name)
{
    for (size_t k = 0; k < function->incasts.count; k++)
        if (function->incasts.at[k].tensor->raw->symbol == name)
            return pl_intern_format("%s.out", name);
    return name;
}

void pl_onnx_add_outputs(const pl_onnx_node *top)
{
    const Pl__Pb__Graph *graph = top->importer->model->graph;
    if (graph->n_outputs == 0)
        pl_onnx_refuse(top, "the graph has no outputs");
    for (size_t i = 0; i < graph->n_outputs; i++) {
        pl_onnx_node output = *top;
        output.name = pl_intern(graph->outputs[i]->name);
        const pl_onnx_value value = pl_onnx_look_up(top, output.name);
        if (!value.shape)
            pl_onnx_refuse(top,
                           "output '%s' is a sequence; only tensors are supported as arguments",
                           output.name);
        if (!fits_declaration(value.shape, graph->outputs[i]->type))
            pl_onnx_note(top, "output '%s' comes out as %s, which is not what the model declares",
                         output.name, pl_ints_text(value.shape));
        pl_tensor *tensor = outcast_for(&output, value);
        tensor->raw->symbol = outcast_name(top->importer->function, output.name);
        pl_function_add_outcast(top->importer->function, tensor, NULL);
    }
}
