/* Computes the values that decide shapes, from the ops already added. Each op runs at most once, in
 * device mode, since a runtime would work out a size such as floor(height * 0.7) in float32. */
#include "onnx/importer.h"

#include "ops/ops.h"

static const pl_array *recall(const pl_importer *importer, const pl_tensor *tensor)
{
    const pl_op *producer = pl_tensor_producer(tensor);
    if (producer && producer->constant)
        return pl_constant_value(producer->constant, PL_DEVICE);
    return pl_map_get(&importer->known, (uint64_t)tensor->slot);
}

static void fix_input(const pl_onnx_node *node, const pl_tensor *input)
{
    pl_importer *importer = node->importer;
    pl_raw *raw = input->raw;
    const pl_array *data = pl_map_get(&importer->given, (uint64_t)input->slot);
    if (!data)
        pl_onnx_refuse(node,
                       "its shape or form depends on the value of input '%s'; give that with "
                       "--data",
                       raw->symbol);
    raw->extra =
        pl_attrs_with(raw->extra, pl_attr_int(PL_KEY_FIXED_VALUE, pl_onnx_fingerprint(data)));
    pl_onnx_note(node,
                 "input '%s' decides the shape or form of node '%s', so the graph holds only "
                 "for the value in the data",
                 raw->symbol, node->name);
    pl_map_put(&importer->known, (uint64_t)input->slot, data);
}

static void compute(const pl_onnx_node *node, const pl_op *op)
{
    pl_importer *importer = node->importer;
    pl_array *in = PL_ONNX_NEW(node, pl_array, op->input_count);
    for (int i = 0; i < op->input_count; i++)
        in[i] = *recall(importer, op->inputs[i]);
    const int results = pl_op_result_count(op);
    for (int i = 0; i < results; i++)
        pl_onnx_spend_bytes(node, pl_ints_product(op->outputs[i]->shape) * (int64_t)sizeof(double));
    pl_array out[PL_MAX_RESULTS] = {0};
    if (pl_op_compute(op, in, PL_DEVICE, out, &importer->error) != PL_OK)
        pl_onnx_refuse(node, "computing '%s': %s", op->source.node, importer->error.message);
    for (int i = 0; i < results; i++) {
        pl_array *kept = PL_ARENA_NEW(&importer->arena, pl_array, 1);
        *kept = out[i];
        PL_PUSH(&importer->arrays, kept);
        pl_map_put(&importer->known, (uint64_t)op->outputs[i]->slot, kept);
    }
}

const double *pl_onnx_known(const pl_onnx_node *node, pl_onnx_value value)
{
    if (!value.tensor)
        return PL_ONNX_NEW(node, double, 1);
    pl_importer *importer = node->importer;
    pl_tensor_list *pending = &importer->pending;
    PL_PUSH(pending, value.tensor);
    while (pending->count) {
        const pl_tensor *tensor = pending->at[pending->count - 1];
        const pl_op *producer = pl_tensor_producer(tensor);
        const size_t waiting = pending->count;
        if (recall(importer, tensor)) {
            pending->count--;
        } else if (!producer) {
            fix_input(node, tensor);
        } else {
            for (int i = 0; i < producer->input_count; i++)
                if (!recall(importer, producer->inputs[i]))
                    PL_PUSH(pending, producer->inputs[i]);
            if (pending->count == waiting)
                compute(node, producer);
        }
    }
    return recall(importer, value.tensor)->values;
}
