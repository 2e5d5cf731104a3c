/* A --data folder. An argument's file is `<name>.npy`, or else ONNX's input_N.pb or output_N.pb for
 * its position. What an output holds before the run is in `<name>.init.npy`. */
#ifndef PL_TENSOR_DATA_H
#define PL_TENSOR_DATA_H

#include "base/file.h"
#include "ir/graph.h"

typedef enum pl_data_role {
    PL_DATA_INPUT,
    PL_DATA_EXPECTED,
    PL_DATA_INITIAL,
} pl_data_role;

/* Reads the file as it is: its own type and shape, with a scalar as [1]. If there is no such file
 * the status is PL_OK and `array` is zeroed (its shape is NULL). `name` may be NULL and `position`
 * -1. PL_BAD_INPUT if `folder` is not a folder or the file is damaged. */
pl_status pl_data_read(const char *folder, pl_data_role role, int position, const char *name,
                       pl_array *array, pl_error *err);

/* NumPy has no BF16, so its bits are often stored as UINT16. Reads such an array as the argument's
 * type, and leaves any other alone. */
void pl_data_unpack_bits(pl_array *array, pl_dtype argument);

/* Call it for each input that was read for a graph. PL_BAD_INPUT if the graph was compiled for one
 * value of this argument, as when it is the target of a Reshape, and `array` holds another. */
pl_status pl_data_check_fixed(const pl_raw *argument, const pl_array *array, pl_error *err);

/* Writes the .npy file that pl_data_read finds by this name, making the folder if need be. */
pl_status pl_data_write(const char *folder, pl_data_role role, const char *name,
                        const pl_array *array, pl_error *err);

/* Imports an ONNX model, with symbolic dimensions and shape-deciding inputs taken from the folder
 * and from `dims` (integer attributes by name). Print the lines added to `notes` as warnings.
 * `folder`, `dims` and `notes` may each be NULL. */
pl_status pl_model_load(const char *path, const char *folder, const pl_attrs *dims, pl_names *notes,
                        pl_graph **out, pl_error *err);

#endif
