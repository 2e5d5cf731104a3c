/* JSON read through cJSON one container at a time.
 *
 * A first scan finds where each array and object ends. Opening one hands cJSON just its own level,
 * with numbers and inner containers wrapped as strings. So integers never pass through a double,
 * the tree of a huge file never exists at once, and a value that is kept as written, or was seen
 * before, is not parsed at all. The first failure is kept, and from then on everything reads as
 * empty. */
#ifndef PL_GRAPH_JSON_DOCUMENT_H
#define PL_GRAPH_JSON_DOCUMENT_H

#include "graph/schema.h"

#include <cjson/cJSON.h>

enum { PL_JSON_MAX_DEPTH = 64 };

typedef struct pl_json {
    const char *path, *text;
    bool failed;
    pl_error *err;
    PL_VEC(struct pl_json_container) containers;
    size_t place; /* in the text, for messages */
    pl_text level;
    pl_map known;
    pl_arena arena, record_arena;
    bool in_record;
    char *record_space;
    size_t record_used;
} pl_json;

/* Gives the top value. Release the document even after a failure. */
cJSON *pl_json_start(pl_json *json, const pl_source_text *source, pl_error *err);
void pl_json_release(pl_json *json);
void pl_json_fail(pl_json *json, const char *format, ...) PL_PRINTF(2, 3);
/* Fails with: "key" should be WHAT. */
void pl_json_expected(pl_json *json, const cJSON *node, const char *what);

/* Every test is false for NULL. cJSON's own work for booleans and null. */
bool pl_json_is_array(const pl_json *json, const cJSON *node);
bool pl_json_is_object(const pl_json *json, const cJSON *node);
bool pl_json_is_string(const cJSON *node);
bool pl_json_is_number(const cJSON *node);
bool pl_json_is_integer(const cJSON *node);

/* These give the first item or member; `next` leads on. An absent or null array is empty. */
cJSON *pl_json_items(pl_json *json, const cJSON *node);
cJSON *pl_json_members(pl_json *json, const cJSON *node);
/* Like pl_json_members, but all that is opened from here to the next record lives only that long.
 * NULL ends the run of records. */
cJSON *pl_json_record(pl_json *json, const cJSON *node);
/* Sets found[i] to the member called names[i], or NULL, and marks it as used. It is fastest if the
 * names are in the file's order. */
void pl_json_pick(cJSON *members, const char *const *names, size_t count, cJSON **found);
void pl_json_set_used(cJSON *member, bool used);
bool pl_json_is_used(const cJSON *member);

/* Declares the enum of a record's keys and picks them into `at`. */
#define PL_KEY_ENUMERATOR(name) KEY_##name,
#define PL_KEY_SPELLING(name) #name,
#define PL_PICK(members, EACH_KEY)                                                                 \
    enum { EACH_KEY(PL_KEY_ENUMERATOR) KEY_COUNT };                                                \
    static const char *const names[] = {EACH_KEY(PL_KEY_SPELLING)};                                \
    cJSON *at[KEY_COUNT];                                                                          \
    pl_json_pick(members, names, KEY_COUNT, at)

/* An absent or null node gives the fallback, or NULL. Past INT64_MAX an integer wraps. */
int64_t pl_json_int(pl_json *json, const cJSON *node, int64_t fallback);
int pl_json_small_int(pl_json *json, const cJSON *node, int fallback);
/* As a number or in a string. */
uint64_t pl_json_hash(pl_json *json, const cJSON *node);
double pl_json_real(pl_json *json, const cJSON *node);
const char *pl_json_string(pl_json *json, const cJSON *node);
const pl_ints *pl_json_ints(pl_json *json, const cJSON *node);
/* The index of the string among `names`, which end in NULL; 0 if it is absent. */
int pl_json_choice(pl_json *json, const cJSON *node, const char *const *names, const char *what);

/* The value as written, without blanks. Fails if it is not valid JSON. */
const char *pl_json_text(pl_json *json, const cJSON *node);
/* Equal for values that are written alike. `use` keeps apart the entries of `known` that stand for
 * different readings of one text. */
uint64_t pl_json_key(const pl_json *json, const cJSON *node, uint64_t use);

void pl_json_print_string(pl_text *text, const char *string);

/* Runs by itself before main. Call it again after loading a library that has a copy of it. */
void pl_json_install_hooks(void);

#endif
