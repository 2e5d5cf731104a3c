#include "codegen/native.h"

#include "base/process.h"
#include "codegen/element_types.h"
#include "codegen/emit.h"
#include "dfx/compile.h"
#include "exec/expression.h"
#include "ir/layout.h"

#include <math.h>

/* As in embedded/kernel.h. */
enum { KERNEL_FAULT = 1, KERNEL_UNSUPPORTED = 125 };

/* The bytes that an output starts with. The first make a NaN, so that a lost write shows. */
enum { FIRST_FILLER = 0xff, SECOND_FILLER = 0 };

typedef struct native_run {
    const pl_environment *environment;
    pl_kernel_source source;
    char *folder;
    pl_error *err;
} native_run;

static const char *path_in(const native_run *self, const char *name)
{
    return pl_intern_format("%s/%s", self->folder, name);
}

static const char *argument_path(const native_run *self, size_t index)
{
    return path_in(self, pl_intern_format("argument_%zu.bin", index));
}

/* The first line that the last program printed. */
static const char *complaint(const native_run *self)
{
    pl_text log = {0};
    pl_file_read(path_in(self, "log"), &log, NULL);
    pl_text_truncate(&log, strcspn(pl_text_string(&log), "\n"));
    return pl_text_intern(&log);
}

static pl_status build(const native_run *self)
{
    PL_TRY(pl_kernel_source_write(&self->source, self->folder, self->err));
    /* The shell splits both variables into words, as it does for make. */
    const char *script =
        "cd \"$1\" && ${CC:-cc} -ffp-contract=off ${CFLAGS:--O1} *.c -lm -o kernel";
    pl_process_end end;
    PL_TRY(pl_process_run((const char *[]){"sh", "-c", script, "sh", self->folder, NULL},
                          path_in(self, "log"), &end, self->err));
    if (end.status != 0)
        return pl_fail(self->err, PL_BAD_INPUT, "the C compiler failed: %s", complaint(self));
    return PL_OK;
}

static pl_status shape_of(const native_run *self, const pl_kernel_argument *argument,
                          const pl_ints **shape)
{
    const pl_array *given = pl_environment_array(self->environment, argument->name);
    const pl_ints *declared = argument->raw->shape;
    *shape = given ? given->shape : declared;
    bool fits = (*shape)->count == declared->count;
    for (int axis = 0; fits && axis < declared->count; axis++)
        fits = declared->at[axis] < 0 || declared->at[axis] == (*shape)->at[axis];
    if (!fits)
        return pl_fail(self->err, PL_BAD_INPUT, "%s is %s, but the graph takes %s", argument->name,
                       pl_ints_text(*shape), pl_ints_text(declared));
    const int64_t count = pl_ints_product(*shape);
    if (count < 0 || count > PL_MAX_ELEMENTS)
        return pl_fail(self->err, PL_BAD_INPUT, "%s is %s, which is not a size that can be run",
                       argument->name, pl_ints_text(*shape));
    return PL_OK;
}

static pl_status write_argument(const native_run *self, size_t index, int filler)
{
    const pl_kernel_argument *argument = &self->source.storage.arguments.at[index];
    const pl_array *given = pl_environment_array(self->environment, argument->name);
    const bool has_values = given && given->values;
    const pl_raw *raw = argument->raw;
    const pl_ints *shape;
    PL_TRY(shape_of(self, argument, &shape));
    if (argument->is_input && !has_values && pl_ints_product(shape) > 0)
        return pl_fail(self->err, PL_BAD_INPUT, "the input %s has no values", argument->name);
    const size_t size = (size_t)pl_stored_bytes(raw->dtype, raw->layout, shape);
    void *bytes = pl_alloc(size, 1);
    if (has_values)
        pl_store_array(given, raw->dtype, raw->layout, bytes);
    else
        memset(bytes, filler, size);
    const pl_status status = pl_file_write(argument_path(self, index), bytes, size, self->err);
    free(bytes);
    return status;
}

static pl_status list_command(const native_run *self, pl_names *command)
{
    PL_PUSH(command, path_in(self, "kernel"));
    PL_PUSH(command, path_in(self, "constants.bin"));
    for (size_t i = 0; i < self->source.storage.arguments.count; i++)
        PL_PUSH(command, argument_path(self, i));
    for (size_t i = 0; i < self->source.parameters.count; i++) {
        int64_t value;
        PL_TRY(pl_environment_evaluate(self->environment, self->source.parameters.at[i], &value,
                                       self->err));
        PL_PUSH(command, pl_intern_format("%lld", (long long)value));
    }
    PL_PUSH(command, NULL);
    return PL_OK;
}

static pl_status write_arguments(const native_run *self, int filler)
{
    for (size_t i = 0; i < self->source.storage.arguments.count; i++)
        PL_TRY(write_argument(self, i, filler));
    return PL_OK;
}

static pl_status launch(const native_run *self, const pl_names *command)
{
    pl_process_end end;
    PL_TRY(pl_process_run(command->at, path_in(self, "log"), &end, self->err));
    if (end.status < 0)
        return pl_fail(self->err, PL_FAULT, "the native program died: %s", strsignal(end.signal));
    if (end.status == 0)
        return PL_OK;
    return pl_fail(self->err,
                   end.status == KERNEL_FAULT         ? PL_FAULT
                   : end.status == KERNEL_UNSUPPORTED ? PL_UNDECIDED
                                                      : PL_BAD_INPUT,
                   "the native program stopped: %s", complaint(self));
}

