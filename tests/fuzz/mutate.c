#include "mutate.h"

#include "ge_dump.pb-c.h"
#include "onnx/proto.h"

#include <ctype.h>

static int64_t awkward_number(pl_random *random)
{
    static const int64_t edges[] = {INT64_MAX, INT64_MIN, INT32_MAX, INT32_MIN, UINT32_MAX};
    switch (pl_random_int(random, 0, 7)) {
    case 0:
    case 1:
        return edges[pl_random_int(random, 0, PL_COUNT_OF(edges) - 1)];
    case 2:
        return (int64_t)1 << pl_random_int(random, 0, 62);
    case 3:
        return pl_random_int(random, -9, 70);
    default:
        return pl_random_int(random, -1, 3);
    }
}

typedef bool in_piece(unsigned char character);

static bool in_number(unsigned char character)
{
    return isdigit(character);
}

static bool in_word(unsigned char character)
{
    return isalpha(character) || character == '_';
}

static bool in_item(unsigned char character)
{
    return character && !strchr(",[]{}\n", character);
}

static bool in_line(unsigned char character)
{
    return character && character != '\n';
}

typedef struct span {
    size_t start, end;
} span;

static span pick_piece(const pl_text *text, in_piece *belongs, pl_random *random)
{
    size_t start = (size_t)pl_random_int(random, 0, (int64_t)text->length - 1);
    while (start < text->length && !belongs((unsigned char)text->chars[start]))
        start++;
    while (start > 0 && belongs((unsigned char)text->chars[start - 1]))
        start--;
    size_t end = start;
    while (belongs((unsigned char)text->chars[end]))
        end++;
    return (span){start, end};
}

static void add_piece(pl_text *to, const pl_text *from, span piece)
{
    pl_text_add_span(to, from->chars + piece.start, piece.end - piece.start);
}

bool pl_mutate_text(pl_text *text, pl_random *random)
{
    static in_piece *const kinds[] = {in_number, in_number, in_number, in_word, in_item, in_line};
    in_piece *kind = kinds[pl_random_int(random, 0, PL_COUNT_OF(kinds) - 1)];
    span old = pick_piece(text, kind, random);
    if (old.start == old.end)
        return false;
    pl_text changed = {0};
    add_piece(&changed, text, (span){0, old.start});
    const int64_t way = pl_random_int(random, 0, 2);
    if (kind == in_number && way != 0) {
        pl_text_add_int(&changed, awkward_number(random));
    } else if (kind == in_number || kind == in_word || way == 0) {
        add_piece(&changed, text, pick_piece(text, kind, random));
    } else if (way == 1) {
        add_piece(&changed, text, old);
        pl_text_add_char(&changed, kind == in_item ? ',' : '\n');
        add_piece(&changed, text, old);
    } else {
        old.end += text->chars[old.end] == ',';
    }
    add_piece(&changed, text, (span){old.end, text->length});
    pl_text_release(text);
    *text = changed;
    return true;
}

/* Where a message keeps what can be changed. */
typedef struct fields {
    PL_VEC(int64_t *) numbers;
    PL_VEC(int32_t *) codes;
    PL_VEC(char **) names;
    PL_VEC(size_t *) counts;
} fields;

