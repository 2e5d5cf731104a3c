#include "screen/sheet.h"

#include "diff/print.h"
#include "ir/opaque.h"
#include "screen/glyphs.h"

enum { GUTTER = 1, HANGING_INDENT = 4, SCROLL_MARGIN = 2, CUT_LINE_BYTES = 2000 };

static const char *keep(pl_sheet *sheet, const char *text)
{
    const size_t size = strlen(text) + 1;
    return memcpy(pl_arena_alloc(&sheet->texts, size, 1), text, size);
}

static pl_row *add(pl_sheet *sheet, pl_cell cell)
{
    PL_PUSH(&sheet->rows, (pl_row){{cell}, .is_heading = cell.ink == PL_STYLE_HEADING});
    return &sheet->rows.at[sheet->rows.count - 1];
}

pl_row *pl_sheet_add(pl_sheet *sheet, pl_ink ink, const char *format, ...)
{
    pl_text raw = {0}, safe = {0};
    va_list arguments;
    va_start(arguments, format);
    pl_text_vprintf(&raw, format, arguments);
    va_end(arguments);
    pl_text_add_printable(&safe, pl_text_string(&raw));
    pl_row *row = add(sheet, (pl_cell){keep(sheet, safe.chars), ink});
    pl_text_release(&raw);
    pl_text_release(&safe);
    return row;
}

pl_row *pl_sheet_add_op(pl_sheet *sheet, const pl_match_op *op)
{
    pl_style style;
    pl_entry_mark(op, &style);
    return add(sheet, (pl_cell){NULL, style == PL_STYLE_FAINT ? PL_STYLE_PLAIN : style, op});
}

void pl_sheet_blank(pl_sheet *sheet)
{
    add(sheet, (pl_cell){""});
}

void pl_sheet_add_lines(pl_sheet *sheet, pl_lines *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        add(sheet, (pl_cell){keep(sheet, lines->at[i].text), lines->at[i].style, lines->at[i].op});
    pl_lines_release(lines);
}

void pl_sheet_clear(pl_sheet *sheet)
{
    sheet->rows.count = 0;
    pl_arena_release(&sheet->texts);
}

void pl_sheet_release(pl_sheet *sheet)
{
    pl_arena_release(&sheet->texts);
    PL_VEC_FREE(&sheet->rows);
    PL_VEC_FREE(&sheet->strips);
    *sheet = (pl_sheet){0};
}

/* GE's ops go by their names, which would be lost at the end of a long line. */
const char *pl_sheet_text(const pl_sheet *sheet, pl_cell *cell)
{
    if (cell->text)
        return cell->text;
    const pl_op *op = cell->op->op;
    const char *line =
        pl_op_is_opaque(op) && op->source.node
            ? pl_intern_format("!%lld %s = %s", (long long)op->magic, op->source.node,
                               pl_shortened(pl_op_line(op), CUT_LINE_BYTES))
            : pl_entry_line(sheet->match, cell->op, CUT_LINE_BYTES);
    pl_style style;
    cell->text = pl_intern_format("  %s %s", pl_entry_mark(cell->op, &style), line);
    return cell->text;
}

static pl_area cell_area(const pl_sheet *sheet, const pl_row *row, int side)
{
    const int left = sheet->area.left + GUTTER, columns = sheet->area.columns - GUTTER;
    const int half = (columns - 1) / 2;
    if (!row->is_split)
        return (pl_area){.left = left, .columns = columns};
    return side ? (pl_area){.left = left + half + 1, .columns = columns - half - 1}
                : (pl_area){.left = left, .columns = half};
}

/* Breaks after a blank or a comma if there is one in the second half, and always advances. */
static size_t piece_length(const char *text, int columns)
{
    const size_t most = pl_bytes_within(text, columns);
    if (!text[most] || text[most] == ' ')
        return most + strspn(text + most, " ");
    for (const char *breaks = " ,"; *breaks; breaks++)
        for (size_t length = most; length > most / 2; length--)
            if (text[length - 1] == *breaks)
                return length;
    return most ? most : pl_glyph_at(text).bytes;
}

