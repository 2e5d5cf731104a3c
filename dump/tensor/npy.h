/* NumPy's .npy files. */
#ifndef PL_TENSOR_NPY_H
#define PL_TENSOR_NPY_H

#include "ir/array.h"

/* Booleans, integers and floats, in either byte order and either axis order. A scalar gets the
 * shape [1]. On success the caller releases the array. */
pl_status pl_npy_read(const char *path, pl_array *array, pl_error *err);
/* The type and shape alone, without reading the values. */
pl_status pl_npy_describe(const char *path, pl_dtype *dtype, const pl_ints **shape, pl_error *err);
/* Rounds to the array's type; set that to PL_DOUBLE to keep ideal values. Types that NumPy lacks
 * are widened: BF16 and the narrower floats to float32, INT4 to int8. */
pl_status pl_npy_write(const char *path, const pl_array *array, pl_error *err);

#endif
