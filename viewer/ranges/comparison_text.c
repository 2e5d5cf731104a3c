#include "ranges/text.h"

#include "tensor/csv.h"

#include <math.h>

enum { ROWS_SHOWN = 24, AGREEING_BEFORE = 4, WORST_SHOWN = 10, ORIGIN_WIDTH = 44 };

static const char *figure(double value)
{
    return isnan(value) ? "-" : pl_intern_format("%.3g", value);
}

static const char *short_label(const pl_record *record)
{
    if (!record->opcode || record->op == PL_NO_MAGIC)
        return record->is_input ? pl_intern_format("input %d", record->port)
               : record->opcode ? record->opcode
                                : "";
    return pl_intern_format("!%lld %s", (long long)record->op, record->opcode);
}

static void add_row(const pl_pair *pair, pl_table *table)
{
    const char *origin = pair->b->origin ? pair->b->origin : pair->a->origin;
    PL_TABLE_ROW(table, pair->agrees ? PL_STYLE_PLAIN : PL_STYLE_REMOVED,
                 origin ? pl_origin_tail(origin, ORIGIN_WIDTH) : "-", short_label(pair->b),
                 pl_ints_text(pair->shape), pair->tiles > 1 ? pl_count_text(pair->tiles) : "",
                 isnan(pair->cosine) ? "-" : pl_intern_format("%.6f", pair->cosine),
                 figure(pair->absolute), figure(pair->relative), figure(pair->rms),
                 pair->agrees       ? ""
                 : pair->is_culprit ? "differs first"
                                    : "differs");
}

static int worst_first(const void *left, const void *right)
{
    const pl_pair *a = *(const pl_pair *const *)left, *b = *(const pl_pair *const *)right;
    const int order = PL_COMPARE(b->relative, a->relative);
    return order ? order : PL_COMPARE(a, b);
}

typedef PL_VEC(const pl_pair *) pair_list;

/* All if they are few; else those around the first fault; else the worst. Gives what they are. */
static const char *choose(const pl_comparison *comparison, pair_list *rows)
{
    const size_t count = comparison->pairs.count;
    size_t culprit = 0;
    while (culprit < count && !comparison->pairs.at[culprit].is_culprit)
        culprit++;
    const bool takes_all = count <= ROWS_SHOWN || culprit == count;
    for (size_t k = takes_all ? 0 : culprit - PL_MIN(culprit, AGREEING_BEFORE); k < count; k++) {
        const pl_pair *pair = &comparison->pairs.at[k];
        if (takes_all || k < culprit || (!pair->agrees && rows->count < ROWS_SHOWN / 2) ||
            pl_record_is(pair->b, PL_RECORD_OUTPUT))
            PL_PUSH(rows, pair);
    }
    if (count <= ROWS_SHOWN || culprit < count)
        return "where the runs part";
    PL_SORT(rows, worst_first);
    rows->count = WORST_SHOWN;
    return "the furthest apart";
}

void pl_comparison_lines(const pl_comparison *comparison, pl_lines *lines)
{
    if (comparison->pairs.count == 0)
        return;
    pair_list rows = {0};
    const char *which = choose(comparison, &rows);
    bool has_tiles = false, has_ops = false;
    for (size_t k = 0; k < rows.count; k++) {
        has_tiles |= rows.at[k]->tiles > 1;
        has_ops |= rows.at[k]->b->opcode != NULL;
    }
    pl_table table = {"lllrrrrrl"};
    PL_TABLE_ROW(&table, PL_STYLE_HEADING, "origin", has_ops ? "op" : "", "shape",
                 has_tiles ? "tiles" : "", "cosine", "absolute", "relative", "rms", "");
    for (size_t k = 0; k < rows.count; k++)
        add_row(rows.at[k], &table);
    pl_table_finish(&table, lines);
    if (rows.count < comparison->pairs.count)
        pl_lines_add(lines, PL_STYLE_FAINT, "%zu of %s, %s; -o FILE.csv or --json lists all",
                     rows.count, pl_counted((int64_t)comparison->pairs.count, "pair"), which);
    pl_lines_blank(lines);
    PL_VEC_FREE(&rows);
}

void pl_comparison_csv(const pl_comparison *comparison, pl_text *csv)
{
    pl_text_add(csv, "origin,a,b,shape,tiles,cosine,absolute,relative,rms,differing,agrees\n");
    for (size_t k = 0; k < comparison->pairs.count; k++) {
        const pl_pair *pair = &comparison->pairs.at[k];
        pl_csv_add_text(csv, pair->b->origin ? pair->b->origin : pair->a->origin);
        pl_csv_add_text(csv, pl_record_label(pair->a));
        pl_csv_add_text(csv, pl_record_label(pair->b));
        pl_csv_add_text(csv, pl_ints_text(pair->shape));
        const double figures[] = {(double)pair->tiles, pair->cosine, pair->absolute,
                                  pair->relative,      pair->rms,    (double)pair->differing};
        for (size_t n = 0; n < PL_COUNT_OF(figures); n++)
            pl_csv_add_number(csv, figures[n]);
        pl_csv_add_text(csv, pair->agrees ? "true" : "false");
        pl_text_add_char(csv, '\n');
    }
}
