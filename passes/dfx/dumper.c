#include "dfx/dumper.h"

#include "dfx/health.h"
#include "ir/query.h"

#include <pthread.h>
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
    bool written;
} file_job;
typedef PL_VEC(file_job) job_list;

struct pl_dumper {
    const char *folder, *function;
    const pl_graph *graph;
    const pl_checksums *checksums;
    pl_constant_store *constants;
    bool constants_stored; /* all that the graph has now */
    /* Once there is a ROOT, the main function is a record of the tile graph that it came from. */
    uint64_t record_checksum; /* 0 until it is needed */
    pl_properties record_properties;
    pl_map path_by_contents;
    job_list of_pass; /* what the latest pass's folder holds */
    int pass_index;
    pl_text buffers[2]; /* one a writer, kept because fresh pages cost more than printing */
};

/* Each file states the graph's properties, so they count as part of every function. */
static uint64_t file_checksum(const pl_function *function, pl_properties properties)
{
    return pl_hash_mix(pl_function_checksum(function), properties);
}

static uint64_t combined(const pl_checksums *checksums)
{
    return pl_hash_bytes(checksums->at, checksums->count * sizeof *checksums->at);
}

uint64_t pl_checksums_take(pl_checksums *checksums, const pl_graph *graph)
{
    checksums->count = 0;
    for (size_t part = 0; part < pl_graph_part_count(graph); part++)
        PL_PUSH(checksums, file_checksum(pl_graph_part(graph, part), graph->properties));
    return combined(checksums);
}

pl_dumper *pl_dumper_new(const char *folder, const char *function, const pl_graph *graph,
                         const pl_checksums *checksums)
{
    pl_dumper *dumper = PL_NEW(pl_dumper, 1);
    *dumper = (pl_dumper){pl_intern(folder),
                          function,
                          graph,
                          checksums,
                          pl_constant_store_new(folder),
                          .record_properties = graph->properties};
    return dumper;
}

void pl_dumper_free(pl_dumper *dumper)
{
    if (!dumper)
        return;
    pl_constant_store_free(dumper->constants);
    pl_map_release(&dumper->path_by_contents);
    PL_VEC_FREE(&dumper->of_pass);
    for (size_t i = 0; i < PL_COUNT_OF(dumper->buffers); i++)
        pl_text_release(&dumper->buffers[i]);
    free(dumper);
}

void pl_dumper_note_change(pl_dumper *dumper)
{
    dumper->constants_stored = false;
    if (!dumper->graph->root)
        dumper->record_properties = dumper->graph->properties;
}

static file_job part_job(pl_dumper *dumper, size_t part, file_form form, const char *folder,
                         const char *name)
{
    return (file_job){pl_graph_part(dumper->graph, part), dumper->graph->properties, form,
                      pl_hash_mix(dumper->checksums->at[part], form),
                      pl_intern_format("%s/%s", folder, name)};
}

