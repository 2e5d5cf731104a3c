/* Convolutions. A depthwise one has nothing to sum over channels, so it is cut into smaller ones
 * for the vector unit. Any other is the product of its weights with the IMG2COL matrix of its
 * image, of which only one tile exists at a time. */
#include "tile/expand/tiler.h"

#include "dfx/edit.h"
#include "ops/build.h"
#include "ops/keys.h"
#include "ops/model_ops.h"
#include "tile/tiling.h"

enum { IMAGE, WEIGHTS, BIAS };
enum { CHANNEL_AXIS = 1, FIRST_SPATIAL_AXIS = 2 };

static pl_status window_of(const pl_op *op, pl_window *window, pl_error *err)
{
    return pl_window_of(op->attrs, op->inputs[IMAGE]->shape, op->inputs[WEIGHTS]->shape, window,
                        err);
}

/* The input extent, with padding, under that many outputs. */
static int64_t span(const pl_window *window, int axis, int64_t outputs)
{
    return (outputs - 1) * window->strides[axis] +
           (window->kernel[axis] - 1) * window->dilations[axis] + 1;
}

/* Otherwise some tile would read an empty box. */
static bool always_meets_image(const pl_window *window)
{
    for (int axis = 0; axis < window->rank; axis++)
        if (PL_MAX(window->before[axis], window->after[axis]) >= span(window, axis, 1))
            return false;
    return true;
}

static int64_t depthwise_footprint(const pl_op *op, const pl_ints *size)
{
    pl_window window;
    if (window_of(op, &window, NULL) != PL_OK)
        return INT64_MAX;
    const pl_ints *image = size;
    for (int axis = 0; axis < window.rank; axis++) {
        const int64_t read = span(&window, axis, size->at[FIRST_SPATIAL_AXIS + axis]);
        image = pl_ints_with(image, FIRST_SPATIAL_AXIS + axis, PL_MIN(read, window.input[axis]));
    }
    int64_t bytes = pl_tile_bytes(PL_MEM_UB, op->outputs[0]->raw->dtype, size) +
                    pl_tile_bytes(PL_MEM_UB, op->inputs[IMAGE]->raw->dtype, image);
    for (int i = WEIGHTS; i < op->input_count; i++)
        bytes += pl_tile_bytes(PL_MEM_UB, op->inputs[i]->raw->dtype,
                               pl_ints_with(op->inputs[i]->shape, 0, size->at[CHANNEL_AXIS]));
    return bytes;
}

static void convolve_tile(pl_tiler *tiler, const pl_op *op, pl_window window, const pl_tile *tile)
{
    pl_tile image = *tile;
    for (int axis = 0; axis < window.rank; axis++) {
        const int at = FIRST_SPATIAL_AXIS + axis;
        const int64_t start = tile->offset[at] * window.strides[axis] - window.before[axis];
        const int64_t end = start + span(&window, axis, tile->extent[at]);
        window.before[axis] = PL_MAX(-start, 0);
        window.after[axis] = PL_MAX(end - window.input[axis], 0);
        image.offset[at] = start + window.before[axis];
        image.extent[at] = end - window.after[axis] - image.offset[at];
    }
    pl_tensor *inputs[BIAS + 1] = {pl_tiler_read(tiler, op->inputs[IMAGE], &image, PL_MEM_UNKNOWN)};
    for (int i = WEIGHTS; i < op->input_count; i++) {
        pl_tile channels = pl_tile_first(op->inputs[i], op->inputs[i]->shape);
        channels.offset[0] = tile->offset[CHANNEL_AXIS];
        channels.extent[0] = tile->extent[CHANNEL_AXIS];
        inputs[i] = pl_tiler_read(tiler, op->inputs[i], &channels, PL_MEM_UNKNOWN);
    }
    const pl_attrs *attrs =
        pl_window_attrs(&window, PL_ATTRS(pl_attr_int(PL_KEY_GROUPS, tile->extent[CHANNEL_AXIS])));
    pl_tensor *value = pl_tiler_compute(tiler, PL_OP_CONV, attrs, inputs, op->input_count,
                                        op->outputs[0]->raw->dtype, tile);
    pl_tiler_write(tiler, value, op->outputs[0], tile);
}

/* False if the vector unit cannot do it. */
static bool expand_depthwise(pl_tiler *tiler, const pl_op *op, const pl_window *window)
{
    const pl_tensor *result = op->outputs[0];
    const pl_ints *size;
    if (!always_meets_image(window)) {
        pl_remark(tiler->cx, op, "runs on the cube unit: a window lies wholly in the padding");
        return false;
    }
    if (pl_tiler_choose(tiler, op, result->shape, NULL, depthwise_footprint, &size) != PL_OK) {
        pl_remark(tiler->cx, op, "runs on the cube unit: its windows do not fit in UB");
        return false;
    }
    pl_map_put(&tiler->tile_size, PL_KEY(result), size);
    PL_EACH_TILE (tile, result, size)
        convolve_tile(tiler, op, *window, &tile);
    return true;
}

