/* Answers many questions of the form "must this op finish before that one starts?" at once. */
#ifndef PL_JUDGE_RULES_ANCESTRY_H
#define PL_JUDGE_RULES_ANCESTRY_H

#include "ir/function.h"

/* That each of the `earlier` ops is, or is an ancestor of, each of the `later` ones. */
typedef struct pl_precedence {
    const pl_op_list *earlier, *later;
    const pl_op *stray_earlier, *stray_later; /* the answer: a pair that is not so, or NULL */
} pl_precedence;

/* `order` is pl_function_order's. Each 64 ops that are asked about cost one sweep, which ends at
 * the last op that they must precede. */
void pl_precedences_settle(const pl_function *function, const pl_op_list *order,
                           pl_precedence *claims, size_t count);

#endif
