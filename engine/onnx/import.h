/* The ONNX front end: lowers a model onto the op table, with static shapes. It does not optimise,
 * and declares no valid shapes. Commands reach it through pl_model_load in tensor/data.h. */
#ifndef PL_ONNX_IMPORT_H
#define PL_ONNX_IMPORT_H

#include "base/file.h"
#include "ir/graph.h"

/* In the `extra` of an incast's raw tensor: its value decided a shape, so the graph is right for
 * that value only. Holds pl_onnx_fingerprint of the value. */
#define PL_KEY_FIXED_VALUE "fixed_value"

/* Gives the data for a graph input, which the importer releases. Leaves `array` zeroed if there is
 * none. Positions count from 0 and skip initializers. */
typedef pl_status pl_input_reader(const void *context, int position, const char *name,
                                  pl_array *array, pl_error *err);

/* All of it is optional. */
typedef struct pl_onnx_options {
    const pl_attrs *dims; /* integers, by the name of the symbolic dimension */
    pl_input_reader *read_input;
    const void *context;
    pl_names *notes; /* gets an interned line for each assumption that the user should hear of */
} pl_onnx_options;

/* Incasts and outcasts are in the model's order, each named by its raw tensor's symbol. Every
 * failure is PL_BAD_INPUT, with one line that starts with a path. */
pl_status pl_onnx_import(const char *path, const pl_onnx_options *options, pl_graph **out,
                         pl_error *err);

/* A file that holds one TensorProto. A scalar gets the shape [1]. */
pl_status pl_onnx_read_tensor(const char *path, pl_array *array, pl_error *err);

/* A non-negative hash of the values alone. */
int64_t pl_onnx_fingerprint(const pl_array *array);

#endif
