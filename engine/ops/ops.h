/* What each opcode is and does. Parser, checker, interpreter, tiler and code generator all read the
 * one table in ops.def. */
#ifndef PL_OPS_OPS_H
#define PL_OPS_OPS_H

#include "ir/function.h"

typedef enum pl_op_family {
    PL_FAMILY_OPAQUE, /* shown and diffed, but its meaning is not known */
    PL_FAMILY_MARKER, /* no effect on values: syncs, barriers, allocations, phases */
    PL_FAMILY_READ,   /* a box of the input's raw tensor: VIEW, COPY_IN, L1_TO_L0A */
    PL_FAMILY_WRITE,  /* into a box of the output's raw tensor: ASSEMBLE, COPY_OUT */
    PL_FAMILY_COPY,   /* the whole input, unchanged */
    PL_FAMILY_RESHAPE,
    PL_FAMILY_TRANSPOSE, /* see pl_op_permutation */
    PL_FAMILY_BROADCAST, /* EXPAND, BRCB */
    PL_FAMILY_MAP,       /* element-wise, broadcasting axes of extent 1 */
    PL_FAMILY_PAIR,      /* merges two partial reductions, of which one may be shorter */
    PL_FAMILY_REDUCE,    /* along pl_op_axis, which stays with extent 1 */
    PL_FAMILY_MATMUL,
    PL_FAMILY_SOURCE,    /* no inputs */
    PL_FAMILY_COMPOSITE, /* Decompose rewrites it into primitives */
    PL_FAMILY_OTHER,
    PL_FAMILY_CALL,
} pl_op_family;

enum {
    PL_COMMUTES = 1 << 0,
    PL_TAKES_SCALAR = 1 << 1, /* the SCALAR attribute is one more operand */
    PL_GIVES_BOOL = 1 << 2,
    PL_MAY_ALIAS = 1 << 3,   /* moves nothing once both sides share a buffer */
    PL_TRANSPOSES = 1 << 4,  /* a read whose source box has its last two axes swapped */
    PL_STARTS_ON_S = 1 << 5, /* issues on the scalar pipe and ends on its own */
    PL_SYNCS = 1 << 6,       /* a flag or a barrier */
    PL_ALLOCATES = 1 << 7,   /* lists a tensor as its output without writing it */
    PL_MOVES_ONLY = 1 << 8,  /* each result element is an input element, bit for bit */
};

/* Unknown parts are PL_DTYPE_UNKNOWN and NULL. */
typedef struct pl_type {
    pl_dtype dtype;
    const pl_ints *shape;
} pl_type;

/* Derives the result types from the inputs'. `out` arrives holding what is declared, which is kept
 * where nothing else decides it (a cast's type, a view's shape). A rule reads the op's attributes
 * and counts, never its tensors, so it serves valid extents at run time too. PL_FAULT: the operands
 * do not fit. PL_UNDECIDED: an attribute that it needs is missing. */
typedef pl_status pl_shape_rule(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err);

/* Operands are dense arrays of the valid extents. The caller allocates `out`, one array for each of
 * pl_op_result_count, and the kernel writes every element, without rounding. */
typedef struct pl_kernel_call {
    const pl_op *op;
    const pl_array *in;
    int input_count;
    pl_array *out;
    pl_mode mode;
    bool reads_unwritten; /* some input element is pl_unwritten() */
    int64_t dyn_scalar;   /* the DYN_SCALAR attribute, evaluated */
    bool has_dyn_scalar;
} pl_kernel_call;
typedef pl_status pl_kernel(const pl_kernel_call *call, pl_error *err);

enum { PL_MANY = 1 << 20, PL_MAX_RESULTS = 3 };

typedef struct pl_op_info {
    const char *name;
    int fewest_inputs, most_inputs;
    int results; /* any further outputs are scratch space */
    pl_op_family family;
    unsigned traits;
    pl_pipe pipe; /* PL_PIPE_UNKNOWN where the memories decide */
    pl_shape_rule *infer;
    pl_kernel *kernel;   /* NULL for markers, calls, reads and writes, which need addresses */
    const char *formula; /* for maps, pairs and reductions: C in the doubles a, b and c */
} pl_op_info;

/* Only pl_op_register writes to it. */
extern pl_op_info pl_ops[PL_OP_COUNT];
/* Adds a row, before any graph is read. PL_OP_UNKNOWN if the table is full. */
pl_opcode pl_op_register(pl_op_info info);

static inline const pl_op_info *pl_op_info_of(const pl_op *op)
{
    return &pl_ops[op->opcode];
}

static inline bool pl_op_in_family(const pl_op *op, pl_op_family family)
{
    return pl_ops[op->opcode].family == family;
}

static inline bool pl_op_has_trait(const pl_op *op, unsigned trait)
{
    return (pl_ops[op->opcode].traits & trait) != 0;
}

/* How many of its outputs hold results. */
int pl_op_result_count(const pl_op *op);
/* Where it finishes, and where it is issued; the two differ only for PL_STARTS_ON_S. */
pl_pipe pl_op_pipe(const pl_op *op);
pl_pipe pl_op_start_pipe(const pl_op *op);
/* The input whose buffer output 0 always uses, or -1. */
int pl_op_in_place_input(const pl_op *op);
/* The op's axis attribute, made non-negative, or the last axis; -1 if it is out of range. */
int pl_op_axis(const pl_op *op, int rank);
/* Whether a map's scalar is the first operand of its formula. */
bool pl_op_takes_scalar_first(const pl_op *op);
/* Whether a compare gives, or a select with that type of condition takes, one bit an element. */
bool pl_op_packs_bits(const pl_op *op, pl_dtype condition);
/* For the transpose family: output axis k is input axis at[k]. NULL if the attribute is bad. */
const pl_ints *pl_op_permutation(const pl_op *op, int rank);

/* Checks the operand count, then runs the shape rule. PL_UNDECIDED if there is none. */
pl_status pl_op_infer(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err);
/* The same from the op's own tensors; `out` has room for PL_MAX_RESULTS. */
pl_status pl_op_infer_declared(const pl_op *op, pl_type *out, pl_error *err);
/* The symbolic valid shape of a result, derived from the inputs' and the attributes. */
const pl_syms *pl_op_infer_valid(const pl_op *op, int result);

/* Runs the kernel, passes on unwritten marks, and rounds the results as the mode asks. The caller
 * has sized `out` with pl_op_infer. PL_FAULT for an index out of range. */
pl_status pl_op_evaluate(const pl_kernel_call *call, pl_error *err);
/* Sizes and allocates the results, then evaluates: for whole tensors, as in constant folding. Reads
 * at a constant offset work too. `out` has room for PL_MAX_RESULTS; the caller releases them. */
pl_status pl_op_compute(const pl_op *op, const pl_array *in, pl_mode mode, pl_array *out,
                        pl_error *err);

#endif
