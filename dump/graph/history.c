#include "graph/history.h"

#include "graph/choice.h"
#include "graph/ge/ge.h"
#include "graph/layout.h"
#include "graph/schema.h"

#include <strings.h>
#include <sys/stat.h>

static int compare_passes(const void *left, const void *right)
{
    const pl_pass_files *a = *(pl_pass_files *const *)left, *b = *(pl_pass_files *const *)right;
    pl_phase phases[] = {pl_phase_of(a->pass), pl_phase_of(b->pass)};
    if (a->function != b->function)
        return strverscmp(a->function, b->function);
    if (phases[0] != phases[1])
        return PL_COMPARE(phases[0], phases[1]);
    return a->pass.index != b->pass.index ? PL_COMPARE(a->pass.index, b->pass.index)
                                          : strcmp(a->pass.name, b->pass.name);
}

static pl_moment moment_of(pl_moment_files *files)
{
    const pl_part_files *entry = files->root ? files->root : files->main;
    if (!entry)
        return (pl_moment){0};
    return (pl_moment){pl_part_path(entry), files};
}

static pl_step step_of(pl_pass_files *files)
{
    return (pl_step){.name = files->pass.name,
                     .index = files->pass.index,
                     .strategy = pl_phase_strategy(pl_phase_of(files->pass)),
                     .at = {moment_of(&files->at[PL_BEFORE]), moment_of(&files->at[PL_AFTER])},
                     .log_path = files->log_path};
}

/* Our labels count over the planned pipeline, so that they do not depend on where a run stopped. */
static void label_steps(pl_series *series, const pl_run_record *run)
{
    pl_map totals = {0}, seen = {0};
    size_t count = run ? run->passes.count : series->steps.count;
    for (size_t i = 0; i < count; i++) {
        uint64_t key = PL_KEY(run ? run->passes.at[i].name : series->steps.at[i].name);
        pl_map_put_index(&totals, key, pl_map_get_index(&totals, key) + 1);
    }
    for (size_t i = 0; i < series->steps.count; i++) {
        pl_step *step = &series->steps.at[i];
        int64_t earlier = pl_map_get_index(&seen, PL_KEY(step->name)) + 1;
        pl_map_put_index(&seen, PL_KEY(step->name), earlier);
        step->label = pl_map_get_index(&totals, PL_KEY(step->name)) > 0
                          ? pl_intern_format("%s@%d", step->name, (int)earlier + 1)
                          : step->name;
    }
    pl_map_release(&totals);
    pl_map_release(&seen);
}

static void gather_vendor_series(pl_history *history)
{
    const pl_catalogue *catalogue = history->catalogue;
    for (size_t i = 0; i < catalogue->passes.count; i++) {
        pl_pass_files *files = catalogue->passes.at[i];
        if (!i || files->function != catalogue->passes.at[i - 1]->function)
            PL_PUSH(&history->series, (pl_series){files->function});
        pl_series *series = &history->series.at[history->series.count - 1];
        pl_step step = step_of(files);
        PL_PUSH(&series->steps, step);
        series->finished |= step.at[PL_AFTER].path &&
                            (files->at[PL_AFTER].stage.properties & PL_PROP_CODEGEN_READY);
    }
}

/* An entry function is small, so no large file is opened to find out. */
static bool is_entry(const pl_series *series)
{
    enum { SMALL_FILE = 16 << 10 };
    const pl_step *first = &series->steps.at[0], *last = &series->steps.at[series->steps.count - 1];
    const pl_moment *moment = &first->at[first->at[PL_BEFORE].path ? PL_BEFORE : PL_AFTER];
    bool outside_main = first->strategy && first->strategy == last->strategy;
    struct stat facts;
    if (!moment->path ||
        (!outside_main && (stat(moment->path, &facts) != 0 || facts.st_size > SMALL_FILE)))
        return false;
    pl_moment_files *files = moment->files;
    pl_snapshot snapshot;
    if (pl_loader_read(files->loader, files->root ? files->root : files->main, false, &snapshot,
                       NULL) != PL_OK)
        return pl_starts_with(series->function, "TENSOR___entry__");
    bool computes = pl_function_computes(snapshot.functions.at[0]);
    pl_snapshot_release(&snapshot);
    return !computes;
}

static void drop_entry_functions(pl_history *history)
{
    size_t count = history->series.count, kept = 0;
    for (size_t i = 0; i < count; i++) {
        pl_series series = history->series.at[i];
        if (is_entry(&series))
            continue;
        history->series.at[i] = history->series.at[kept];
        history->series.at[kept++] = series;
    }
    /* With nothing else to show, they stay. */
    if (kept)
        history->series.count = kept;
    for (size_t i = history->series.count; i < count; i++)
        PL_VEC_FREE(&history->series.at[i].steps);
}

static void borrow(pl_moment *moment, const pl_moment *equal)
{
    if (!moment->path)
        *moment = *equal;
}

static bool changed_nothing(const pl_step *step)
{
    return step->record->state == PL_PASS_DISABLED ||
           (step->record->state == PL_PASS_DONE && !step->record->changed);
}

