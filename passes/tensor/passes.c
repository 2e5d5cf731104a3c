#include "tensor/passes.h"

const pl_pass *const pl_tensor_passes[] = {
    &pl_pass_infer_shape,
    &pl_pass_constant_folding,
    &pl_pass_remove_redundant_reshape,
    &pl_pass_algebraic_simplify,
    &pl_pass_pattern_fusion,
    &pl_pass_decompose,
    &pl_pass_common_operation_eliminate,
    &pl_pass_dead_operation_eliminate,
    &pl_pass_auto_cast,
    &pl_pass_infer_tensor_format,
    NULL,
};
