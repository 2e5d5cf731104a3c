#include "support/onnx_model.h"

#include "exec/exec.h"
#include "tensor/data.h"

#include <unistd.h>

#define VALUES(...) (const double[]){__VA_ARGS__}, (int)PL_COUNT_OF(((const double[]){__VA_ARGS__}))

/* The last import. */
static pl_graph *graph;
static pl_names notes;

static pl_status load(const char *path, const char *folder, const pl_attrs *dims)
{
    pl_graph_free(graph);
    notes.count = 0;
    return pl_model_load(path, folder, dims, &notes, &graph, &pl_test_error);
}

static const char *saved(Pl__Pb__Graph *model)
{
    return pl_test_onnx_save(pl_test_onnx_model(model, 21), "model/m.onnx");
}

static pl_status import(Pl__Pb__Graph *model)
{
    return load(saved(model), NULL, NULL);
}

#define assert_refused(call, part) pl_assert_fails(call, PL_BAD_INPUT, part)

static const char *write_input(const char *folder, const char *name, pl_dtype dtype,
                               const pl_ints *shape, const double *values, int count)
{
    const pl_array array = {dtype, shape, (size_t)count, (double *)values};
    pl_assert_ok(pl_data_write(pl_test_path(folder), PL_DATA_INPUT, name, &array, &pl_test_error));
    return pl_test_path(folder);
}

static const char *result_shape(void)
{
    return pl_ints_text(graph->main->outcasts.at[0].tensor->shape);
}

/* The first output, as text, for these values of input x. */
static const char *result_for(const double *x, int count)
{
    pl_environment environment = {0};
    pl_array array;
    const pl_tensor *input = graph->main->incasts.at[0].tensor;
    pl_assert_ok(pl_array_init(&array, input->raw->dtype, input->shape, &pl_test_error));
    assert_int_equal(array.count, count);
    memcpy(array.values, x, array.count * sizeof *x);
    pl_environment_put(&environment, pl_intern("x"), &array);
    pl_run run = {0};
    pl_assert_ok(
        pl_execute(graph, &environment, &(pl_run_options){PL_DEVICE}, &run, &pl_test_error));
    pl_text text = {0};
    for (size_t i = 0; i < run.outcasts.at[0].array.count; i++)
        pl_text_printf(&text, "%s%g", i ? " " : "", run.outcasts.at[0].array.values[i]);
    pl_run_release(&run);
    pl_environment_release(&environment);
    return pl_text_intern(&text);
}

static void every_op_keeps_the_name_of_its_node(void **state)
{
    (void)state;
    Pl__Pb__Graph *model = pl_test_onnx_graph("x:2", "Softplus(x)>a local.Twice(a)>y", "y");
    model->nodes[0]->name = (char *)"/act/soft";
    Pl__Pb__Model *whole = pl_test_onnx_model(model, 18);
    pl_test_onnx_function(whole, "Twice", "p", "Add(p,p)>q", "q");
    pl_assert_ok(load(pl_test_onnx_save(whole, "named.onnx"), NULL, NULL));
    assert_true(graph->main->op_count > 2);
    PL_EACH_OP (op, graph->main)
        assert_string_equal(op->source.node, op->next ? "/act/soft" : "y/q");
    assert_string_equal(result_for(VALUES(-200, 100)), "0 200");
}

static void unsupported_ops_are_named_at_once(void **state)
{
    (void)state;
    Pl__Pb__Graph *model =
        pl_test_onnx_graph("x:1", "Bernoulli(x)>a acme.Relu(a)>b Bernoulli(b)>c If(c)>y", "y");
    pl_test_onnx_subgraph(model->nodes[3], "then_branch", pl_test_onnx_graph("", "Odd(x)>z", "z"));
    assert_refused(import(model), "unsupported ops: Bernoulli, acme.Relu, Odd");
}

static void malformed_graphs_are_refused_with_the_node(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"x:2 w:3", "Add(x,w)>y", "node 'y' (Add): shapes [2] and [3] do not broadcast"},
        {"x:2", "Add(x)>y", "input 1 is missing"},
        {"x:2", "Relu(x,x)>y", "takes at most 1"},
        {"x:2 w:i2", "Add(x,w)>y", "an operand is INT64; expected FP32"},
        {"x:2", "Relu(a)>y Relu(y)>a", "incomplete, unsorted or cyclic"},
        {"x:2", "Relu(x)>y Neg(x)>y", "'y' is defined twice"},
        {"x:2,3", "MatMul(x,x)>y", "cannot multiply [2, 3] by [2, 3]"},
        {"x:65536,65536", "Relu(x)>y", "past the limit of 2^30 elements"},
        {"x:1,1,1,1,1,1,1,1,1", "Relu(x)>y", "past the limit of 8"},
        {"x:2", "SequenceConstruct(x)>y", "output 'y' is a sequence"},
        {"x:2", "Loop()>y", "never ends"},
        {"x:2", "Relu(\x1b[2J)>y", "\\x1b[2J"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(cases); i++)
        assert_refused(import(pl_test_onnx_graph(cases[i][0], cases[i][1], "y")), cases[i][2]);
}