static pl_status read_result(const native_run *self, const pl_tensor *outcast, pl_array *array)
{
    const pl_storage_plan *storage = &self->source.storage;
    const size_t index = (size_t)(pl_storage_home(storage, outcast).area - PL_AREA_FIRST_ARGUMENT);
    const pl_kernel_argument *argument = &storage->arguments.at[index];
    const pl_ints *shape;
    PL_TRY(shape_of(self, argument, &shape));
    PL_TRY(pl_array_init(array, argument->raw->dtype, shape, self->err));
    pl_text bytes = {0};
    const pl_status status = pl_file_read(argument_path(self, index), &bytes, self->err);
    if (status == PL_OK)
        pl_load_array(bytes.chars, argument->raw->layout, array);
    pl_text_release(&bytes);
    return status;
}

static bool is_same(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

static bool holds_filler(const pl_run *run)
{
    uint64_t bytes;
    memset(&bytes, FIRST_FILLER, sizeof bytes);
    for (size_t i = 0; i < run->outcasts.count; i++) {
        const pl_array *array = &run->outcasts.at[i].array;
        double filler;
        pl_dtype_decode(array->dtype, &bytes, &filler, 1);
        for (size_t k = 0; k < array->count; k++)
            if (is_same(array->values[k], filler))
                return true;
    }
    return false;
}

/* A program may rightly compute the filler, so only a run with another one tells what it left
 * alone, as the body of a loop does with the rows of other iterations. */
static pl_status mark_unwritten(const native_run *self, const pl_names *command,
                                const pl_function *root, pl_run *run)
{
    pl_status status = write_arguments(self, SECOND_FILLER);
    if (status == PL_OK)
        status = launch(self, command);
    for (size_t i = 0; status == PL_OK && i < run->outcasts.count; i++) {
        pl_array again = {0}, *first = &run->outcasts.at[i].array;
        status = read_result(self, root->outcasts.at[i].tensor, &again);
        for (size_t k = 0; status == PL_OK && k < first->count; k++)
            if (!is_same(first->values[k], again.values[k]))
                first->values[k] = pl_unwritten();
        pl_array_release(&again);
    }
    return status;
}

static pl_status build_and_run(const native_run *self, const pl_function *root, pl_run *run)
{
    pl_names command = {0};
    pl_status status = write_arguments(self, FIRST_FILLER);
    if (status == PL_OK)
        status = list_command(self, &command);
    if (status == PL_OK)
        status = build(self);
    if (status == PL_OK)
        status = launch(self, &command);
    for (size_t i = 0; status == PL_OK && i < root->outcasts.count; i++) {
        PL_PUSH(&run->outcasts,
                (pl_outcast){pl_outcast_name(self->environment, root, i), .touched = true});
        status = read_result(self, root->outcasts.at[i].tensor, &run->outcasts.at[i].array);
    }
    if (status == PL_OK && holds_filler(run))
        status = mark_unwritten(self, &command, root, run);
    PL_VEC_FREE(&command);
    return status;
}

static pl_status run_scheduled(const pl_graph *graph, const pl_environment *environment,
                               pl_run *run, pl_error *err)
{
    native_run self = {environment, .err = err};
    pl_status status = pl_kernel_source_make(graph, &self.source, err);
    if (status == PL_OK)
        status = pl_folder_make_temporary(&self.folder, err);
    if (status == PL_OK) {
        status = build_and_run(&self, graph->root, run);
        pl_path_remove(self.folder, NULL);
        free(self.folder);
    }
    if (status != PL_OK)
        pl_run_release(run);
    pl_kernel_source_release(&self.source);
    return status;
}

static pl_status finish_pipeline(pl_graph *graph, pl_error *err)
{
    pl_compile_options options = pl_compile_defaults();
    pl_compile_result result = {0};
    pl_plan_add_pipeline(&options.plan);
    pl_status status = pl_plan_resume(&options.plan, graph->properties, 0, err);
    if (status == PL_OK)
        status = pl_compile(graph, &options, &result, err);
    const pl_finding_list *why =
        status == PL_FAULT ? &result.findings.faults : &result.findings.undecided;
    if (status != PL_OK && status != PL_BAD_INPUT && why->count)
        pl_error_set(err, "compiling it: %s", why->at[0].message);
    pl_compile_result_release(&result);
    PL_VEC_FREE(&options.plan);
    return status;
}

pl_status pl_execute_natively(const pl_graph *graph, const pl_environment *environment, pl_run *run,
                              pl_error *err)
{
    *run = (pl_run){0};
    if (pl_graph_has(graph, PL_PROP_SCHEDULED))
        return run_scheduled(graph, environment, run, err);
    pl_graph *compiled = pl_graph_clone(graph);
    pl_status status = finish_pipeline(compiled, err);
    if (status == PL_OK)
        status = run_scheduled(compiled, environment, run, err);
    pl_graph_free(compiled);
    return status;
}
