/* Shrinks a graph on which a pass fails, and writes it as a regression case. */
#include "search/reduce.h"
#include "cli/inputs.h"
#include "cli/searching.h"
#include "cli/verdict.h"
#include "diff/print.h"
#include "graph/json/build.h"

static const char *size_text(pl_case_size size)
{
    return pl_intern_format("%s on %s", pl_counted(size.ops, "op"),
                            pl_counted(size.elements, "element"));
}

static void print_text(const pl_lab *lab, const pl_reduction *reduction)
{
    pl_verdict_print(&reduction->seen.findings, NULL);
    pl_print("\n%s became %s, in %s%s\n", size_text(reduction->before), size_text(reduction->after),
             pl_counted(lab->runs, "compile"),
             pl_lab_interruption() ? "; this is the best so far" : "");
    pl_print("wrote %s%s%s%s\n", reduction->path, reduction->data ? " and " : "",
             reduction->data ? reduction->data : "",
             reduction->stores_constants ? ", with weights in the folder constants beside it" : "");
    pl_print("reproduce: %s\n", reduction->reproduction);
}

static void print_json(const pl_lab *lab, const pl_reduction *reduction)
{
    cJSON *object = pl_verdict_json(&reduction->seen.findings);
    cJSON_AddStringToObject(object, "file", reduction->path);
    pl_json_add_optional(object, "data", reduction->data);
    cJSON_AddNumberToObject(object, "ops_before", (double)reduction->before.ops);
    cJSON_AddNumberToObject(object, "ops_after", (double)reduction->after.ops);
    cJSON_AddStringToObject(object, "reproduce", reduction->reproduction);
    cJSON_AddNumberToObject(object, "compiles", lab->runs);
    pl_print_json(object);
}

static pl_status refuse(const pl_lab *lab, pl_error *err)
{
    const pl_findings *findings = &lab->first.findings;
    if (findings->faults.count)
        return pl_fail(err, PL_BAD_INPUT, "no one pass is at fault, so nothing was reduced: %s",
                       findings->faults.at[0].message);
    if (findings->undecided.count)
        return pl_fail(err, PL_UNDECIDED, "no fault was found, but not everything was judged: %s",
                       findings->undecided.at[0].message);
    return pl_fail(err, PL_BAD_INPUT, "no pass fails on %s, so there is nothing to reduce",
                   lab->graph);
}

static pl_status reduce(const pl_arguments *arguments, pl_compile_job *job, pl_lab *lab,
                        pl_error *err)
{
    if (!lab->label)
        return refuse(lab, err);
    if (job->graph->root)
        return pl_fail(err, PL_BAD_INPUT,
                       "%s has a ROOT, which cannot be cut; give the model, or a snapshot from "
                       "before SubgraphToFunction",
                       lab->graph);
    const char *data = pl_flag_value(arguments, "--data");
    if (data && !job->options.verify)
        PL_TRY(pl_dataset_read(&job->dataset, data, job->graph, err));
    pl_reduction reduction = {pl_flag_value(arguments, "-o")};
    pl_text line = {0};
    const char *const dropped[] = {"--data",     "--dim",    "--function",
                                   "--rewrites", "--verify", lab->test ? "--stop-after" : NULL,
                                   NULL};
    pl_compile_command_add(&line, arguments, "compile", reduction.path, dropped);
    reduction.command = pl_search_command_finish(&line, lab, NULL);
    const pl_status status =
        pl_reduce(lab, job->graph, &job->options.verifier.recipe, &reduction, err);
    if (reduction.is_written)
        (pl_flag_given(arguments, "--json") ? print_json : print_text)(lab, &reduction);
    pl_observation_release(&reduction.seen);
    return status;
}

static pl_status run(const pl_arguments *arguments, pl_error *err)
{
    const char *path = pl_flag_value(arguments, "-o");
    if (!path)
        return pl_fail(err, PL_BAD_INPUT, "reduce needs -o FILE.tifwkgr to write the case to");
    PL_TRY(pl_reduction_check_path(path, err));
    return pl_search_run(arguments, reduce, err);
}

static const pl_flag flags[] = {
    {"-o", "FILE", "the case, a .tifwkgr file; its inputs go into a .data folder beside it"},
    {"--test", "'CMD {}'", "keep the pass that turns CMD from 0 to bad on snapshot files {}"},
    PL_FLAG_FUNCTION,
    PL_FLAG_JSON,
    {0},
};

const pl_command pl_command_reduce = {
    .name = "reduce",
    .operands = "GRAPH -o FILE",
    .summary = "shrink a graph for as long as the same pass fails on it in the same way",
    .example = "passloupe reduce model.onnx --plugin my.so --insert MyPass:ConstantFolding -o "
               "case.tifwkgr",
    .fewest_operands = 1,
    .most_operands = 1,
    .flags = {flags, pl_compile_flags, pl_input_flags},
    .run = run,
};
