/* Attribute values, in a form that is the same for both kinds of file. */
#include "graph/ge/model.h"
#include "tensor/ge/types.h"

#include <inttypes.h>

enum { LONGEST_TEXT = 400, KEPT_OF_LONG_TEXT = 60, MOST_ELEMENTS_SHOWN = 8 };

static bool is_binary(const pl_text *bytes)
{
    for (size_t i = 0; i < bytes->length; i++)
        if ((unsigned char)bytes->chars[i] < ' ' && bytes->chars[i] != '\n')
            return true;
    return false;
}

static void add_digest(pl_text *text, const pl_text *bytes)
{
    pl_text_printf(text, "<%zu bytes, hash %016" PRIx64 ">", bytes->length,
                   pl_hash_bytes(bytes->chars, bytes->length));
}

static void add_abridged(pl_text *text, const pl_text *bytes)
{
    bool binary = is_binary(bytes);
    if (!binary && bytes->length <= LONGEST_TEXT) {
        pl_text_add(text, pl_text_string(bytes));
        return;
    }
    size_t kept = binary ? 0 : KEPT_OF_LONG_TEXT;
    while (kept && (bytes->chars[kept] & 0xc0) == 0x80) /* not inside a character */
        kept--;
    pl_text_add_span(text, bytes->chars, kept);
    add_digest(text, bytes);
}

static bool add_elements(pl_text *text, pl_dtype dtype, const pl_text *bytes)
{
    int64_t size = pl_dtype_is_executable(dtype) ? pl_dtype_bits(dtype) / 8 : 0;
    if (!size || bytes->length % (size_t)size || bytes->length / (size_t)size > MOST_ELEMENTS_SHOWN)
        return false;
    size_t count = bytes->length / (size_t)size;
    double values[MOST_ELEMENTS_SHOWN];
    pl_dtype_decode(dtype, bytes->chars, values, count);
    for (size_t i = 0; i < count; i++) {
        pl_text_add(text, i ? ", " : "");
        if (dtype == PL_INT64) {
            int64_t exact;
            memcpy(&exact, bytes->chars + i * sizeof exact, sizeof exact);
            pl_text_add_int(text, exact);
        } else {
            pl_text_add_real(text, values[i]);
        }
    }
    return true;
}

static void add_tensor(pl_text *text, const pl_proto *tensor)
{
    const pl_proto *description = pl_proto_find(tensor, "desc");
    const char *dtype = pl_proto_string(pl_proto_find(description, "dtype"));
    pl_attr shape = pl_ge_list("", pl_proto_find(description, "shape"), "dim");
    pl_text_add(text, dtype);
    pl_attr_print(text, &shape);
    pl_text bytes = {0};
    pl_proto_bytes(pl_proto_find(tensor, "data"), &bytes);
    pl_text_add(text, bytes.length ? " " : "");
    if (!add_elements(text, pl_ge_dtype_named(dtype), &bytes))
        add_digest(text, &bytes);
    pl_text_release(&bytes);
}

/* The depth of the recursion is bounded by the parser's. */
static void add_value(pl_text *text, const pl_proto *field)
{
    if (field->kind != PL_PROTO_MESSAGE) {
        pl_text bytes = {0};
        pl_proto_bytes(field, &bytes);
        add_abridged(text, &bytes);
        pl_text_release(&bytes);
    } else if (pl_proto_is(field, "t") && pl_proto_find(field, "desc")) {
        add_tensor(text, field);
    } else {
        pl_text_add_char(text, '[');
        PL_EACH_FIELD(item, field)
        {
            pl_text_add(text, item == field->first ? "" : ", ");
            if (!pl_starts_with(item->name, "list_"))
                pl_text_printf(text, "%.*s ", (int)item->name_length, item->name);
            add_value(text, item);
        }
        pl_text_add_char(text, ']');
    }
}

static pl_attr text_attr(const char *key, pl_text *whole)
{
    pl_text text = {0};
    add_abridged(&text, whole);
    pl_text_release(whole);
    return pl_attr_string(key, pl_text_intern(&text));
}

pl_attr pl_ge_value(const char *key, const pl_proto *field)
{
    int64_t integer;
    if (field->kind == PL_PROTO_WORD && pl_proto_is(field, "f"))
        return pl_attr_real(key, strtod(field->chars, NULL));
    if (pl_proto_int(field, &integer))
        return pl_proto_is(field, "b") ? pl_attr_bool(key, integer) : pl_attr_int(key, integer);
    pl_text text = {0};
    add_value(&text, field);
    return text_attr(key, &text);
}

static bool is_item(const pl_proto *field, const char *name)
{
    return name ? pl_proto_is(field, name) : !pl_proto_is(field, "val_type");
}

static bool read_integers(const pl_proto *message, const char *name, const pl_ints **list)
{
    PL_VEC(int64_t) values = {0};
    bool whole = true;
    PL_EACH_FIELD(item, message)
    {
        int64_t value = 0;
        if (!is_item(item, name))
            continue;
        whole = whole && pl_proto_int(item, &value);
        PL_PUSH(&values, value);
    }
    *list = whole ? pl_ints_of(values.at, (int)values.count) : NULL;
    PL_VEC_FREE(&values);
    return whole;
}

pl_attr pl_ge_list(const char *key, const pl_proto *message, const char *name)
{
    const pl_ints *integers;
    if (read_integers(message, name, &integers))
        return pl_attr_ints(key, integers);
    pl_text text = {0};
    PL_EACH_FIELD(item, message)
    {
        if (!is_item(item, name))
            continue;
        pl_text_add(&text, text.length ? ", " : "[");
        add_value(&text, item);
    }
    pl_text_add_char(&text, ']');
    return text_attr(key, &text);
}

void pl_ge_strings(const pl_proto *message, const char *name, pl_names *strings)
{
    PL_EACH_FIELD(item, message)
    if (pl_proto_is(item, name))
        PL_PUSH(strings, pl_proto_string(item));
}
