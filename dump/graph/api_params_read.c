/* Reads an API-param file line by line, in linear time. Indentation, blank lines and runs of blanks
 * carry no meaning, since copies of these files seldom keep them. */
#include "graph/api_params.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MOST_NESTING = 16 };

typedef struct line {
    const char *text; /* trimmed, with single blanks inside */
    const char *start, *end;
    size_t number;
} line;

typedef struct reader {
    PL_VEC(line) lines; /* those that are not blank */
    size_t next;
    const char *path;
    pl_api_file *file;
    pl_error *err;
} reader;

static const char *squeezed(const char *start, const char *end)
{
    pl_text text = {0};
    for (const char *at = start; at < end; at++) {
        if (isspace((unsigned char)*at))
            continue;
        if (text.length && isspace((unsigned char)at[-1]))
            pl_text_add_char(&text, ' ');
        pl_text_add_char(&text, *at);
    }
    return pl_text_intern(&text);
}

static void split_lines(reader *r, const char *text)
{
    for (size_t number = 1; *text; number++) {
        const char *end = text + strcspn(text, "\r\n");
        const line found = {squeezed(text, end), text, end, number};
        if (*found.text)
            PL_PUSH(&r->lines, found);
        text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    }
}

static const char *peek(const reader *r)
{
    return r->next < r->lines.count ? r->lines.at[r->next].text : "";
}

static pl_status expected(const reader *r, const char *what)
{
    if (r->next >= r->lines.count)
        return pl_fail(r->err, PL_BAD_INPUT, "%s: the file is %s: expected %s", r->path,
                       r->lines.count ? "cut short" : "empty", what);
    return pl_fail(r->err, PL_BAD_INPUT, "%s:%zu: expected %s, found '%.40s'", r->path,
                   r->lines.at[r->next].number, what, peek(r));
}

static bool is_rule(const char *text)
{
    return *text && !text[strspn(text, "=")];
}

/* Passes any rules, then a line that starts with the title. Gives the rest of that line, or NULL.
 */
static const char *take_title(reader *r, const char *title)
{
    while (is_rule(peek(r)))
        r->next++;
    const char *text = peek(r);
    if (strncasecmp(text, title, strlen(title)) != 0)
        return NULL;
    r->next++;
    return squeezed(text + strlen(title), strchr(text, '\0'));
}

/* What follows "[N]", or NULL. */
static const char *past_index(const char *text)
{
    const size_t digits = *text == '[' ? strspn(text + 1, "0123456789") : 0;
    return digits && text[digits + 1] == ']' ? text + digits + 2 + (text[digits + 2] == ' ') : NULL;
}

static const char *last_colon(const char *text)
{
    const char *found = NULL;
    for (const char *at = text; (at = strstr(at, " : ")); at++)
        found = at;
    return found;
}

static bool split_field(const char *text, const char **key, const char **value)
{
    const char *equals = strchr(text, '=');
    if (*text != '.' || !equals)
        return false;
    *key = squeezed(text + 1, equals);
    *value = squeezed(equals + 1, strchr(equals, '\0'));
    return true;
}

static pl_api_field field_named(const char *key)
{
    pl_api_field field = 0;
    while (field < PL_API_FIELD_COUNT && strcasecmp(key, pl_api_fields[field].key) != 0)
        field++;
    return field;
}

static bool is_known_block(const char *key)
{
    for (int field = 0; field < PL_API_FIELD_COUNT; field++)
        if (pl_api_fields[field].block && strcasecmp(key, pl_api_fields[field].block) == 0)
            return true;
    return strcasecmp(key, "specific_params") == 0;
}

/* `list` has its braces. A '<' counts as a bracket only straight after a name. */
static void split_list(const char *list, pl_names *items)
{
    const char *end = strchr(list, '\0') - 1, *start = list + 1;
    int brackets = 0, angles = 0;
    for (const char *at = start; at <= end; at++) {
        brackets += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        angles += *at == '<' && !brackets && isalpha((unsigned char)at[-1]);
        angles -= *at == '>' && !brackets && angles > 0 && at[-1] != '-';
        if (at < end && (*at != ',' || brackets > 0 || angles > 0))
            continue;
        if (at < end || items->count || *squeezed(start, at))
            PL_PUSH(items, squeezed(start, at));
        start = at + 1;
    }
}

/* Code may hold unbalanced braces, so it ends where the next known field or the next node starts.
 */
static pl_status read_code(reader *r, pl_names *items)
{
    const size_t first = r->next++;
    const char *key, *value;
    for (; r->next < r->lines.count; r->next++) {
        if (split_field(peek(r), &key, &value) &&
            (field_named(key) < PL_API_FIELD_COUNT || is_known_block(key)))
            break;
        if (is_rule(peek(r)) || (past_index(peek(r)) && last_colon(peek(r)))) {
            r->next -= r->next > first + 1; /* the node's own closing brace */
            break;
        }
    }
    pl_text code = {0};
    for (size_t i = first; i < r->next; i++) {
        const line *part = &r->lines.at[i];
        const char *start = i == first ? strchr(part->start, '{') + 1 : part->start;
        pl_text_add(&code, i == first ? "" : "\n");
        pl_text_add_span(&code, start, (size_t)(part->end - start));
    }
    const char *closer = strrchr(pl_text_string(&code), '}');
    const bool closed = closer && !closer[1 + strspn(closer + 1, " \t")];
    if (closed)
        PL_PUSH(items, pl_intern_span(code.chars, (size_t)(closer - code.chars)));
    pl_text_release(&code);
    return closed ? PL_OK : expected(r, "the '}' that ends the code above");
}

