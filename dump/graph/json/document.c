#include "graph/json/document.h"

#include <limits.h>

/* Bytes that UTF-8 never holds mark the wrapped values. */
#define NUMBER_MARK '\xff'
#define CONTAINER_MARK '\xfe'

enum { RECORD_SPACE = 1 << 16, ALIGNMENT = 8, INDEX_DIGITS = 6, DIGIT_BITS = 5 };

/* In the order of their opening brackets. */
typedef struct pl_json_container {
    uint32_t start, end; /* the end is past the closing bracket */
    uint32_t next;       /* the first container that is not inside this one */
} container;

/* cJSON's hooks are global and take no context, so they serve the document that this thread is
 * parsing, and are plain malloc and free at all other times. */
static _Thread_local pl_json *parsing;

static void *allocate(size_t size)
{
    pl_json *json = parsing;
    if (!json)
        return pl_must_have(malloc(size));
    if (!json->in_record)
        return pl_arena_alloc(&json->arena, 1, size);
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (size > RECORD_SPACE - json->record_used)
        return pl_arena_alloc(&json->record_arena, 1, size);
    json->record_used += size;
    return json->record_space + json->record_used - size;
}

static void deallocate(void *block)
{
    if (!parsing)
        free(block);
}

/* Before main, so that no other thread can be using cJSON. */
__attribute__((constructor)) void pl_json_install_hooks(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){allocate, deallocate});
}

static cJSON *parse(pl_json *json, const pl_text *text)
{
    parsing = json;
    cJSON *tree = cJSON_ParseWithLengthOpts(text->chars, text->length + 1, NULL, true);
    parsing = NULL;
    return tree;
}

void pl_json_fail(pl_json *json, const char *format, ...)
{
    if (json->failed)
        return;
    json->failed = true;
    va_list arguments;
    va_start(arguments, format);
    pl_error_set_at(json->err, json->path, json->text, json->place, format, arguments);
    va_end(arguments);
}

void pl_json_expected(pl_json *json, const cJSON *node, const char *what)
{
    if (node && node->string)
        pl_json_fail(json, "\"%.60s\" should be %s", node->string, what);
    else
        pl_json_fail(json, "expected %s in this list", what);
}

/* From an opening quote to just past the closing one, or to the end of the text. */
static const char *past_string(const char *at)
{
    for (at++; *at != '"'; at += *at == '\\' && at[1] ? 2 : 1) {
        if (!*at)
            return at;
    }
    return at + 1;
}

static void index_containers(pl_json *json, size_t length)
{
    uint32_t open[PL_JSON_MAX_DEPTH];
    int depth = 0;
    const char *text = json->text, *at = text;
    while (*(at += strcspn(at, "[]{}\""))) {
        if (*at == '"') {
            at = past_string(at);
            continue;
        }
        json->place = (size_t)(at - text);
        char bracket = *at++;
        if (bracket == '[' || bracket == '{') {
            if (depth == PL_JSON_MAX_DEPTH) {
                pl_json_fail(json, "the JSON is nested more than %d deep", PL_JSON_MAX_DEPTH);
                return;
            }
            open[depth++] = (uint32_t)json->containers.count;
            PL_PUSH(&json->containers, (container){(uint32_t)json->place});
            continue;
        }
        container *closed = depth ? &json->containers.at[open[--depth]] : NULL;
        if (!closed || text[closed->start] != (bracket == ']' ? '[' : '{')) {
            pl_json_fail(json, "this is not valid JSON: '%c' closes nothing", bracket);
            return;
        }
        closed->end = (uint32_t)(at - text);
        closed->next = (uint32_t)json->containers.count;
    }
    json->place = length;
    if (depth)
        pl_json_fail(json, "the file is cut short: the JSON does not end");
}

static bool is_space(char character)
{
    return character == ' ' || character == '\n' || character == '\r' || character == '\t';
}

static bool in_number(char character)
{
    return (character >= '0' && character <= '9') || character == '-' || character == '.' ||
           character == 'e' || character == 'E' || character == '+';
}

