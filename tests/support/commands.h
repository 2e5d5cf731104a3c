/* For tests that give the program a folder of data, and read what it prints. */
#ifndef PL_TESTS_SUPPORT_COMMANDS_H
#define PL_TESTS_SUPPORT_COMMANDS_H

#include "support/test.h"
#include "tensor/data.h"

/* Writes FP32 values into a scratch folder. */
#define PL_SAVE(folder, role, name, shape, ...)                                                    \
    pl_test_save(folder, role, name, shape, (const double[]){__VA_ARGS__})
void pl_test_save(const char *folder, pl_data_role role, const char *name, const pl_ints *shape,
                  const double *values);

/* `part` is sought on stderr for status 2, and otherwise on stdout. */
#define pl_assert_says(outcome, status, part)                                                      \
    pl_test_expect_saying(outcome, status, part, __FILE__, __LINE__)
void pl_test_expect_saying(pl_test_outcome outcome, int status, const char *part, const char *file,
                           int line);

/* The value at a path such as "findings/0/origin" in what was printed: a string as it is, anything
 * else as JSON, and "" if there is none. Interned. */
const char *pl_test_json(pl_test_outcome outcome, const char *path);

/* Fails unless the model passes `compile --precision fp16` and `run` with this value of
 * --keep-fp32, and fails them without any one of its members. */
void pl_assert_minimal_fix(const char *folder, const char *keep_fp32);

/* Status 2, one line on stderr that holds `part`, and nothing on stdout. */
void pl_assert_refused(pl_test_outcome outcome, const char *part);

#endif
