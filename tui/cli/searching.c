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

pl_status pl_search_run(const pl_arguments *arguments, pl_search_body *body, pl_error *err)
{
    pl_compile_job job;
    pl_lab lab = {arguments->operands.at[0], &job.options,
                  .test = pl_flag_value(arguments, "--test")};
    sort_flags(arguments, &lab);
    if (pl_flag_given(arguments, "--rewrites"))
        lab.restriction = &job.selection.items;
    pl_status status = pl_compile_job_prepare(arguments, lab.graph, &job, err);
    if (status == PL_OK)
        status = pl_lab_open(&lab, err);
    if (status == PL_OK)
        status = body(arguments, &job, &lab, err);
    pl_lab_close(&lab);
    PL_VEC_FREE(&lab.flags);
    PL_VEC_FREE(&lab.input_flags);
    pl_compile_job_release(&job);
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
        pl_command_add_flag(line, "-o", "dump");
    } else {
        pl_command_add_flag(line, "--verify", NULL);
    }
    const char *command = pl_text_intern(line);
    pl_text_release(line);
    return command;
}
