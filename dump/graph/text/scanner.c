#include "graph/text/scanner.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

void pl_scanner_release(pl_scanner *scanner)
{
    pl_map_release(&scanner->sym_by_text);
    pl_text_release(&scanner->scratch);
    PL_VEC_FREE(&scanner->syms);
    PL_VEC_FREE(&scanner->ints);
}

bool pl_span_is(pl_span span, const char *word)
{
    return strncasecmp(span.chars, word, span.length) == 0 && !word[span.length];
}

const char *pl_span_intern(pl_span span)
{
    return pl_intern_span(span.chars, span.length);
}

static bool is_word_char(char character)
{
    unsigned char byte = (unsigned char)character;
    return byte >= 0x80 || isalnum(byte) || byte == '_' || byte == '.' || byte == '-';
}

bool pl_is_word(const char *text)
{
    const char *end = text;
    while (is_word_char(*end))
        end++;
    return end > text && !*end;
}

static bool is_blank(char character)
{
    return character == ' ' || character == '\t' || character == '\r';
}

void pl_scan_fail(pl_scanner *scanner, const char *format, ...)
{
    if (scanner->failed)
        return;
    va_list arguments;
    va_start(arguments, format);
    pl_error_set_at(scanner->err, scanner->path, scanner->start,
                    (size_t)(scanner->at - scanner->start), format, arguments);
    va_end(arguments);
    scanner->failed = true;
    scanner->at += strlen(scanner->at);
}

void pl_scan_expected(pl_scanner *scanner, const char *what)
{
    char next = pl_scan_peek(scanner);
    pl_span found = {scanner->at, strcspn(scanner->at, " \t\r\n")};
    if (!next)
        pl_scan_fail(scanner, "the file is cut short: expected %s", what);
    else if (next == '\n')
        pl_scan_fail(scanner, "expected %s, found the end of the line", what);
    else
        pl_scan_fail(scanner, "expected %s, found '%.*s'", what, PL_SPAN(found));
}

char pl_scan_peek(pl_scanner *scanner)
{
    while (is_blank(*scanner->at))
        scanner->at++;
    return *scanner->at;
}

bool pl_scan_take(pl_scanner *scanner, const char *literal)
{
    pl_scan_peek(scanner);
    const char *at = scanner->at;
    for (; *literal; literal++) {
        if (*literal == ' ') {
            while (is_blank(*at))
                at++;
        } else if (*at == *literal ||
                   tolower((unsigned char)*at) == tolower((unsigned char)*literal)) {
            at++;
        } else {
            return false;
        }
    }
    scanner->at = at;
    return true;
}

void pl_scan_expect(pl_scanner *scanner, const char *literal)
{
    if (!pl_scan_take(scanner, literal) && !scanner->failed)
        pl_scan_expected(scanner, pl_intern_format("'%s'", literal));
}

pl_span pl_scan_word(pl_scanner *scanner)
{
    pl_scan_peek(scanner);
    const char *start = scanner->at;
    while (is_word_char(*scanner->at))
        scanner->at++;
    return (pl_span){start, (size_t)(scanner->at - start)};
}

bool pl_scan_keyword(pl_scanner *scanner, const char *word)
{
    pl_span found = pl_scan_word(scanner);
    if (pl_span_is(found, word))
        return true;
    scanner->at = found.chars;
    return false;
}

/* The cursor is past the backslash. */
static char scan_escape(pl_scanner *scanner)
{
    const char *at = scanner->at;
    if (*at == '"' || *at == '\\')
        return *scanner->at++;
    if (*at == 'x' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
        scanner->at += 3;
        return (char)strtol((const char[]){at[1], at[2], 0}, NULL, 16);
    }
    return '\\';
}

const char *pl_scan_string(pl_scanner *scanner)
{
    if (!pl_scan_take(scanner, "\"")) {
        pl_span word = pl_scan_word(scanner);
        if (!word.length)
            pl_scan_expected(scanner, "a name or a string");
        return pl_span_intern(word);
    }
    pl_text_truncate(&scanner->scratch, 0);
    for (;;) {
        size_t plain = strcspn(scanner->at, "\"\\\n");
        pl_text_add_span(&scanner->scratch, scanner->at, plain);
        scanner->at += plain;
        if (*scanner->at != '\\')
            break;
        scanner->at++;
        pl_text_add_char(&scanner->scratch, scan_escape(scanner));
    }
    pl_scan_expect(scanner, "\"");
    return pl_intern(pl_text_string(&scanner->scratch));
}

uint64_t pl_scan_unsigned(pl_scanner *scanner)
{
    if (!isdigit((unsigned char)pl_scan_peek(scanner)))
        pl_scan_expected(scanner, "an integer");
    uint64_t value = 0;
    for (; isdigit((unsigned char)*scanner->at); scanner->at++) {
        if (__builtin_mul_overflow(value, 10U, &value) ||
            __builtin_add_overflow(value, (unsigned)(*scanner->at - '0'), &value)) {
            pl_scan_fail(scanner, "the integer does not fit in 64 bits");
            return 0;
        }
    }
    return value;
}

