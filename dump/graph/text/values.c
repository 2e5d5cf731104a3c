#include "graph/text/values.h"

#include <ctype.h>
#include <strings.h>

void pl_print_quoted(pl_text *text, const char *string)
{
    pl_text_add_char(text, '"');
    const char *plain = string;
    for (const char *at = string; *at; at++) {
        unsigned char byte = (unsigned char)*at;
        /* Braces are escaped so that a #key{} entry always ends at the first one. */
        if (byte >= ' ' && byte != 0x7f && byte != '"' && byte != '\\' && byte != '{' &&
            byte != '}')
            continue;
        pl_text_add_span(text, plain, (size_t)(at - plain));
        plain = at + 1;
        if (byte == '"' || byte == '\\')
            pl_text_add_span(text, (const char[]){'\\', *at}, 2);
        else
            pl_text_printf(text, "\\x%02x", byte);
    }
    pl_text_add(text, plain);
    pl_text_add_char(text, '"');
}

void pl_print_name(pl_text *text, const char *name)
{
    if (pl_is_word(name) && strcasecmp(name, "none") != 0)
        pl_text_add(text, name);
    else
        pl_print_quoted(text, name);
}

void pl_print_ints(pl_text *text, const pl_ints *list)
{
    pl_text_add_char(text, '[');
    for (int i = 0; i < list->count; i++) {
        if (i)
            pl_text_add_char(text, ',');
        pl_text_add_int(text, list->at[i]);
    }
    pl_text_add_char(text, ']');
}

void pl_print_syms(pl_text *text, const pl_syms *list)
{
    pl_text_add_char(text, '[');
    for (int i = 0; i < list->count; i++) {
        if (i)
            pl_text_add_char(text, ',');
        pl_sym_print(text, list->at[i]);
    }
    pl_text_add_char(text, ']');
}

void pl_print_range(pl_text *text, const pl_range *range)
{
    pl_text_add_char(text, '[');
    pl_text_add_int(text, range->start);
    pl_text_add_char(text, ',');
    pl_text_add_int(text, range->end);
    pl_text_add_char(text, ']');
}

static void print_dtype(pl_text *text, pl_dtype dtype)
{
    for (const char *at = pl_dtype_name(dtype); *at; at++)
        pl_text_add_char(text, (char)tolower((unsigned char)*at));
}

void pl_print_type(pl_text *text, pl_dtype dtype, const pl_ints *shape)
{
    print_dtype(text, dtype);
    if (shape)
        pl_print_ints(text, shape);
}

void pl_print_bools(pl_text *text, const pl_ints *list)
{
    pl_text_add(text, list->count ? "[" : "bool:[");
    for (int i = 0; i < list->count; i++) {
        if (i)
            pl_text_add_char(text, ',');
        pl_text_add(text, list->at[i] ? "true" : "false");
    }
    pl_text_add_char(text, ']');
}

void pl_print_real(pl_text *text, double value)
{
    size_t start = text->length;
    pl_text_add_real(text, value);
    if (!strpbrk(text->chars + start, ".en"))
        pl_text_add(text, ".0");
}

static void print_scalar(pl_text *text, const pl_attr *attr, pl_dtype scalar_type)
{
    if (attr->dtype != scalar_type || scalar_type == PL_DTYPE_UNKNOWN) {
        print_dtype(text, attr->dtype);
        pl_text_add_char(text, ':');
    }
    if (pl_dtype_is_float(attr->dtype))
        pl_text_add_real(text, attr->real);
    else if (attr->dtype == PL_UINT64)
        pl_text_add_unsigned(text, (uint64_t)attr->integer);
    else
        pl_text_add_int(text, attr->integer);
}

static bool all_ints(const pl_syms *list)
{
    for (int i = 0; i < list->count; i++) {
        if (list->at[i]->kind != PL_SYM_INT)
            return false;
    }
    return true;
}

