/* passloupe run: executes a graph or a whole program, and compares its outputs. */
#include "analysis/program.h"
#include "cli/inputs.h"
#include "cli/verdict.h"
#include "codegen/native.h"
#include "graph/operand.h"
#include "tensor/data.h"

#include <cjson/cJSON.h>
#include <math.h>
#include <sys/stat.h>

typedef struct job {
    const pl_arguments *arguments;
    pl_inputs inputs;
    pl_operand operand;
    pl_graph *graph;     /* NULL if the whole program runs */
    pl_program *program; /* NULL unless the graph needs the rest of its dump */
    pl_dataset dataset;
    pl_recipe recipe;
    pl_runner runner;
    pl_outcome outcome;
    double tolerance; /* negative until it is known */
    size_t compared;
} job;

static pl_status load_graph(job *self, pl_error *err)
{
    pl_operand_options options = {pl_flag_value(self->arguments, "--function"),
                                  self->inputs.folder};
    return pl_inputs_load_graph(&self->operand, options, &self->dataset.given, &self->graph, err);
}

static void replace_idle_pass(pl_operand *operand)
{
    const pl_history *history = operand->history;
    const pl_step *step =
        pl_series_stand_in(history, &history->series.at[0], operand->pass, &operand->side);
    if (!step)
        return;
    pl_warn("warning: %s dumped no function that computes, so this is the program %s %s",
            operand->pass, operand->side == PL_AFTER ? "after" : "before", step->label);
    operand->pass = step->label;
}

/* Our own dumps hold one function and no control flow, so theirs is a graph like any other. */
static pl_status load(job *self, pl_error *err)
{
    pl_operand *operand = &self->operand;
    if (operand->kind == PL_OPERAND_PASS)
        replace_idle_pass(operand);
    const bool in_dump = operand->kind == PL_OPERAND_PASS ||
                         (operand->kind == PL_OPERAND_FILE && pl_operand_find_history(operand));
    if (in_dump && !operand->history->run) {
        self->program = pl_program_open(operand->history);
        if (pl_program_is_one_graph(self->program)) {
            pl_program_free(self->program);
            self->program = NULL;
        }
    }
    const bool runs_all = self->program && operand->kind == PL_OPERAND_PASS &&
                          !pl_flag_given(self->arguments, "--function");
    return runs_all ? PL_OK : load_graph(self, err);
}

/* A model's dimensions were checked as it was imported. */
static pl_status check_bindings(const job *self, pl_error *err)
{
    const pl_environment *given = &self->dataset.given;
    if (self->operand.kind == PL_OPERAND_MODEL || given->symbols.count == 0)
        return PL_OK;
    if (self->program)
        return pl_unknowns_check_bindings(pl_program_unknowns(self->program), given, err);
    pl_unknowns own = {0};
    pl_unknowns_add_lone_graph(&own, self->graph);
    const pl_status status = pl_unknowns_check_bindings(&own, given, err);
    pl_unknowns_release(&own);
    return status;
}

static pl_status read_data(job *self, pl_error *err)
{
    const char *folder = self->inputs.folder;
    if (!folder)
        return PL_OK;
    return self->program ? pl_program_read_data(self->program, folder, &self->dataset, err)
                         : pl_dataset_read(&self->dataset, folder, self->graph, err);
}

static pl_status execute(job *self, pl_error *err)
{
    const pl_operand *operand = &self->operand;
    if (!self->graph && self->runner.executor)
        return pl_fail(err, PL_BAD_INPUT, "--native runs one function: pick it with --function");
    if (!self->graph)
        return pl_program_run(self->program, &(pl_stage){operand->pass, operand->side},
                              &self->recipe, self->runner.options.mode, &self->outcome, err);
    if (self->program)
        return pl_program_run_function(self->program, operand->series, self->graph, &self->recipe,
                                       &self->runner, &self->outcome, err);
    return pl_outcome_of_runner(self->graph, &self->recipe, &self->runner, &self->outcome, err);
}

