/* The IR: functions of ops over logical tensors, which are boxes in raw tensors.
 *
 * It is not SSA: a tensor may have several producers, and several tensors may cover the same bytes.
 * It also holds broken graphs, so nothing here validates. Fields may be set directly, except those
 * marked "linked", which the functions below keep in step with the indexes. Every string and list
 * is interned. An optional one is NULL when absent. */
#ifndef PL_IR_FUNCTION_H
#define PL_IR_FUNCTION_H

#include "base/map.h"
#include "base/memory.h"
#include "ir/array.h"
#include "ir/attrs.h"
#include "ops/opcode.h"

/* For a constructor, asks for the next unused magic. */
#define PL_NO_MAGIC ((int64_t)-1)

typedef struct pl_function pl_function;
typedef struct pl_op pl_op;
typedef struct pl_tensor pl_tensor;
typedef struct pl_raw pl_raw;
typedef PL_VEC(pl_op *) pl_op_list;
typedef PL_VEC(pl_tensor *) pl_tensor_list;

struct pl_raw {
    int64_t magic;        /* linked */
    int64_t actual_magic; /* linked: the buffer that this one is laid over, or PL_NO_MAGIC */
    int slot;             /* dense within the function, for side tables */
    pl_dtype dtype;
    pl_layout layout;
    const pl_ints *shape; /* -1 where dynamic */
    const char *symbol;
    const pl_attrs *extra;   /* keys of the file that are not modelled */
    pl_tensor *first_tensor; /* linked, through next_on_raw */
    pl_raw *next_alias;      /* linked: the next raw with the same actual_magic */
};

/* One operand of one op, as its tensor sees it. */
typedef struct pl_use {
    pl_op *op;
    int index;
    struct pl_use *previous, *next;
} pl_use;

/* In the order of connection. An op that names a tensor twice is listed twice. */
typedef struct pl_uses {
    pl_use *first, *last;
    int count;
} pl_uses;

typedef struct pl_range {
    int64_t start, end;
} pl_range;

/* A place in the workspace that a ROOT's calls share. */
typedef struct pl_storage {
    bool assigned;
    pl_memory memory;
    int64_t id, start, length;
} pl_storage;

struct pl_tensor {
    int64_t magic; /* linked */
    int slot;
    bool undeclared;            /* a file names it without giving its type */
    bool is_incast, is_outcast; /* linked */
    pl_raw *raw;                /* linked; never NULL */
    const pl_ints *shape, *offset;
    const pl_ints *unpadded_shape; /* the shape at creation, which PyPTO calls validshape */
    const pl_syms *dyn_offset;     /* replaces `offset` */
    const pl_syms *valid_shape;    /* the extent that holds data; else `shape` */
    pl_memory memory, wanted_memory;
    int64_t mem_id; /* the allocation, or -1 */
    pl_range mem_range, life_range;
    pl_storage storage;
    const pl_attrs *extra;
    pl_uses producers, consumers;             /* linked */
    pl_tensor *previous_on_raw, *next_on_raw; /* linked */
};

typedef enum pl_move_kind {
    PL_MOVE_NONE,
    PL_MOVE_VIEW,     /* the offset is in the input; `to` is set */
    PL_MOVE_ASSEMBLE, /* the offset is in the output; `from` is set */
    PL_MOVE_CONVERT,  /* only `from` and `to` */
    PL_MOVE_COPY_IN,  /* as a view, with `shape` and `raw_shape`, and only `dyn_offset` */
    PL_MOVE_COPY_OUT, /* as an assemble, likewise */
} pl_move_kind;

/* Where a data move reads or writes, in absolute coordinates of the addressed raw tensor. */
typedef struct pl_move {
    pl_move_kind kind;
    pl_memory from, to;
    const pl_ints *offset;
    const pl_syms *dyn_offset; /* replaces `offset` */
    const pl_syms *valid_shape, *shape, *raw_shape;
} pl_move;

typedef struct pl_call {
    uint64_t callee;      /* its hash */
    const pl_syms *words; /* the argument groups, end to end */
    const pl_ints *group_sizes;
    const pl_syms *linear; /* what the callee indexes; if NULL, a 0 followed by `words` */
} pl_call;

typedef struct pl_sync {
    pl_pipe setter, waiter;
    int event;
} pl_sync;