static void gather(ProtobufCMessage *message, fields *found)
{
    const ProtobufCMessageDescriptor *kind = message->descriptor;
    for (const ProtobufCFieldDescriptor *field = kind->fields;
         field < kind->fields + kind->n_fields; field++) {
        void *values = (char *)message + field->offset;
        size_t count = 1;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            size_t *length = (size_t *)((char *)message + field->quantifier_offset);
            values = *(void **)values;
            if ((count = *length))
                PL_PUSH(&found->counts, length);
        } else if (field->quantifier_offset) {
            count = *(protobuf_c_boolean *)((char *)message + field->quantifier_offset) != 0;
        }
        for (size_t i = 0; i < count; i++) {
            if (field->type == PROTOBUF_C_TYPE_INT64 || field->type == PROTOBUF_C_TYPE_UINT64)
                PL_PUSH(&found->numbers, (int64_t *)values + i);
            else if (field->type == PROTOBUF_C_TYPE_INT32)
                PL_PUSH(&found->codes, (int32_t *)values + i);
            else if (field->type == PROTOBUF_C_TYPE_STRING && ((char **)values)[i])
                PL_PUSH(&found->names, (char **)values + i);
            else if (field->type == PROTOBUF_C_TYPE_MESSAGE && ((void **)values)[i])
                gather(((ProtobufCMessage **)values)[i], found);
        }
    }
    /* Shapes, axes and bounds are mostly raw bytes. */
    const Pl__Pb__Tensor *tensor = (const Pl__Pb__Tensor *)message;
    enum { ONNX_INT64 = 7 };
    if (kind == &pl__pb__tensor__descriptor && tensor->element == ONNX_INT64)
        for (size_t i = 0; i < tensor->raw.len / sizeof(int64_t); i++)
            PL_PUSH(&found->numbers, (int64_t *)tensor->raw.data + i);
}

#define ANY_OF(list) ((list).at[pl_random_int(random, 0, (int64_t)(list).count - 1)])

static void change_field(const fields *found, pl_random *random)
{
    enum { LAST_CODE = 40 }; /* of element types and formats */
    const int64_t way = pl_random_int(random, 0, 7);
    if (way == 0 && found->codes.count) {
        *ANY_OF(found->codes) = (int32_t)pl_random_int(random, 0, LAST_CODE);
    } else if (way == 1 && found->counts.count) {
        --*ANY_OF(found->counts);
    } else if (way == 2 && found->names.count) {
        char *name = *ANY_OF(found->names);
        *ANY_OF(found->names) = name;
    } else if (found->numbers.count) {
        const int64_t number = awkward_number(random);
        *ANY_OF(found->numbers) = number;
    }
}

/* Appends the changed message to `out`. */
static bool change_message(const ProtobufCMessageDescriptor *kind, const char *bytes, size_t size,
                           pl_random *random, pl_text *out)
{
    pl_arena arena = {0};
    ProtobufCMessage *message = pl_proto_unpack(kind, bytes, size, &arena);
    if (message) {
        fields found = {0};
        gather(message, &found);
        change_field(&found, random);
        pl_text_reserve(out, protobuf_c_message_get_packed_size(message));
        out->length += protobuf_c_message_pack(message, (uint8_t *)out->chars + out->length);
        PL_VEC_FREE(&found.numbers);
        PL_VEC_FREE(&found.codes);
        PL_VEC_FREE(&found.names);
        PL_VEC_FREE(&found.counts);
    }
    pl_arena_release(&arena);
    return message != NULL;
}

bool pl_mutate_model(pl_text *input, pl_random *random)
{
    pl_text old = *input;
    *input = (pl_text){0};
    pl_text_reserve(input, 0);
    const bool changed =
        change_message(&pl__pb__model__descriptor, old.chars, old.length, random, input);
    pl_text_release(&old);
    return changed;
}

bool pl_mutate_data_dump(pl_text *input, pl_random *random)
{
    uint64_t length;
    const size_t length_at = strcspn(input->chars, "\n") + 1, header = length_at + sizeof length;
    if (header > input->length)
        return false;
    memcpy(&length, input->chars + length_at, sizeof length);
    if (length > input->length - header)
        return false;
    pl_text old = *input;
    *input = (pl_text){0};
    add_piece(input, &old, (span){0, header});
    const bool changed =
        change_message(&pl__ge__header__descriptor, old.chars + header, length, random, input);
    memcpy(input->chars + length_at, &(uint64_t){input->length - header}, sizeof length);
    add_piece(input, &old, (span){header + length, old.length});
    pl_text_release(&old);
    return changed;
}
