/* What the reader and the writer of PyPTO's text grammar agree on.
 *
 * Our dialect adds entries for what the grammar has no place for: #passloupe{} and #function{}
 * under the heading, #raw{} on a raw tensor, #tensor{} on a port, and #op{}, #move{}, #inN{} and
 * #outN{} on an op. Each holds fields as the short form spells them. */
#ifndef PL_GRAPH_TEXT_LONG_FORM_H
#define PL_GRAPH_TEXT_LONG_FORM_H

#include "graph/text/constant_fields.h"

/* The residue of a vendor's text. Each key is there only where the usual spelling would be wrong.
 */
#define PL_KEY_SPACED PL_TEXT_RESIDUE "spaced"     /* function: types as up to release 0.2.0 */
#define PL_KEY_SUBGRAPH PL_TEXT_RESIDUE "subgraph" /* tensor */
#define PL_KEY_DUMMY PL_TEXT_RESIDUE "dummy"       /* tensor */
#define PL_KEY_SCOPE PL_TEXT_RESIDUE "scope"       /* the rest are on ops */
#define PL_KEY_OPCODE PL_TEXT_RESIDUE "opcode"
#define PL_KEY_COLUMN PL_TEXT_RESIDUE "column" /* -1 for none */
#define PL_KEY_COMMENTS PL_TEXT_RESIDUE "comments"
#define PL_KEY_CALLEE PL_TEXT_RESIDUE "callee" /* what stands before the last hash */
#define PL_KEY_SYNC PL_TEXT_RESIDUE "sync"     /* it has an entry although all is zero */

typedef enum pl_entry_kind {
    PL_ENTRY_ATTRIBUTE,
    PL_ENTRY_SYNC,
    PL_ENTRY_TOKENS,
    PL_ENTRY_OP, /* these are only ours */
    PL_ENTRY_MOVE,
    PL_ENTRY_INPUT,
    PL_ENTRY_RESULT,
} pl_entry_kind;

/* What an unquoted key on an op's line stands for; `number` is that of an operand. */
pl_entry_kind pl_entry_named(pl_span key, int *number);

/* <32x32xDT_FP32 / nx32xDT_FP32> */
typedef struct pl_long_type {
    pl_dtype dtype;
    bool nz, spaced;
    const pl_ints *shape;
    const pl_syms *valid_shape;
} pl_long_type;

/* `known` caches types by their text, in the arena. */
const pl_long_type *pl_long_type_scan(pl_scanner *scanner, pl_map *known, pl_arena *arena);
void pl_long_type_print(pl_text *text, const pl_long_type *type);

/* Gives false, having read nothing, unless a move comes next. */
bool pl_long_move_scan(pl_scanner *scanner, pl_move *move);
void pl_long_move_print(pl_text *text, const pl_move *move);
void pl_long_memory_print(pl_text *text, pl_memory memory);

/* A vendor's values have no types and no escapes. The cursor goes from past the opening brace to
 * past the closing one. */
pl_span pl_vendor_value_span(pl_scanner *scanner);
pl_attr pl_vendor_value(pl_scanner *scanner, const char *key, pl_span value);
void pl_vendor_value_print(pl_text *text, const pl_attr *attr);

/* That of its first producer, else of its first consumer. */
static inline int pl_tensor_subgraph(const pl_tensor *tensor)
{
    const pl_use *use = tensor->producers.first ? tensor->producers.first : tensor->consumers.first;
    return use ? use->op->subgraph : -1;
}

static inline const char *pl_opcode_prefix(const pl_function *function)
{
    return function->level == PL_LEVEL_TENSOR ? "" : "TILE_";
}

#endif
