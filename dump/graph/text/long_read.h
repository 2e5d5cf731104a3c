/* The state of reading one file in PyPTO's text grammar. */
#ifndef PL_GRAPH_TEXT_LONG_READ_H
#define PL_GRAPH_TEXT_LONG_READ_H

#include "graph/text/long_form.h"

/* One naming of a tensor. Entries later on the line add to it, and then it is resolved. */
typedef struct pl_mention {
    int64_t magic, raw_magic, subgraph;
    const pl_long_type *type; /* NULL on an input */
    bool placed, dummy;       /* placed: it has memories, as a port does not */
    pl_tensor fields;
} pl_mention;

typedef struct pl_long_reader {
    pl_scanner scan;
    pl_snapshot *snapshot;
    pl_constant_store *constants;
    pl_function *function;
    bool vendor, spaced;
    pl_map types, values; /* by their text */
    pl_arena arena;
    PL_VEC(int64_t) subgraphs; /* by a tensor's slot, as a vendor's text has them */
    PL_VEC(pl_mention) mentions;
    pl_tensor_list operands;
    pl_attr_list attrs, residue;
    pl_source source; /* these three are from the comments above the next op */
    int64_t column;
    pl_text comments;
} pl_long_reader;

/* [type] %magic@raw[(offset)]#(subgraph) */
pl_mention pl_mention_scan(pl_long_reader *reader, bool typed);
/* The fields of an entry, up to and with its closing brace. */
void pl_mention_scan_fields(pl_long_reader *reader, pl_mention *mention);
pl_tensor *pl_mention_resolve(pl_long_reader *reader, const pl_mention *mention);

/* The key of an entry's next field; false once it has taken the closing brace. */
bool pl_entry_next_field(pl_scanner *scanner, pl_span *key);
void pl_entry_reject_field(pl_scanner *scanner, pl_span key);

void pl_long_read_comment(pl_long_reader *reader);
void pl_long_read_op(pl_long_reader *reader);

#endif
