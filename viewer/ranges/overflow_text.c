#include "ranges/text.h"

#include <math.h>

enum {
    FAULTS_IN_FULL = 3,
    FAULTS_SHOWN = 10,
    WARNINGS_SHOWN = 6,
    UNDERFLOWS_SHOWN = 2,
    PATH_START = 6,
    PATH_END = 2,
    TIGHTEST_SHOWN = 8,
    ORIGIN_WIDTH = 60,
};

const char *pl_suspect_text(const pl_suspect *suspect)
{
    const pl_record record = {suspect->origin, suspect->opcode, .op = suspect->op,
                              .call = suspect->call, .leaf = suspect->leaf};
    const char *label = pl_record_label(&record);
    if (suspect->op != PL_NO_MAGIC && suspect->origin)
        return pl_intern_format("%s   from %s", label, suspect->origin);
    return label == suspect->origin && suspect->opcode
               ? pl_intern_format("%s (%s)", label, suspect->opcode)
               : label;
}

const char *pl_origin_tail(const char *origin, size_t width)
{
    const size_t length = strlen(origin);
    if (length <= width)
        return origin;
    const char *tail = origin + length - (width - strlen("..."));
    while ((*tail & 0xc0) == 0x80)
        tail++;
    return pl_intern_format("...%s", tail);
}

static void add_path(const pl_names *path, pl_lines *lines)
{
    const bool is_long = path->count > PATH_START + PATH_END + 1;
    for (size_t k = 0; k < path->count; k++) {
        if (is_long && k == PATH_START) {
            const size_t skipped = path->count - PATH_START - PATH_END;
            pl_lines_add(lines, PL_STYLE_FAINT, "     -> (%zu more)", skipped);
            k += skipped;
        }
        pl_lines_add(lines, PL_STYLE_PLAIN, "%s %s", k == 0 ? "  path:" : "     ->", path->at[k]);
    }
}

static const char *place_of(const pl_incident *incident)
{
    const pl_finding *finding = &incident->finding;
    return finding->suspect_count ? pl_suspect_text(finding->suspects) : "the inputs";
}

static void add_fault(const pl_incident *incident, size_t position, pl_lines *lines)
{
    const pl_finding *finding = &incident->finding;
    if (position >= FAULTS_IN_FULL) {
        pl_lines_add(lines, PL_STYLE_PLAIN, "fault: %s: %s", place_of(incident), finding->message);
        return;
    }
    pl_lines_add(lines, PL_STYLE_HEADING, "%s: %s", position == 0 ? "root cause" : "fault",
                 place_of(incident));
    const char *const details[] = {finding->message, incident->element, incident->effect};
    for (size_t k = 0; k < PL_COUNT_OF(details); k++)
        if (details[k])
            pl_lines_add(lines, PL_STYLE_PLAIN, "  %s", details[k]);
    add_path(&incident->path, lines);
    pl_lines_blank(lines);
}

static void add_incidents(const pl_overflow *overflow, pl_lines *lines)
{
    size_t faults = 0, warnings = 0, underflows = 0, hidden = 0;
    for (size_t k = 0; k < overflow->incidents.count; k++) {
        const pl_incident *incident = &overflow->incidents.at[k];
        if (incident->is_fault && faults++ < FAULTS_SHOWN)
            add_fault(incident, faults - 1, lines);
    }
    if (faults > FAULTS_SHOWN)
        pl_lines_add(lines, PL_STYLE_PLAIN, "and %s, which --json lists",
                     pl_counted((int64_t)(faults - FAULTS_SHOWN), "more fault"));
    for (size_t k = 0; k < overflow->incidents.count; k++) {
        const pl_incident *incident = &overflow->incidents.at[k];
        if (incident->is_fault)
            continue;
        if (warnings++ >= WARNINGS_SHOWN ||
            (incident->event == PL_RANGE_UNDERFLOW && underflows++ >= UNDERFLOWS_SHOWN))
            hidden++;
        else
            pl_lines_add(lines, PL_STYLE_PLAIN, "warning: %s: %s", place_of(incident),
                         incident->finding.message);
    }
    if (hidden)
        pl_lines_add(lines, PL_STYLE_PLAIN, "and %s, which --json lists",
                     pl_counted((int64_t)hidden, "more warning"));
    if (warnings || faults > FAULTS_IN_FULL)
        pl_lines_blank(lines);
}

static void add_headroom(const pl_ranges *all, pl_lines *lines)
{
    pl_ranges ranges = {0};
    pl_ranges_by_origin(all, &ranges);
    pl_ranges_sort(&ranges);
    pl_table table = {"lllrrl"};
    for (size_t k = 0; k < PL_MIN(ranges.ops.count, TIGHTEST_SHOWN) && ranges.ops.at[k].largest > 0;
         k++) {
        const pl_op_range *range = &ranges.ops.at[k];
        if (k == 0)
            PL_TABLE_ROW(&table, PL_STYLE_HEADING, "least headroom", "op", "type", "largest",
                         "headroom", "");
        const char *op = range->op == PL_NO_MAGIC
                             ? range->opcode
                             : pl_intern_format("!%lld %s", (long long)range->op, range->opcode);
        PL_TABLE_ROW(&table, range->is_fault ? PL_STYLE_REMOVED : PL_STYLE_PLAIN,
                     range->origin ? pl_origin_tail(range->origin, ORIGIN_WIDTH) : "-", op,
                     pl_dtype_name(range->dtype), pl_intern_format("%.5g", range->largest),
                     pl_headroom_text(range), pl_range_events_text(range));
    }
    const bool has_rows = table.styles.count > 0;
    pl_table_finish(&table, lines);
    if (has_rows)
        pl_lines_blank(lines);
    pl_ranges_release(&ranges);
}

void pl_overflow_lines(const pl_overflow *overflow, pl_lines *lines)
{
    add_incidents(overflow, lines);
    add_headroom(&overflow->ranges, lines);
}