int64_t pl_scan_int(pl_scanner *scanner)
{
    bool negative = pl_scan_take(scanner, "-");
    uint64_t magnitude = pl_scan_unsigned(scanner);
    if (magnitude > (uint64_t)INT64_MAX + negative)
        pl_scan_fail(scanner, "the integer does not fit in 64 bits");
    return (int64_t)(negative ? 0 - magnitude : magnitude);
}

int pl_scan_small_int(pl_scanner *scanner)
{
    int64_t value = pl_scan_int(scanner);
    if (value >= INT_MIN && value <= INT_MAX)
        return (int)value;
    pl_scan_fail(scanner, "the integer does not fit in 32 bits");
    return 0;
}

double pl_scan_real(pl_scanner *scanner)
{
    bool at_line_end = pl_scan_peek(scanner) == '\n';
    char *end;
    double value = strtod(scanner->at, &end);
    if (at_line_end || end == scanner->at)
        pl_scan_expected(scanner, "a number");
    else
        scanner->at = end;
    return value;
}

static void skip_space(pl_scanner *scanner)
{
    while (pl_scan_peek(scanner) == '\n')
        scanner->at++;
}

bool pl_scan_more(pl_scanner *scanner, char closer, bool *first)
{
    skip_space(scanner);
    if (*scanner->at == closer) {
        scanner->at++;
        return false;
    }
    if (!*first && !pl_scan_take(scanner, ","))
        pl_scan_expected(scanner, pl_intern_format("',' or '%c'", closer));
    *first = false;
    skip_space(scanner);
    return !scanner->failed;
}

static pl_status parse_sym(pl_scanner *scanner, pl_span span, const pl_sym **sym, pl_error *err)
{
    uint64_t key = pl_hash_bytes(span.chars, span.length);
    *sym = pl_map_get(&scanner->sym_by_text, key);
    if (*sym)
        return PL_OK;
    pl_text_truncate(&scanner->scratch, 0);
    pl_text_add_span(&scanner->scratch, span.chars, span.length);
    const char *cursor = pl_text_string(&scanner->scratch);
    PL_TRY(pl_sym_parse(&cursor, sym, err));
    if (cursor[strspn(cursor, " \t\r")])
        return pl_fail(err, PL_BAD_INPUT, "unexpected '%.20s'", cursor);
    pl_map_put(&scanner->sym_by_text, key, *sym);
    return PL_OK;
}

const pl_sym *pl_span_sym(pl_scanner *scanner, pl_span span)
{
    const pl_sym *sym;
    return parse_sym(scanner, span, &sym, NULL) == PL_OK ? sym : NULL;
}

static const pl_sym *scan_expression(pl_scanner *scanner, bool ends_at_blank)
{
    pl_scan_peek(scanner);
    const char *end = scanner->at;
    for (size_t depth = 0; *end && *end != '\n' && *end != ']' && *end != '}'; end++) {
        if (!depth && (*end == ',' || *end == ')' || (ends_at_blank && is_blank(*end))))
            break;
        depth += (size_t)((*end == '(') - (*end == ')'));
    }
    pl_span span = {scanner->at, (size_t)(end - scanner->at)};
    const pl_sym *sym = NULL;
    pl_error cause;
    if (!*end && !ends_at_blank) {
        scanner->at = end;
        pl_scan_expected(scanner, "the rest of a list");
    } else if (span.length && parse_sym(scanner, span, &sym, &cause) != PL_OK) {
        pl_scan_fail(scanner, "bad expression '%.*s': %s", PL_SPAN(span), cause.message);
    } else {
        scanner->at = end;
    }
    return sym && !scanner->failed ? sym : pl_sym_unset();
}

const pl_sym *pl_scan_sym(pl_scanner *scanner)
{
    return scan_expression(scanner, true);
}

const pl_syms *pl_scan_syms(pl_scanner *scanner, const char *brackets)
{
    pl_scan_expect(scanner, (const char[]){brackets[0], 0});
    scanner->syms.count = 0;
    for (bool first = true; pl_scan_more(scanner, brackets[1], &first);)
        PL_PUSH(&scanner->syms, scan_expression(scanner, false));
    return pl_syms_of(scanner->syms.at, (int)scanner->syms.count);
}

const pl_ints *pl_scan_ints(pl_scanner *scanner)
{
    pl_scan_expect(scanner, "[");
    scanner->ints.count = 0;
    for (bool first = true; pl_scan_more(scanner, ']', &first);)
        PL_PUSH(&scanner->ints, pl_scan_int(scanner));
    return pl_ints_of(scanner->ints.at, (int)scanner->ints.count);
}
