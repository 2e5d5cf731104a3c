#include "history/log.h"

#include "diff/pattern.h"

#include <omp.h>
#include <sys/stat.h>

enum { SUMMARY_WIDTH = 60 };

static const char *gist_of(const pl_diff *diff, const pl_diff_group *group)
{
    const pl_match_rewrite *rewrite = group->items.at[0].rewrite;
    if (rewrite && !diff->graph[PL_BEFORE]->root && diff->graph[PL_AFTER]->root)
        return pl_intern(rewrite->ops[PL_BEFORE].count && rewrite->ops[PL_AFTER].count
                             ? "subgraph -> CALL"
                             : group->gist);
    if (group->rule)
        return group->rule;
    if (rewrite && pl_diff_establishes(diff, PL_PROP_TILED) && rewrite->ops[PL_BEFORE].count == 1 &&
        rewrite->ops[PL_AFTER].count > 1)
        return pl_intern_format("%s tiled", rewrite->ops[PL_BEFORE].at[0]->op->name);
    return group->gist;
}

static const char *summarise(const pl_diff *diff)
{
    bool real = pl_match_differs(diff->match);
    pl_tally gists = {0};
    pl_map fields = {0}; /* the gists that name fields of ops */
    for (size_t i = 0; i < diff->groups.count; i++) {
        const pl_diff_group *group = &diff->groups.at[i];
        if (real && gists.rows.count && group->kind >= PL_GROUP_REWIRING)
            continue;
        const char *gist = gist_of(diff, group);
        if (group->kind != PL_GROUP_REWRITE && group->kind != PL_GROUP_REWIRING &&
            !strstr(gist, " -> "))
            pl_map_put(&fields, PL_KEY(gist), gist);
        for (size_t k = 0; k < group->items.count; k++)
            pl_tally_add(&gists, gist);
    }
    pl_text text = {0};
    pl_text_add(&text, real || !gists.rows.count ? "" : "annotations: ");
    for (size_t i = 0; i < gists.rows.count; i++) {
        const struct pl_tally_row *row = &gists.rows.at[i];
        const char *entry =
            pl_map_get(&fields, PL_KEY(row->name))
                ? pl_intern_format("%s of %s", row->name, pl_counted(row->count, "op"))
                : pl_intern_format("%s x %s", pl_count_text(row->count), row->name);
        if (i > 0 && text.length + strlen(entry) > SUMMARY_WIDTH) {
            pl_text_printf(&text, "; %zu more", gists.rows.count - i);
            break;
        }
        pl_text_printf(&text, "%s%s", i ? "; " : "", pl_shortened(entry, SUMMARY_WIDTH));
    }
    if (real && !gists.rows.count)
        pl_text_add(&text, "inputs or outputs changed");
    pl_tally_finish(&gists, false, 0);
    pl_map_release(&fields);
    return pl_text_intern(&text);
}

static void take_record(pl_log_row *row, const pl_pass_record *record)
{
    if (record->state != PL_PASS_DONE) {
        row->known = record->state == PL_PASS_DISABLED;
        row->summary = record->state == PL_PASS_RUNNING ? "the compile ended in this pass"
                                                        : pl_pass_state_name(record->state);
        return;
    }
    row->known = true;
    row->changed = record->changed;
    row->ops[PL_BEFORE] = record->ops_before;
    row->ops[PL_AFTER] = record->ops_after;
    row->summary = record->changed ? "changed; not dumped" : "";
}

/* Counts the ops of each snapshot that there is. */
static void count_ops(pl_log_row *row, const pl_history *history, bool same)
{
    for (pl_side side = PL_BEFORE; side <= (same ? PL_BEFORE : PL_AFTER); side++) {
        pl_graph *graph = NULL;
        pl_error err;
        if (!row->step->at[side].path)
            continue;
        if (pl_history_load(history, &row->step->at[side], &graph, &err) == PL_OK)
            row->ops[side] = pl_graph_op_count(graph);
        else
            row->error = pl_intern(err.message);
        pl_graph_free(graph);
    }
    if (same)
        row->ops[PL_AFTER] = row->ops[PL_BEFORE];
}

