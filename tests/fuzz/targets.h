/* What the fuzzer does with an input: it writes it where a user's file would be, in the folder that
 * seeds.sh prepares, and runs command lines on it. */
#ifndef PL_TESTS_FUZZ_TARGETS_H
#define PL_TESTS_FUZZ_TARGETS_H

#include "mutate.h"

typedef enum pl_fuzz_rule {
    PL_FUZZ_ANY_STATUS,
    PL_FUZZ_GATE,    /* later steps run only if this one does, and does not refuse the input */
    PL_FUZZ_SUCCESS, /* any exit status but 0 is a finding */
} pl_fuzz_rule;

typedef struct pl_fuzz_step {
    /* Words split by blanks. FIRST and LAST stand for those files of the input. */
    const char *command;
    int one_in; /* it runs on that share of the inputs, chosen by hash */
    pl_fuzz_rule rule;
} pl_fuzz_step;

enum { PL_FUZZ_MAX_STEPS = 12 };

typedef struct pl_fuzz_target {
    const char *name;
    pl_mutator *mutate; /* NULL leaves it all to libFuzzer */
    /* Where the input goes. If NULL it holds several files for the folder `input`, each after a
     * form feed and a line with its name. */
    const char *file;
    pl_fuzz_step steps[PL_FUZZ_MAX_STEPS];
} pl_fuzz_target;

/* Ends in {0}. */
extern const pl_fuzz_target pl_fuzz_targets[];

#endif
