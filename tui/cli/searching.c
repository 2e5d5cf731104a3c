#include "cli/searching.h"

#include <signal.h>
#include <stdio.h>

static void sort_flags(const pl_arguments *arguments, pl_lab *lab)
{
    static const char *const own[] = {"--rewrites", "--dump", "--verify", NULL};
    static const char *const of_input[] = {"--data", "--dim", "--function", NULL};
    for (size_t i = 0; i < arguments->flags.count; i++) {
        const char *flag = arguments->flags.at[i], *value = arguments->values.at[i];
        pl_names *words = pl_compile_takes(flag, of_input) ? &lab->flags : &lab->input_flags;
        if (pl_compile_takes(flag, own))
            PL_PUSH(words, value ? pl_intern_format("%s=%s", flag, value) : flag);
    }
}

/* It points into itself. */
typedef struct search {
    pl_compile_job job;
    pl_lab lab;
} search;

static pl_status open_search(const pl_arguments *arguments, search *self, pl_error *err)
{
    self->lab = (pl_lab){arguments->operands.at[0], &self->job.options,
                         .test = pl_flag_value(arguments, "--test")};
    sort_flags(arguments, &self->lab);
    if (pl_flag_given(arguments, "--rewrites"))
        self->lab.restriction = &self->job.selection.items;
    PL_TRY(pl_compile_job_prepare(arguments, self->lab.graph, &self->job, err));
    return pl_lab_open(&self->lab, err);
}

static void close_search(search *self)
{
    pl_lab_close(&self->lab);
    PL_VEC_FREE(&self->lab.flags);
    PL_VEC_FREE(&self->lab.input_flags);
    pl_compile_job_release(&self->job);
}

/* The user's data may be too tame to show a fault. Sets *found if generated inputs show one. */
static pl_status search_without_data(const pl_arguments *arguments, pl_search_body *body,
                                     bool *found, pl_error *err)
{
    pl_arguments others = *arguments;
    others.flags = others.values = (pl_names){0};
    for (size_t i = 0; i < arguments->flags.count; i++) {
        if (strcmp(arguments->flags.at[i], "--data") == 0)
            continue;
        PL_PUSH(&others.flags, arguments->flags.at[i]);
        PL_PUSH(&others.values, arguments->values.at[i]);
    }
    search self;
    *found = open_search(&others, &self, NULL) == PL_OK && self.lab.label;
    if (*found)
        pl_warn("note: your data shows no fault, but generated inputs do");
    const pl_status status = *found ? body(&others, &self.job, &self.lab, err) : PL_OK;
    close_search(&self);
    PL_VEC_FREE(&others.flags);
    PL_VEC_FREE(&others.values);
    return pl_lab_interruption() && !*found ? PL_BAD_INPUT : status;
}

pl_status pl_search_run(const pl_arguments *arguments, pl_search_body *body, pl_error *err)
{
    search self;
    bool done = false;
    pl_status status = open_search(arguments, &self, err);
    if (status == PL_OK && !self.lab.first.findings.faults.count && !self.lab.test &&
        pl_flag_given(arguments, "--data"))
        status = search_without_data(arguments, body, &done, err);
    if (status == PL_OK && !done)
        status = body(arguments, &self.job, &self.lab, err);
    close_search(&self);
    if (pl_lab_interruption()) {
        pl_progress(NULL, NULL, 0, 0);
        fflush(stdout);
        signal(pl_lab_interruption(), SIG_DFL);
        raise(pl_lab_interruption());
    }
    return status;
}

const char *pl_search_command_finish(pl_text *line, const pl_lab *lab, const char *rewrites)
{
    if (rewrites)
        pl_command_add_flag(line, "--rewrites", rewrites);
    if (lab->test) {
        pl_command_add_flag(line, "--stop-after", lab->label);
        pl_command_add_flag(line, "-o", "reproduced");
    } else {
        pl_command_add_flag(line, "--verify", NULL);
    }
    return pl_text_intern(line);
}
