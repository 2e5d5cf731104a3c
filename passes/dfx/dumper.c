#include "dfx/dumper.h"

#include "dfx/health.h"
#include "ir/query.h"

#include <sys/stat.h>
#include <unistd.h>

/* The ways in which a function or a graph is written down. */
typedef enum file_form { FORM_TEXT, FORM_JSON, FORM_HEALTH } file_form;

typedef struct file_job {
    const pl_function *function; /* NULL for a health report */
    pl_properties properties;
    file_form form;
    uint64_t contents;
    const char *path;
} file_job;
typedef PL_VEC(file_job) job_list;

struct pl_dumper {
    const char *folder, *function;
    const pl_graph *graph;
    pl_constant_store *constants;
    PL_VEC(uint64_t) checksums; /* of the graph's parts; empty when stale */
    /* Once there is a ROOT, the main function is a record of the tile graph that it came from. */
    uint64_t record_checksum; /* 0 until it is needed */
    pl_properties record_properties;
    pl_map path_by_contents;
    job_list of_pass; /* what the latest pass's folder holds */
    int pass_index;
};

pl_dumper *pl_dumper_new(const char *folder, const char *function, const pl_graph *graph)
{
    pl_dumper *dumper = PL_NEW(pl_dumper, 1);
    *dumper = (pl_dumper){pl_intern(folder), function, graph, pl_constant_store_new(folder)};
    dumper->record_properties = graph->properties;
    return dumper;
}

void pl_dumper_free(pl_dumper *dumper)
{
    if (!dumper)
        return;
    pl_constant_store_free(dumper->constants);
    PL_VEC_FREE(&dumper->checksums);
    pl_map_release(&dumper->path_by_contents);
    PL_VEC_FREE(&dumper->of_pass);
    free(dumper);
}

void pl_dumper_note_change(pl_dumper *dumper)
{
    dumper->checksums.count = 0;
    if (!dumper->graph->root)
        dumper->record_properties = dumper->graph->properties;
}

/* Each file states the graph's properties, so they count as part of every function. */
static uint64_t part_checksum(pl_dumper *dumper, size_t part)
{
    const pl_graph *graph = dumper->graph;
    while (dumper->checksums.count <= part) {
        const pl_function *function = pl_graph_part(graph, dumper->checksums.count);
        PL_PUSH(&dumper->checksums, pl_hash_mix(pl_function_checksum(function), graph->properties));
    }
    return dumper->checksums.at[part];
}

static file_job part_job(pl_dumper *dumper, size_t part, file_form form, const char *folder,
                         const char *name)
{
    return (file_job){pl_graph_part(dumper->graph, part), dumper->graph->properties, form,
                      pl_hash_mix(part_checksum(dumper, part), form),
                      pl_intern_format("%s/%s", folder, name)};
}

static file_job record_job(pl_dumper *dumper, file_form form, const char *folder, const char *name)
{
    const pl_function *record = dumper->graph->main;
    if (!dumper->record_checksum)
        dumper->record_checksum =
            pl_hash_mix(pl_function_checksum(record), dumper->record_properties);
    return (file_job){record, dumper->record_properties, form,
                      pl_hash_mix(dumper->record_checksum, form),
                      pl_intern_format("%s/%s", folder, name)};
}

static void print_job(pl_text *text, const pl_dumper *dumper, const file_job *job)
{
    pl_graph graph = *dumper->graph;
    graph.properties = job->properties;
    if (job->form == FORM_HEALTH)
        pl_health_print(text, dumper->graph);
    else
        pl_function_print(text, &graph, job->function,
                          job->form == FORM_JSON ? PL_NOTATION_JSON : PL_NOTATION_LONG);
}

