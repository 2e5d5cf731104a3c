/* Attribute keys that more than one part of the program reads. */
#ifndef PL_OPS_KEYS_H
#define PL_OPS_KEYS_H

#define PL_KEY_SCALAR "SCALAR"
#define PL_KEY_DYN_SCALAR "DYN_SCALAR"
#define PL_KEY_REVERSED "op_attr_reverseOperand" /* the scalar is the left operand */
#define PL_KEY_AXIS "op_attr_axis"
#define PL_KEY_REDUCE_AXIS "op_attr_AXIS"
#define PL_KEY_BROADCAST_AXES "op_attr_brc_operand" /* by axis, the input that repeats: 1 or 2 */
#define PL_KEY_PERM "perm"
#define PL_KEY_SHAPE "op_attr_shape" /* for a two-axis transpose, the axes */
#define PL_KEY_VALID_SHAPE "op_attr_validShape"
#define PL_KEY_TRANS_A "op_attr_trans_a"
#define PL_KEY_TRANS_B "op_attr_trans_b"
#define PL_KEY_HAS_BIAS "op_attr_has_bias"
#define PL_KEY_GM_ACC "op_attr_gm_acc"
#define PL_KEY_L0_TRANSPOSE "op_attr_l1_to_l0_transpose"
#define PL_KEY_ATOMIC_ADD "op_attr_atomic_add"
#define PL_KEY_CAST_MODE "op_attr_mode"            /* a pl_cast_mode */
#define PL_KEY_SATURATION "op_attr_satmode"        /* 0 saturates; 1 or absent wraps */
#define PL_KEY_COMPARISON "op_attr_cmp_operation"  /* a pl_comparison */
#define PL_KEY_SCATTER_MODE "op_attr_scatter_mode" /* a pl_scatter_mode */
#define PL_KEY_DECIMALS "op_attr_decimals"
#define PL_KEY_RANGE_START "op_attr_START"
#define PL_KEY_RANGE_STEP "op_attr_STEP"
#define PL_KEY_IS_UPPER "is_upper"
#define PL_KEY_TOP_K "op_attr_kvalue"
#define PL_KEY_DESCENDING "op_attr_order"
#define PL_KEY_PAD_BEFORE "op_attr_pad_before" /* where PAD puts its input; 0 if absent */
#define PL_KEY_IN_PLACE "op_attr_isInplace"
#define PL_KEY_IN_PLACE_INPUT "INPLACE_IDX"
#define PL_KEY_IS_CUBE "IS_CUBE"

typedef enum pl_cast_mode {
    PL_CAST_DEFAULT,
    PL_CAST_NEAREST_EVEN,
    PL_CAST_TIES_AWAY,
    PL_CAST_FLOOR,
    PL_CAST_CEIL,
    PL_CAST_TRUNCATE,
    PL_CAST_TO_ODD,
} pl_cast_mode;

typedef enum pl_comparison { PL_EQ, PL_NE, PL_LT, PL_LE, PL_GT, PL_GE } pl_comparison;

/* PyPTO has the first three. */
typedef enum pl_scatter_mode {
    PL_SCATTER_SET,
    PL_SCATTER_ADD,
    PL_SCATTER_MULTIPLY,
    PL_SCATTER_MAX,
    PL_SCATTER_MIN,
} pl_scatter_mode;

#endif
