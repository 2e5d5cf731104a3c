/* The state of one run, and the parts of the interpreter that work on it. Private to exec/. */
#ifndef PL_EXEC_MACHINE_H
#define PL_EXEC_MACHINE_H

#include "exec/plan.h"
#include "ops/ops.h"

/* An evaluated offset, extent or raw shape. */
typedef struct pl_dims {
    int rank;
    int64_t at[PL_MAX_RANK];
} pl_dims;

typedef struct pl_frame pl_frame;

/* One value per element, whatever the type. It gets memory when it is first used. */
typedef struct pl_buffer {
    double *values;
    int64_t count;
    int64_t id;
    bool grows;    /* as far as it is addressed */
    bool borrowed; /* from a constant or an argument, and copied before any write */
    bool lent;     /* by the environment, to be written where it lies */
    bool complete; /* known to hold no unwritten element */
    bool touched;
    int32_t *writers; /* if NULL, `writer` wrote all of it */
    int32_t writer;
    /* For one whose addresses are contested. */
    const pl_allocation *place;
    pl_frame *home;
    int element_bits;
    pl_site overwriter;
    /* As in pl_access. */
    const char *argument;
    const pl_array *input;
} pl_buffer;

/* A function that is running: the entry, or a leaf under one of its calls. */
struct pl_frame {
    struct pl_machine *machine;
    pl_plan plan;
    pl_frame *caller;
    const pl_op *call, *first_call;
    pl_buffer *own;             /* by allocation */
    pl_buffer **buffers;        /* likewise; for a leaf's port, the caller's */
    const pl_tensor **outer;    /* by tensor slot: for a leaf's port, the caller's operand */
    const pl_ints **extents;    /* by tensor slot: what is valid, once an op has produced it */
    const pl_ints **raw_shapes; /* by raw slot: a dynamic shape, once it is known */
    pl_map leaf_symbols;        /* what each sym_ name stands for */
};

/* A box of a buffer that is known to lie inside it. */
typedef struct pl_region {
    const pl_tensor *tensor;
    pl_buffer *buffer;
    pl_dims offset, extent;
    int64_t strides[PL_MAX_RANK];
    int64_t start, count, end; /* in elements; `end` is past the last */
} pl_region;

typedef struct pl_scratch {
    void *bytes;
    size_t size;
} pl_scratch;

enum { PL_SHAPE_CACHE_SIZE = 256 };

typedef struct pl_machine {
    const pl_graph *graph;
    const pl_environment *environment;
    pl_run_options options;
    pl_run *run;
    pl_error *err;
    pl_frame *entry;
    pl_site site; /* what is running */
    int64_t live_bytes, buffer_count;
    int expression_depth;
    pl_map builtins;     /* what each function name in an expression means */
    pl_map started_sums; /* boxes that already hold the start of a split-K sum */
    const pl_ints *shapes[PL_SHAPE_CACHE_SIZE];
    /* The step under way. All of it is reused by the next. */
    PL_VEC(pl_scratch) scratch;
    size_t scratch_used;
    PL_VEC(pl_access) reads, writes;
    bool reads_unwritten;
} pl_machine;

static inline bool pl_frame_has(const pl_frame *frame, pl_properties properties)
{
    return pl_graph_has(frame->machine->graph, properties);
}

static inline pl_buffer *pl_buffer_of(const pl_frame *frame, const pl_tensor *tensor)
{
    return frame->buffers[frame->plan.allocation_of[tensor->slot]];
}

static inline void pl_note_guess(pl_machine *machine)
{
    if (!machine->run->guessed.op)
        machine->run->guessed = machine->site;
}

/* evaluate.c */
pl_status pl_evaluate(pl_frame *frame, const pl_sym *sym, int64_t *value);
/* Values are clamped to a range in which sums of a few cannot overflow. */
pl_status pl_evaluate_all(pl_frame *frame, const pl_syms *list, pl_dims *dims);
pl_status pl_dims_of(pl_machine *machine, const pl_ints *list, pl_dims *dims);
const pl_ints *pl_dims_intern(pl_machine *machine, const pl_dims *dims);
/* -1 if it overflows. */
int64_t pl_dims_count(const pl_dims *dims);

