/* Protobuf's text form, read without a schema. Private to this folder. */
#ifndef PL_GRAPH_GE_TEXT_PROTO_H
#define PL_GRAPH_GE_TEXT_PROTO_H

#include "base/memory.h"
#include "base/text.h"

enum { PL_PROTO_MAX_DEPTH = 100 };

typedef enum pl_proto_kind { PL_PROTO_MESSAGE, PL_PROTO_WORD, PL_PROTO_STRING } pl_proto_kind;

/* Points into the text. A list is given as a repeated field. */
typedef struct pl_proto {
    const char *name;
    struct pl_proto *next;
    union {
        struct pl_proto *first; /* of a message */
        const char *chars;      /* of a word, or of a string with its quotes and escapes */
    };
    uint32_t length;
    uint16_t name_length;
    uint8_t kind;
} pl_proto;

/* `text` ends in NUL. `path` is only for messages. */
pl_status pl_proto_parse(const char *path, const char *text, pl_arena *arena, pl_proto *root,
                         pl_error *err);

bool pl_proto_is(const pl_proto *field, const char *name);
/* These take NULL, or a scalar, as a message without fields. */
const pl_proto *pl_proto_first(const pl_proto *message);
const pl_proto *pl_proto_find(const pl_proto *message, const char *name);
#define PL_EACH_FIELD(field, message)                                                              \
    for (const pl_proto *field = pl_proto_first(message); field; field = field->next)

/* Appends a scalar's bytes, which may include NULs. */
void pl_proto_bytes(const pl_proto *field, pl_text *bytes);
/* Interned; "" for NULL or a message. */
const char *pl_proto_string(const pl_proto *field);
/* False unless the field is a whole number, true or false. */
bool pl_proto_int(const pl_proto *field, int64_t *value);

#endif
