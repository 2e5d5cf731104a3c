#include "search/worker.h"

#include "base/process.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

#define VARIABLE "PASSLOUPE_WORKER" /* "VERIFY_FROM:FOLDER" */

/* Fields that each end in NUL. One description of a record both writes and reads it. */
typedef struct codec {
    pl_text bytes;
    bool reads;
    size_t at;
} codec;

static void code_text(codec *c, const char **text)
{
    if (!c->reads) {
        pl_text_printf(&c->bytes, "%s%s", *text ? "=" : "", *text ? *text : "");
        pl_text_add_char(&c->bytes, '\0');
        return;
    }
    const char *field = c->at < c->bytes.length ? c->bytes.chars + c->at : "";
    c->at += strlen(field) + 1;
    *text = *field ? pl_intern(field + 1) : NULL;
}

static int64_t coded_number(codec *c, int64_t number)
{
    const char *text = pl_intern_format("%lld", (long long)number);
    code_text(c, &text);
    return text && pl_parse_int(text, &number) ? number : 0;
}
#define CODE_NUMBER(c, field) ((field) = (__typeof__(field))coded_number(c, (int64_t)(field)))

static void code_suspect(codec *c, pl_suspect *suspect)
{
    CODE_NUMBER(c, suspect->op);
    CODE_NUMBER(c, suspect->origin_is_near);
    CODE_NUMBER(c, suspect->in_root);
    CODE_NUMBER(c, suspect->leaf);
    CODE_NUMBER(c, suspect->call);
    CODE_NUMBER(c, suspect->added);
    CODE_NUMBER(c, suspect->deleted);
    const char **texts[] = {&suspect->opcode, &suspect->origin, &suspect->role, &suspect->changes};
    for (size_t i = 0; i < PL_COUNT_OF(texts); i++)
        code_text(c, texts[i]);
}

static void code_list(codec *c, pl_finding_list *list)
{
    const size_t count = (size_t)coded_number(c, (int64_t)list->count);
    for (size_t k = 0; k < count; k++) {
        if (c->reads)
            PL_PUSH(list, (pl_finding){0});
        pl_finding *finding = &list->at[k];
        const char **texts[] = {&finding->kind,     &finding->message, &finding->function,
                                &finding->pass,     &finding->after,   &finding->before,
                                &finding->healed_by};
        for (size_t i = 0; i < PL_COUNT_OF(texts); i++)
            code_text(c, texts[i]);
        CODE_NUMBER(c, finding->pass_index);
        CODE_NUMBER(c, finding->suspect_count);
        for (int i = 0; i < finding->suspect_count; i++)
            code_suspect(c, &finding->suspects[i]);
    }
}

static void code_verdict(codec *c, pl_observation *seen)
{
    CODE_NUMBER(c, seen->death_code);
    CODE_NUMBER(c, seen->microseconds);
    code_list(c, &seen->findings.faults);
    code_list(c, &seen->findings.warnings);
    code_list(c, &seen->findings.undecided);
}

static void code_rewrite(codec *c, pl_made_rewrite *made)
{
    code_text(c, &made->name);
    code_suspect(c, &made->anchor);
}

void pl_observation_release(pl_observation *seen)
{
    pl_findings_release(&seen->findings);
    PL_VEC_FREE(&seen->made);
    *seen = (pl_observation){0};
}

/* The pass may be innocent: memory can also run out while its result is being judged. */
static const char *explain_kill(const char *folder, int number)
{
    pl_text pass = {0};
    (void)pl_file_read(pl_path_in(folder, "pass"), &pass, NULL);
    const char *reason = pl_intern_format(
        "the compile was killed by signal %d%s%s%s", number, pass.length ? " at the pass " : "",
        pl_text_string(&pass), number == SIGKILL ? "; it may have run out of memory" : "");
    pl_text_release(&pass);
    return reason;
}

static const char *explain_refusal(const char *folder, pl_process_end end)
{
    pl_text log = {0};
    (void)pl_file_read(pl_path_in(folder, "log"), &log, NULL);
    const char *error = strstr(pl_text_string(&log), "passloupe: ");
    const char *reason =
        error ? pl_intern_span(strchr(error, ' ') + 1, strcspn(strchr(error, ' ') + 1, "\n"))
        : end.signal
            ? explain_kill(folder, end.signal)
            : pl_intern_format("the compile ended with status %d and no verdict", end.status);
    pl_text_release(&log);
    return reason;
}

static pl_status read_observation(const char *folder, pl_observation *seen, pl_error *err)
{
    codec c = {.reads = true};
    pl_status status = pl_file_read(pl_path_in(folder, "verdict"), &c.bytes, err);
    if (status == PL_OK) {
        code_verdict(&c, seen);
        status = pl_file_read(pl_path_in(folder, "rewrites"), &c.bytes, err);
    }
    for (c.at = 0; status == PL_OK && c.at < c.bytes.length;) {
        pl_made_rewrite made = {0};
        code_rewrite(&c, &made);
        PL_PUSH(&seen->made, made);
    }
    pl_text_release(&c.bytes);
    return status;
}

