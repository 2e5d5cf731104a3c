/* What every test includes: cmocka, scratch files, the built program and the corpus.
 * Strings returned here are interned, so a test frees none of them. */
#ifndef PL_TESTS_SUPPORT_TEST_H
#define PL_TESTS_SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/file.h"
#include "base/intern.h"

/* Errors land here, for calls such as pl_assert_ok(pl_thing_load(path, &thing, &pl_test_error)). */
extern pl_error pl_test_error;

#define pl_assert_ok(call) pl_test_expect(call, PL_OK, "", __FILE__, __LINE__)
#define pl_assert_fails(call, status, part) pl_test_expect(call, status, part, __FILE__, __LINE__)
#define pl_assert_contains(text, part) pl_test_expect_part(text, part, true, __FILE__, __LINE__)
#define pl_assert_lacks(text, part) pl_test_expect_part(text, part, false, __FILE__, __LINE__)
void pl_test_expect(pl_status found, pl_status wanted, const char *part, const char *file,
                    int line);
void pl_test_expect_part(const char *text, const char *part, bool wanted, const char *file,
                         int line);

/* A path in this test program's scratch folder, which is removed at exit. */
const char *pl_test_path(const char *name);
/* Writes a scratch file, making its folders, and returns its path. */
const char *pl_test_write(const char *name, const char *contents);
const char *pl_test_read(const char *path);
/* A path in the source tree, such as "samples/models/bert". */
const char *pl_test_source(const char *name);
/* A path in the build tree, such as "samples/buggy_passes.so". */
const char *pl_test_build(const char *name);
/* A path in the corpus of real inputs; "pypto/healthy/softmax" is the unpacked archive. Without a
 * corpus the test is skipped. */
const char *pl_test_corpus(const char *name);

typedef struct pl_test_outcome {
    int status;
    const char *out, *err;
} pl_test_outcome;

/* Runs the program in the scratch folder: pl_test_cli("show", path, "--json"). */
#define pl_test_cli(...) pl_test_run_program((const char *const[]){__VA_ARGS__, NULL})
pl_test_outcome pl_test_run_program(const char *const *arguments);
/* Runs `sh -e` there, with $SOURCE and $BUILD set to those trees. */
pl_test_outcome pl_test_shell(const char *script);
/* Fails, showing what was printed, unless the program ended with that status. */
#define pl_assert_exit(outcome, wanted) pl_test_expect_exit(outcome, wanted, __FILE__, __LINE__)
void pl_test_expect_exit(pl_test_outcome outcome, int wanted, const char *file, int line);

#endif
