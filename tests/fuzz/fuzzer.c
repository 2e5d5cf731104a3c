/* libFuzzer's entry points. $PASSLOUPE_FUZZ_TARGET names the target; without it they are listed. */
#include "targets.h"

#include "cli/cli.h"
#include "dfx/guard.h"
#include "ir/array.h"
#include "onnx/importer.h"

#include <stdio.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

enum { EXIT_BAD_INPUT = 2, MOST_WORDS = 16, MOST_ELEMENTS = 1 << 17, MOST_STEPS = 5000 };

static const pl_fuzz_target *target;

/* One changed digit can ask for gigabytes within the real limits, so the linker puts smaller ones
 * in their place. */
// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
int64_t __wrap_pl_default_memory_limit(void);
__typeof__(pl_array_init) __real_pl_array_init, __wrap_pl_array_init;

int64_t __wrap_pl_default_memory_limit(void)
{
    return MOST_ELEMENTS * (int64_t)sizeof(double);
}

pl_status __wrap_pl_array_init(pl_array *array, pl_dtype dtype, const pl_ints *shape, pl_error *err)
{
    if (pl_ints_product(shape) <= MOST_ELEMENTS)
        return __real_pl_array_init(array, dtype, shape, err);
    *array = (pl_array){0};
    return pl_fail(err, PL_BAD_INPUT, "too large to fuzz");
}

__typeof__(pl_onnx_scratch) __real_pl_onnx_scratch, __wrap_pl_onnx_scratch;
__typeof__(pl_onnx_spend_step) __wrap_pl_onnx_spend_step;

void *__wrap_pl_onnx_scratch(const pl_onnx_node *node, int64_t count, size_t size)
{
    if (count > MOST_ELEMENTS)
        pl_onnx_refuse(node, "too large to fuzz");
    return __real_pl_onnx_scratch(node, count, size);
}

void __wrap_pl_onnx_spend_step(const pl_onnx_node *node)
{
    if (++node->importer->steps > MOST_STEPS)
        pl_onnx_refuse(node, "too large to fuzz");
}

/* The guard would take a pass's crash away from libFuzzer. */
__typeof__(pl_guard_init) __wrap_pl_guard_init;

void __wrap_pl_guard_init(pl_guard *guard, char **argv)
{
    (void)guard, (void)argv;
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

/* A form feed in a binary file is seldom followed by a line of text. */
static const char *next_file(const char *at, const char *end)
{
    for (; (at = memchr(at, '\f', (size_t)(end - at))); at++) {
        const char *name_end = at + 1;
        while (name_end < end && (unsigned char)*name_end >= ' ')
            name_end++;
        if (name_end > at + 1 && name_end < end && *name_end == '\n')
            return at;
    }
    return end;
}

static void write_files(const char *at, const char *end, pl_names *paths)
{
    (void)pl_path_remove("input", NULL);
    at = next_file(at, end);
    for (const char *next; at < end; at = next) {
        const char *line_end = memchr(at, '\n', (size_t)(end - at));
        next = next_file(line_end, end);
        char *path = pl_format("input/%.*s", (int)(line_end - at - 1), at + 1);
        char *folder = pl_path_folder(path);
        if (pl_path_stays_inside(path) && pl_folder_make(folder, NULL) == PL_OK &&
            pl_file_write(path, line_end + 1, (size_t)(next - line_end - 1), NULL) == PL_OK)
            PL_PUSH(paths, pl_intern(path));
        free(folder);
        free(path);
    }
}

static int run_command(const char *command, const pl_names *paths)
{
    char *line = pl_format("passloupe %s", command), *words[MOST_WORDS] = {0};
    int count = 0;
    for (char *rest = line; rest; count++) {
        words[count] = strsep(&rest, " ");
        if (strcmp(words[count], "FIRST") == 0)
            words[count] = (char *)paths->at[0];
        else if (strcmp(words[count], "LAST") == 0)
            words[count] = (char *)paths->at[paths->count - 1];
    }
    const int status = pl_cli_main(count, words);
    free(line);
    return status;
}

static void run_steps(const pl_names *paths, pl_random *random)
{
    for (const pl_fuzz_step *step = target->steps; step->command; step++) {
        const bool runs = pl_random_int(random, 1, step->one_in) == 1;
        const int status = runs ? run_command(step->command, paths) : 0;
        if (step->rule == PL_FUZZ_SUCCESS && status != 0) {
            fprintf(stderr, "`%s` ended with status %d\n", step->command, status);
            abort();
        }
        if (step->rule == PL_FUZZ_GATE && (!runs || status == EXIT_BAD_INPUT))
            return;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pl_names paths = {0};
    if (!target->file)
        write_files((const char *)data, (const char *)data + size, &paths);
    else if (pl_file_write(target->file, data, size, NULL) == PL_OK)
        PL_PUSH(&paths, target->file);
    else
        abort();
    if (paths.count)
        run_steps(&paths, &(pl_random){pl_hash_bytes(data, size)});
    PL_VEC_FREE(&paths);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    pl_random random = {seed};
    pl_text input = {0};
    pl_text_add_span(&input, (const char *)data, size);
    const bool changed = target->mutate && size && pl_random_int(&random, 0, 2) != 0 &&
                         target->mutate(&input, &random) && input.length <= room;
    if (changed)
        memcpy(data, input.chars, input.length);
    size = changed ? input.length : LLVMFuzzerMutate(data, size, room);
    pl_text_release(&input);
    return size;
}

// NOLINTNEXTLINE(readability-non-const-parameter)
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    const char *name = getenv("PASSLOUPE_FUZZ_TARGET");
    for (target = pl_fuzz_targets; name && target->name; target++)
        if (strcmp(target->name, name) == 0)
            return 0;
    for (target = pl_fuzz_targets; target->name; target++)
        puts(target->name);
    exit(name ? EXIT_BAD_INPUT : 0);
}
