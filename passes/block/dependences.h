/* Which ops of a leaf must finish before which others start. */
#ifndef PL_BLOCK_DEPENDENCES_H
#define PL_BLOCK_DEPENDENCES_H

#include "ir/function.h"

/* Ops are numbered in list order, which must be topological. Op i follows the ops
 * earlier[first[i]] to earlier[first[i + 1] - 1]; one may be named twice. */
typedef struct pl_dependences {
    pl_op_list ops;
    PL_VEC(int) first;
    PL_VEC(int) earlier;
} pl_dependences;

typedef enum pl_dependence_basis {
    PL_BY_VALUE,   /* a reader follows the producer of its tile */
    PL_BY_ADDRESS, /* and a writer follows the last writer of its bytes, and the readers since */
} pl_dependence_basis;

/* On either basis, the ops that name one token stay in order, as do those that touch a DDR buffer
 * that the leaf both writes and reads. */
pl_dependences pl_dependences_find(const pl_function *leaf, pl_dependence_basis basis);
void pl_dependences_release(pl_dependences *dependences);

#endif
