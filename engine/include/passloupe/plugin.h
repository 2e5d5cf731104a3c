/* passloupe's interface for plugins: passes and ops of your own.
 *
 *     cc -shared -fPIC my.c $(pkg-config --cflags --libs passloupe) -o my.so
 *     passloupe compile model.onnx --plugin my.so --insert MyPass:PatternFusion --verify -o dump
 *
 * Opcodes, attribute keys and element types are spelt as `passloupe show` prints them. Ops and
 * tensors are loans that last until the pass returns. Every function accepts NULL for either, and
 * then gives NULL, false, 0 or the fallback, so a pattern can be tested without a check at each
 * step. A call that cannot be carried out fails the pass, which the compile reports. */
#ifndef PASSLOUPE_PLUGIN_H
#define PASSLOUPE_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define LOUPE_API extern "C" __attribute__((visibility("default")))
#else
#define LOUPE_API extern __attribute__((visibility("default")))
#endif

/* It grows when functions are added. A plugin loads into any passloupe whose number is no lower. */
#define LOUPE_PLUGIN_VERSION 1
#define LOUPE_MAX_RANK 8

typedef struct loupe_registry loupe_registry;
typedef struct loupe_context loupe_context; /* one pass at work on one function */
typedef struct loupe_op loupe_op;
typedef struct loupe_tensor loupe_tensor;

typedef struct loupe_type {
    const char *dtype; /* "fp32", "int8", "bool"; lower case when it comes from us */
    int rank;
    int64_t shape[LOUPE_MAX_RANK]; /* -1 where dynamic */
} loupe_type;

/* Registering */

/* A plugin's entry point: LOUPE_PLUGIN(registry) { loupe_register_pass(registry, ...); } */
#define LOUPE_PLUGIN(registry)                                                                     \
    LOUPE_API const int loupe_plugin_version;                                                      \
    const int loupe_plugin_version = LOUPE_PLUGIN_VERSION;                                         \
    LOUPE_API void loupe_plugin_register(loupe_registry *);                                        \
    void loupe_plugin_register(loupe_registry *registry)

/* It runs on the graph's function or, once there are leaves, on the ROOT and then on each leaf.
 * It must do the same whenever it is given the same graph, or bisection cannot repeat a fault. */
typedef void loupe_pass(loupe_context *cx);
LOUPE_API void loupe_register_pass(loupe_registry *registry, const char *name, const char *summary,
                                   loupe_pass *run);

/* Dense, row by row, and as doubles whatever the element type. */
typedef struct loupe_array {
    loupe_type type;
    int64_t count;
    double *values;
} loupe_array;

/* `result` arrives as a copy of the first input's type. False if the inputs do not fit the op. */
typedef bool loupe_shape_rule(const loupe_op *op, const loupe_type *inputs, loupe_type *result);
/* Writes every element of the result, without rounding. It may run on several threads at once. */
typedef void loupe_kernel(const loupe_op *op, const loupe_array *inputs, const loupe_array *result);
/* An op with one result. It is not tiled, and no C is generated for it. */
LOUPE_API void loupe_register_op(loupe_registry *registry, const char *opcode, int input_count,
                                 loupe_shape_rule *shape_rule, loupe_kernel *kernel);

/* Reading the graph */

/* The ops that the function had when the pass began, in an order in which they can run. One that
 * has been removed since is NULL. */
LOUPE_API int loupe_op_count(const loupe_context *cx);
LOUPE_API loupe_op *loupe_op_at(const loupe_context *cx, int position);

LOUPE_API const char *loupe_op_opcode(const loupe_op *op);
LOUPE_API bool loupe_op_is(const loupe_op *op, const char *opcode);
/* NULL past the last. */
LOUPE_API loupe_tensor *loupe_op_input(const loupe_op *op, int index);
LOUPE_API loupe_tensor *loupe_op_output(const loupe_op *op, int index);
/* Attributes. Flags are numbers too, and "offset" is the list at which a view or a copy works. */
LOUPE_API double loupe_op_number(const loupe_op *op, const char *key, double fallback);
/* Gives how many items there are, or -1 if it is no list of numbers that fits in `room`. */
LOUPE_API int loupe_op_list(const loupe_op *op, const char *key, int64_t *items, int room);

LOUPE_API loupe_type loupe_tensor_type(const loupe_tensor *tensor);
/* NULL for an input of the function, and for a tensor that several ops fill. */
LOUPE_API loupe_op *loupe_tensor_producer(const loupe_tensor *tensor);
/* NULL past the last. An op that reads the tensor twice is listed twice. */
LOUPE_API loupe_op *loupe_tensor_reader(const loupe_tensor *tensor, int index);
/* Whether the function's caller sees it. */
LOUPE_API bool loupe_tensor_is_output(const loupe_tensor *tensor);
/* The exact values of a constant; NULL for any other tensor. */
LOUPE_API const double *loupe_tensor_values(const loupe_tensor *tensor);

typedef struct loupe_buffer {
    const char *memory; /* "UB", "L1", "L0A", "L0B", "L0C" or "BT" */
    int64_t address, bytes;
} loupe_buffer;
/* False unless the tensor is on chip and has been given its address. */
LOUPE_API bool loupe_tensor_buffer(const loupe_tensor *tensor, loupe_buffer *buffer);

/* Rewriting */

/* Asks to make one rewrite, once all its conditions are tested. If it gives false, bisection is
 * skipping this one: leave the graph alone. Otherwise the edits up to the next call are that
 * rewrite, and new ops go before `anchor` and take its origin and its subgraph. */
LOUPE_API bool loupe_rewrite(loupe_context *cx, const char *rule, loupe_op *anchor);

/* Adds an op without a result. Set its attributes, then call loupe_op_finish. */
LOUPE_API loupe_op *loupe_op_add(loupe_context *cx, const char *opcode, loupe_tensor *const *inputs,
                                 int input_count);
/* Gives the op its results, and returns the first. `type` is needed only where the inputs do not
 * decide it, as for a cast, a view or a reshape. */
LOUPE_API loupe_tensor *loupe_op_finish(loupe_context *cx, loupe_op *op, const loupe_type *type);
LOUPE_API loupe_tensor *loupe_constant_add(loupe_context *cx, const loupe_type *type,
                                           const double *values);

LOUPE_API void loupe_op_set_number(loupe_context *cx, loupe_op *op, const char *key, double value);
LOUPE_API void loupe_op_set_list(loupe_context *cx, loupe_op *op, const char *key,
                                 const int64_t *items, int count);
/* Ops that these three leave without a reader are removed when the rewrite ends. */
LOUPE_API void loupe_op_set_input(loupe_context *cx, loupe_op *op, int index, loupe_tensor *tensor);
/* Removes the op, and has whatever read its first result read `value`. */
LOUPE_API void loupe_op_replace(loupe_context *cx, loupe_op *op, loupe_tensor *value);
LOUPE_API void loupe_op_remove(loupe_context *cx, loupe_op *op);
/* Moves an on-chip tensor within its memory. Once addresses are assigned a new tensor needs one,
 * unless it replaces an op's result, whose address it then takes. */
LOUPE_API void loupe_tensor_set_address(loupe_context *cx, loupe_tensor *tensor, int64_t address);

/* A line for `passloupe log DUMP --pass P`, such as why a pattern did not fire. */
LOUPE_API void loupe_remark(loupe_context *cx, const loupe_op *op, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Fails the pass, as when one of its own checks does not hold. Later edits do nothing. */
LOUPE_API void loupe_fail(loupe_context *cx, const loupe_op *op, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