typedef struct pl_source {
    const char *file;
    int line;
    const char *node; /* the ONNX node */
} pl_source;

/* The rewrite that made or last changed an op; all zero for an op of the input. */
typedef struct pl_lineage {
    const char *pass, *rule;
    int64_t rewrite;        /* numbered from 1 within the pass */
    const pl_ints *parents; /* the magics of the ops that it came from */
} pl_lineage;

struct pl_op {
    int64_t magic; /* linked */
    int slot;
    bool removed; /* a removed op stays readable, without operands, until its function is freed */
    pl_opcode opcode;
    const char *name; /* the opcode as spelt, which is all that is known of PL_OP_UNKNOWN */
    int input_count, output_count; /* linked */
    pl_tensor **inputs, **outputs; /* linked */
    int subgraph;                  /* -1 before partitioning */
    pl_move move;
    pl_call call;
    pl_sync sync;
    const pl_attrs *attrs;
    const char *awaited_tokens, *produced_tokens; /* comma-separated names that order ops */
    pl_constant *constant;                        /* linked */
    pl_source source;
    pl_lineage lineage;
    const pl_attrs *extra;
    pl_use *uses;           /* linked: the inputs', then the outputs' */
    pl_op *previous, *next; /* linked */
};

typedef enum pl_function_type {
    PL_FUNCTION_EAGER,
    PL_FUNCTION_STATIC,
    PL_FUNCTION_DYNAMIC,
    PL_FUNCTION_LOOP,
    PL_FUNCTION_LOOP_PATH,
    PL_FUNCTION_INVALID,
} pl_function_type;

typedef enum pl_level {
    PL_LEVEL_TENSOR,
    PL_LEVEL_TILE,
    PL_LEVEL_ROOT,
    PL_LEVEL_LEAF,
    PL_LEVEL_LEAF_VF,
    PL_LEVEL_INVALID,
} pl_level;

/* An incast or outcast. A leaf may list one tensor several times. */
typedef struct pl_port {
    pl_tensor *tensor;
    const pl_ints *slots; /* the program-wide variables that it reads or writes */
} pl_port;
typedef PL_VEC(pl_port) pl_ports;

/* The CALL that a loop body makes when each condition has the given truth. */
typedef struct pl_loop_path {
    int64_t call;
    const pl_syms *conditions;
    const pl_ints *truths;
} pl_loop_path;

typedef struct pl_loop {
    const char *symbol; /* NULL unless the function is a loop */
    const pl_sym *begin, *end, *step;
    PL_VEC(pl_loop_path) paths;
} pl_loop;

struct pl_function {
    const char *name;     /* as in file names, such as softmax_5 */
    const char *raw_name; /* without the number */
    int64_t magic;
    uint64_t hash; /* the identity by which CALLs find it, not a checksum */
    pl_function_type type;
    pl_level level;
    int program_id; /* a leaf's number within its ROOT, or -1 */
    int subgraph_count;
    pl_source source;
    pl_loop loop;
    const pl_attrs *extra;
    pl_ports incasts, outcasts; /* linked */

    pl_op *first_op, *last_op; /* linked */
    int op_count;
    /* By slot: all that were ever made here, removed and unused ones too. */
    pl_op_list ops;
    pl_tensor_list tensors;
    PL_VEC(pl_raw *) raws;
    int64_t next_op_magic, next_tensor_magic, next_raw_magic; /* magics are never reused */

    /* What pl_op_add gives a new op. The rewrite gate and the front end keep it current. */
    struct {
        pl_op *before; /* NULL appends */
        pl_source source;
        pl_lineage lineage;
    } stamp;

    pl_map op_by_magic, tensor_by_magic, raw_by_magic, raw_by_actual_magic;
    pl_arena arena;
    _Atomic int references;
};

