/* The matrix product behind matmuls and convolutions. */
#ifndef PL_OPS_GEMM_H
#define PL_OPS_GEMM_H

#include <stdbool.h>

/* Row-major. `stride` is from one stored row to the next. */
typedef struct pl_factor {
    const double *values;
    int stride;
    bool transposed;
} pl_factor;

/* Adds the product of `a` (rows by depth) and `b` (depth by columns) to `sum`. */
void pl_gemm(int rows, int columns, int depth, pl_factor a, pl_factor b, double *sum,
             int sum_stride);

#endif