/* calls.c */
pl_status pl_word_value(pl_frame *leaf, int64_t index, int64_t *value);
/* A name of the form sym_<tensor>_dim_<axis>. */
pl_status pl_leaf_symbol(pl_frame *leaf, const pl_sym *symbol, int64_t *value);
/* Corrects the literal offset of a copy in a leaf that was written for its first call alone. */
pl_status pl_call_adjust_offset(pl_frame *leaf, const pl_tensor *port, pl_dims *offset);

/* geometry.c */
/* The valid shape that the tensor declares, kept within its static shape. */
pl_status pl_extent_declared(pl_frame *frame, const pl_tensor *tensor, pl_dims *extent);
/* What an op that reads the tensor finds valid. */
pl_status pl_extent_current(pl_frame *frame, const pl_tensor *tensor, pl_dims *extent);
/* The static shape without padding; a dynamic axis has its declared extent. */
pl_status pl_extent_whole(pl_frame *frame, const pl_tensor *tensor, pl_dims *extent);
void pl_extent_clamp(const pl_tensor *tensor, pl_dims *extent);
/* A box at the tensor's own offset, or at that of an op's move attribute. */
pl_status pl_locate(pl_frame *frame, const pl_tensor *tensor, const pl_dims *extent,
                    pl_region *region);
pl_status pl_locate_moved(pl_frame *frame, const pl_op *op, const pl_tensor *tensor,
                          const pl_dims *extent, pl_region *region);
/* Where the move attribute points, counted from the tensor's own offset. */
pl_status pl_offset_within(pl_frame *frame, const pl_op *op, const pl_tensor *tensor,
                           pl_dims *offset);

/* memory.c */
/* Room that lasts until the step ends. */
pl_status pl_scratch_take(pl_machine *machine, int64_t count, size_t size, void **room);
/* Replaces the array by a copy there, which may be changed. */
pl_status pl_scratch_copy(pl_machine *machine, pl_array *array);
/* The values may be the buffer's own, so they hold only until it is next written. */
pl_status pl_load(pl_machine *machine, const pl_region *region, pl_array *array);
pl_status pl_store(pl_machine *machine, const pl_region *region, const double *values);
/* As pl_store, for values that outlive the run and need not be copied. */
pl_status pl_store_lasting(pl_machine *machine, const pl_region *region, const double *values);
/* For a scratch output: its bytes hold nothing any more. */
pl_status pl_spoil(pl_machine *machine, pl_buffer *buffer);
pl_status pl_step_end(pl_machine *machine);
/* Ends what turned out to move nothing, without counting it. */
void pl_step_drop(pl_machine *machine);
/* Gives the buffer memory of its own, and writers if they are tracked. */
pl_status pl_buffer_prepare(pl_machine *machine, pl_buffer *buffer, int64_t count);
void pl_buffer_release(pl_machine *machine, pl_buffer *buffer);

/* moves.c */
pl_status pl_run_read(pl_frame *frame, const pl_op *op);
pl_status pl_run_write(pl_frame *frame, const pl_op *op);
pl_status pl_run_reshape(pl_frame *frame, const pl_op *op);
/* Before an update in place: makes the output hold what its destination input holds. */
pl_status pl_inherit(pl_frame *frame, const pl_op *op);
/* Stores a computed result, as far as its tensor says that it is valid. */
pl_status pl_store_result(pl_frame *frame, const pl_tensor *tensor, const pl_array *result);
/* Stores through the op's move attribute, and lets the tensor's valid extent cover the box. */
pl_status pl_store_moved(pl_frame *frame, const pl_op *op, const pl_array *values);
/* The extent that an op gives its first output when no input decides it. */
pl_status pl_extent_stated(pl_frame *frame, const pl_op *op, pl_dims *extent);

/* compute.c */
pl_status pl_run_kernel(pl_frame *frame, const pl_op *op);

/* rounding.c: these stand in for the plain steps when the run has a rounder. */
pl_status pl_rounder_evaluate(pl_machine *machine, const pl_kernel_call *plain);
/* Gives a copy, in scratch room. */
pl_status pl_rounder_constant(pl_machine *machine, const pl_constant *constant, pl_array *value);
/* For a move that converts or accumulates. */
void pl_rounder_move(const pl_machine *machine, const pl_array *source, pl_array *values);

/* ports.c */
pl_status pl_bind_arguments(pl_frame *entry);
pl_status pl_collect_outcasts(pl_frame *entry);

#endif
