/* passloupe run: executes a graph or a whole program, and compares its outputs. */
#include "cli/job.h"
#include "cli/verdict.h"
#include "codegen/native.h"
#include "graph/json/build.h"
#include "tensor/data.h"
#include "tensor/statistics.h"
#include "tensor/tensor_dump.h"

#include <sys/stat.h>

typedef struct job {
    const pl_arguments *arguments;
    pl_run_job loaded;
    pl_tensor_dump_options dump;
    pl_runner runner;
    pl_outcome outcome;
    double tolerance; /* negative until it is known */
    size_t compared, dumped;
} job;

static pl_status execute_and_dump(job *self, pl_tensor_dump *dump, pl_error *err)
{
    const pl_outcome *outcome = &self->outcome;
    PL_TRY(pl_subject_run(&self->loaded.subject, &self->runner, &self->outcome, err));
    for (size_t k = 0; k < outcome->outputs.count; k++)
        PL_TRY(pl_tensor_dump_add_output(dump, outcome->outputs.at[k].name,
                                         &outcome->outputs.at[k].array, err));
    return pl_tensor_dump_finish(dump, outcome->outputs.count > 0, &self->dumped, err);
}

static pl_status execute(job *self, pl_error *err)
{
    if (!self->dump.folder && !self->dump.statistics)
        return pl_subject_run(&self->loaded.subject, &self->runner, &self->outcome, err);
    pl_tensor_dump *dump;
    pl_status status = pl_tensor_dump_new(&self->dump, &self->runner.options, &dump, err);
    if (status == PL_OK)
        status = execute_and_dump(self, dump, err);
    pl_tensor_dump_free(dump);
    return status;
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

static void print_output(const job *self, const pl_output *output)
{
    const pl_statistics all = pl_statistics_of(&output->array);
    pl_text name = {0};
    pl_text_add_printable(&name, output->name);
    pl_print("%s: %s %s", pl_text_intern(&name), pl_dtype_name(output->array.dtype),
             pl_ints_text(output->array.shape));
    if (all.finite)
        pl_print(", from %.6g to %.6g", all.lowest, all.highest);
    if (pl_statistics_not_finite(&all))
        pl_print(", %zu NaN or infinite", pl_statistics_not_finite(&all));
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
    if (self->dump.folder)
        pl_print("wrote %s to %s\n", pl_counted((int64_t)self->dumped, "tensor"),
                 self->dump.folder);
    if (self->dump.statistics)
        pl_print("wrote the statistics of %s to %s\n", pl_counted((int64_t)self->dumped, "tensor"),
                 self->dump.statistics);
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
    else if (self->loaded.inputs.folder)
        pl_print("it ran in %s mode, but nothing was compared: %s has no expected output for it\n",
                 mode, self->loaded.inputs.folder);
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
        pl_json_add_shape(item, "shape", output->array.shape);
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
    PL_TRY(
        pl_run_job_prepare(self->arguments, self->arguments->operands.at[0], &self->loaded, err));
    PL_TRY(execute(self, err));
    if (self->tolerance < 0)
        self->tolerance = self->outcome.tolerance;
    self->compared =
        pl_outcome_compare(&self->outcome, &self->loaded.dataset.expected, self->tolerance);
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

static pl_status parse_dump_flags(job *self, pl_error *err)
{
    pl_tensor_dump_options *dump = &self->dump;
    dump->folder = pl_flag_value(self->arguments, "--dump-tensors");
    dump->statistics = pl_flag_value(self->arguments, "--dump-stats");
    pl_flag_list(self->arguments, "--op", &dump->ops);
    const bool dumps = dump->folder || dump->statistics;
    if (dump->ops.count > 0 && !dumps)
        return pl_fail(err, PL_BAD_INPUT,
                       "--op chooses the ops for --dump-tensors or --dump-stats");
    if (dumps && self->runner.executor)
        return pl_fail(err, PL_BAD_INPUT,
                       "only the interpreter dumps tensors, so not with --native");
    return PL_OK;
}

static pl_status parse_flags(job *self, pl_error *err)
{
    self->runner.options.mode = pl_flag_given(self->arguments, "--ideal") ? PL_IDEAL : PL_DEVICE;
    self->runner.executor = pl_flag_given(self->arguments, "--native") ? pl_execute_natively : NULL;
    if (self->runner.executor && self->runner.options.mode == PL_IDEAL)
        return pl_fail(err, PL_BAD_INPUT,
                       "--native computes as the device does, so not with --ideal");
    const char *folder = pl_flag_value(self->arguments, "-o");
    const char *given = pl_flag_value(self->arguments, "--data");
    struct stat output, data;
    if (folder && given && stat(folder, &output) == 0 && stat(given, &data) == 0 &&
        output.st_dev == data.st_dev && output.st_ino == data.st_ino)
        return pl_fail(err, PL_BAD_INPUT, "-o %s would replace the expected outputs of --data",
                       folder);
    PL_TRY(parse_dump_flags(self, err));
    return pl_flag_real(self->arguments, "--tolerance", 0, 1e9, &self->tolerance, err);
}

static pl_status run(const pl_arguments *arguments, pl_error *err)
{
    job self = {arguments, .tolerance = -1};
    pl_status status = parse_flags(&self, err);
    if (status == PL_OK)
        status = run_job(&self, err);
    pl_outcome_release(&self.outcome);
    pl_run_job_release(&self.loaded);
    PL_VEC_FREE(&self.dump.ops);
    return status;
}

static const pl_flag flags[] = {
    {"--ideal", NULL, "compute in doubles instead of rounding as the device does"},
    {"--native", NULL, "generate C, build it with cc, and run that instead of the interpreter"},
    {"--tolerance", "X", "the gap allowed, as a share of an output's largest magnitude"},
    {"-o", "DIR", "write each output there as NAME.npy"},
    {"--dump-tensors", "DIR", "write each op's results there as .npy files, with an index"},
    {"--dump-stats", "FILE", "write only their statistics, as CSV"},
    {"--op", "OPS", "dump only these: magics, origins or opcodes, comma-separated"},
    PL_FLAG_FUNCTION,
    PL_FLAG_JSON,
    {0},
};

const pl_command pl_command_run = {
    .name = "run",
    .operands = "GRAPH [--data DIR] [-o DIR]",
    .summary = "execute a graph, and compare its outputs with the expected ones",
    .example = "passloupe run dump:GenerateMoveOp --data data",
    .fewest_operands = 1,
    .most_operands = 1,
    .flags = {pl_input_flags, flags},
    .run = run,
};