static void wrap_row(pl_sheet *sheet, size_t index)
{
    pl_row *row = &sheet->rows.at[index];
    pl_strip strip = {index};
    for (bool more = true, is_first = true; more; is_first = false) {
        more = false;
        for (int side = 0; side <= row->is_split; side++) {
            const char *text = pl_sheet_text(sheet, &row->cells[side]);
            const int columns = cell_area(sheet, row, side).columns;
            if (!is_first)
                strip.indent[side] = PL_MIN((int)strspn(text, " ") + HANGING_INDENT, columns / 3);
            strip.start[side] = strip.end[side];
            strip.end[side] += piece_length(text + strip.start[side], columns - strip.indent[side]);
            more |= text[strip.end[side]] != '\0';
        }
        PL_PUSH(&sheet->strips, strip);
    }
}

static size_t page_of(const pl_sheet *sheet)
{
    return (size_t)PL_MAX(sheet->area.rows, 1);
}

static void keep_in_sight(pl_sheet *sheet)
{
    const size_t page = page_of(sheet), count = sheet->strips.count;
    const size_t margin = sheet->is_pager ? 0 : PL_MIN(SCROLL_MARGIN, (page - 1) / 2);
    sheet->cursor = PL_MIN(sheet->cursor, count ? count - 1 : 0);
    if (sheet->top + margin > sheet->cursor)
        sheet->top = sheet->cursor - PL_MIN(margin, sheet->cursor);
    if (sheet->cursor + margin >= sheet->top + page)
        sheet->top = sheet->cursor + margin + 1 - page;
    sheet->top = PL_MIN(sheet->top, count - PL_MIN(page, count));
}

static size_t first_strip_of(const pl_sheet *sheet, size_t row)
{
    size_t strip = PL_MIN(row, sheet->strips.count);
    while (strip < sheet->strips.count && sheet->strips.at[strip].row < row)
        strip++;
    return strip;
}

void pl_sheet_lay_out(pl_sheet *sheet, pl_area area, size_t row)
{
    const size_t height = sheet->cursor - PL_MIN(sheet->top, sheet->cursor);
    sheet->area = area;
    sheet->strips.count = 0;
    for (size_t i = 0; i < sheet->rows.count; i++) {
        if (sheet->wraps || sheet->rows.at[i].wraps)
            wrap_row(sheet, i);
        else
            PL_PUSH(&sheet->strips, (pl_strip){i, .end = {SIZE_MAX, SIZE_MAX}});
    }
    sheet->skipped = sheet->wraps ? 0 : sheet->skipped;
    sheet->cursor = first_strip_of(sheet, row);
    sheet->top = sheet->top ? sheet->cursor - PL_MIN(height, sheet->cursor) : 0;
    keep_in_sight(sheet);
}

size_t pl_sheet_position(const pl_sheet *sheet)
{
    return sheet->cursor < sheet->strips.count ? sheet->strips.at[sheet->cursor].row : 0;
}

pl_row *pl_sheet_current(const pl_sheet *sheet)
{
    const size_t row = pl_sheet_position(sheet);
    return row < sheet->rows.count ? &sheet->rows.at[row] : NULL;
}

size_t pl_sheet_row_of(const pl_sheet *sheet, const pl_match_op *op)
{
    size_t row = 0;
    while (row < sheet->rows.count && sheet->rows.at[row].cells[0].op != op &&
           sheet->rows.at[row].cells[1].op != op)
        row++;
    return row;
}

static void jump(pl_sheet *sheet, size_t strip)
{
    const size_t page = page_of(sheet);
    sheet->cursor = strip;
    if (strip < sheet->top || strip >= sheet->top + page)
        sheet->top = strip - PL_MIN(page / 3, strip);
    keep_in_sight(sheet);
}