static pl_diff *compare(pl_log_row *row, const pl_history *history)
{
    pl_diff *diff;
    pl_error err;
    if (pl_diff_of_step(history, row->step, &diff, &err) != PL_OK) {
        row->error = pl_intern(err.message);
        return NULL;
    }
    row->changed = pl_match_differs(diff->match);
    row->counts = diff->match->counts;
    row->summary = summarise(diff);
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++)
        row->ops[side] = (int64_t)diff->match->op_count[side];
    return diff;
}

pl_log_row pl_log_row_with_diff(const pl_history *history, const pl_step *step, pl_diff **diff)
{
    *diff = NULL;
    pl_log_row row = {.step = step, .ops = {-1, -1}, .summary = ""};
    const pl_moment *at = step->at;
    if (!at[PL_BEFORE].path || !at[PL_AFTER].path) {
        row.summary =
            at[PL_AFTER].path ? "no snapshot from before it" : "no snapshot from after it";
        if (step->record)
            take_record(&row, step->record);
        if (row.ops[PL_BEFORE] < 0)
            count_ops(&row, history, false);
    } else {
        bool same = pl_moments_same(&at[PL_BEFORE], &at[PL_AFTER]);
        if (same)
            count_ops(&row, history, true);
        else
            *diff = compare(&row, history);
        row.counts.unchanged = same ? PL_MAX(row.ops[PL_AFTER], 0) : row.counts.unchanged;
        row.compared = row.known = !row.error;
        if (step->record && step->record->state != PL_PASS_DONE)
            row.summary = pl_intern_format("%s%s%s", pl_pass_state_name(step->record->state),
                                           *row.summary ? ": " : "", row.summary);
    }
    if (step->is_first_dump)
        row.summary = "the first dump";
    if (row.error)
        row.summary = "a snapshot cannot be read";
    return row;
}

pl_log_row pl_log_row_of(const pl_history *history, const pl_step *step)
{
    pl_diff *diff;
    pl_log_row row = pl_log_row_with_diff(history, step, &diff);
    pl_diff_free(diff);
    return row;
}

/* The steps that nobody has taken. Neighbours share a snapshot, so threads work inwards from the
 * two ends instead of side by side, where one would wait while the other parses. */
typedef struct queue {
    size_t front, back, taken;
} queue;

static bool take(queue *steps, bool from_back, size_t *index, size_t *taken)
{
    bool found;
#pragma omp critical(pl_log_queue)
    {
        found = steps->front < steps->back;
        if (found)
            *index = from_back ? --steps->back : steps->front++;
        *taken = steps->taken++;
    }
    return found;
}

pl_log_row *pl_log_rows(const pl_history *history, const pl_series *series,
                        pl_log_progress *progress)
{
    size_t count = series->steps.count;
    pl_log_row *rows = PL_NEW(pl_log_row, count);
    queue steps = {0, count, 0};
#pragma omp parallel
    for (size_t index, taken; take(&steps, omp_get_thread_num() % 2, &index, &taken);) {
        if (progress)
            progress(NULL, series->steps.at[index].label, (int64_t)taken, (int64_t)count);
        rows[index] = pl_log_row_of(history, &series->steps.at[index]);
    }
    return rows;
}

pl_status pl_step_remarks(const pl_step *step, pl_names *remarks, pl_error *err)
{
    /* Any text passes for a log, so a link could put any file of the user's into a report. */
    struct stat facts;
    if (step->log_path && lstat(step->log_path, &facts) == 0 && S_ISLNK(facts.st_mode))
        return pl_fail(err, PL_BAD_INPUT, "%s: a log that is a link is not read", step->log_path);
    pl_text contents = {0};
    pl_status status = step->log_path ? pl_file_read(step->log_path, &contents, err) : PL_OK;
    for (const char *at = pl_skip_bom(pl_text_string(&contents)); status == PL_OK && *at;) {
        size_t length = strcspn(at, "\r\n");
        if (length)
            PL_PUSH(remarks, pl_intern_span(at, length));
        at += length + (at[length] != '\0');
    }
    pl_text_release(&contents);
    return status;
}