static void a_later_opset_and_a_recursive_function_are_refused(void **state)
{
    (void)state;
    Pl__Pb__Model *model = pl_test_onnx_model(pl_test_onnx_graph("x:2", "local.F(x)>y", "y"), 26);
    pl_test_onnx_function(model, "F", "p", "local.F(p)>q", "q");
    assert_refused(load(pl_test_onnx_save(model, "f.onnx"), NULL, NULL), "opset 26");
    model->opsets[0]->version = 21;
    assert_refused(load(pl_test_onnx_save(model, "f.onnx"), NULL, NULL), "call themselves");
}

static void dimensions_come_from_flags_or_data_or_are_assumed(void **state)
{
    (void)state;
    const char *path = saved(pl_test_onnx_graph("x:batch,width", "Relu(x)>y", "y"));
    pl_assert_ok(load(path, NULL, PL_ATTRS(pl_attr_int("batch", 5))));
    assert_string_equal(result_shape(), "[5, 16]");
    assert_int_equal(notes.count, 1);
    pl_assert_contains(notes.at[0], "assuming width=16;");

    const char *folder = write_input("dims", "x", PL_FP32, PL_INTS(1, 3), VALUES(1, 2, 3));
    pl_assert_ok(load(path, folder, NULL));
    assert_string_equal(result_shape(), "[1, 3]");
    assert_int_equal(notes.count, 0);
    assert_refused(load(path, folder, PL_ATTRS(pl_attr_int("batch", 5))), "5, but 1 in the data");
    assert_refused(load(path, NULL, PL_ATTRS(pl_attr_int("bach", 5))), "has batch, width");
    assert_refused(load(path, pl_test_path("model"), NULL), "neither input_0.pb nor x.npy");
}

static void an_input_that_decides_a_shape_is_fixed_by_the_data(void **state)
{
    (void)state;
    const char *path = saved(pl_test_onnx_graph("x:6 s:i2", "Reshape(x,s)>y", "y"));
    assert_refused(load(path, NULL, NULL), "depends on the value of input 's'");
    write_input("fixed", "x", PL_FP32, PL_INTS(6), VALUES(1, 2, 3, 4, 5, 6));
    const char *folder = write_input("fixed", "s", PL_INT64, PL_INTS(2), VALUES(-1, 2));
    pl_assert_ok(load(path, folder, NULL));
    assert_string_equal(result_shape(), "[3, 2]");
    pl_assert_contains(notes.at[0], "input 's' decides");

    const pl_raw *shape = graph->main->incasts.at[1].tensor->raw;
    pl_array value = {PL_INT64, PL_INTS(2), 2, (double[]){-1, 2}};
    pl_assert_ok(pl_data_check_fixed(shape, &value, &pl_test_error));
    value.values[1] = 3;
    assert_refused(pl_data_check_fixed(shape, &value, &pl_test_error), "another value");
    pl_assert_ok(pl_data_check_fixed(graph->main->incasts.at[0].tensor->raw, &value, NULL));
}

static pl_status import_external(const char *location, const char *offset)
{
    Pl__Pb__Graph *model = pl_test_onnx_graph("x:2", "Add(x,w)>y", "y");
    pl_test_onnx_external(pl_test_onnx_weight(model, "w", true, VALUES(0, 0)), location, offset);
    return import(model);
}

static void external_weights_stay_inside_the_folder(void **state)
{
    (void)state;
    const float stored[] = {1, 20, 300};
    const char *inside = pl_test_write("model/weights/w.bin", "");
    const char *outside = pl_test_write("model2/w.bin", "");
    pl_assert_ok(pl_file_write(inside, stored, sizeof stored, &pl_test_error));
    pl_assert_ok(pl_file_write(outside, stored, sizeof stored, &pl_test_error));
    assert_int_equal(symlink(outside, pl_test_path("model/link.bin")), 0);

    pl_assert_ok(import_external("weights/w.bin", "4"));
    assert_string_equal(result_for(VALUES(1, 2)), "21 302");
    assert_refused(import_external("weights/w.bin", "8"), "cut short");
    assert_refused(import_external("weights/w.bin", "-4"), "malformed");
    assert_refused(import_external("weights", "0"), "not a regular file");
    assert_refused(import_external("gone.bin", "0"), "tensor 'w': external data 'gone.bin'");
    assert_refused(import_external("../model2/w.bin", "0"), "outside the model's folder");
    assert_refused(import_external(outside, "0"), "outside the model's folder");
    assert_refused(import_external("link.bin", "0"), "link to outside");
}

