/* Functions, their indexes, and the utilities that build and query them. */
#include "support/test.h"

#include "base/random.h"
#include "ir/boxes.h"
#include "ir/query.h"
#include "ops/build.h"

static int make_function(void **state)
{
    pl_function *function = *state = pl_function_new("f");
    pl_function_add_incast(function, pl_tensor_add(function, PL_FP32, PL_INTS(32, 8)), NULL);
    return 0;
}

static int free_function(void **state)
{
    pl_function_free(*state);
    return 0;
}

static pl_tensor *input_of(const pl_function *function)
{
    return function->incasts.at[0].tensor;
}

static pl_tensor *negate(pl_function *function, pl_tensor *tensor)
{
    pl_assert_ok(
        pl_build(function, (pl_op_spec){PL_OP_NEG, PL_INPUTS(tensor)}, &tensor, &pl_test_error));
    return tensor;
}

static void edits_keep_the_indexes_in_step(void **state)
{
    pl_function *f = *state;
    pl_tensor *x = input_of(f), *a = negate(f, x), *b = negate(f, a);
    pl_op *first = pl_tensor_producer(a), *second = pl_tensor_producer(b);
    assert_ptr_equal(pl_function_op(f, first->magic), first);
    assert_ptr_equal(pl_function_tensor(f, a->magic), a);
    pl_tensor_redirect_consumers(a, x);
    assert_int_equal(x->consumers.count, 2);
    pl_op_remove(f, first);
    assert_null(pl_function_op(f, first->magic));
    assert_ptr_equal(pl_tensor_consumer(x), second);
    assert_false(pl_tensor_is_used(a));
    assert_true(pl_tensor_producer(negate(f, b))->magic > second->magic);
}

static void built_ops_get_their_valid_shapes(void **state)
{
    pl_function *f = *state;
    const pl_sym *rows = pl_sym_name("n");
    input_of(f)->valid_shape = pl_syms_of((const pl_sym *[]){rows, pl_sym_int(8)}, 2);
    pl_tensor *tile =
        pl_build_view(f, input_of(f), pl_syms_from_ints(PL_INTS(16, 0)), PL_INTS(16, 8));
    const pl_sym *tail = pl_sym_window(rows, pl_sym_int(16), 16);
    assert_ptr_equal(negate(f, tile)->valid_shape->at[0], tail);
    const pl_syms *flat = pl_syms_of((const pl_sym *[]){pl_sym_mul(tail, pl_sym_int(8))}, 1);
    assert_ptr_equal(pl_build_reshape(f, tile, PL_INTS(128), flat)->valid_shape, flat);

    const int ops = f->op_count;
    pl_assert_fails(
        pl_build(f, (pl_op_spec){PL_OP_ADD, PL_INPUTS(input_of(f), tile)}, &tile, &pl_test_error),
        PL_FAULT, "do not broadcast");
    assert_int_equal(f->op_count, ops);
}

static pl_tensor *add_rows(pl_function *f, pl_raw *raw, int64_t first, int64_t count)
{
    pl_tensor *part = pl_tensor_add_on(f, PL_NO_MAGIC, raw);
    part->offset = PL_INTS(first, 0);
    part->shape = PL_INTS(count, 8);
    negate(f, part);
    return part;
}

static void tensors_are_found_by_raw_and_by_overlap(void **state)
{
    pl_function *f = *state;
    pl_raw *raw = pl_raw_add(f, PL_NO_MAGIC, PL_FP32, PL_INTS(32, 8));
    pl_raw_set_actual(f, raw, input_of(f)->raw->magic);
    pl_tensor *top = add_rows(f, raw, 0, 16), *middle = add_rows(f, raw, 15, 2);
    add_rows(f, raw, 16, 16);
    pl_tensor_list found = {0};
    pl_tensors_on_raw(f, raw->magic, &found);
    assert_int_equal(found.count, 3);
    found.count = 0;
    pl_tensors_on_actual_raw(f, input_of(f)->raw->magic, &found);
    assert_int_equal(found.count, 3);

    pl_overlaps overlaps = {0};
    found.count = 0;
    pl_overlaps_find(&overlaps, top, &found);
    assert_int_equal(found.count, 1);
    assert_ptr_equal(found.at[0], middle);
    pl_overlaps_release(&overlaps);
    PL_VEC_FREE(&found);
}

static pl_box random_box(pl_random *random)
{
    int64_t at[4];
    for (int i = 0; i < 4; i++)
        at[i] = i < 2 ? pl_random_int(random, 0, 60) : pl_random_int(random, -1, 12);
    return (pl_box){pl_ints_of(at, 2), pl_ints_of(at + 2, 2)};
}

static void the_box_index_agrees_with_a_scan(void **state)
{
    (void)state;
    pl_random random = {7};
    pl_box boxes[300];
    for (size_t i = 0; i < PL_COUNT_OF(boxes); i++) {
        boxes[i] = random_box(&random);
        boxes[i].owner = &boxes[i];
    }
    pl_box_index *index = pl_box_index_new(boxes, PL_COUNT_OF(boxes));
    for (int trial = 0; trial < 200; trial++) {
        const pl_box query = random_box(&random);
        pl_box_list found = {0};
        pl_box_index_find(index, query, &found);
        size_t next = 0;
        for (size_t i = 0; i < PL_COUNT_OF(boxes); i++)
            if (pl_boxes_meet(boxes[i], query))
                assert_true(next < found.count && found.at[next++].owner == &boxes[i]);
        assert_int_equal(next, found.count);
        PL_VEC_FREE(&found);
    }
    pl_box_index_free(index);
}

static void a_long_chain_sorts_and_a_cycle_is_named(void **state)
{
    pl_function *f = *state;
    pl_tensor *last = input_of(f);
    for (int i = 0; i < 50000; i++) {
        f->stamp.before = f->first_op;
        last = negate(f, last);
    }
    pl_assert_ok(pl_function_sort(f, &pl_test_error));
    assert_ptr_equal(f->last_op, pl_tensor_producer(last));

    pl_op_set_input(f->last_op->previous, 0, last);
    pl_op_list order = {0};
    pl_op *on_cycle;
    pl_assert_fails(pl_function_order(f, &order, &on_cycle, &pl_test_error), PL_FAULT,
                    "its own result");
    assert_true(on_cycle == f->last_op || on_cycle == f->last_op->previous);
    PL_VEC_FREE(&order);
}

static void a_clone_is_equal_until_it_is_edited(void **state)
{
    pl_function *f = *state;
    pl_function_add_outcast(f, negate(f, input_of(f)), NULL);
    pl_function *copy = pl_function_clone(f);
    assert_int_equal(pl_function_checksum(copy), pl_function_checksum(f));
    copy->first_op->outputs[0]->mem_range.end = 32;
    assert_int_not_equal(pl_function_checksum(copy), pl_function_checksum(f));
    pl_function_free(copy);
}

#define FUNCTION_TEST(test) cmocka_unit_test_setup_teardown(test, make_function, free_function)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FUNCTION_TEST(edits_keep_the_indexes_in_step),
        FUNCTION_TEST(built_ops_get_their_valid_shapes),
        FUNCTION_TEST(tensors_are_found_by_raw_and_by_overlap),
        cmocka_unit_test(the_box_index_agrees_with_a_scan),
        FUNCTION_TEST(a_long_chain_sorts_and_a_cycle_is_named),
        FUNCTION_TEST(a_clone_is_equal_until_it_is_edited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
