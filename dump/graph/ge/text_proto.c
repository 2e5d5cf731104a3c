#include "graph/ge/text_proto.h"

#include "base/intern.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

typedef struct parser {
    const char *path, *start, *at;
    pl_arena *arena;
    pl_error *err;
} parser;

static int line_of(const parser *p, const char *place)
{
    int line = 1;
    for (const char *at = p->start; (at = memchr(at, '\n', (size_t)(place - at))); at++)
        line++;
    return line;
}

static pl_status expected(const parser *p, const char *what)
{
    if (!*p->at)
        return pl_fail(p->err, PL_BAD_INPUT, "%s:%d: the file is cut short: expected %s", p->path,
                       line_of(p, p->at), what);
    return pl_fail(p->err, PL_BAD_INPUT, "%s:%d: expected %s, found '%.*s'", p->path,
                   line_of(p, p->at), what, (int)PL_MIN(strcspn(p->at, "\r\n"), 20), p->at);
}

static char peek(parser *p)
{
    for (;;) {
        while (*p->at == ' ' || (*p->at >= '\t' && *p->at <= '\r'))
            p->at++;
        if (*p->at != '#')
            return *p->at;
        p->at += strcspn(p->at, "\n");
    }
}

static bool take(parser *p, char wanted)
{
    bool found = peek(p) == wanted;
    p->at += found;
    return found;
}

static size_t skip_word(parser *p)
{
    const char *start = p->at;
    while (isalnum((unsigned char)*p->at) || (*p->at && strchr("_.+-", *p->at)))
        p->at++;
    return (size_t)(p->at - start);
}

/* Strings that follow each other are one. */
static pl_status parse_string(parser *p, pl_proto *field)
{
    field->kind = PL_PROTO_STRING;
    field->chars = p->at;
    for (char quote; (quote = peek(p)) == '"' || quote == '\'';) {
        for (p->at++; *p->at != quote; p->at++) {
            p->at += *p->at == '\\';
            if (!*p->at)
                return expected(p, "the end of a string");
            if (*p->at == '\n')
                return pl_fail(p->err, PL_BAD_INPUT, "%s:%d: a string is not closed", p->path,
                               line_of(p, p->at));
        }
        field->length = (uint32_t)(++p->at - field->chars);
    }
    return PL_OK;
}

static pl_status parse_fields(parser *p, pl_proto *message, char closer, int depth);

static pl_status parse_value(parser *p, pl_proto *field, int depth)
{
    char first = peek(p);
    if (first == '"' || first == '\'')
        return parse_string(p, field);
    if (first != '{' && first != '<') {
        field->kind = PL_PROTO_WORD;
        field->chars = p->at;
        field->length = (uint32_t)skip_word(p);
        return field->length ? PL_OK : expected(p, "a value");
    }
    if (depth == PL_PROTO_MAX_DEPTH)
        return pl_fail(p->err, PL_BAD_INPUT, "%s:%d: messages are nested past the limit of %d",
                       p->path, line_of(p, p->at), PL_PROTO_MAX_DEPTH);
    p->at++;
    return parse_fields(p, field, first == '{' ? '}' : '>', depth + 1);
}

static pl_status append_value(parser *p, pl_proto named, pl_proto ***end, int depth)
{
    pl_proto *field = **end = PL_ARENA_NEW(p->arena, pl_proto, 1);
    *field = named;
    *end = &field->next;
    return parse_value(p, field, depth);
}

static pl_status parse_fields(parser *p, pl_proto *message, char closer, int depth)
{
    pl_proto **end = &message->first;
    while (peek(p) != closer) {
        pl_proto named = {.name = p->at};
        size_t length = isalnum((unsigned char)*p->at) || *p->at == '_' ? skip_word(p) : 0;
        if (!length || length > UINT16_MAX)
            return expected(p,
                            closer ? "a field's name or the end of a message" : "a field's name");
        named.name_length = (uint16_t)length;
        if (!take(p, ':') && (!*p->at || !strchr("{<[", *p->at)))
            return expected(p, "':' or '{' after a field's name");
        if (!take(p, '['))
            PL_TRY(append_value(p, named, &end, depth));
        else
            for (; !take(p, ']'); take(p, ','))
                PL_TRY(append_value(p, named, &end, depth));
        if (!take(p, ','))
            take(p, ';');
    }
    p->at += closer != '\0';
    return PL_OK;
}

pl_status pl_proto_parse(const char *path, const char *text, pl_arena *arena, pl_proto *root,
                         pl_error *err)
{
    *root = (pl_proto){.name = ""};
    return parse_fields(&(parser){path, text, text, arena, err}, root, '\0', 0);
}

bool pl_proto_is(const pl_proto *field, const char *name)
{
    return strncmp(field->name, name, field->name_length) == 0 && !name[field->name_length];
}

const pl_proto *pl_proto_first(const pl_proto *message)
{
    return message && message->kind == PL_PROTO_MESSAGE ? message->first : NULL;
}

const pl_proto *pl_proto_find(const pl_proto *message, const char *name)
{
    PL_EACH_FIELD(field, message)
    if (pl_proto_is(field, name))
        return field;
    return NULL;
}

/* `*cursor` is just past the backslash. */
static char read_escape(const char **cursor)
{
    static const char letters[] = "abfnrtv", meanings[] = "\a\b\f\n\r\t\v";
    const char *at = *cursor;
    unsigned value = 0;
    if (*at >= '0' && *at <= '7') {
        for (int digits = 0; digits < 3 && *at >= '0' && *at <= '7'; digits++)
            value = value * 8 + (unsigned)(*at++ - '0');
    } else if (*at == 'x' && isxdigit((unsigned char)at[1])) {
        char digits[] = {at[1], at[2], '\0'}, *rest;
        value = (unsigned)strtoul(digits, &rest, 16);
        at += 1 + (rest - digits);
    } else {
        const char *letter = strchr(letters, *at);
        value = (unsigned char)(letter ? meanings[letter - letters] : *at);
        at++;
    }
    *cursor = at;
    return (char)value;
}

void pl_proto_bytes(const pl_proto *field, pl_text *bytes)
{
    if (!field || field->kind != PL_PROTO_STRING) {
        bool word = field && field->kind == PL_PROTO_WORD;
        pl_text_add_span(bytes, word ? field->chars : "", word ? field->length : 0);
        return;
    }
    pl_text_reserve(bytes, field->length);
    char *out = bytes->chars + bytes->length;
    for (parser p = {.at = field->chars}; p.at < field->chars + field->length; p.at++) {
        const char quote = peek(&p);
        for (p.at++; *p.at != quote;) {
            *out = *p.at++;
            if (*out == '\\')
                *out = read_escape(&p.at);
            out++;
        }
    }
    *out = '\0';
    bytes->length = (size_t)(out - bytes->chars);
}

const char *pl_proto_string(const pl_proto *field)
{
    pl_text text = {0};
    pl_proto_bytes(field, &text);
    const char *string = pl_intern(pl_text_string(&text));
    pl_text_release(&text);
    return string;
}

bool pl_proto_int(const pl_proto *field, int64_t *value)
{
    if (!field || field->kind != PL_PROTO_WORD)
        return false;
    *value = field->length == strlen("true") && !strncasecmp(field->chars, "true", field->length);
    if (*value ||
        (field->length == strlen("false") && !strncasecmp(field->chars, "false", field->length)))
        return true;
    char *end;
    errno = 0;
    *value = strtoll(field->chars, &end, 0);
    return !errno && end == field->chars + field->length;
}
