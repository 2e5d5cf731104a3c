/* Reads the tokens of a .tifwkgr file. The first failure is kept and moves the cursor to the end,
 * so a parser may carry on with the harmless values that it is then given and look at `failed`
 * later. */
#ifndef PL_GRAPH_TEXT_SCANNER_H
#define PL_GRAPH_TEXT_SCANNER_H

#include "base/map.h"
#include "base/memory.h"
#include "ir/sym.h"

typedef struct pl_span {
    const char *chars;
    size_t length;
} pl_span;

/* For "%.*s", cut to what suits a message. */
#define PL_SPAN(span) (int)PL_MIN((span).length, 60), (span).chars

typedef struct pl_scanner {
    const char *path, *start, *at;
    bool failed;
    pl_error *err;
    pl_map sym_by_text; /* a file repeats a few expressions many times */
    int64_t made_up;    /* elements of the constants that were filled or drawn at random */
    pl_text scratch;
    PL_VEC(const pl_sym *) syms;
    PL_VEC(int64_t) ints;
} pl_scanner;

void pl_scanner_release(pl_scanner *scanner);
/* Whether the span is that word, in any letter case. */
bool pl_span_is(pl_span span, const char *word);
const char *pl_span_intern(pl_span span);
/* Whether pl_scan_word would read all of it. */
bool pl_is_word(const char *text);

void pl_scan_fail(pl_scanner *scanner, const char *format, ...) PL_PRINTF(2, 3);
/* Fails with "expected WHAT, found ...". */
void pl_scan_expected(pl_scanner *scanner, const char *what);

/* Everything below first skips blanks, but not line breaks. */
char pl_scan_peek(pl_scanner *scanner);
/* Letter case does not matter, and a blank in the literal stands for any number of them. */
bool pl_scan_take(pl_scanner *scanner, const char *literal);
void pl_scan_expect(pl_scanner *scanner, const char *literal);
/* Takes the word only if it is whole. */
bool pl_scan_keyword(pl_scanner *scanner, const char *word);
/* Empty if there is none. */
pl_span pl_scan_word(pl_scanner *scanner);
/* A quoted string or a word, interned. */
const char *pl_scan_string(pl_scanner *scanner);
int64_t pl_scan_int(pl_scanner *scanner);
int pl_scan_small_int(pl_scanner *scanner);
uint64_t pl_scan_unsigned(pl_scanner *scanner);
double pl_scan_real(pl_scanner *scanner);

/* Steps through a list after its opening bracket: for (first = true; more(..., &first);). */
bool pl_scan_more(pl_scanner *scanner, char closer, bool *first);
/* An expression without blanks outside its parentheses. */
const pl_sym *pl_scan_sym(pl_scanner *scanner);
/* NULL if the span is not exactly one expression; that is no failure. */
const pl_sym *pl_span_sym(pl_scanner *scanner, pl_span span);
/* `brackets` is "[]" or "()". */
const pl_syms *pl_scan_syms(pl_scanner *scanner, const char *brackets);
const pl_ints *pl_scan_ints(pl_scanner *scanner);

#endif
