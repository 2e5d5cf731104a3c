/* The passes on whole tensors, one a file. */
#ifndef PL_TENSOR_PASSES_H
#define PL_TENSOR_PASSES_H

#include "dfx/pass.h"

extern const pl_pass pl_pass_infer_shape;
extern const pl_pass pl_pass_constant_folding;
extern const pl_pass pl_pass_remove_redundant_reshape;
extern const pl_pass pl_pass_algebraic_simplify;
extern const pl_pass pl_pass_pattern_fusion;
extern const pl_pass pl_pass_decompose;
extern const pl_pass pl_pass_common_operation_eliminate;
extern const pl_pass pl_pass_dead_operation_eliminate;
extern const pl_pass pl_pass_auto_cast;
extern const pl_pass pl_pass_infer_tensor_format;

#endif