static void a_branch_on_the_data_keeps_both_sides(void **state)
{
    (void)state;
    Pl__Pb__Graph *model = pl_test_onnx_graph("x:1", "Greater(x,k)>c If(c)>y", "y");
    pl_test_onnx_weight(model, "k", true, VALUES(3));
    pl_test_onnx_subgraph(model->nodes[1], "then_branch",
                          pl_test_onnx_graph("", "Mul(x,x)>z", "z"));
    pl_test_onnx_subgraph(model->nodes[1], "else_branch", pl_test_onnx_graph("", "Neg(x)>z", "z"));
    pl_assert_ok(import(model));
    assert_string_equal(result_for(VALUES(4)), "16");
    assert_string_equal(result_for(VALUES(2)), "-2");
}

static void a_loop_stops_at_its_condition_and_collects_each_trip(void **state)
{
    (void)state;
    Pl__Pb__Graph *model = pl_test_onnx_graph("x:1", "Less(two,n)>go Loop(n,go,x)>last,y", "y");
    pl_test_onnx_weight(model, "n", false, VALUES(100));
    pl_test_onnx_weight(model, "two", false, VALUES(2));
    pl_test_onnx_subgraph(model->nodes[1], "body",
                          pl_test_onnx_graph("i c v", "Less(i,two)>more Add(v,v)>w", "more w w"));
    pl_assert_ok(import(model));
    assert_string_equal(result_shape(), "[3, 1]");
    assert_string_equal(result_for(VALUES(5)), "10 20 40");
}

static void a_determinant_pivots_and_may_be_singular(void **state)
{
    (void)state;
    pl_assert_ok(import(pl_test_onnx_graph("x:3,3", "Det(x)>y", "y")));
    assert_string_equal(result_for(VALUES(0, 2, 0, 4, 0, 0, 0, 0, 8)), "-64");
    assert_string_equal(result_for(VALUES(0, 2, 1, 0, 4, 1, 0, 1, 8)), "0");
}

static void a_recurrent_cell_ends_each_item_at_its_length(void **state)
{
    (void)state;
    Pl__Pb__Graph *model =
        pl_test_onnx_graph("x:3,2,1", "Reshape(one,cube)>w RNN(x,w,w,,lengths)>y", "y");
    pl_test_onnx_weight(model, "one", true, VALUES(1));
    pl_test_onnx_weight(model, "cube", false, VALUES(1, 1, 1));
    pl_test_onnx_weight(model, "lengths", false, VALUES(3, 2));
    pl_test_onnx_attribute(model->nodes[1], "direction")->text = (char *)"reverse";
    Pl__Pb__Attribute *activations = pl_test_onnx_attribute(model->nodes[1], "activations");
    activations->texts = (char *[]){(char *)"Relu"};
    activations->n_texts = 1;
    pl_assert_ok(import(model));
    assert_string_equal(result_for(VALUES(1, 10, 2, 20, 4, 40)), "7 30 6 20 4 0");
}

static Pl__Pb__Attribute *set_integer(Pl__Pb__Node *node, const char *name, int64_t value)
{
    Pl__Pb__Attribute *attribute = pl_test_onnx_attribute(node, name);
    attribute->has_integer = true;
    attribute->integer = value;
    return attribute;
}

/* With keys of zero, each query takes the mean of the values that it sees. */
static void attention_shares_heads_and_sees_the_past_but_not_the_future(void **state)
{
    (void)state;
    Pl__Pb__Graph *model = pl_test_onnx_graph(
        "x:1,2,2,1", "Sub(x,x)>k Concat(x,x)>q Mul(x,ten)>past Attention(q,k,x,,k,past)>y", "y");
    pl_test_onnx_weight(model, "ten", true, VALUES(10));
    set_integer(model->nodes[1], "axis", 1);
    Pl__Pb__Attribute *is_causal = set_integer(model->nodes[3], "is_causal", 1);
    pl_assert_ok(import(model));
    assert_string_equal(result_for(VALUES(3, 6, 9, 3)), "31 24.75 31 24.75 43 33 43 33");
    is_causal->integer = 0;
    pl_assert_ok(import(model));
    assert_string_equal(result_for(VALUES(3, 6, 9, 3)), "24.75 24.75 24.75 24.75 33 33 33 33");
}

