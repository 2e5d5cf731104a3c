#include "base/utf8.h"

enum { REPLACEMENT = 0xfffd };

/* Gives its length, or 0 if the bytes are not the shortest spelling of a code point. */
static size_t decode(const char *string, uint32_t *code)
{
    static const uint32_t lowest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *at = (const unsigned char *)string;
    *code = *at;
    if (*at < 0x80)
        return 1;
    if (*at < 0xc0 || *at >= 0xf8)
        return 0;
    const size_t length = *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (at[i] & 0x3fU);
    }
    const bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code >= lowest[length] && *code <= 0x10ffff && !is_surrogate ? length : 0;
}

static bool is_printable(uint32_t code)
{
    return code >= ' ' && (code < 0x7f || code > 0x9f) && code != 0xfffe && code != 0xffff;
}

size_t pl_printable_length(const char *string)
{
    uint32_t code;
    const size_t length = decode(string, &code);
    return is_printable(code) ? length : 0;
}

void pl_text_add_printable_json(pl_text *text, const char *json)
{
    while (*json) {
        uint32_t code;
        const size_t length = decode(json, &code);
        /* Inside a string, the printer has escaped these two already. */
        if (length && (is_printable(code) || code == '\n' || code == '\t'))
            pl_text_add_span(text, json, length);
        else
            pl_text_printf(text, "\\u%04x", length ? code : REPLACEMENT);
        json += length ? length : 1;
    }
}