static file_job record_job(pl_dumper *dumper, file_form form, const char *folder, const char *name)
{
    const pl_function *record = dumper->graph->main;
    if (!dumper->record_checksum)
        dumper->record_checksum = file_checksum(record, dumper->record_properties);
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

static pl_status do_job(const pl_dumper *dumper, const file_job *job, pl_text *text, pl_error *err)
{
    const char *earlier = pl_map_get(&dumper->path_by_contents, job->contents);
    if (earlier && link(earlier, job->path) == 0)
        return PL_OK;
    if (!earlier || pl_file_read(earlier, text, NULL) != PL_OK) {
        pl_text_truncate(text, 0);
        print_job(text, dumper, job);
    }
    PL_TRY(pl_file_write(job->path, pl_text_string(text), text->length, err));
    /* An edit through one name would change every snapshot that is linked to it. */
    struct stat info;
    if (stat(job->path, &info) == 0)
        chmod(job->path, info.st_mode & 0444);
    return PL_OK;
}

/* Takes every `stride`th job. It goes on after a failure, as a smaller file may still fit. */
typedef struct writer {
    const pl_dumper *dumper;
    file_job *jobs;
    size_t count, stride;
    pl_text *buffer;
    pl_error first_error; /* empty if there was none */
} writer;

static void *run_writer(void *context)
{
    writer *w = context;
    for (size_t i = 0; i < w->count; i += w->stride) {
        pl_error *err = *w->first_error.message ? NULL : &w->first_error;
        w->jobs[i].written = do_job(w->dumper, &w->jobs[i], w->buffer, err) == PL_OK;
    }
    return NULL;
}

/* The second writer is a thread of its own: an OpenMP team would spin through the next pass. */
static pl_status do_jobs(pl_dumper *dumper, file_job *jobs, size_t count, pl_error *err)
{
    if (!count)
        return PL_OK;
    size_t fresh = 0;
    for (size_t i = 0; i < count; i++)
        fresh += !pl_map_get(&dumper->path_by_contents, jobs[i].contents);
    writer own = {dumper, jobs, count, 1, &dumper->buffers[0]};
    writer other = {dumper, jobs + 1, count - 1, 2, &dumper->buffers[1]};
    pthread_t thread;
    bool shared = fresh > 1 && pthread_create(&thread, NULL, run_writer, &other) == 0;
    own.stride += shared;
    run_writer(&own);
    if (shared)
        pthread_join(thread, NULL);
    for (size_t i = 0; i < count; i++)
        if (jobs[i].written && !pl_map_get(&dumper->path_by_contents, jobs[i].contents))
            pl_map_put(&dumper->path_by_contents, jobs[i].contents, jobs[i].path);
    const char *failure = (*own.first_error.message ? &own : &other)->first_error.message;
    return *failure ? pl_fail(err, PL_BAD_INPUT, "%s", failure) : PL_OK;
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

/* The two notations of a function are neighbours, so that the writers get equal shares. */
static void add_snapshot_jobs(pl_dumper *dumper, unsigned switches, pl_file_name name, size_t part,
                              const char *folder)
{
    bool is_record = name.part == PL_PART_MAIN && dumper->graph->root;
    for (file_form form = FORM_TEXT; form <= FORM_JSON; form++) {
        if (!(switches & (form == FORM_JSON ? PL_DUMP_GRAPH : PL_PRINT_GRAPH)))
            continue;
        name.notation = form == FORM_JSON ? PL_NOTATION_JSON : PL_NOTATION_LONG;
        const char *text = pl_file_name_text(&name);
        PL_PUSH(&dumper->of_pass, is_record ? record_job(dumper, form, folder, text)
                                            : part_job(dumper, part, form, folder, text));
    }
}

pl_status pl_dumper_snapshots(pl_dumper *dumper, const pl_planned_pass *pass, pl_side side,
                              pl_error *err)
{
    const char *folder;
    PL_TRY(enter_pass(dumper, pass, &folder, err));
    /* What is named goes before what names it: constants, then leaves, then the ROOT. */
    const pl_graph *graph = dumper->graph;
    if (!dumper->constants_stored)
        PL_TRY(pl_constant_store_add(dumper->constants, pl_graph_entry(graph), err));
    dumper->constants_stored = true;
    size_t first = dumper->of_pass.count;
    for (size_t part = pl_graph_part_count(graph); part-- > 0;) {
        pl_file_name name = file_name(dumper, pass, side);
        name.part = part ? PL_PART_LEAF : graph->root ? PL_PART_ROOT : PL_PART_MAIN;
        name.program_id = pl_graph_part(graph, part)->program_id;
        name.hash = pl_graph_part(graph, part)->hash;
        add_snapshot_jobs(dumper, pass->switches, name, part, folder);
    }
    if (graph->root && graph->main)
        add_snapshot_jobs(dumper, pass->switches, file_name(dumper, pass, side), 0, folder);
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
    file_job report = {.form = FORM_HEALTH, .contents = combined(dumper->checksums)};
    report.path = pl_intern_format("%s/%.*s%s", folder, stem_length, snapshot,
                                   pl_health_suffix(dumper->graph));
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
