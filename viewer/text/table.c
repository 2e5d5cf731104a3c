#include "text/lines.h"

void pl_table_add(pl_table *table, pl_style style, const char *const *cells)
{
    PL_PUSH(&table->styles, style);
    for (size_t i = 0; table->layout[i]; i++)
        PL_PUSH(&table->cells, pl_intern(cells[i]));
}

void pl_table_finish(pl_table *table, pl_lines *lines)
{
    size_t columns = strlen(table->layout);
    int *widths = PL_NEW(int, columns);
    for (size_t i = 0; i < table->cells.count; i++)
        widths[i % columns] = PL_MAX(widths[i % columns], (int)strlen(table->cells.at[i]));
    for (size_t row = 0; row < table->styles.count; row++) {
        pl_text text = {0};
        for (size_t i = 0; i < columns; i++)
            if (widths[i])
                pl_text_printf(&text, "%*s  ", table->layout[i] == 'r' ? widths[i] : -widths[i],
                               table->cells.at[row * columns + i]);
        pl_lines_add(lines, table->styles.at[row], "%s", pl_text_string(&text));
        pl_text_release(&text);
    }
    free(widths);
    PL_VEC_FREE(&table->cells);
    PL_VEC_FREE(&table->styles);
}
