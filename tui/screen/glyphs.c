#include "screen/glyphs.h"

#include "base/intern.h"
#include "base/memory.h"

#include <string.h>

/* mbrtowc would read the locale's encoding, but a dump's text is UTF-8 in every locale. */
static pl_glyph decode(const unsigned char *at)
{
    const size_t bytes = *at < 0x80 ? 1 : *at < 0xc2 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
    const pl_glyph invalid = {L'?', 1, 1};
    if (bytes == 0)
        return invalid;
    wchar_t character = bytes == 1 ? *at : *at & (0x7f >> bytes);
    for (size_t i = 1; i < bytes; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return invalid;
        character = character << 6 | (at[i] & 0x3f);
    }
    return (pl_glyph){character, character ? wcwidth(character) : -1, bytes};
}

static wchar_t plain_stand_in(wchar_t character)
{
    static const wchar_t drawn[] = L"─│┌┐└┘├┤┬┴┼═║╔╗╚╝╤╧┆▼…→", plain[] = L"-|+++++++++=#####++:v~>";
    const wchar_t *found = character ? wcschr(drawn, character) : NULL;
    return found ? plain[found - drawn] : L'?';
}

pl_glyph pl_glyph_at(const char *text)
{
    const pl_glyph glyph = decode((const unsigned char *)text);
    return glyph.columns >= 0 ? glyph : (pl_glyph){plain_stand_in(glyph.character), 1, glyph.bytes};
}

int pl_columns_of(const char *text, size_t bytes)
{
    int columns = 0;
    for (size_t at = 0; at < bytes && text[at];) {
        const pl_glyph glyph = pl_glyph_at(text + at);
        columns += glyph.columns;
        at += glyph.bytes;
    }
    return columns;
}

int pl_columns(const char *text)
{
    return pl_columns_of(text, SIZE_MAX);
}

size_t pl_bytes_within(const char *text, int columns)
{
    size_t at = 0;
    while (text[at]) {
        const pl_glyph glyph = pl_glyph_at(text + at);
        columns -= glyph.columns;
        if (columns < 0)
            break;
        at += glyph.bytes;
    }
    return at;
}

const char *pl_clipped(const char *text, int columns)
{
    if (!text[pl_bytes_within(text, columns)])
        return pl_intern(text);
    return columns < 1 ? ""
                       : pl_intern_format("%.*s…", (int)pl_bytes_within(text, columns - 1), text);
}

const char *pl_clipped_left(const char *text, int columns)
{
    int left = pl_columns(text);
    if (left <= columns || columns < 1)
        return pl_clipped(text, columns);
    while (left >= columns) {
        const pl_glyph glyph = pl_glyph_at(text);
        left -= glyph.columns;
        text += glyph.bytes;
    }
    return pl_intern_format("…%s", text);
}

const char *pl_padded(const char *text, int columns)
{
    text = pl_clipped(text, columns);
    return pl_intern_format("%s%*s", text, PL_MAX(columns - pl_columns(text), 0), "");
}