static char *wrap_container(char *out, uint32_t index)
{
    *out++ = '"';
    *out++ = CONTAINER_MARK;
    for (int i = 0; i < INDEX_DIGITS; i++, index >>= DIGIT_BITS)
        *out++ = (char)('0' + (index & ((1U << DIGIT_BITS) - 1)));
    *out++ = '"';
    return out;
}

static const container *container_of(const pl_json *json, const cJSON *node)
{
    if (!node || !node->valuestring || node->valuestring[0] != CONTAINER_MARK)
        return NULL;
    uint32_t index = 0;
    for (int i = INDEX_DIGITS; i > 0; i--)
        index = index << DIGIT_BITS | (uint32_t)(node->valuestring[i] - '0');
    return &json->containers.at[index];
}

static char *make_room(pl_text *level, char *out, size_t wanted)
{
    size_t used = (size_t)(out - level->chars);
    if (used + wanted > level->capacity)
        level->chars = pl_vec_grow(level->chars, &level->capacity, used + wanted, 1);
    return level->chars + used;
}

/* Copies the text from `at` to `end` into json->level, wrapping numbers and the containers from
 * `inner` on. Words stay apart, so that what was not JSON does not become JSON. */
static void wrap_level(pl_json *json, const char *at, const char *end, uint32_t inner,
                       bool bracketed)
{
    enum { WRAPPING = 16 };
    pl_text *level = &json->level;
    char *out = level->chars;
    if (bracketed)
        *out++ = *at++;
    while (at < end) {
        const char *token = at;
        bool number = (*at >= '0' && *at <= '9') || *at == '-';
        if (is_space(*at)) {
            while (is_space(*at))
                at++;
            continue;
        }
        if (*at == '[' || *at == '{') {
            out = wrap_container(make_room(level, out, WRAPPING), inner);
            at = json->text + json->containers.at[inner].end;
            inner = json->containers.at[inner].next;
            continue;
        }
        if (*at == '"') {
            if (at[1] == NUMBER_MARK || at[1] == CONTAINER_MARK)
                pl_json_fail(json, "a string is not UTF-8");
            at = past_string(at);
        } else if (number) {
            while (in_number(*at))
                at++;
        } else {
            at++;
        }
        out = make_room(level, out, (size_t)(at - token) + WRAPPING);
        if (number)
            *out++ = '"', *out++ = NUMBER_MARK;
        while (token < at)
            *out++ = *token++;
        if (number)
            *out++ = '"';
    }
    *out = '\0';
    level->length = (size_t)(out - level->chars);
}

static cJSON *parse_level(pl_json *json)
{
    cJSON *tree = json->failed ? NULL : parse(json, &json->level);
    if (!tree)
        pl_json_fail(json, "what starts here is not valid JSON");
    return tree;
}

cJSON *pl_json_start(pl_json *json, const pl_source_text *source, pl_error *err)
{
    *json = (pl_json){source->path, source->text, .err = err};
    json->record_space = pl_must_have(malloc(RECORD_SPACE));
    json->level.chars = pl_vec_grow(NULL, &json->level.capacity, RECORD_SPACE, 1);
    index_containers(json, source->length);
    if (json->failed)
        return NULL;
    json->place = 0;
    wrap_level(json, source->text, source->text + source->length, 0, false);
    return parse_level(json);
}

void pl_json_release(pl_json *json)
{
    PL_VEC_FREE(&json->containers);
    pl_text_release(&json->level);
    pl_map_release(&json->known);
    pl_arena_release(&json->arena);
    pl_arena_release(&json->record_arena);
    free(json->record_space);
}

static bool opens_with(const pl_json *json, const cJSON *node, char bracket)
{
    const container *found = container_of(json, node);
    return found && json->text[found->start] == bracket;
}

bool pl_json_is_array(const pl_json *json, const cJSON *node)
{
    return opens_with(json, node, '[');
}