/* The body may remove the current op or use, but not the next one. */
#define PL_EACH_OP(op, function)                                                                   \
    for (pl_op *op = (function)->first_op, *op##_next; op && (op##_next = op->next, true);         \
         op = op##_next)
#define PL_EACH_USE(use, uses)                                                                     \
    for (pl_use *use = (uses).first, *use##_next; use && (use##_next = use->next, true);           \
         use = use##_next)

pl_function *pl_function_new(const char *name);
/* Functions are counted, so that snapshots can share one that nobody edits. */
pl_function *pl_function_share(pl_function *function);
void pl_function_free(pl_function *function);
/* Keeps every magic, and drops removed ops and unused tensors. */
pl_function *pl_function_clone(const pl_function *function);
/* `slots` may be NULL. */
void pl_function_add_incast(pl_function *function, pl_tensor *tensor, const pl_ints *slots);
void pl_function_add_outcast(pl_function *function, pl_tensor *tensor, const pl_ints *slots);

/* If a magic is given twice, which only a broken file does, lookups find the first. */
pl_raw *pl_raw_add(pl_function *function, int64_t magic, pl_dtype dtype, const pl_ints *shape);
void pl_raw_set_actual(pl_function *function, pl_raw *raw, int64_t actual_magic);
/* The box covers the whole raw tensor until its shape and offset are set. */
pl_tensor *pl_tensor_add_on(pl_function *function, int64_t magic, pl_raw *raw);
/* A new tensor that fills a new raw tensor. */
pl_tensor *pl_tensor_add(pl_function *function, pl_dtype dtype, const pl_ints *shape);
void pl_tensor_set_raw(pl_tensor *tensor, pl_raw *raw);
/* The tensor of that magic in `function`, made as a copy of another function's if there is none. */
pl_tensor *pl_tensor_import(pl_function *function, const pl_tensor *model);

pl_op *pl_op_add(pl_function *function, pl_opcode opcode, pl_tensor *const *inputs, int input_count,
                 pl_tensor *const *outputs, int output_count);
/* For readers: no operands yet, and an opcode that may be unknown. */
pl_op *pl_op_add_named(pl_function *function, int64_t magic, const char *name);
/* Appends a copy of another function's op, with its magic, lineage and imported operands. */
pl_op *pl_op_import(pl_function *function, const pl_op *model);
void pl_op_set_opcode(pl_op *op, pl_opcode opcode);
void pl_op_set_operands(pl_function *function, pl_op *op, pl_tensor *const *inputs, int input_count,
                        pl_tensor *const *outputs, int output_count);
void pl_op_set_input(pl_op *op, int index, pl_tensor *tensor);
void pl_op_set_output(pl_op *op, int index, pl_tensor *tensor);
/* The op takes its own reference. */
void pl_op_set_constant(pl_op *op, pl_constant *constant);
/* Moves an op in the list; a NULL `before` means the end. */
void pl_op_place(pl_function *function, pl_op *op, pl_op *before);
void pl_op_remove(pl_function *function, pl_op *op);
/* Makes every consumer of one tensor read another. Outcasts are left alone. */
void pl_tensor_redirect_consumers(pl_tensor *from, pl_tensor *to);

pl_op *pl_function_op(const pl_function *function, int64_t magic);
pl_tensor *pl_function_tensor(const pl_function *function, int64_t magic);
pl_raw *pl_function_raw(const pl_function *function, int64_t magic);

/* The magic of the buffer that holds the data. */
static inline int64_t pl_raw_buffer(const pl_raw *raw)
{
    return raw->actual_magic == PL_NO_MAGIC ? raw->magic : raw->actual_magic;
}

static inline bool pl_tensor_is_used(const pl_tensor *tensor)
{
    return tensor->producers.count || tensor->consumers.count || tensor->is_incast ||
           tensor->is_outcast;
}

static inline bool pl_tensor_is_on_chip(const pl_tensor *tensor)
{
    return pl_memory_is_on_chip(tensor->memory);
}

/* Operands are the inputs, then the outputs. */
static inline int pl_op_operand_count(const pl_op *op)
{
    return op->input_count + op->output_count;
}

static inline pl_tensor *pl_op_operand(const pl_op *op, int index)
{
    return index < op->input_count ? op->inputs[index] : op->outputs[index - op->input_count];
}

/* NULL unless there is exactly one. */
static inline pl_op *pl_tensor_producer(const pl_tensor *tensor)
{
    return tensor->producers.count == 1 ? tensor->producers.first->op : NULL;
}

static inline pl_op *pl_tensor_consumer(const pl_tensor *tensor)
{
    return tensor->consumers.count == 1 ? tensor->consumers.first->op : NULL;
}

#endif
