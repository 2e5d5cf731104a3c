/* The line of the kernel that an op came from or, for a model, all that came of the same node. */
#include "ir/query.h"
#include "screen/views/parts.h"

#include <sys/stat.h>

enum { LARGEST_SOURCE = 8 << 20, FOLDERS_ABOVE = 4, TAB_COLUMNS = 4 };

/* A dump is often read on another machine than wrote it. So ever shorter ends of the path are tried
 * in the dump's folder, the few above it, and the current one. Interned, or NULL. */
static const char *find_source(const pl_history *history, const char *file)
{
    if (*file == '/' && pl_is_file(file))
        return file;
    for (const char *tail = file; tail; tail = strchr(tail, '/')) {
        tail += *tail == '/';
        const char *folder = history->folder;
        for (int up = 0; up <= FOLDERS_ABOVE; up++) {
            const char *path = pl_intern_format("%s/%s", up < FOLDERS_ABOVE ? folder : ".", tail);
            if (pl_is_file(path))
                return path;
            folder = pl_intern_format("%s/..", folder);
        }
    }
    return NULL;
}

static pl_status read_source(const pl_history *history, const char *file, pl_text *contents,
                             pl_error *err)
{
    const char *path = find_source(history, file);
    struct stat facts;
    if (!path)
        return pl_fail(err, PL_BAD_INPUT, "%s is not beside the dump, nor in the current folder",
                       file);
    if (stat(path, &facts) == 0 && facts.st_size > LARGEST_SOURCE)
        return pl_fail(err, PL_BAD_INPUT, "%s is over %s, too large for source code", path,
                       pl_bytes_text(LARGEST_SOURCE));
    return pl_file_read(path, contents, err);
}

static void add_line(pl_sheet *sheet, int number, bool is_marked, const char *chars, size_t length)
{
    pl_text text = {0};
    for (size_t i = 0; i < length; i++) {
        if (chars[i] == '\t')
            pl_text_printf(&text, "%*s", TAB_COLUMNS, "");
        else if (chars[i] != '\r')
            pl_text_add_char(&text, chars[i]);
    }
    pl_sheet_add(sheet, is_marked ? PL_STYLE_CHANGED : PL_STYLE_PLAIN, "%4d %c %s", number,
                 is_marked ? '*' : ' ', pl_text_string(&text));
    pl_text_release(&text);
}

size_t pl_add_source(pl_sheet *sheet, const pl_history *history, const pl_op *op, int around)
{
    pl_text contents = {0};
    pl_error err;
    size_t row = SIZE_MAX;
    const pl_status status = read_source(history, op->source.file, &contents, &err);
    const char *at = status == PL_OK ? pl_skip_bom(pl_text_string(&contents)) : "";
    for (int number = 1; *at; number++) {
        const size_t length = strcspn(at, "\n");
        row = number == op->source.line ? sheet->rows.count : row;
        if (llabs((long long)number - op->source.line) <= around)
            add_line(sheet, number, number == op->source.line, at, length);
        at += length + (at[length] != '\0');
    }
    pl_text_release(&contents);
    if (row != SIZE_MAX)
        return row;
    if (status == PL_OK)
        pl_error_set(&err, "%s has no line %d", op->source.file, op->source.line);
    pl_sheet_add(sheet, PL_STYLE_FAINT, "%s", err.message)->wraps = true;
    return sheet->rows.count - 1;
}

static size_t add_kin(pl_sheet *sheet, const pl_match_op *selected)
{
    const pl_side side = selected->part->side;
    size_t start = 0;
    pl_sheet_add(sheet, PL_STYLE_HEADING, "node %s", selected->op->source.node)->wraps = true;
    pl_sheet_add(sheet, PL_STYLE_FAINT, "there is no source code; these ops come from the node:");
    for (size_t i = 0; i < sheet->match->op_count[side]; i++) {
        const pl_match_op *op = &sheet->match->ops[side][i];
        start = op == selected ? sheet->rows.count : start;
        if (pl_same_origin(op->op, selected->op))
            pl_sheet_add_op(sheet, op);
    }
    return start;
}

/* An op that a pass made from nothing, such as a broadcast, serves a neighbour that has a line. */
static const pl_match_op *neighbour_with_source(const pl_match_op *op)
{
    const pl_match_op *found = NULL;
    for (int consumers = 1; consumers >= 0; consumers--) {
        pl_neighbours near = pl_neighbours_of(op, consumers);
        for (size_t i = 0; i < near.count && !found; i++)
            found = near.at[i].op && near.at[i].op->op->source.file ? near.at[i].op : NULL;
        PL_VEC_FREE(&near);
    }
    return found;
}

static size_t fill(pl_browser *browser, pl_sheet *sheet)
{
    const pl_op *op = browser->spot.op->op;
    const char *sharing = pl_browser_sharing(browser, browser->spot.op);
    const char *origin = pl_browser_origin(browser, browser->spot.op);
    if (origin != pl_op_origin(op))
        pl_sheet_add(sheet, PL_STYLE_ODD, "it comes from %s%s; below is the first CALL's origin",
                     origin, sharing)
            ->wraps = true;
    const pl_match_op *near = origin ? NULL : neighbour_with_source(browser->spot.op);
    if (near) {
        op = near->op;
        pl_browser_say(browser, "this op has no source line; here is that of !%lld %s, next to it",
                       (long long)op->magic, op->name);
    }
    if (op->source.file) {
        pl_sheet_add(sheet, PL_STYLE_HEADING, "%s", op->source.file);
        return pl_add_source(sheet, browser->request->history, op, INT32_MAX);
    }
    if (op->source.node)
        return add_kin(sheet, browser->spot.op);
    pl_sheet_add(sheet, PL_STYLE_FAINT,
                 "this op has no source line; b shows the pass that made it");
    return 0;
}

const pl_view pl_view_source = {
    .name = "source",
    .hints = "b blame  o graph  / search  q back",
    .needs = PL_NEEDS_OP,
    .fill = fill,
};