bool pl_json_is_object(const pl_json *json, const cJSON *node)
{
    return opens_with(json, node, '{');
}

bool pl_json_is_number(const cJSON *node)
{
    return node && node->valuestring && node->valuestring[0] == NUMBER_MARK;
}

bool pl_json_is_string(const cJSON *node)
{
    return node && node->valuestring && node->valuestring[0] != NUMBER_MARK &&
           node->valuestring[0] != CONTAINER_MARK;
}

static bool parse_integer(const char *digits, int64_t *value)
{
    bool negative = *digits == '-';
    const char *at = digits += negative;
    uint64_t magnitude = 0;
    for (; *at >= '0' && *at <= '9'; at++) {
        if (__builtin_mul_overflow(magnitude, 10U, &magnitude) ||
            __builtin_add_overflow(magnitude, (unsigned)(*at - '0'), &magnitude))
            return false;
    }
    *value = (int64_t)(negative ? 0 - magnitude : magnitude);
    return at > digits && !*at && (!negative || magnitude <= (uint64_t)INT64_MAX + 1);
}

bool pl_json_is_integer(const cJSON *node)
{
    int64_t value;
    return pl_json_is_number(node) && parse_integer(node->valuestring + 1, &value);
}

static bool is_absent(const cJSON *node)
{
    return !node || node->type == cJSON_NULL;
}

static cJSON *open_container(pl_json *json, const cJSON *node, char bracket, const char *what)
{
    if (json->failed)
        return NULL;
    if (!opens_with(json, node, bracket)) {
        pl_json_expected(json, node, what);
        return NULL;
    }
    const container *found = container_of(json, node);
    json->place = found->start;
    wrap_level(json, json->text + found->start, json->text + found->end,
               (uint32_t)(found - json->containers.at) + 1, true);
    cJSON *tree = parse_level(json);
    return tree ? tree->child : NULL;
}

cJSON *pl_json_items(pl_json *json, const cJSON *node)
{
    return is_absent(node) ? NULL : open_container(json, node, '[', "a list");
}

cJSON *pl_json_members(pl_json *json, const cJSON *node)
{
    return open_container(json, node, '{', "an object");
}

cJSON *pl_json_record(pl_json *json, const cJSON *node)
{
    pl_arena_release(&json->record_arena);
    json->record_used = 0;
    json->in_record = node != NULL;
    return node ? pl_json_members(json, node) : NULL;
}

/* No node is a cJSON number, which leaves that field free. */
void pl_json_set_used(cJSON *member, bool used)
{
    if (member)
        member->valuedouble = used;
}

bool pl_json_is_used(const cJSON *member)
{
    return member->valuedouble != 0;
}

void pl_json_pick(cJSON *members, const char *const *names, size_t count, cJSON **found)
{
    memset((void *)found, 0, count * sizeof *found);
    size_t at = 0;
    for (cJSON *member = members; member; member = member->next) {
        const char *key = member->string;
        for (size_t tries = 0; *key && tries < count; tries++, at = at + 1 < count ? at + 1 : 0) {
            if (names[at][0] == key[0] && names[at][1] == key[1] && strcmp(names[at], key) == 0) {
                found[at] = member;
                pl_json_set_used(member, true);
                break;
            }
        }
    }
}

int64_t pl_json_int(pl_json *json, const cJSON *node, int64_t fallback)
{
    int64_t value;
    if (pl_json_is_number(node) && parse_integer(node->valuestring + 1, &value))
        return value;
    if (!is_absent(node))
        pl_json_expected(json, node, "a 64-bit integer");
    return fallback;
}

int pl_json_small_int(pl_json *json, const cJSON *node, int fallback)
{
    int64_t value = pl_json_int(json, node, fallback);
    if (value >= INT_MIN && value <= INT_MAX)
        return (int)value;
    pl_json_expected(json, node, "a 32-bit integer");
    return fallback;
}