static void borrow_snapshots(pl_series *series)
{
    pl_step *steps = series->steps.at;
    for (size_t i = 0; i < series->steps.count; i++) {
        if (i)
            borrow(&steps[i].at[PL_BEFORE], &steps[i - 1].at[PL_AFTER]);
        if (changed_nothing(&steps[i]))
            borrow(&steps[i].at[PL_AFTER], &steps[i].at[PL_BEFORE]);
    }
    for (size_t i = series->steps.count; i-- > 0;) {
        if (changed_nothing(&steps[i]))
            borrow(&steps[i].at[PL_BEFORE], &steps[i].at[PL_AFTER]);
        if (i)
            borrow(&steps[i - 1].at[PL_AFTER], &steps[i].at[PL_BEFORE]);
    }
}

static void gather_our_series(pl_history *history)
{
    const pl_run_record *run = history->run;
    pl_series series = {run->function ? run->function : pl_intern("main")};
    series.finished = run->end == PL_RUN_FINISHED;
    pl_map by_index = {0};
    for (size_t i = 0; i < history->catalogue->passes.count; i++) {
        pl_pass_files *files = history->catalogue->passes.at[i];
        pl_map_put(&by_index, (uint64_t)files->pass.index, files);
    }
    for (size_t i = 0; i < run->passes.count; i++) {
        const pl_pass_record *record = &run->passes.at[i];
        pl_pass_files *files = pl_map_get(&by_index, (uint64_t)record->index);
        if (record->state == PL_PASS_PLANNED && !files)
            continue;
        pl_step step = files ? step_of(files) : (pl_step){.index = record->index};
        step.name = record->name;
        step.strategy = NULL;
        step.record = record;
        const char *log =
            pl_path_in(pl_path_in(history->folder, pl_pass_folder_name(step.index, step.name)),
                       pl_pass_log_name(step.index, step.name, series.function));
        step.log_path = pl_is_file(log) ? log : NULL;
        PL_PUSH(&series.steps, step);
    }
    pl_map_release(&by_index);
    borrow_snapshots(&series);
    if (series.steps.count)
        PL_PUSH(&history->series, series);
}

static void find_program(pl_history *history)
{
    const char *program = pl_path_in(history->folder, "program.json");
    history->program_path = pl_is_file(program) ? program : NULL;
    const char *folder = pl_path_in(history->folder, "kernel_aicpu");
    pl_names names = {0};
    (void)pl_folder_list(folder, &names, NULL);
    for (size_t i = 0; i < names.count; i++) {
        if (pl_starts_with(names.at[i], "controlFlow_host") && pl_ends_with(names.at[i], ".cpp"))
            PL_PUSH(&history->control_flow_paths, pl_path_in(folder, names.at[i]));
    }
    PL_VEC_FREE(&names);
}

/* Another program may keep a run.json beside a vendor's dump. One of ours that a copy cut short
 * costs only the timings and states: the snapshots speak for themselves. */
static pl_status read_record(pl_history *history, pl_error *err)
{
    const char *path = pl_path_in(history->folder, PL_RUN_FILE);
    pl_text text = {0};
    const bool found = pl_source_read(path, &text, NULL) == PL_OK;
    const bool empty = found && !text.length;
    const bool ours = found && strstr(pl_text_string(&text), "\"passloupe\"");
    pl_text_release(&text);
    if (!ours && !empty)
        return PL_OK;
    pl_run_record record;
    pl_error reason;
    if (pl_run_record_read(history->folder, &record, &reason) == PL_OK)
        history->run = memcpy(PL_NEW(pl_run_record, 1), &record, sizeof record);
    else if (empty || strstr(reason.message, "cut short"))
        history->remark = pl_intern_format("%s; the dump is read without it", reason.message);
    else
        return pl_fail(err, PL_BAD_INPUT, "%s", reason.message);
    return PL_OK;
}

static pl_status gather(pl_history *history, pl_error *err)
{
    PL_TRY(read_record(history, err));
    PL_TRY(pl_catalogue_add_dump(history->catalogue, history->folder, err));
    PL_SORT(&history->catalogue->passes, compare_passes);
    pl_catalogue_finish(history->catalogue, history->loader, history->run != NULL);
    if (history->run) {
        gather_our_series(history);
    } else {
        gather_vendor_series(history);
        drop_entry_functions(history);
    }
    if (!history->series.count && !history->run)
        PL_TRY(pl_ge_gather_series(history, err));
    if (!history->series.count)
        return pl_fail(err, PL_BAD_INPUT, "%s: this dump holds no pass", history->folder);
    for (size_t i = 0; i < history->series.count; i++)
        label_steps(&history->series.at[i], history->run);
    find_program(history);
    return PL_OK;
}

pl_status pl_history_open(const char *path, pl_history **out, pl_error *err)
{
    *out = NULL;
    const char *top;
    PL_TRY(pl_dump_locate(path, &top, err));
    pl_history *history = PL_NEW(pl_history, 1);
    history->folder = top;
    history->loader = pl_loader_new(top);
    history->catalogue = PL_NEW(pl_catalogue, 1);
    pl_status status = gather(history, err);
    if (status == PL_OK)
        *out = history;
    else
        pl_history_free(history);
    return status;
}

