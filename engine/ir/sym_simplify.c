/* The simplifier. Sums become a canonical list of terms, so that equal offsets built in different
 * orders are the same pointer, and a min or max drops the operands that cannot win. */
#include "ir/sym.h"

#include "base/memory.h"

#include <string.h>

typedef struct term {
    const pl_sym *atom;
    uint64_t factor; /* unsigned, so that it wraps as evaluation does */
} term;

typedef struct sum {
    PL_VEC(term) terms;
    uint64_t constant;
} sum;

typedef PL_VEC(const pl_sym *) sym_list;

static const pl_sym *binary(pl_sym_kind kind, const pl_sym *a, const pl_sym *b)
{
    return pl_sym_operator(kind, (const pl_sym *[]){a, b}, 2);
}

static void add_term(sum *total, const pl_sym *sym, uint64_t factor)
{
    int64_t value;
    if (pl_sym_is_int(sym, &value)) {
        total->constant += factor * (uint64_t)value;
    } else if (sym->kind == PL_SYM_ADD || sym->kind == PL_SYM_SUB || sym->kind == PL_SYM_PLUS) {
        for (int i = 0; i < sym->count; i++)
            add_term(total, sym->args[i], i && sym->kind == PL_SYM_SUB ? -factor : factor);
    } else if (sym->kind == PL_SYM_NEGATE && sym->count == 1) {
        add_term(total, sym->args[0], -factor);
    } else if (sym->kind == PL_SYM_MUL && sym->count == 2 && pl_sym_is_int(sym->args[1], &value)) {
        add_term(total, sym->args[0], factor * (uint64_t)value);
    } else if (sym->kind == PL_SYM_MUL && sym->count == 2 && pl_sym_is_int(sym->args[0], &value)) {
        add_term(total, sym->args[1], factor * (uint64_t)value);
    } else {
        for (size_t i = 0; i < total->terms.count; i++) {
            if (total->terms.at[i].atom == sym) {
                total->terms.at[i].factor += factor;
                return;
            }
        }
        PL_PUSH(&total->terms, (term){sym, factor});
    }
}

static int compare_syms(const pl_sym *a, const pl_sym *b)
{
    if (a->kind != b->kind)
        return PL_COMPARE(a->kind, b->kind);
    if (a->name != b->name)
        return strcmp(a->name, b->name);
    return PL_COMPARE(pl_interned_hash(a), pl_interned_hash(b));
}

static int by_sym(const void *a, const void *b)
{
    return compare_syms(*(const pl_sym *const *)a, *(const pl_sym *const *)b);
}

static int added_terms_first(const void *left, const void *right)
{
    const term *a = left, *b = right;
    int order = PL_COMPARE((int64_t)a->factor < 0, (int64_t)b->factor < 0);
    return order ? order : compare_syms(a->atom, b->atom);
}

/* a * a_factor + b * b_factor */
static const pl_sym *linear(const pl_sym *a, int64_t a_factor, const pl_sym *b, int64_t b_factor)
{
    sum total = {0};
    add_term(&total, a, (uint64_t)a_factor);
    add_term(&total, b, (uint64_t)b_factor);
    PL_SORT(&total.terms, added_terms_first);
    const pl_sym *result = NULL;
    for (size_t i = 0; i < total.terms.count; i++) {
        term part = total.terms.at[i];
        if (!part.factor)
            continue;
        bool negative = (int64_t)part.factor < 0;
        int64_t size = (int64_t)(negative ? -part.factor : part.factor);
        const pl_sym *scaled =
            size == 1 ? part.atom : binary(PL_SYM_MUL, part.atom, pl_sym_int(size));
        if (negative && !result) {
            result = pl_sym_int((int64_t)total.constant);
            total.constant = 0;
        }
        result = result ? binary(negative ? PL_SYM_SUB : PL_SYM_ADD, result, scaled) : scaled;
    }
    PL_VEC_FREE(&total.terms);
    if (!result || !total.constant)
        return result ? result : pl_sym_int((int64_t)total.constant);
    return (int64_t)total.constant < 0
               ? binary(PL_SYM_SUB, result, pl_sym_int((int64_t)-total.constant))
               : binary(PL_SYM_ADD, result, pl_sym_int((int64_t)total.constant));
}

const pl_sym *pl_sym_add(const pl_sym *a, const pl_sym *b)
{
    return linear(a, 1, b, 1);
}

const pl_sym *pl_sym_sub(const pl_sym *a, const pl_sym *b)
{
    return linear(a, 1, b, -1);
}

const pl_sym *pl_sym_mul(const pl_sym *a, const pl_sym *b)
{
    int64_t factor;
    if (pl_sym_is_int(b, &factor))
        return linear(a, factor, b, 0);
    if (pl_sym_is_int(a, &factor))
        return linear(b, factor, a, 0);
    return compare_syms(a, b) <= 0 ? binary(PL_SYM_MUL, a, b) : binary(PL_SYM_MUL, b, a);
}

