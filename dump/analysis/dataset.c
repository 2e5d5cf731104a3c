#include "analysis/dataset.h"

#include "tensor/data.h"

typedef struct reader {
    pl_dataset *dataset;
    const char *folder;
    bool by_position;
    pl_error *err;
} reader;

static bool has_open_axis(const pl_parameter *parameter)
{
    return parameter->is_inferred || pl_ints_product(parameter->shape) < 0;
}

/* Takes over the array, also if it does not suit. */
static pl_status accept(const reader *self, const pl_parameter *parameter, pl_array *array)
{
    pl_data_unpack_bits(array, parameter->dtype);
    const pl_dtype dtype = array->dtype;
    const pl_ints *shape = array->shape;
    pl_environment_put(&self->dataset->given, parameter->name, array);
    if (parameter->is_inferred)
        return PL_OK;
    if (!pl_shape_admits(parameter->shape, shape))
        return pl_fail(self->err, PL_BAD_INPUT, "%s: %s is %s there, but the graph takes %s",
                       self->folder, parameter->name, pl_ints_text(shape),
                       pl_ints_text(parameter->shape));
    if (pl_dtype_is_float(dtype) && !pl_dtype_is_float(parameter->dtype))
        return pl_fail(self->err, PL_BAD_INPUT, "%s: %s is %s there, but the graph takes %s",
                       self->folder, parameter->name, pl_dtype_name(dtype),
                       pl_dtype_name(parameter->dtype));
    return PL_OK;
}

static pl_status read_input(const reader *self, const pl_parameter *parameter)
{
    const int position = self->by_position ? parameter->input_position : -1;
    pl_array array;
    PL_TRY(pl_data_read(self->folder, PL_DATA_INPUT, position, parameter->name, &array, self->err));
    if (array.shape)
        return accept(self, parameter, &array);
    if (!parameter->is_read)
        return PL_OK;
    return pl_fail(self->err, PL_BAD_INPUT, "%s lacks the input %s: it has no %s.npy%s",
                   self->folder, parameter->name, pl_path_safe_name(parameter->name),
                   position < 0 ? "" : pl_intern_format(" and no input_%d.pb", position));
}

static pl_status read_expected(const reader *self, const pl_parameter *parameter)
{
    pl_array array;
    PL_TRY(pl_data_read(self->folder, PL_DATA_EXPECTED,
                        self->by_position ? parameter->output_position : -1, parameter->name,
                        &array, self->err));
    pl_data_unpack_bits(&array, parameter->dtype);
    if (array.shape)
        pl_environment_put(&self->dataset->expected, parameter->name, &array);
    return PL_OK;
}

static pl_status read_start(const reader *self, const pl_parameter *parameter)
{
    pl_array array;
    PL_TRY(pl_data_read(self->folder, PL_DATA_INITIAL, -1, parameter->name, &array, self->err));
    if (array.shape)
        return accept(self, parameter, &array);
    const pl_array *expected = pl_environment_array(&self->dataset->expected, parameter->name);
    array = (pl_array){parameter->dtype, parameter->shape};
    if (has_open_axis(parameter))
        array.shape = expected ? expected->shape : NULL;
    return array.shape ? accept(self, parameter, &array) : PL_OK;
}

pl_status pl_dataset_read_arguments(pl_dataset *dataset, const char *folder,
                                    const pl_unknowns *unknowns, bool by_position, pl_error *err)
{
    const reader self = {dataset, folder, by_position, err};
    for (size_t k = 0; k < unknowns->parameters.count; k++) {
        const pl_parameter *parameter = &unknowns->parameters.at[k];
        if (parameter->is_written || parameter->output_position >= 0)
            PL_TRY(read_expected(&self, parameter));
        PL_TRY(parameter->is_written ? read_start(&self, parameter) : read_input(&self, parameter));
    }
    return PL_OK;
}

static pl_status check_fixed(const pl_dataset *dataset, const pl_graph *graph, pl_error *err)
{
    const pl_function *entry = pl_graph_entry(graph);
    for (size_t k = 0; entry && k < entry->incasts.count; k++) {
        const pl_array *array =
            pl_environment_array(&dataset->given, pl_incast_name(NULL, entry, k));
        if (array && array->values)
            PL_TRY(pl_data_check_fixed(entry->incasts.at[k].tensor->raw, array, err));
    }
    return PL_OK;
}

pl_status pl_dataset_read(pl_dataset *dataset, const char *folder, const pl_graph *graph,
                          pl_error *err)
{
    pl_unknowns unknowns = {0};
    pl_unknowns_add_lone_graph(&unknowns, graph);
    const pl_status status = pl_dataset_read_arguments(dataset, folder, &unknowns, true, err);
    pl_unknowns_release(&unknowns);
    return status == PL_OK ? check_fixed(dataset, graph, err) : status;
}

void pl_dataset_release(pl_dataset *dataset)
{
    pl_environment_release(&dataset->given);
    pl_environment_release(&dataset->expected);
}
