#include "analysis/subject.h"

pl_status pl_subject_run(const pl_subject *subject, const pl_runner *runner, pl_outcome *outcome,
                         pl_error *err)
{
    const pl_recipe *recipe = &subject->recipe;
    if (!subject->graph && runner->executor)
        return pl_fail(err, PL_BAD_INPUT, "--native runs one function: pick it with --function");
    if (!subject->graph)
        return pl_program_run_with(subject->program, &subject->stage, recipe, &runner->options,
                                   outcome, err);
    if (subject->program)
        return pl_program_run_function(subject->program, subject->series, subject->graph, recipe,
                                       runner, outcome, err);
    if (subject->environment)
        return pl_outcome_in(subject->graph, subject->environment, recipe, runner, outcome, err);
    return pl_outcome_of_runner(subject->graph, recipe, runner, outcome, err);
}

void pl_subject_settle(pl_subject *subject, pl_environments *store)
{
    if (subject->program || subject->environment)
        return;
    pl_error ignored; /* the run meets it again */
    if (pl_environments_generate(subject->graph, &subject->recipe, store, &ignored) == PL_OK)
        subject->environment = &store->at[0];
}
