/* The encodings inside a JSON snapshot, each with its reader beside its writer. */
#ifndef PL_GRAPH_JSON_CODEC_H
#define PL_GRAPH_JSON_CODEC_H

#include "graph/json/document.h"

/* Who wrote a function, as far as that changes the meaning of its JSON. */
typedef struct pl_dialect {
    bool vendor;
    bool swapped_fp8;    /* before August 2026 the two 8-bit floats had each other's number */
    bool fewer_memories; /* in release 0.1.0 the unknown memory is 21 */
} pl_dialect;

/* A vendor's release shows in the tuning keys of its functions, which are in their residue. */
pl_dialect pl_dialect_of(bool vendor, const pl_attrs *function_extra);
/* A number that is not known gives the UNKNOWN value. */
pl_dtype pl_dtype_numbered(pl_dialect dialect, int64_t number);
int pl_dtype_number(pl_dialect dialect, pl_dtype dtype);
pl_memory pl_memory_numbered(pl_dialect dialect, int64_t number);
int pl_memory_number(pl_dialect dialect, pl_memory memory);

/* The `use` of pl_json_key. */
enum {
    PL_USE_SYM = 1,
    PL_USE_SYMS,
    PL_USE_ATTRS,
    PL_USE_RESIDUE,
    PL_USE_MEMORIES,
    PL_USE_SYNC,
    PL_USE_TOKENS,
    PL_USE_MOVE, /* and the numbers that follow, one for each layout */
};

const pl_sym *pl_json_sym(pl_json *json, const cJSON *node);
void pl_json_print_sym(pl_text *text, const pl_sym *sym);
/* NULL for an absent or empty list. */
const pl_syms *pl_json_syms(pl_json *json, const cJSON *node);
void pl_json_print_syms(pl_text *text, const pl_syms *list);
/* NULL prints as an empty list. */
void pl_json_print_ints(pl_text *text, const pl_ints *list);
/* In a string if it is not finite. */
void pl_json_print_real(pl_text *text, double value);

const pl_attrs *pl_json_attrs(pl_json *json, pl_dialect dialect, const cJSON *node);
void pl_json_print_attrs(pl_text *text, pl_dialect dialect, const pl_attrs *attrs);
void pl_json_print_value(pl_text *text, pl_dialect dialect, const pl_attr *attr);
/* The members that are not used, as residue. Of `shared`, if there is one, the object that remains
 * without the members named in `modelled`. */
const pl_attrs *pl_json_residue(pl_json *json, const cJSON *members, const cJSON *shared,
                                const char *const *modelled, size_t modelled_count);

/* The positional `attr`. Its layout follows from the opcode, unless `kind` is not PL_MOVE_NONE.
 * `ranks`, if given, counts a copy's shape and raw shape. False if it fits no layout. */
bool pl_json_move(pl_json *json, pl_dialect dialect, const cJSON *node, pl_move_kind kind,
                  const pl_ints *ranks, pl_op *op);
void pl_json_print_move(pl_text *text, pl_dialect dialect, const pl_move *move);
bool pl_json_call(pl_json *json, const cJSON *node, pl_call *call);
void pl_json_print_call(pl_text *text, const pl_call *call);

#endif
