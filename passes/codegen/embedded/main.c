/* Runs the kernel on files of raw little-endian elements, one for each argument that kernel.c
 * lists:
 *
 *     cc -O2 kernel.c main.c -lm -o kernel
 *     ./kernel constants.bin FILE... [PARAMETER...]
 *
 * An output's file is overwritten. If it exists, it gives the output's first contents. */
#include "kernel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Noreturn void refuse(const char *subject, const char *problem)
{
    fprintf(stderr, "%s: %s\n", subject, problem);
    exit(KERNEL_BAD_INPUT);
}

/* All ones is a NaN in every float type, so a read of unwritten memory shows. */
static void *allocate(int64_t bytes)
{
    void *memory = malloc((size_t)bytes + 1);
    if (!memory)
        refuse("kernel", "out of memory");
    return memset(memory, 0xff, (size_t)bytes);
}

static unsigned char *read_area(const char *path, int64_t *bytes, int required)
{
    FILE *file = fopen(path, "rb");
    if (!file && !required && *bytes >= 0)
        return allocate(*bytes);
    if (!file || fseek(file, 0, SEEK_END) != 0)
        refuse(path, "cannot be read");
    const long size = ftell(file);
    if (size < 0 || (*bytes >= 0 && size != *bytes))
        refuse(path, "does not have the size that kernel.c lists");
    *bytes = size;
    rewind(file);
    unsigned char *area = allocate(size);
    if (fread(area, 1, (size_t)size, file) != (size_t)size)
        refuse(path, "cannot be read");
    fclose(file);
    return area;
}

static void write_area(const char *path, const unsigned char *area, int64_t bytes)
{
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(area, 1, (size_t)bytes, file) != (size_t)bytes || fclose(file) != 0)
        refuse(path, "cannot be written");
}

int main(int argc, char **argv)
{
    const int count = kernel.argument_count;
    if (argc != 2 + count + kernel.parameter_count)
        refuse("usage", "kernel constants.bin FILE... [PARAMETER...], as kernel.c lists them");
    char **files = argv + 2;
    unsigned char **areas = allocate((FIRST_ARGUMENT + count) * (int64_t)sizeof *areas);
    int64_t *sizes = allocate(count * (int64_t)sizeof *sizes);
    int64_t *parameters = allocate(kernel.parameter_count * (int64_t)sizeof *parameters);

    int64_t constant_bytes = kernel.constant_bytes;
    areas[CONSTANTS] = read_area(argv[1], &constant_bytes, 1);
    areas[WORKSPACE] = allocate(kernel.workspace_bytes);
    for (int i = 0; i < count; i++) {
        sizes[i] = kernel.arguments[i].bytes;
        areas[FIRST_ARGUMENT + i] = read_area(files[i], &sizes[i], kernel.arguments[i].is_input);
    }
    for (int i = 0; i < kernel.parameter_count; i++)
        parameters[i] = strtoll(files[count + i], NULL, 10);

    kernel.run(areas, parameters);

    for (int i = 0; i < count; i++)
        if (kernel.arguments[i].is_output)
            write_area(files[i], areas[FIRST_ARGUMENT + i], sizes[i]);
    for (int i = 0; i < FIRST_ARGUMENT + count; i++)
        free(areas[i]);
    free(areas);
    free(sizes);
    free(parameters);
    return 0;
}