/* PL_SYM_MIN or PL_SYM_MAX for any spelling of one; otherwise the node's own kind. */
static pl_sym_kind bound_kind(const pl_sym *sym)
{
    bool pair = sym->kind == PL_SYM_CALL && sym->count == 2;
    if (sym->kind == PL_SYM_MIN_OF_TWO || (pair && strcmp(sym->name, "RUNTIME_Min") == 0))
        return PL_SYM_MIN;
    if (sym->kind == PL_SYM_MAX_OF_TWO || (pair && strcmp(sym->name, "RUNTIME_Max") == 0))
        return PL_SYM_MAX;
    return sym->kind;
}

/* True only if a <= b whatever the symbols are. `effort` bounds the search. */
static bool surely_at_most(const pl_sym *a, const pl_sym *b, int effort)
{
    int64_t gap;
    if (pl_sym_is_int(pl_sym_sub(b, a), &gap))
        return gap >= 0;
    for (int side = 0; side < 2 && effort > 0; side++) {
        const pl_sym *opened = side ? b : a;
        pl_sym_kind kind = bound_kind(opened);
        if ((kind != PL_SYM_MIN && kind != PL_SYM_MAX) || opened->count == 0 || opened->count > 4)
            continue;
        int holding = 0;
        for (int i = 0; i < opened->count; i++)
            holding +=
                surely_at_most(side ? a : opened->args[i], side ? opened->args[i] : b, effort - 1);
        bool one_is_enough = kind == (side ? PL_SYM_MAX : PL_SYM_MIN);
        if (holding >= (one_is_enough ? 1 : opened->count))
            return true;
    }
    return false;
}

static void add_candidate(sym_list *kept, pl_sym_kind kind, const pl_sym *sym)
{
    enum { EFFORT = 3 };
    if (bound_kind(sym) == kind && sym->count > 0) {
        for (int i = 0; i < sym->count; i++)
            add_candidate(kept, kind, sym->args[i]);
        return;
    }
    bool least = kind == PL_SYM_MIN;
    for (size_t i = 0; i < kept->count; i++)
        if (surely_at_most(least ? kept->at[i] : sym, least ? sym : kept->at[i], EFFORT))
            return;
    for (size_t i = kept->count; i-- > 0;) {
        if (surely_at_most(least ? sym : kept->at[i], least ? kept->at[i] : sym, EFFORT)) {
            const pl_sym *last = PL_POP(kept);
            kept->at[i] = last;
        }
    }
    PL_PUSH(kept, sym);
}

static const pl_sym *bound(pl_sym_kind kind, const pl_sym *a, const pl_sym *b)
{
    if (a->kind == PL_SYM_INT && b->kind == PL_SYM_INT)
        return (a->value < b->value) == (kind == PL_SYM_MIN) ? a : b;
    sym_list kept = {0};
    add_candidate(&kept, kind, a);
    add_candidate(&kept, kind, b);
    PL_SORT(&kept, by_sym);
    const pl_sym *result =
        kept.count == 1 ? kept.at[0] : pl_sym_operator(kind, kept.at, (int)kept.count);
    PL_VEC_FREE(&kept);
    return result;
}

const pl_sym *pl_sym_min(const pl_sym *a, const pl_sym *b)
{
    return bound(PL_SYM_MIN, a, b);
}

const pl_sym *pl_sym_max(const pl_sym *a, const pl_sym *b)
{
    return bound(PL_SYM_MAX, a, b);
}

const pl_sym *pl_sym_window(const pl_sym *valid, const pl_sym *offset, int64_t size)
{
    const pl_sym *left = pl_sym_max(pl_sym_sub(valid, offset), pl_sym_int(0));
    return size < 0 ? left : pl_sym_min(left, pl_sym_int(size));
}

static const pl_sym *simplify_operands(void *parent, const pl_sym *node)
{
    return node == parent ? NULL : pl_sym_simplify(node);
}

const pl_sym *pl_sym_simplify(const pl_sym *sym)
{
    if (sym->count == 0)
        return sym;
    sym = pl_sym_replace(sym, simplify_operands, (void *)sym);
    const pl_sym *const *args = sym->args;
    pl_sym_kind kind = bound_kind(sym);
    int64_t value;
    if (kind == PL_SYM_ADD || kind == PL_SYM_SUB || kind == PL_SYM_PLUS || kind == PL_SYM_NEGATE)
        return linear(sym, 1, pl_sym_int(0), 0);
    if (kind == PL_SYM_MUL || kind == PL_SYM_MIN || kind == PL_SYM_MAX) {
        const pl_sym *result = args[0];
        for (int i = 1; i < sym->count; i++)
            result =
                kind == PL_SYM_MUL ? pl_sym_mul(result, args[i]) : bound(kind, result, args[i]);
        return result;
    }
    if (pl_sym_evaluate(sym, NULL, NULL, &value, NULL) == PL_OK)
        return pl_sym_int(value);
    if (kind == PL_SYM_DIV && sym->count == 2 && args[1] == pl_sym_int(1))
        return args[0];
    if (kind == PL_SYM_CALL && sym->count == 3 && pl_sym_is_int(args[2], &value) && value >= 0 &&
        strcmp(sym->name, "RUNTIME_GetViewValidShapeDim") == 0)
        return pl_sym_window(args[0], args[1], value);
    return sym;
}