uint64_t pl_json_hash(pl_json *json, const cJSON *node)
{
    int64_t value;
    if (pl_json_is_string(node) && parse_integer(node->valuestring, &value))
        return (uint64_t)value;
    return (uint64_t)pl_json_int(json, node, 0);
}

double pl_json_real(pl_json *json, const cJSON *node)
{
    const char *text = pl_json_is_number(node)   ? node->valuestring + 1
                       : pl_json_is_string(node) ? node->valuestring
                                                 : "";
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end)
        pl_json_expected(json, node, "a number");
    return value;
}

const char *pl_json_string(pl_json *json, const cJSON *node)
{
    if (pl_json_is_string(node))
        return pl_intern(node->valuestring);
    if (!is_absent(node))
        pl_json_expected(json, node, "a string");
    return NULL;
}

int pl_json_choice(pl_json *json, const cJSON *node, const char *const *names, const char *what)
{
    const char *name = pl_json_string(json, node);
    for (int i = 0; name && names[i]; i++) {
        if (strcmp(name, names[i]) == 0)
            return i;
    }
    if (name)
        pl_json_expected(json, node, what);
    return 0;
}

uint64_t pl_json_key(const pl_json *json, const cJSON *node, uint64_t use)
{
    const container *found = container_of(json, node);
    uint64_t hash = found ? pl_hash_bytes(json->text + found->start, found->end - found->start)
                    : node->valuestring
                        ? ~pl_hash_bytes(node->valuestring, strlen(node->valuestring))
                        : (uint64_t)node->type;
    return pl_hash_mix(hash, use);
}

const pl_ints *pl_json_ints(pl_json *json, const cJSON *node)
{
    if (is_absent(node))
        return NULL;
    uint64_t key = pl_json_key(json, node, 0);
    const pl_ints *list = pl_map_get(&json->known, key);
    if (list)
        return list;
    PL_VEC(int64_t) values = {0};
    for (const cJSON *item = pl_json_items(json, node); item; item = item->next) {
        if (!pl_json_is_integer(item))
            pl_json_expected(json, node, "a list of integers");
        PL_PUSH(&values, pl_json_int(json, item, 0));
    }
    list = pl_ints_of(values.at, (int)values.count);
    PL_VEC_FREE(&values);
    pl_map_put(&json->known, key, list);
    return list;
}

const char *pl_json_text(pl_json *json, const cJSON *node)
{
    const container *found = container_of(json, node);
    pl_text text = {0};
    if (found) {
        json->place = found->start;
        for (const char *at = json->text + found->start; at < json->text + found->end;) {
            const char *token = at;
            at = *at == '"' ? past_string(at) : at + PL_MAX(strcspn(at, " \n\r\t\"]}"), 1);
            if (!is_space(*token))
                pl_text_add_span(&text, token, (size_t)(at - token));
        }
    } else if (pl_json_is_string(node)) {
        pl_json_print_string(&text, node->valuestring);
    } else {
        pl_text_add(&text, node->valuestring    ? node->valuestring + 1
                           : cJSON_IsBool(node) ? (cJSON_IsTrue(node) ? "true" : "false")
                                                : "null");
    }
    if (!parse(json, &text))
        pl_json_fail(json, "what starts here is not valid JSON");
    return pl_text_intern(&text);
}

void pl_json_print_string(pl_text *text, const char *string)
{
    pl_text_add_char(text, '"');
    const char *plain = string, *at = string;
    for (; *at; at++) {
        unsigned char byte = (unsigned char)*at;
        if (byte >= ' ' && byte != '"' && byte != '\\' && byte < (unsigned char)CONTAINER_MARK)
            continue;
        pl_text_add_span(text, plain, (size_t)(at - plain));
        plain = at + 1;
        if (byte == '"' || byte == '\\')
            pl_text_add_span(text, (const char[]){'\\', *at}, 2);
        else
            pl_text_printf(text, "\\u%04x", byte);
    }
    pl_text_add_span(text, plain, (size_t)(at - plain));
    pl_text_add_char(text, '"');
}