static void a_rotation_pairs_halves_or_neighbours(void **state)
{
    (void)state;
    Pl__Pb__Graph *model = pl_test_onnx_graph(
        "x:1,1,1,5", "Reshape(c,row)>cos Reshape(s,row)>sin RotaryEmbedding(x,cos,sin)>y", "y");
    pl_test_onnx_weight(model, "c", true, VALUES(0, 1));
    pl_test_onnx_weight(model, "s", true, VALUES(1, 0));
    pl_test_onnx_weight(model, "row", false, VALUES(1, 1, 2));
    assert_refused(import(model), "5 of 5 features cannot be rotated in pairs");
    set_integer(model->nodes[2], "rotary_embedding_dim", 4);
    pl_assert_ok(import(model));
    assert_string_equal(result_for(VALUES(1, 2, 3, 4, 5)), "-3 2 1 4 5");
    set_integer(model->nodes[2], "interleaved", 1);
    pl_assert_ok(import(model));
    assert_string_equal(result_for(VALUES(1, 2, 3, 4, 5)), "-2 1 3 4 5");
}

static void a_circular_cache_wraps_round(void **state)
{
    (void)state;
    Pl__Pb__Graph *model = pl_test_onnx_graph(
        "x:1,2,1", "Concat(x,x)>cache RMSNormalization(x,ten)>u TensorScatter(cache,u,at)>y", "y");
    pl_test_onnx_weight(model, "ten", true, VALUES(10));
    pl_test_onnx_weight(model, "at", false, VALUES(3));
    set_integer(model->nodes[0], "axis", 1);
    set_integer(model->nodes[1], "axis", 1);
    pl_test_onnx_attribute(model->nodes[2], "mode")->text = (char *)"circular";
    pl_assert_ok(import(model));
    assert_string_equal(result_for(VALUES(100, 700)), "14 700 100 2");
    set_integer(model->nodes[2], "axis", 2);
    assert_refused(import(model), "[1, 2, 1] does not fit a cache of [1, 4, 1]");
}

static void files_of_the_wrong_kind_end_in_one_line(void **state)
{
    (void)state;
    const char *tensor = pl_test_source("samples/models/resnet/test_data_set_0/input_0.pb");
    assert_refused(load(tensor, NULL, NULL), "not an ONNX model");
    assert_refused(load(pl_test_write("empty.onnx", ""), NULL, NULL), "empty");
    const pl_test_outcome outcome = pl_test_cli("run", pl_test_write("text.onnx", "<html>\n"));
    pl_assert_exit(outcome, 2);
    pl_assert_contains(outcome.err, "text.onnx: not an ONNX model");
    assert_string_equal(strchr(outcome.err, '\n'), "\n");
}

static void damaged_models_are_refused_or_loaded(void **state)
{
    (void)state;
    const char *path = pl_test_path("damaged.onnx");
    pl_text bytes = {0};
    pl_assert_ok(pl_file_read(pl_test_source("samples/models/traps/pad_then_maxpool/model.onnx"),
                              &bytes, &pl_test_error));
    for (size_t i = 0; i < bytes.length; i++) {
        pl_assert_ok(pl_file_write(path, bytes.chars, i, &pl_test_error));
        assert_refused(load(path, NULL, NULL), path);
        const char original = bytes.chars[i];
        bytes.chars[i] = (char)(original ^ 1 << i % 8);
        pl_assert_ok(pl_file_write(path, bytes.chars, bytes.length, &pl_test_error));
        const pl_status status = load(path, NULL, NULL);
        assert_int_equal(status, graph ? PL_OK : PL_BAD_INPUT);
        bytes.chars[i] = original;
    }
    pl_text_release(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_op_keeps_the_name_of_its_node),
        cmocka_unit_test(unsupported_ops_are_named_at_once),
        cmocka_unit_test(malformed_graphs_are_refused_with_the_node),
        cmocka_unit_test(a_later_opset_and_a_recursive_function_are_refused),
        cmocka_unit_test(dimensions_come_from_flags_or_data_or_are_assumed),
        cmocka_unit_test(an_input_that_decides_a_shape_is_fixed_by_the_data),
        cmocka_unit_test(external_weights_stay_inside_the_folder),
        cmocka_unit_test(a_branch_on_the_data_keeps_both_sides),
        cmocka_unit_test(a_loop_stops_at_its_condition_and_collects_each_trip),
        cmocka_unit_test(a_determinant_pivots_and_may_be_singular),
        cmocka_unit_test(a_recurrent_cell_ends_each_item_at_its_length),
        cmocka_unit_test(attention_shares_heads_and_sees_the_past_but_not_the_future),
        cmocka_unit_test(a_rotation_pairs_halves_or_neighbours),
        cmocka_unit_test(a_circular_cache_wraps_round),
        cmocka_unit_test(files_of_the_wrong_kind_end_in_one_line),
        cmocka_unit_test(damaged_models_are_refused_or_loaded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