pl_status pl_worker_run(const char *folder, const pl_names *words, int verify_from,
                        pl_observation *seen, pl_error *err)
{
    remove(pl_path_in(folder, "verdict"));
    remove(pl_path_in(folder, "pass"));
    pl_names command = {0};
    PL_PUSH(&command, "/proc/self/exe");
    PL_PUSH(&command, "compile");
    for (size_t i = 0; i < words->count; i++)
        PL_PUSH(&command, words->at[i]);
    PL_PUSH(&command, NULL);
    setenv(VARIABLE, pl_intern_format("%d:%s", verify_from, folder), true);
    pl_process_end end;
    const pl_status status = pl_process_run(command.at, pl_path_in(folder, "log"), &end, err);
    unsetenv(VARIABLE);
    PL_VEC_FREE(&command);
    PL_TRY(status);
    if (pl_is_file(pl_path_in(folder, "verdict")))
        return read_observation(folder, seen, err);
    seen->refusal = explain_refusal(folder, end);
    return PL_OK;
}

bool pl_is_worker(void)
{
    const char *order = getenv(VARIABLE);
    return order && strchr(order, ':');
}

typedef struct journal {
    pl_rewrite_filter *filter;
    void *context;
    FILE *file; /* NULL after a death, when the record is there already */
    pl_map seen;
    codec record;
} journal;

/* A rewrite is on disk before it is made, since it may be the last thing that the process does. */
static bool note_rewrite(void *context, const pl_rewrite *rewrite)
{
    journal *self = context;
    if (self->filter && !self->filter(self->context, rewrite))
        return false;
    if (!self->file || pl_map_get(&self->seen, PL_KEY(rewrite->name)))
        return true;
    pl_map_put(&self->seen, PL_KEY(rewrite->name), rewrite->name);
    pl_finding holder = {0};
    pl_finding_blame(&holder, rewrite->function, rewrite->anchor, NULL);
    /* Outlining edits the ROOT at anchors of the tile graph. */
    holder.suspects[0].in_root &=
        rewrite->anchor && pl_function_op(rewrite->function, rewrite->anchor->magic);
    pl_text_truncate(&self->record.bytes, 0);
    code_rewrite(&self->record, &(pl_made_rewrite){rewrite->name, holder.suspects[0]});
    fwrite(self->record.bytes.chars, 1, self->record.bytes.length, self->file);
    fflush(self->file);
    return true;
}

static void note_pass(void *context, const char *name, int64_t done, int64_t total)
{
    (void)context, (void)done, (void)total;
    const char *order = getenv(VARIABLE), *colon = order ? strchr(order, ':') : NULL;
    if (colon)
        (void)pl_file_write(pl_path_in(colon + 1, "pass"), name, strlen(name), NULL);
}

static pl_status write_verdict(const char *folder, const pl_compile_result *result,
                               const pl_death *death, pl_error *err)
{
    if (result->record.incomplete)
        return pl_fail(err, PL_BAD_INPUT, "%s: cannot write the snapshots of a trial", folder);
    pl_observation seen = {.findings = result->findings, .death_code = death->code};
    for (size_t i = 0; i < result->record.passes.count; i++)
        seen.microseconds =
            PL_MAX(seen.microseconds, (int64_t)(1e6 * result->record.passes.at[i].seconds));
    codec c = {0};
    code_verdict(&c, &seen);
    const pl_status status =
        pl_file_write(pl_path_in(folder, "verdict"), c.bytes.chars, c.bytes.length, err);
    pl_text_release(&c.bytes);
    return status;
}

pl_status pl_worker_compile(pl_graph *graph, pl_compile_options options, pl_error *err)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const char *order = getenv(VARIABLE);
    char *colon;
    options.verify_from = (int)strtol(order ? order : "0:", &colon, 10);
    const char *folder = colon + 1, *path = pl_path_in(folder, "rewrites");
    journal notes = {options.filter, options.filter_context};
    options.filter = note_rewrite;
    options.filter_context = &notes;
    options.progress = note_pass;
    if (options.guard.death.cause)
        options.verify = false;
    else if (!(notes.file = fopen(path, "we")))
        return pl_fail(err, PL_BAD_INPUT, "%s: %s", path, strerror(errno));
    pl_compile_result result;
    pl_status status = pl_compile(graph, &options, &result, err);
    if (notes.file && (ferror(notes.file) | fclose(notes.file)))
        status = pl_fail(err, PL_BAD_INPUT, "%s: cannot be written", path);
    if (status != PL_BAD_INPUT)
        status = write_verdict(folder, &result, &options.guard.death, err);
    pl_compile_result_release(&result);
    pl_map_release(&notes.seen);
    pl_text_release(&notes.record.bytes);
    return status;
}