static pl_status check_file_names(const pl_outcome *outcome, pl_error *err)
{
    for (size_t k = 0; k < outcome->outputs.count; k++) {
        const char *name = outcome->outputs.at[k].name, *file = pl_path_safe_name(name);
        for (size_t i = 0; file != name && i < outcome->outputs.count; i++) {
            const char *other = outcome->outputs.at[i].name;
            if (other != name && pl_path_safe_name(other) == file)
                return pl_fail(err, PL_BAD_INPUT,
                               "the outputs %s and %s would both be written to %s.npy", name, other,
                               file);
        }
    }
    return PL_OK;
}

static pl_status write_outputs(const job *self, const char *folder, pl_error *err)
{
    PL_TRY(check_file_names(&self->outcome, err));
    for (size_t k = 0; k < self->outcome.outputs.count; k++) {
        const pl_output *output = &self->outcome.outputs.at[k];
        pl_array array = output->array;
        if (self->runner.options.mode == PL_IDEAL && pl_dtype_is_float(array.dtype))
            array.dtype = PL_DOUBLE;
        PL_TRY(pl_data_write(folder, PL_DATA_EXPECTED, output->name, &array, err));
    }
    return PL_OK;
}

typedef struct summary {
    double lowest, highest; /* of the finite elements */
    size_t finite, not_finite, unwritten;
} summary;

static summary summarise(const pl_array *array)
{
    summary all = {INFINITY, -INFINITY};
    for (size_t k = 0; k < array->count; k++) {
        const double value = array->values[k];
        if (!isfinite(value)) {
            ++*(pl_is_unwritten(value) ? &all.unwritten : &all.not_finite);
            continue;
        }
        all.finite++;
        all.lowest = PL_MIN(all.lowest, value);
        all.highest = PL_MAX(all.highest, value);
    }
    return all;
}

static void print_output(const job *self, const pl_output *output)
{
    const summary all = summarise(&output->array);
    pl_print("%s: %s %s", output->name, pl_dtype_name(output->array.dtype),
             pl_ints_text(output->array.shape));
    if (all.finite)
        pl_print(", from %.6g to %.6g", all.lowest, all.highest);
    if (all.not_finite)
        pl_print(", %zu NaN or infinite", all.not_finite);
    if (all.unwritten)
        pl_print(", %zu not written", all.unwritten);
    if (!output->compared)
        pl_print("%s\n", self->compared ? "; not compared" : "");
    else if (output->difference.count == 0)
        pl_print("; matches, off by %.2g of its largest value\n", output->difference.distance);
    else
        pl_print("; differs\n");
}

static void print_text(const job *self, pl_status verdict)
{
    const pl_outcome *outcome = &self->outcome;
    if (outcome->environment)
        pl_print("with %s\n", outcome->environment);
    for (size_t k = 0; k < outcome->outputs.count; k++)
        print_output(self, &outcome->outputs.at[k]);
    pl_verdict_print(&outcome->findings, NULL);
    const char *mode = self->runner.executor                   ? "native"
                       : self->runner.options.mode == PL_IDEAL ? "ideal"
                                                               : "device";
    pl_print("%s: ", pl_verdict_name(verdict));
    if (self->compared > 0)
        pl_print("%zu of %zu outputs compared in %s mode, at a tolerance of %g%s\n", self->compared,
                 outcome->outputs.count, mode, self->tolerance,
                 outcome->partial ? ", where this part of the program writes them" : "");
    else if (verdict != PL_OK)
        pl_print("the run stopped, and nothing was compared\n");
    else if (self->inputs.folder)
        pl_print("it ran in %s mode, but nothing was compared: %s has no expected output for it\n",
                 mode, self->inputs.folder);
    else
        pl_print(
            "it ran in %s mode on generated inputs; nothing was compared, for want of --data\n",
            mode);
}