static pl_status copy_reshaped(pl_array *copy, const pl_array *array, const pl_ints *shape,
                               pl_error *err)
{
    PL_TRY(pl_array_copy(copy, array, err));
    copy->shape = shape;
    return PL_OK;
}

/* A constant is reshaped now, so that the program need not. */
static pl_status reshape(pl_tiler *tiler, pl_tensor *source, const pl_ints *shape, pl_tensor **out)
{
    const pl_op *producer = pl_tensor_producer(source);
    if (!producer || !producer->constant) {
        *out = pl_build_reshape(tiler->function, source, shape, NULL);
        return PL_OK;
    }
    const pl_constant *old = producer->constant;
    const bool has_two_values = old->ideal.values != old->device.values;
    pl_array ideal = {0}, device = {0};
    pl_constant *constant = NULL;
    pl_error *err = tiler->cx->err;
    pl_status status = copy_reshaped(&ideal, &old->ideal, shape, err);
    if (status == PL_OK && has_two_values)
        status = copy_reshaped(&device, &old->device, shape, err);
    if (status == PL_OK)
        status = pl_constant_new(&ideal, has_two_values ? &device : NULL, &constant, err);
    if (status == PL_OK)
        *out = pl_build_constant(tiler->function, constant);
    pl_constant_free(constant);
    pl_array_release(&ideal);
    pl_array_release(&device);
    return status;
}

/* The cube unit's bias is a row, but here a row is one channel. So the vector unit adds the bias,
 * to the unrounded sums. */
static pl_status add_bias(pl_tiler *tiler, pl_tensor *sums, pl_tensor *bias, pl_tensor *result)
{
    const pl_dtype wide = sums->raw->dtype;
    const pl_ints *column =
        pl_ints_with(pl_ints_filled(1, result->shape->count), CHANNEL_AXIS, bias->shape->at[0]);
    PL_TRY(reshape(tiler, bias, column, &bias));
    if (bias->raw->dtype != wide) {
        pl_tensor *narrow = bias;
        bias = pl_tensor_add(tiler->function, wide, column);
        PL_TRY(pl_tiler_map(tiler, PL_OP_CAST, &narrow, 1, bias));
    }
    pl_tensor *total =
        result->raw->dtype == wide ? result : pl_tensor_add(tiler->function, wide, result->shape);
    PL_TRY(pl_tiler_map(tiler, PL_OP_ADD, (pl_tensor *[]){sums, bias}, 2, total));
    return total == result ? PL_OK : pl_tiler_map(tiler, PL_OP_CAST, &total, 1, result);
}

static pl_status expand_as_product(pl_tiler *tiler, const pl_op *op, const pl_window *window)
{
    pl_tensor *image = op->inputs[IMAGE], *weights = op->inputs[WEIGHTS], *result = op->outputs[0];
    const bool has_bias = op->input_count > BIAS;
    const pl_dtype dtype = has_bias ? pl_accumulator_dtype(result->raw->dtype) : result->raw->dtype;
    const int64_t filters = weights->shape->at[0], channels = weights->shape->at[CHANNEL_AXIS];
    pl_product product = {
        .b = image,
        .result = pl_tensor_add(tiler->function, dtype,
                                PL_INTS(image->shape->at[0], filters, window->positions)),
        .window = pl_window_attrs(window, NULL),
        .groups = image->shape->at[CHANNEL_AXIS] / channels,
    };
    PL_TRY(reshape(tiler, weights, PL_INTS(1, filters, channels * window->taps), &product.a));
    PL_TRY(pl_expand_product(tiler, &product));

    pl_tensor *sums = pl_build_reshape(tiler->function, product.result, result->shape, NULL);
    if (has_bias)
        return add_bias(tiler, sums, op->inputs[BIAS], result);
    pl_op_set_output(pl_tensor_producer(sums), 0, result);
    return PL_OK;
}

pl_status pl_expand_conv(pl_tiler *tiler, pl_op *op)
{
    pl_window window;
    PL_TRY(window_of(op, &window, tiler->cx->err));
    if (!pl_conv_is_depthwise(op) || !expand_depthwise(tiler, op, &window))
        PL_TRY(expand_as_product(tiler, op, &window));
    /* Weights that were reshaped for the cube unit go with it. */
    pl_remove_with_producers(tiler->function, op);
    return PL_OK;
}
