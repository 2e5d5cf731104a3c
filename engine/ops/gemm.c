#include "ops/gemm.h"

#include "base/address_space.h"

#include <cblas.h>
#include <pthread.h>
#include <stddef.h>

/* OpenBLAS maps 128 MB, and other threads go on allocating meanwhile. */
enum { ROOM_FOR_BLAS = 512 << 20 };

static bool is_limited;

static void find_limit(void)
{
    is_limited = pl_address_space_limit() < INT64_MAX;
}

static double element(pl_factor matrix, size_t row, size_t column)
{
    const size_t stride = (size_t)matrix.stride;
    return matrix.values[matrix.transposed ? column * stride + row : row * stride + column];
}

void pl_gemm(int rows, int columns, int depth, pl_factor a, pl_factor b, double *sum,
             int sum_stride)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_limit);
    if (!is_limited || pl_address_space_has_room(ROOM_FOR_BLAS)) {
        cblas_dgemm(CblasRowMajor, a.transposed ? CblasTrans : CblasNoTrans,
                    b.transposed ? CblasTrans : CblasNoTrans, rows, columns, depth, 1, a.values,
                    a.stride, b.values, b.stride, 1, sum, sum_stride);
        return;
    }
    for (size_t row = 0; row < (size_t)rows; row++, sum += sum_stride) {
        for (size_t k = 0; k < (size_t)depth; k++) {
            const double left = element(a, row, k);
            for (size_t column = 0; column < (size_t)columns; column++)
                sum[column] += left * element(b, k, column);
        }
    }
}