static void print_json(const job *self)
{
    cJSON *report = pl_verdict_json(&self->outcome.findings);
    cJSON_AddNumberToObject(report, "compared", (double)self->compared);
    cJSON_AddNumberToObject(report, "tolerance", self->tolerance);
    cJSON *outputs = cJSON_AddArrayToObject(report, "outputs");
    for (size_t k = 0; k < self->outcome.outputs.count; k++) {
        const pl_output *output = &self->outcome.outputs.at[k];
        cJSON *item = cJSON_CreateObject();
        cJSON_AddItemToArray(outputs, item);
        cJSON_AddStringToObject(item, "name", output->name);
        cJSON_AddStringToObject(item, "dtype", pl_dtype_name(output->array.dtype));
        cJSON *shape = cJSON_AddArrayToObject(item, "shape");
        for (int axis = 0; axis < output->array.shape->count; axis++)
            cJSON_AddItemToArray(shape, cJSON_CreateNumber((double)output->array.shape->at[axis]));
        cJSON_AddBoolToObject(item, "compared", output->compared);
        if (!output->compared)
            continue;
        cJSON_AddNumberToObject(item, "differing", (double)output->difference.count);
        cJSON_AddNumberToObject(item, "distance", output->difference.distance);
    }
    pl_print_json(report);
}

static pl_status run_job(job *self, pl_error *err)
{
    PL_TRY(load(self, err));
    PL_TRY(check_bindings(self, err));
    PL_TRY(read_data(self, err));
    PL_TRY(execute(self, err));
    if (self->tolerance < 0)
        self->tolerance = self->outcome.tolerance;
    self->compared = pl_outcome_compare(&self->outcome, &self->dataset.expected, self->tolerance);
    const char *folder = pl_flag_value(self->arguments, "-o");
    if (folder)
        PL_TRY(write_outputs(self, folder, err));
    const pl_status verdict = pl_findings_verdict(&self->outcome.findings);
    if (pl_flag_given(self->arguments, "--json"))
        print_json(self);
    else
        print_text(self, verdict);
    *err->message = '\0';
    return verdict;
}

static pl_status parse_flags(job *self, pl_error *err)
{
    PL_TRY(pl_inputs_parse(self->arguments, &self->inputs, err));
    self->dataset.given = self->inputs.given;
    self->inputs.given = (pl_environment){0};
    self->recipe = (pl_recipe){self->inputs.seed, .given = &self->dataset.given};
    self->runner.options.mode = pl_flag_given(self->arguments, "--ideal") ? PL_IDEAL : PL_DEVICE;
    self->runner.executor = pl_flag_given(self->arguments, "--native") ? pl_execute_natively : NULL;
    if (self->runner.executor && self->runner.options.mode == PL_IDEAL)
        return pl_fail(err, PL_BAD_INPUT,
                       "--native computes as the device does, so not with --ideal");
    const char *folder = pl_flag_value(self->arguments, "-o");
    struct stat output, data;
    if (folder && self->inputs.folder && stat(folder, &output) == 0 &&
        stat(self->inputs.folder, &data) == 0 && output.st_dev == data.st_dev &&
        output.st_ino == data.st_ino)
        return pl_fail(err, PL_BAD_INPUT, "-o %s would replace the expected outputs of --data",
                       folder);
    return pl_flag_real(self->arguments, "--tolerance", 0, 1e9, &self->tolerance, err);
}

static pl_status run(const pl_arguments *arguments, pl_error *err)
{
    job self = {arguments, .tolerance = -1};
    pl_status status = parse_flags(&self, err);
    if (status == PL_OK)
        status = pl_operand_open(arguments->operands.at[0], &self.operand, err);
    if (status == PL_OK) {
        status = run_job(&self, err);
        pl_program_free(self.program);
        pl_graph_free(self.graph);
        pl_operand_release(&self.operand);
    }
    pl_outcome_release(&self.outcome);
    pl_dataset_release(&self.dataset);
    pl_inputs_release(&self.inputs);
    return status;
}

static const pl_flag flags[] = {
    {"--ideal", NULL, "compute in doubles instead of rounding as the device does"},
    {"--native", NULL, "generate C, build it with cc, and run that instead of the interpreter"},
    {"--tolerance", "X", "the gap allowed, as a share of an output's largest magnitude"},
    {"-o", "DIR", "write each output there as NAME.npy"},
    PL_FLAG_FUNCTION,
    PL_FLAG_JSON,
    {0},
};

const pl_command pl_command_run = {
    .name = "run",
    .operands = "GRAPH [--data DIR] [-o DIR]",
    .summary = "execute a graph, and compare its outputs with the expected ones",
    .example = "run dump:GenerateMoveOp --data data",
    .fewest_operands = 1,
    .most_operands = 1,
    .flags = {pl_input_flags, flags},
    .run = run,
};