static pl_status read_operands(reader *r, pl_names *items)
{
    for (r->next++; past_index(peek(r)); r->next++)
        PL_PUSH(items, pl_intern(past_index(peek(r))));
    if (strcmp(peek(r), "}") != 0)
        return expected(r, "an operand or '}'");
    r->next++;
    return PL_OK;
}

static pl_status read_field(reader *r, pl_api_node *node, pl_api_field field, const char *value)
{
    const pl_api_form form = pl_api_fields[field].form;
    pl_names *items = &node->fields[field];
    if (items->count)
        return expected(r, "no field twice in one node");
    if (form == PL_API_FORM_TEXT || form == PL_API_FORM_REQUIRED)
        PL_PUSH(items, value);
    else if (form == PL_API_FORM_CODE && *value == '{')
        return read_code(r, items);
    else if (form == PL_API_FORM_OPERANDS && strcmp(value, "{") == 0)
        return read_operands(r, items);
    else if (*value == '{' && pl_ends_with(value, "}"))
        split_list(value, items);
    else
        return expected(r, "a list in braces");
    r->next++;
    return PL_OK;
}

/* `prefix` names the unknown block that is being read, whose keys are unknown too. */
static pl_status read_block(reader *r, pl_api_node *node, const char *prefix, int depth)
{
    if (depth > MOST_NESTING)
        return expected(r, "at most 16 nested blocks");
    const char *key, *value;
    while (split_field(peek(r), &key, &value)) {
        if (!*prefix && field_named(key) < PL_API_FIELD_COUNT) {
            PL_TRY(read_field(r, node, field_named(key), value));
            continue;
        }
        r->next++;
        if (strcmp(value, "{") == 0) {
            const char *inner =
                is_known_block(key) ? prefix : pl_intern_format("%s%s.", prefix, key);
            PL_TRY(read_block(r, node, inner, depth + 1));
        } else {
            PL_PUSH(&node->other_keys, pl_intern_format("%s%s", prefix, key));
            PL_PUSH(&node->other_values, value);
        }
    }
    if (strcmp(peek(r), "}") != 0)
        return expected(r, "a field or '}'");
    r->next++;
    return PL_OK;
}

static pl_status read_node(reader *r)
{
    const char *name = past_index(peek(r)), *colon = last_colon(name - 1);
    if (!colon)
        return expected(r, "'[N] name : type'");
    const bool has_call = pl_ends_with(colon, "{");
    PL_PUSH(&r->file->nodes,
            (pl_api_node){.name = squeezed(name, colon),
                          .type = squeezed(colon + 2, strchr(colon, '\0') - has_call),
                          .has_call = has_call});
    r->next++;
    return has_call ? read_block(r, &r->file->nodes.at[r->file->nodes.count - 1], "", 0) : PL_OK;
}

static pl_status read_file(reader *r)
{
    if (!(r->file->graph = take_title(r, "Graph:")))
        return expected(r, "the 'Graph:' line of an API-param file");
    if (!take_title(r, "ApiParams:"))
        return expected(r, "'ApiParams:'");
    while (past_index(peek(r)))
        PL_TRY(read_node(r));
    if (!take_title(r, "End of Dump"))
        return expected(r, "a node or 'End of Dump'");
    r->next += is_rule(peek(r));
    return r->next < r->lines.count ? expected(r, "nothing after 'End of Dump'") : PL_OK;
}

pl_status pl_api_parse(const char *text, const char *path, pl_api_file *file, pl_error *err)
{
    *file = (pl_api_file){0};
    reader r = {.path = path, .file = file, .err = err};
    split_lines(&r, pl_skip_bom(text));
    const pl_status status = read_file(&r);
    PL_VEC_FREE(&r.lines);
    if (status != PL_OK)
        pl_api_file_release(file);
    return status;
}

pl_status pl_api_load(const char *path, pl_api_file *file, pl_error *err)
{
    pl_text contents = {0};
    pl_status status = pl_file_read(path, &contents, err);
    if (status == PL_OK)
        status = pl_api_parse(pl_text_string(&contents), path, file, err);
    pl_text_release(&contents);
    return status;
}

bool pl_is_api_file(const char *path)
{
    FILE *stream = pl_is_file(path) ? fopen(path, "rb") : NULL;
    if (!stream)
        return false;
    char head[1024] = "";
    head[fread(head, 1, sizeof head - 1, stream)] = '\0';
    fclose(stream);
    return (pl_starts_with(pl_path_name(path), "api_param_") && pl_ends_with(path, ".txt")) ||
           (pl_skip_bom(head)[0] == '=' && strstr(head, "ApiParams:"));
}