static void go_to_row(pl_sheet *sheet, size_t row)
{
    jump(sheet, first_strip_of(sheet, row));
}

void pl_sheet_start(pl_sheet *sheet, pl_area area, size_t row)
{
    const size_t top = sheet->top;
    sheet->skipped = 0;
    pl_sheet_lay_out(sheet, area, row);
    sheet->top = top;
    go_to_row(sheet, row);
}

static size_t shifted(size_t position, int distance)
{
    return distance < 0 ? position - PL_MIN(position, (size_t)-distance) : position + distance;
}

static void scroll(pl_sheet *sheet, int distance, bool with_page)
{
    const size_t count = sheet->strips.count;
    if (with_page || sheet->is_pager)
        sheet->top = PL_MIN(shifted(sheet->top, distance), count - PL_MIN(page_of(sheet), count));
    sheet->cursor = sheet->is_pager ? sheet->top : shifted(sheet->cursor, distance);
    keep_in_sight(sheet);
}

static void scroll_right(pl_sheet *sheet, int direction)
{
    int hidden = 0, step = sheet->area.columns / 2;
    for (size_t i = sheet->top; i < PL_MIN(sheet->top + page_of(sheet), sheet->strips.count); i++) {
        pl_row *row = &sheet->rows.at[sheet->strips.at[i].row];
        for (int side = 0; side <= row->is_split && !sheet->wraps && !row->wraps; side++) {
            const int columns = cell_area(sheet, row, side).columns;
            hidden = PL_MAX(hidden, pl_columns(pl_sheet_text(sheet, &row->cells[side])) - columns);
            step = PL_MIN(step, columns / 2);
        }
    }
    sheet->skipped = PL_MAX(PL_MIN(sheet->skipped + direction * step, hidden), 0);
}

static void next_heading(pl_sheet *sheet)
{
    for (size_t i = 1; i <= sheet->rows.count; i++) {
        const size_t row = (pl_sheet_position(sheet) + i) % sheet->rows.count;
        if (sheet->rows.at[row].is_heading) {
            go_to_row(sheet, row);
            return;
        }
    }
}

bool pl_sheet_move(pl_sheet *sheet, pl_action action)
{
    const int page = (int)page_of(sheet), half = (page + 1) / 2, all = (int)sheet->strips.count;
    const int distances[PL_DO_NOTHING + 1] = {
        [PL_DO_DOWN] = 1,         [PL_DO_UP] = -1,          [PL_DO_PAGE_DOWN] = page,
        [PL_DO_PAGE_UP] = -page,  [PL_DO_HALF_DOWN] = half, [PL_DO_HALF_UP] = -half,
        [PL_DO_BOTTOM] = all + 1, [PL_DO_TOP] = -all - 1,
    };
    if (distances[action])
        scroll(sheet, distances[action], action != PL_DO_DOWN && action != PL_DO_UP);
    else if (action == PL_DO_LEFT || action == PL_DO_RIGHT)
        scroll_right(sheet, action == PL_DO_RIGHT ? 1 : -1);
    else if (action == PL_DO_SKIP)
        next_heading(sheet);
    else
        return false;
    return true;
}

