/* Symbolic scalars: interned int64 expressions for offsets, valid extents and loop bounds. */
#ifndef PL_IR_SYM_H
#define PL_IR_SYM_H

#include "base/intern.h"
#include "base/text.h"

/* Readers refuse deeper expressions, which is what makes recursion over one safe. */
enum { PL_SYM_MAX_DEPTH = 512 };

typedef enum pl_sym_kind {
    /* Operators, numbered as in PyPTO's JSON. */
    PL_SYM_PLUS,
    PL_SYM_NEGATE,
    PL_SYM_NOT,
    PL_SYM_ADD,
    PL_SYM_SUB,
    PL_SYM_MUL,
    PL_SYM_DIV,
    PL_SYM_MOD,
    PL_SYM_EQ,
    PL_SYM_NE,
    PL_SYM_LT,
    PL_SYM_LE,
    PL_SYM_GT,
    PL_SYM_GE,
    PL_SYM_MIN_OF_TWO,
    PL_SYM_MAX_OF_TWO,
    PL_SYM_CALL, /* `name` applied to the arguments */
    PL_SYM_MIN,
    PL_SYM_MAX,
    PL_SYM_AND,
    PL_SYM_OR,
    /* Leaves. */
    PL_SYM_INT,
    PL_SYM_NAME,
    PL_SYM_CALL_WORD, /* word `value` of the argument array of the running CALL */
    PL_SYM_UNSET,
} pl_sym_kind;

typedef struct pl_sym {
    pl_sym_kind kind;
    int depth;
    int64_t value;
    const char *name;
    int count;
    const struct pl_sym *args[];
} pl_sym;

/* An interned list, usually one item per axis. */
typedef struct pl_syms {
    int count;
    const pl_sym *at[];
} pl_syms;

/* These build exactly what they are given, as a reader must. */
const pl_sym *pl_sym_int(int64_t value);
const pl_sym *pl_sym_name(const char *name);
const pl_sym *pl_sym_call_word(int64_t index);
const pl_sym *pl_sym_unset(void);
const pl_sym *pl_sym_call(const char *name, const pl_sym *const *args, int count);
const pl_sym *pl_sym_operator(pl_sym_kind kind, const pl_sym *const *args, int count);

/* These simplify: constants fold, like terms of a sum merge, nested bounds flatten. */
const pl_sym *pl_sym_simplify(const pl_sym *sym);
const pl_sym *pl_sym_add(const pl_sym *a, const pl_sym *b);
const pl_sym *pl_sym_sub(const pl_sym *a, const pl_sym *b);
const pl_sym *pl_sym_mul(const pl_sym *a, const pl_sym *b);
const pl_sym *pl_sym_min(const pl_sym *a, const pl_sym *b);
const pl_sym *pl_sym_max(const pl_sym *a, const pl_sym *b);
/* How much of a window is valid: clamp(valid - offset, 0, size). */
const pl_sym *pl_sym_window(const pl_sym *valid, const pl_sym *offset, int64_t size);

/* `value` may be NULL. */
bool pl_sym_is_int(const pl_sym *sym, int64_t *value);

/* Rebuilds an expression from the top. `replace` returns a node's substitute, or NULL to descend.
 */
typedef const pl_sym *pl_sym_replacer(void *context, const pl_sym *node);
const pl_sym *pl_sym_replace(const pl_sym *sym, pl_sym_replacer *replace, void *context);

/* Evaluation knows the operators and the pure RUNTIME_ functions (Min, Max, Eq, Ne, And, Select,
 * TernaryOP, IsLoopBegin, IsLoopEnd, GetViewValidShapeDim). Names, call words and all other calls
 * go to `resolve`, with their arguments unevaluated. With no resolver they are PL_UNDECIDED. */
typedef pl_status pl_sym_resolver(void *context, const pl_sym *node, int64_t *value, pl_error *err);
pl_status pl_sym_evaluate(const pl_sym *sym, pl_sym_resolver *resolve, void *context,
                          int64_t *value, pl_error *err);

/* The notation of .tifwkgr files, which is also valid C. An unset value prints as nothing. */
void pl_sym_print(pl_text *text, const pl_sym *sym);
const char *pl_sym_text(const pl_sym *sym);
/* Reads the longest expression at *cursor, with C's precedence, and moves past it. */
pl_status pl_sym_parse(const char **cursor, const pl_sym **out, pl_error *err);

const pl_syms *pl_syms_of(const pl_sym *const *items, int count);
const pl_syms *pl_syms_from_ints(const pl_ints *values);
/* NULL unless every item is an integer. */
const pl_ints *pl_syms_to_ints(const pl_syms *list);
const pl_syms *pl_syms_with(const pl_syms *list, int index, const pl_sym *item);
/* "[(i*8), 0]", interned. */
const char *pl_syms_text(const pl_syms *list);

#endif
