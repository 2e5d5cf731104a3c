/* A plugin with one op and one pass. SILU(x) is x * sigmoid(x), and FuseSilu finds that pattern.
 *
 *     cc -shared -fPIC example.c $(pkg-config --cflags --libs passloupe) -lm -o example.so
 *     passloupe compile model.onnx --plugin example.so --insert FuseSilu:PatternFusion --verify */
#include <passloupe/plugin.h>

#include <math.h>

static bool silu_type(const loupe_op *op, const loupe_type *inputs, loupe_type *result)
{
    (void)op;
    *result = inputs[0];
    return true;
}

static void silu_values(const loupe_op *op, const loupe_array *inputs, const loupe_array *result)
{
    (void)op;
    for (int64_t i = 0; i < result->count; i++)
        result->values[i] = inputs[0].values[i] / (1 + exp(-inputs[0].values[i]));
}

static void fuse_at(loupe_context *cx, loupe_op *product, int gate_side)
{
    loupe_tensor *gate = loupe_op_input(product, gate_side);
    loupe_tensor *x = loupe_op_input(product, 1 - gate_side);
    loupe_op *sigmoid = loupe_tensor_producer(gate);
    if (!loupe_op_is(sigmoid, "SIGMOID"))
        return;
    if (loupe_op_input(sigmoid, 0) != x)
        loupe_remark(cx, product, "not fused: the sigmoid is of another tensor");
    else if (loupe_rewrite(cx, "silu", product))
        loupe_op_replace(cx, product, loupe_op_finish(cx, loupe_op_add(cx, "SILU", &x, 1), NULL));
}

static void fuse_silu(loupe_context *cx)
{
    for (int i = 0; i < loupe_op_count(cx); i++)
        for (int side = 0; side < 2 && loupe_op_is(loupe_op_at(cx, i), "MUL"); side++)
            fuse_at(cx, loupe_op_at(cx, i), side);
}

LOUPE_PLUGIN(registry)
{
    loupe_register_op(registry, "SILU", 1, silu_type, silu_values);
    loupe_register_pass(registry, "FuseSilu", "fuses x * sigmoid(x) into one op", fuse_silu);
}