const char *pl_pattern_find(const char *text, const char *pattern)
{
    return strpbrk(pattern, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") ? strstr(text, pattern)
                                                          : strcasestr(text, pattern);
}

static void reveal(pl_sheet *sheet, size_t row, int side, size_t start, size_t end)
{
    const char *text = sheet->rows.at[row].cells[side].text;
    size_t strip = first_strip_of(sheet, row);
    while (sheet->strips.at[strip].end[side] <= start)
        strip++;
    jump(sheet, strip);
    const int columns = cell_area(sheet, &sheet->rows.at[row], side).columns;
    const bool is_hidden =
        sheet->strips.at[strip].end[side] == SIZE_MAX && pl_columns_of(text, end) >= columns;
    sheet->skipped = is_hidden ? PL_MAX(pl_columns_of(text, start) - columns / 2, 0) : 0;
}

bool pl_sheet_find(pl_sheet *sheet, const char *pattern, int direction)
{
    const size_t count = sheet->rows.count, from = pl_sheet_position(sheet);
    for (size_t i = 1; i <= count; i++) {
        const size_t index = (direction > 0 ? from + i : from + count - i) % count;
        pl_row *row = &sheet->rows.at[index];
        for (int side = 0; side <= row->is_split; side++) {
            const char *text = pl_sheet_text(sheet, &row->cells[side]);
            const char *found = pl_pattern_find(text, pattern);
            if (found) {
                const size_t start = (size_t)(found - text);
                reveal(sheet, index, side, start, start + strlen(pattern));
                return true;
            }
        }
    }
    return false;
}

typedef struct piece {
    const char *text;
    size_t start, end;
    pl_area area;
    int skipped;
    pl_ink ink;
} piece;

static void mark_matches(const piece *p, const char *pattern)
{
    const size_t length = strlen(pattern);
    for (const char *at = p->text; (at = pl_pattern_find(at, pattern)); at += length) {
        const size_t start = PL_MAX((size_t)(at - p->text), p->start);
        const size_t end = PL_MIN((size_t)(at - p->text) + length, p->end);
        if (start >= end)
            continue;
        const int first = pl_columns_of(p->text + p->start, start - p->start) - p->skipped;
        if (first >= p->area.columns)
            return;
        const int last =
            PL_MIN(first + pl_columns_of(p->text + start, end - start), p->area.columns);
        pl_terminal_tint(p->area.top, p->area.left + PL_MAX(first, 0), last - PL_MAX(first, 0),
                         (p->ink ^ PL_INK_REVERSE) | PL_INK_UNDERLINE);
    }
}

static void draw_piece(const piece *p, const char *pattern)
{
    const pl_area *area = &p->area;
    const bool is_cut =
        p->end == SIZE_MAX && p->text[pl_bytes_within(p->text, p->skipped + area->columns)];
    pl_terminal_put_part(area->top, area->left, area->columns - is_cut, p->ink, p->text + p->start,
                         p->end - p->start, p->skipped);
    if (is_cut)
        pl_terminal_put(area->top, area->left + area->columns - 1, 1, p->ink, "…");
    if (pattern)
        mark_matches(p, pattern);
}

static void draw_strip(pl_sheet *sheet, size_t index, const char *pattern)
{
    const pl_strip *strip = &sheet->strips.at[index];
    pl_row *row = &sheet->rows.at[strip->row];
    const int y = sheet->area.top + (int)(index - sheet->top);
    const pl_ink cursor = index == sheet->cursor && !sheet->is_pager ? PL_INK_REVERSE : 0;
    if (cursor) {
        pl_terminal_put(y, sheet->area.left, GUTTER, 0, ">");
        pl_terminal_tint(y, sheet->area.left, sheet->area.columns, row->cells[0].ink | cursor);
    }
    for (int side = 0; side <= row->is_split; side++) {
        pl_area area = cell_area(sheet, row, side);
        if (side)
            pl_terminal_put(y, area.left - 1, 1, PL_STYLE_FAINT | cursor, "│");
        if (side && cursor)
            pl_terminal_tint(y, area.left, area.columns, row->cells[1].ink | cursor);
        area = (pl_area){y, area.left + strip->indent[side], 1, area.columns - strip->indent[side]};
        draw_piece(&(piece){pl_sheet_text(sheet, &row->cells[side]), strip->start[side],
                            strip->end[side], area,
                            strip->end[side] == SIZE_MAX ? sheet->skipped : 0,
                            row->cells[side].ink | cursor},
                   pattern);
    }
}

void pl_sheet_draw(pl_sheet *sheet, const char *pattern)
{
    for (int i = 0; i < sheet->area.rows && sheet->top + i < sheet->strips.count; i++)
        draw_strip(sheet, sheet->top + i, pattern);
}
