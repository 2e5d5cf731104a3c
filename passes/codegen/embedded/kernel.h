/* What a generated kernel offers its caller. */
#ifndef KERNEL_H
#define KERNEL_H

#include <stdint.h>

typedef struct KernelArgument {
    int64_t bytes; /* -1 where the caller decides */
    int is_input, is_output;
} KernelArgument;

typedef struct Kernel {
    int argument_count, parameter_count;
    const KernelArgument *arguments;
    int64_t constant_bytes, workspace_bytes;
    /* `areas` holds the constants, the workspace and then each argument. */
    void (*run)(unsigned char *const *areas, const int64_t *parameters);
} Kernel;

enum { CONSTANTS, WORKSPACE, FIRST_ARGUMENT };

/* Exit statuses. */
enum { KERNEL_FAULT = 1, KERNEL_BAD_INPUT = 2, KERNEL_UNSUPPORTED = 125 };

extern const Kernel kernel;

#endif