static pl_status do_job(const pl_dumper *dumper, const file_job *job, pl_error *err)
{
    const char *earlier = pl_map_get(&dumper->path_by_contents, job->contents);
    if (earlier && link(earlier, job->path) == 0)
        return PL_OK;
    pl_text text = {0};
    if (!earlier || pl_file_read(earlier, &text, NULL) != PL_OK) {
        pl_text_truncate(&text, 0);
        print_job(&text, dumper, job);
    }
    pl_status status = pl_file_write(job->path, pl_text_string(&text), text.length, err);
    pl_text_release(&text);
    /* An edit through one name would change every snapshot that is linked to it. */
    struct stat info;
    if (status == PL_OK && stat(job->path, &info) == 0)
        chmod(job->path, info.st_mode & 0444);
    return status;
}

/* Goes on after a failure, as a smaller file may still fit. Reports the first. */
static pl_status do_jobs(pl_dumper *dumper, const file_job *jobs, size_t count, pl_error *err)
{
    size_t first_failed = count, fresh = 0;
    for (size_t i = 0; i < count; i++)
        fresh += !pl_map_get(&dumper->path_by_contents, jobs[i].contents);
    bool *written = PL_NEW(bool, count);
#pragma omp parallel for schedule(dynamic) num_threads(2) if (fresh > 1)
    for (size_t i = 0; i < count; i++) {
        pl_error cause;
        written[i] = do_job(dumper, &jobs[i], &cause) == PL_OK;
        if (written[i])
            continue;
#pragma omp critical(dump_failure)
        if (i < first_failed) {
            first_failed = i;
            *err = cause;
        }
    }
    for (size_t i = 0; i < count; i++)
        if (written[i] && !pl_map_get(&dumper->path_by_contents, jobs[i].contents))
            pl_map_put(&dumper->path_by_contents, jobs[i].contents, jobs[i].path);
    free(written);
    return first_failed == count ? PL_OK : PL_BAD_INPUT;
}

static const char *pass_folder(const pl_dumper *dumper, const pl_planned_pass *pass)
{
    return pl_intern_format("%s/%s", dumper->folder,
                            pl_pass_folder_name(pass->index, pass->pass->name));
}

static pl_status enter_pass(pl_dumper *dumper, const pl_planned_pass *pass, const char **folder,
                            pl_error *err)
{
    if (dumper->pass_index != pass->index)
        dumper->of_pass.count = 0;
    dumper->pass_index = pass->index;
    *folder = pass_folder(dumper, pass);
    return pl_folder_make(*folder, err);
}

static pl_file_name file_name(const pl_dumper *dumper, const pl_planned_pass *pass, pl_side side)
{
    return (pl_file_name){side, pass->index, pass->pass->name, dumper->function,
                          .notation = PL_NOTATION_JSON};
}

static void add_snapshot_jobs(pl_dumper *dumper, pl_file_name name, const char *folder)
{
    const pl_graph *graph = dumper->graph;
    file_form form = name.notation == PL_NOTATION_JSON ? FORM_JSON : FORM_TEXT;
    if (graph->root && graph->main)
        PL_PUSH(&dumper->of_pass, record_job(dumper, form, folder, pl_file_name_text(&name)));
    /* Leaves go first, so that no ROOT on disk calls one that is missing. */
    for (size_t part = pl_graph_part_count(graph); part-- > 0;) {
        name.part = part ? PL_PART_LEAF : graph->root ? PL_PART_ROOT : PL_PART_MAIN;
        name.program_id = pl_graph_part(graph, part)->program_id;
        name.hash = pl_graph_part(graph, part)->hash;
        PL_PUSH(&dumper->of_pass, part_job(dumper, part, form, folder, pl_file_name_text(&name)));
    }
}