void pl_value_print(pl_text *text, const pl_attr *attr, pl_dtype scalar_type)
{
    const char *plain = scalar_type == PL_DTYPE_UNKNOWN ? "" : "plain:";
    switch (attr->kind) {
    case PL_ATTR_INT:
        pl_text_add(text, plain);
        pl_text_add_int(text, attr->integer);
        break;
    case PL_ATTR_BOOL:
        pl_text_add(text, attr->integer ? "true" : "false");
        break;
    case PL_ATTR_REAL:
        pl_text_add(text, plain);
        pl_print_real(text, attr->real);
        break;
    case PL_ATTR_SCALAR:
        print_scalar(text, attr, scalar_type);
        break;
    case PL_ATTR_OPAQUE:
    case PL_ATTR_STRING:
        pl_text_add(text, attr->kind == PL_ATTR_OPAQUE ? "opaque:" : "");
        pl_print_quoted(text, attr->text);
        break;
    case PL_ATTR_INTS:
        pl_print_ints(text, attr->ints);
        break;
    case PL_ATTR_BOOLS:
        pl_print_bools(text, attr->ints);
        break;
    case PL_ATTR_SYM:
        pl_text_add(text, attr->sym->count ? "" : "sym:");
        pl_sym_print(text, attr->sym);
        break;
    case PL_ATTR_SYMS:
        pl_text_add(text, all_ints(attr->syms) ? "sym:" : "");
        pl_print_syms(text, attr->syms);
        break;
    }
}

