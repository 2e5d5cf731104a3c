/* Symbolic scalars as text, both ways. */
#include "ir/sym.h"

#include "base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

/* A spelling comes before any that is a prefix of it. Prefix operators have no precedence. */
static const struct {
    const char *spelling;
    pl_sym_kind kind;
    int precedence;
} operators[] = {
    {"||", PL_SYM_OR, 1}, {"&&", PL_SYM_AND, 2}, {"==", PL_SYM_EQ, 3}, {"!=", PL_SYM_NE, 3},
    {"<=", PL_SYM_LE, 4}, {">=", PL_SYM_GE, 4},  {"<", PL_SYM_LT, 4},  {">", PL_SYM_GT, 4},
    {"+", PL_SYM_ADD, 5}, {"-", PL_SYM_SUB, 5},  {"*", PL_SYM_MUL, 6}, {"/", PL_SYM_DIV, 6},
    {"%", PL_SYM_MOD, 6}, {"+", PL_SYM_PLUS},    {"-", PL_SYM_NEGATE}, {"!", PL_SYM_NOT},
};

static const char least_name[] = "RUNTIME_Min", most_name[] = "RUNTIME_Max";
static const char call_word_suffix[] = "(index)";

static void print_bound(pl_text *text, const pl_sym *sym, const char *name)
{
    for (int i = 1; i < sym->count; i++) {
        pl_text_add(text, name);
        pl_text_add_char(text, '(');
    }
    for (int i = 0; i < sym->count; i++) {
        pl_text_add(text, i ? ", " : "");
        pl_sym_print(text, sym->args[i]);
        pl_text_add(text, i ? ")" : "");
    }
}

static void print_operands(pl_text *text, const pl_sym *sym, const char *prefix,
                           const char *separator)
{
    pl_text_add_char(text, '(');
    for (int i = 0; i < sym->count; i++) {
        pl_text_add(text, i ? separator : prefix);
        pl_sym_print(text, sym->args[i]);
    }
    pl_text_add_char(text, ')');
}

void pl_sym_print(pl_text *text, const pl_sym *sym)
{
    switch (sym->kind) {
    case PL_SYM_INT:
        pl_text_add_int(text, sym->value);
        break;
    case PL_SYM_CALL_WORD:
        pl_text_add_int(text, sym->value);
        pl_text_add(text, call_word_suffix);
        break;
    case PL_SYM_NAME:
        pl_text_add(text, sym->name);
        break;
    case PL_SYM_CALL:
        pl_text_add(text, sym->name);
        print_operands(text, sym, "", ",");
        break;
    case PL_SYM_MIN:
    case PL_SYM_MIN_OF_TWO:
        print_bound(text, sym, least_name);
        break;
    case PL_SYM_MAX:
    case PL_SYM_MAX_OF_TWO:
        print_bound(text, sym, most_name);
        break;
    default:
        for (size_t i = 0; i < PL_COUNT_OF(operators); i++)
            if (operators[i].kind == sym->kind)
                print_operands(text, sym, operators[i].precedence ? "" : operators[i].spelling,
                               operators[i].spelling);
    }
}

const char *pl_sym_text(const pl_sym *sym)
{
    pl_text text = {0};
    pl_sym_print(&text, sym);
    return pl_text_intern(&text);
}

const char *pl_syms_text(const pl_syms *list)
{
    pl_text text = {0};
    pl_text_add_char(&text, '[');
    for (int i = 0; list && i < list->count; i++) {
        pl_text_add(&text, i ? ", " : "");
        pl_sym_print(&text, list->at[i]);
    }
    pl_text_add_char(&text, ']');
    return pl_text_intern(&text);
}

typedef struct parser {
    const char *at;
    int nesting;
    pl_error *err;
} parser;

typedef PL_VEC(const pl_sym *) sym_list;

static pl_status parse_expression(parser *p, int least_precedence, const pl_sym **out);

