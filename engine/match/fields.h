/* What differs between two versions of one op, field by field, in words that a person reads. */
#ifndef PL_MATCH_FIELDS_H
#define PL_MATCH_FIELDS_H

#include "ir/function.h"

/* Bits, so that the kinds of several changes make a set. */
typedef enum pl_change_kind {
    PL_CHANGE_OP = 1 << 0,         /* the opcode, an attribute, an offset, a CALL's words */
    PL_CHANGE_WIRING = 1 << 1,     /* an operand is another tensor */
    PL_CHANGE_TENSOR = 1 << 2,     /* the type, valid shape or memory of an operand */
    PL_CHANGE_PLACE = 1 << 3,      /* subgraph, buffer, address, step in the schedule */
    PL_CHANGE_ANNOTATION = 1 << 4, /* bookkeeping and renumbering, with no effect on values */
    PL_CHANGE_REAL = PL_CHANGE_ANNOTATION - 1,
} pl_change_kind;

/* The strings are interned, and may hold any character of the input. */
typedef struct pl_change {
    pl_change_kind kind;
    const char *field;          /* "row offset", "input 1", "op_attr_axis" */
    const char *topic;          /* the field without its axis or operand: "offset" */
    const char *before, *after; /* NULL on the side that lacks the field */
} pl_change;
typedef PL_VEC(pl_change) pl_change_list;

/* For two snapshots of one run, where equal magics mean the same thing. Appends the changes, real
 * ones first, and returns their kinds. With a NULL list it only does the latter, much faster.
 * A tensor's own fields are reported on its producer, or on its readers if it has none. */
unsigned pl_op_changes(const pl_op *before, const pl_op *after, pl_change_list *changes);
/* "row offset 32 -> 24", "memory set to UB", "op_attr_atomic_add 1 dropped". Interned. */
const char *pl_change_text(const pl_change *change);

/* Numbers that only tell things apart, and that a pass or another run may hand out differently. */
typedef enum pl_number_kind {
    PL_NUMBER_INPUT, /* these two are tensor magics */
    PL_NUMBER_OUTPUT,
    PL_NUMBER_BUFFER,
    PL_NUMBER_ALLOCATION,
    PL_NUMBER_STORAGE,
    PL_NUMBER_SUBGRAPH,
    PL_NUMBER_CALLEE,
    PL_NUMBER_SYMBOL,      /* the m of sym_m_dim_k */
    PL_NUMBER_CALL_BUFFER, /* a raw magic inside a CALL's words */
} pl_number_kind;

typedef struct pl_numbering {
    bool (*same)(void *context, pl_number_kind kind, int64_t before, int64_t after);
    void *context;
    /* Within a run, symbols and CALL words are compared as written, and a renumbered subgraph or
     * allocation is an annotation. */
    bool same_run;
} pl_numbering;

/* pl_op_changes, where `numbering` says which numbers stand for the same thing. */
unsigned pl_op_changes_under(const pl_numbering *numbering, const pl_op *before, const pl_op *after,
                             pl_change_list *changes);

/* A hash of every field that a real change can touch, leaving out those numbers. `cache` starts as
 * {0} and saves hashing a shared value twice. */
uint64_t pl_op_label(const pl_op *op, pl_map *cache);
/* The same of only the attributes. */
uint64_t pl_attrs_label(const pl_attrs *attrs, pl_map *cache);

#endif