/* The word as a string, without the prefix if it has it. */
static const char *strip(pl_span word, const char *prefix, char buffer[32])
{
    size_t length = PL_MIN(word.length, 31);
    memcpy(buffer, word.chars, length);
    buffer[length] = '\0';
    return buffer + (strncasecmp(buffer, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0);
}

bool pl_span_dtype(pl_span word, pl_dtype *dtype)
{
    char buffer[32];
    const char *name = strip(word, "DT_", buffer);
    *dtype = pl_dtype_named(name);
    return *dtype != PL_DTYPE_UNKNOWN || strcasecmp(name, "UNKNOWN") == 0;
}

bool pl_span_memory(pl_span word, pl_memory *memory)
{
    char buffer[32];
    const char *name = strip(word, "MEM_", buffer);
    *memory = strcasecmp(name, "DDR") == 0 ? PL_MEM_DDR : pl_memory_named(name);
    return *memory != PL_MEM_UNKNOWN || strcasecmp(name, "UNKNOWN") == 0;
}

static void reject_word(pl_scanner *scanner, pl_span word, const char *what)
{
    scanner->at = word.chars;
    pl_scan_expected(scanner, what);
}

pl_memory pl_scan_memory(pl_scanner *scanner)
{
    pl_memory memory;
    pl_span word = pl_scan_word(scanner);
    if (!pl_span_memory(word, &memory))
        reject_word(scanner, word, "a memory such as UB");
    return memory;
}

pl_pipe pl_scan_pipe(pl_scanner *scanner)
{
    char buffer[32];
    pl_span word = pl_scan_word(scanner);
    const char *name = strip(word, "PIPE_", buffer);
    pl_pipe pipe = pl_pipe_named(name);
    if (pipe == PL_PIPE_UNKNOWN && strcasecmp(name, "UNKNOWN") != 0)
        reject_word(scanner, word, "a pipe such as MTE2");
    return pipe;
}

int pl_scan_choice(pl_scanner *scanner, const char *const *names, const char *what)
{
    pl_span word = pl_scan_word(scanner);
    for (int i = 0; names[i]; i++) {
        if (pl_span_is(word, names[i]))
            return i;
    }
    reject_word(scanner, word, what);
    return 0;
}

pl_type pl_scan_type(pl_scanner *scanner)
{
    pl_type type = {PL_DTYPE_UNKNOWN, NULL};
    pl_span word = pl_scan_word(scanner);
    if (!pl_span_dtype(word, &type.dtype))
        scanner->at = word.chars;
    if (pl_scan_peek(scanner) == '[')
        type.shape = pl_scan_ints(scanner);
    return type;
}

uint64_t pl_hash_of_name(const char *name)
{
    return pl_hash_bytes(name, strlen(name));
}

uint64_t pl_scan_hash(pl_scanner *scanner)
{
    return isdigit((unsigned char)pl_scan_peek(scanner)) ? pl_scan_unsigned(scanner)
                                                         : pl_hash_of_name(pl_scan_string(scanner));
}

bool pl_scan_truth(pl_scanner *scanner)
{
    return pl_scan_choice(scanner, (const char *const[]){"false", "true", NULL}, "true or false");
}

static pl_attr scan_bools(pl_scanner *scanner, const char *key)
{
    pl_scan_expect(scanner, "[");
    scanner->ints.count = 0;
    for (bool first = true; pl_scan_more(scanner, ']', &first);)
        PL_PUSH(&scanner->ints, pl_scan_truth(scanner));
    const pl_ints *list = pl_ints_of(scanner->ints.at, (int)scanner->ints.count);
    return (pl_attr){key, PL_ATTR_BOOLS, .ints = list};
}

static pl_attr scan_list(pl_scanner *scanner, const char *key)
{
    const char *start = scanner->at++;
    bool truths = pl_scan_keyword(scanner, "true") || pl_scan_keyword(scanner, "false");
    scanner->at = start;
    if (truths)
        return scan_bools(scanner, key);
    const pl_syms *list = pl_scan_syms(scanner, "[]");
    return all_ints(list) ? pl_attr_ints(key, pl_syms_to_ints(list)) : pl_attr_syms(key, list);
}

typedef enum number_kind { NO_NUMBER, WHOLE_NUMBER, REAL_NUMBER } number_kind;

static number_kind number_ahead(pl_scanner *scanner)
{
    char *end;
    if (pl_scan_peek(scanner) == '\n')
        return NO_NUMBER;
    (void)strtod(scanner->at, &end);
    if (end == scanner->at || !strchr(" \t\r\n,]}", *end))
        return NO_NUMBER;
    return scanner->at + strspn(scanner->at, "-0123456789") == end ? WHOLE_NUMBER : REAL_NUMBER;
}

static pl_attr scan_number(pl_scanner *scanner, const char *key, pl_dtype dtype)
{
    if (dtype != PL_DTYPE_UNKNOWN && pl_dtype_is_float(dtype))
        return pl_attr_scalar(key, dtype, pl_scan_real(scanner));
    if (number_ahead(scanner) != WHOLE_NUMBER)
        return pl_attr_real(key, pl_scan_real(scanner));
    if (dtype == PL_DTYPE_UNKNOWN)
        return pl_attr_int(key, pl_scan_int(scanner));
    int64_t value = dtype == PL_UINT64 ? (int64_t)pl_scan_unsigned(scanner) : pl_scan_int(scanner);
    return (pl_attr){key, PL_ATTR_SCALAR, dtype, .integer = value};
}

static pl_attr scan_prefixed(pl_scanner *scanner, const char *key, pl_span prefix)
{
    bool list = pl_scan_peek(scanner) == '[';
    pl_dtype dtype = PL_DTYPE_UNKNOWN;
    if (pl_span_is(prefix, "sym"))
        return list ? pl_attr_syms(key, pl_scan_syms(scanner, "[]"))
                    : pl_attr_sym(key, pl_scan_sym(scanner));
    if (pl_span_is(prefix, "opaque"))
        return pl_attr_opaque(key, pl_scan_string(scanner));
    if (list && pl_span_is(prefix, "bool"))
        return scan_bools(scanner, key);
    if (!pl_span_is(prefix, "plain") && !pl_span_dtype(prefix, &dtype))
        reject_word(scanner, prefix, "a type such as fp32");
    return scan_number(scanner, key, dtype);
}

pl_attr pl_value_scan(pl_scanner *scanner, const char *key, pl_dtype scalar_type)
{
    char next = pl_scan_peek(scanner);
    if (next == '"')
        return pl_attr_string(key, pl_scan_string(scanner));
    if (next == '[')
        return scan_list(scanner, key);
    if (number_ahead(scanner) != NO_NUMBER)
        return scan_number(scanner, key, scalar_type);
    pl_span word = pl_scan_word(scanner);
    if (pl_span_is(word, "true") || pl_span_is(word, "false"))
        return pl_attr_bool(key, pl_span_is(word, "true"));
    if (pl_scan_take(scanner, ":"))
        return scan_prefixed(scanner, key, word);
    scanner->at = word.chars;
    const pl_sym *sym = pl_scan_sym(scanner);
    if (sym->kind == PL_SYM_UNSET)
        pl_scan_expected(scanner, "a value");
    return pl_attr_sym(key, sym);
}