static const char *past_blanks(const char *at)
{
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

static bool accept(parser *p, const char *word)
{
    const char *at = past_blanks(p->at);
    if (*at != *word || !pl_starts_with(at, word))
        return false;
    p->at = at + strlen(word);
    return true;
}

static pl_status expected(const parser *p, const char *what)
{
    const char *at = past_blanks(p->at);
    int shown = (int)PL_MIN(strcspn(at, "\r\n"), 20);
    return shown ? pl_fail(p->err, PL_BAD_INPUT, "expected %s, found \"%.*s\"", what, shown, at)
                 : pl_fail(p->err, PL_BAD_INPUT, "expected %s, found the end of the line", what);
}

static pl_status too_deep(const parser *p)
{
    return pl_fail(p->err, PL_BAD_INPUT, "an expression is nested more than %d deep",
                   PL_SYM_MAX_DEPTH);
}

static bool in_name(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character == '$' ||
           (unsigned char)character >= 0x80;
}

static pl_status parse_number(parser *p, const pl_sym **out)
{
    char *end;
    errno = 0;
    int64_t value = *p->at == '-' ? strtoll(p->at, &end, 10) : (int64_t)strtoull(p->at, &end, 10);
    if (errno)
        return expected(p, "a 64-bit integer");
    /* Generated C marks wide literals. */
    p->at = end + strspn(end, "UL");
    *out = accept(p, call_word_suffix) ? pl_sym_call_word(value) : pl_sym_int(value);
    return PL_OK;
}

static pl_status parse_arguments(parser *p, sym_list *args)
{
    if (accept(p, ")"))
        return PL_OK;
    do {
        const pl_sym *arg = NULL;
        PL_TRY(parse_expression(p, 1, &arg));
        PL_PUSH(args, arg);
    } while (accept(p, ","));
    return accept(p, ")") ? PL_OK : expected(p, "',' or ')'");
}

/* A min or max of many operands is printed as a nest of pairs, which this undoes. */
static const pl_sym *join_bound(pl_sym_kind kind, const sym_list *args)
{
    const pl_sym *first = args->at[0];
    sym_list joined = {0};
    for (int i = 0; first->kind == kind && i < first->count; i++)
        PL_PUSH(&joined, first->args[i]);
    for (size_t i = first->kind == kind; i < args->count; i++)
        PL_PUSH(&joined, args->at[i]);
    const pl_sym *bound = pl_sym_operator(kind, joined.at, (int)joined.count);
    PL_VEC_FREE(&joined);
    return bound;
}

static pl_status parse_name(parser *p, const pl_sym **out)
{
    const char *start = p->at;
    while (in_name(*p->at))
        p->at++;
    const char *name = pl_intern_span(start, (size_t)(p->at - start));
    if (!accept(p, "(")) {
        *out = pl_sym_name(name);
        return PL_OK;
    }
    sym_list args = {0};
    pl_status status = parse_arguments(p, &args);
    bool least = strcmp(name, least_name) == 0 || strcmp(name, "min") == 0;
    bool most = strcmp(name, most_name) == 0 || strcmp(name, "max") == 0;
    *out = args.count >= 2 && (least || most) ? join_bound(least ? PL_SYM_MIN : PL_SYM_MAX, &args)
                                              : pl_sym_call(name, args.at, (int)args.count);
    PL_VEC_FREE(&args);
    return status;
}

static pl_status parse_operand(parser *p, const pl_sym **out)
{
    enum { TIGHTEST = 7 };
    p->at = past_blanks(p->at);
    if (isdigit((unsigned char)p->at[*p->at == '-']))
        return parse_number(p, out);
    if (in_name(*p->at))
        return parse_name(p, out);
    if (accept(p, "(")) {
        PL_TRY(parse_expression(p, 1, out));
        return accept(p, ")") ? PL_OK : expected(p, "')'");
    }
    for (size_t i = 0; i < PL_COUNT_OF(operators); i++) {
        if (!operators[i].precedence && accept(p, operators[i].spelling)) {
            PL_TRY(parse_expression(p, TIGHTEST, out));
            *out = pl_sym_operator(operators[i].kind, out, 1);
            return PL_OK;
        }
    }
    return expected(p, "a number, a name or '('");
}

/* Whether an operand follows, so that the '>' that closes a type is not taken for an operator. */
static bool operand_follows(const char *at)
{
    at = past_blanks(at);
    return in_name(*at) || (*at && strchr("(+-!", *at));
}

static pl_status parse_expression(parser *p, int least_precedence, const pl_sym **out)
{
    if (++p->nesting > 2 * PL_SYM_MAX_DEPTH)
        return too_deep(p);
    PL_TRY(parse_operand(p, out));
    while ((*out)->depth <= PL_SYM_MAX_DEPTH) {
        parser ahead = *p;
        size_t i = 0;
        while (operators[i].precedence && !accept(&ahead, operators[i].spelling))
            i++;
        if (operators[i].precedence < least_precedence || !operand_follows(ahead.at)) {
            p->nesting--;
            return PL_OK;
        }
        p->at = ahead.at;
        const pl_sym *pair[2] = {*out};
        PL_TRY(parse_expression(p, operators[i].precedence + 1, &pair[1]));
        *out = pl_sym_operator(operators[i].kind, pair, 2);
    }
    return too_deep(p);
}

pl_status pl_sym_parse(const char **cursor, const pl_sym **out, pl_error *err)
{
    parser p = {.at = *cursor, .err = err};
    pl_status status = parse_expression(&p, 1, out);
    *cursor = p.at;
    return status;
}
