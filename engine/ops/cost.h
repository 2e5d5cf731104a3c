/* A rough model of how long ops take on the abstract core. The scheduler and the health reports
 * share it. Its figures rank alternatives; they are not timings of any device. */
#ifndef PL_OPS_COST_H
#define PL_OPS_COST_H

#include "ir/function.h"

/* How long the op keeps its pipe busy: the pipe's start-up time, plus its work over the pipe's
 * rate. Work is 16 x 16 x 16 blocks for a matmul, and bytes of the largest static operand
 * otherwise. Markers, calls and constants take 0. */
int64_t pl_op_cycles(const pl_op *op);

/* When the last op ends, if each pipe takes its ops in list order and an op waits for the producers
 * of its inputs, and for any flag or barrier before it. A CALL counts as 0. */
int64_t pl_function_cycles(const pl_function *function);

#endif
