/* Values in our text, spelt so that each shows its kind: 3, 3.0, true, "text", [1, 2], [true],
 * (i*8), [n, 8] and fp32:0.5. A prefix settles the rest: sym:3, sym:[4, 8], bool:[], opaque:"". */
#ifndef PL_GRAPH_TEXT_VALUES_H
#define PL_GRAPH_TEXT_VALUES_H

#include "graph/text/scanner.h"
#include "ops/ops.h"

/* Given a `scalar_type` other than PL_DTYPE_UNKNOWN, a plain number is a scalar of that type. */
void pl_value_print(pl_text *text, const pl_attr *attr, pl_dtype scalar_type);
pl_attr pl_value_scan(pl_scanner *scanner, const char *key, pl_dtype scalar_type);

void pl_print_quoted(pl_text *text, const char *string);
/* Quoted unless it is a word. */
void pl_print_name(pl_text *text, const char *name);
void pl_print_ints(pl_text *text, const pl_ints *list);
void pl_print_range(pl_text *text, const pl_range *range);
void pl_print_bools(pl_text *text, const pl_ints *list);
/* A whole number gets ".0". */
void pl_print_real(pl_text *text, double value);
void pl_print_syms(pl_text *text, const pl_syms *list);

/* fp32[4,8]. When scanning, either part may be missing, and is then unknown or NULL. */
void pl_print_type(pl_text *text, pl_dtype dtype, const pl_ints *shape);
pl_type pl_scan_type(pl_scanner *scanner);

/* These take the name with or without PyPTO's prefix, and give false for any other word. */
bool pl_span_dtype(pl_span word, pl_dtype *dtype);
bool pl_span_memory(pl_span word, pl_memory *memory);
pl_memory pl_scan_memory(pl_scanner *scanner);
pl_pipe pl_scan_pipe(pl_scanner *scanner);
bool pl_scan_truth(pl_scanner *scanner);
/* A number, or a name, which stands for the hash that a leaf of that name has by default. */
uint64_t pl_scan_hash(pl_scanner *scanner);
uint64_t pl_hash_of_name(const char *name);

/* `names` ends in NULL. Gives the index of the one that comes next. */
int pl_scan_choice(pl_scanner *scanner, const char *const *names, const char *what);

#endif