void pl_history_free(pl_history *history)
{
    if (!history)
        return;
    for (size_t i = 0; i < history->series.count; i++)
        PL_VEC_FREE(&history->series.at[i].steps);
    PL_VEC_FREE(&history->series);
    PL_VEC_FREE(&history->control_flow_paths);
    if (history->run)
        pl_run_record_release((pl_run_record *)history->run);
    free((void *)history->run);
    pl_loader_free(history->loader);
    pl_catalogue_release(history->catalogue);
    free(history->catalogue);
    free(history);
}

pl_status pl_history_load(const pl_history *history, const pl_moment *moment, pl_graph **out,
                          pl_error *err)
{
    *out = NULL;
    if (!moment->path)
        return pl_fail(err, PL_BAD_INPUT, "%s: that snapshot was not dumped", history->folder);
    PL_TRY(pl_loader_load(moment->files, NULL, out, err));
    if ((*out)->root || !pl_graph_has(*out, PL_PROP_OUTLINED) ||
        (*out)->main->level != PL_LEVEL_TILE)
        return PL_OK;
    pl_graph_free(*out);
    *out = NULL;
    return pl_fail(err, PL_BAD_INPUT, "%s: the file of its ROOT is missing", moment->path);
}

bool pl_moment_is_ours(const pl_moment *moment)
{
    return moment->path && pl_loader_is_ours(moment->files);
}

bool pl_moments_same(const pl_moment *a, const pl_moment *b)
{
    return a->files && b->files && pl_loader_same(a->files, b->files);
}

bool pl_moments_change_rules(const pl_moment *a, const pl_moment *b)
{
    if (!a->files || !b->files || (a->files->ours && b->files->ours))
        return false;
    return a->files->stage.properties != b->files->stage.properties ||
           a->files->stage.platform != b->files->stage.platform;
}

pl_status pl_history_find_series(const pl_history *history, const char *part, const pl_series **out,
                                 pl_error *err)
{
    pl_names names = {0};
    for (size_t i = 0; i < history->series.count; i++)
        PL_PUSH(&names, history->series.at[i].function);
    size_t chosen;
    pl_status status = pl_choose_function(history->folder, &names, part, &chosen, err);
    *out = status == PL_OK ? &history->series.at[chosen] : NULL;
    PL_VEC_FREE(&names);
    return status;
}

static bool selects(const pl_step *step, const char *text)
{
    int64_t number;
    if (pl_parse_int(text, &number))
        return !step->strategy && step->index == number;
    size_t length = strlen(step->name);
    if (strncasecmp(step->name, text, length) != 0)
        return false;
    return !text[length] ||
           strcmp(text + length, step->label == step->name ? "@1" : step->label + length) == 0;
}

static pl_status refuse_pass(const pl_series *series, const char *pass, pl_error *err)
{
    pl_names labels = {0};
    for (size_t i = 0; i < series->steps.count; i++)
        PL_PUSH(&labels, series->steps.at[i].label);
    const char *meant = pl_closest_word(pass, labels.at, labels.count);
    if (meant)
        pl_error_set(err, "%s has no pass '%s'; did you mean %s?", series->function, pass, meant);
    else
        pl_error_set(err, "%s has no pass '%s'; it has %s", series->function, pass,
                     pl_choices_text(&labels));
    PL_VEC_FREE(&labels);
    return PL_BAD_INPUT;
}

pl_status pl_series_find_step(const pl_series *series, const char *pass, const pl_step **out,
                              pl_error *err)
{
    pl_names matches = {0};
    *out = NULL;
    for (size_t i = 0; i < series->steps.count; i++) {
        if (selects(&series->steps.at[i], pass)) {
            *out = &series->steps.at[i];
            PL_PUSH(&matches, (*out)->label);
        }
    }
    pl_status status = PL_OK;
    if (!matches.count)
        status = refuse_pass(series, pass, err);
    else if (matches.count > 1)
        status = pl_fail(err, PL_BAD_INPUT, "%s runs %zu times; name one of %s", pass,
                         matches.count, pl_choices_text(&matches));
    PL_VEC_FREE(&matches);
    return status;
}

const pl_step *pl_series_stand_in(const pl_history *history, const pl_series *series,
                                  const char *pass, pl_side *side)
{
    const pl_step *own;
    if (history->run || pl_series_find_step(series, pass, &own, NULL) == PL_OK)
        return NULL;
    for (size_t i = 0; i < history->catalogue->passes.count; i++) {
        const pl_pass_place place = history->catalogue->passes.at[i]->pass;
        if (strcasecmp(place.name, pass) != 0 || pl_phase_of(place) == PL_PHASE_MAIN)
            continue;
        *side = pl_phase_of(place) == PL_PHASE_UNROLL ? PL_BEFORE : PL_AFTER;
        return &series->steps.at[*side == PL_BEFORE ? 0 : series->steps.count - 1];
    }
    return NULL;
}