pl_status pl_dumper_snapshots(pl_dumper *dumper, const pl_planned_pass *pass, pl_side side,
                              pl_error *err)
{
    const char *folder;
    PL_TRY(enter_pass(dumper, pass, &folder, err));
    /* Likewise the constants, before the snapshots that name them. */
    PL_TRY(pl_constant_store_add(dumper->constants, pl_graph_entry(dumper->graph), err));
    size_t first = dumper->of_pass.count;
    pl_file_name name = file_name(dumper, pass, side);
    if (pass->switches & PL_DUMP_GRAPH)
        add_snapshot_jobs(dumper, name, folder);
    name.notation = PL_NOTATION_LONG;
    if (pass->switches & PL_PRINT_GRAPH)
        add_snapshot_jobs(dumper, name, folder);
    return do_jobs(dumper, dumper->of_pass.at + first, dumper->of_pass.count - first, err);
}

pl_status pl_dumper_health(pl_dumper *dumper, const pl_planned_pass *pass, pl_side side,
                           pl_error *err)
{
    const char *folder;
    PL_TRY(enter_pass(dumper, pass, &folder, err));
    pl_file_name name = file_name(dumper, pass, side);
    const char *snapshot = pl_file_name_text(&name);
    int stem_length = (int)(strrchr(snapshot, '.') - snapshot);
    file_job report = {.form = FORM_HEALTH, .contents = FORM_HEALTH};
    report.path = pl_intern_format("%s/%.*s%s", folder, stem_length, snapshot,
                                   pl_health_suffix(dumper->graph));
    for (size_t part = 0; part < pl_graph_part_count(dumper->graph); part++)
        report.contents = pl_hash_mix(report.contents, part_checksum(dumper, part));
    PL_PUSH(&dumper->of_pass, report);
    return do_jobs(dumper, &report, 1, err);
}

pl_status pl_dumper_stage(pl_dumper *dumper, const char *stem, pl_error *err)
{
    const pl_graph *graph = dumper->graph;
    const char *folder = pl_intern_format("%s/%s", dumper->folder, dumper->function);
    PL_TRY(pl_folder_make(folder, err));
    job_list jobs = {0};
    for (size_t part = graph->root ? 1 : 0; part < pl_graph_part_count(graph); part++) {
        const char *name =
            part ? pl_intern_format("%s_%d.json", stem, pl_graph_part(graph, part)->program_id)
                 : pl_intern_format("%s.json", stem);
        PL_PUSH(&jobs, part_job(dumper, part, FORM_JSON, folder, name));
    }
    pl_status status = do_jobs(dumper, jobs.at, jobs.count, err);
    PL_VEC_FREE(&jobs);
    return status;
}

pl_status pl_dumper_log(pl_dumper *dumper, const pl_planned_pass *pass, const pl_text *remarks,
                        pl_error *err)
{
    if (!remarks->length)
        return PL_OK;
    const char *folder;
    PL_TRY(enter_pass(dumper, pass, &folder, err));
    const char *name = pl_pass_log_name(pass->index, pass->pass->name, dumper->function);
    return pl_file_write(pl_intern_format("%s/%s", folder, name), remarks->chars, remarks->length,
                         err);
}

pl_status pl_dumper_emit(pl_dumper *dumper, const pl_planned_pass *pass, pl_error *err)
{
    if (!pass->pass->emit)
        return PL_OK;
    pl_emit_folders folders = {dumper->folder};
    PL_TRY(enter_pass(dumper, pass, &folders.pass, err));
    return pass->pass->emit(dumper->graph, &folders, err);
}

pl_status pl_dumper_discard(pl_dumper *dumper, const pl_planned_pass *pass, pl_error *err)
{
    if (dumper->pass_index != pass->index || !dumper->of_pass.count)
        return PL_OK;
    for (size_t i = 0; i < dumper->of_pass.count; i++) {
        const file_job *job = &dumper->of_pass.at[i];
        if (pl_map_get(&dumper->path_by_contents, job->contents) == job->path)
            pl_map_put(&dumper->path_by_contents, job->contents, NULL);
    }
    dumper->of_pass.count = 0;
    return pl_path_remove(pass_folder(dumper, pass), err);
}
