/* For tests of plugins, and of the commands that search for their mistakes. */
#ifndef PL_TESTS_SUPPORT_SEARCHES_H
#define PL_TESTS_SUPPORT_SEARCHES_H

#include "support/test.h"

/* Builds a plugin in the scratch folder, and gives back its name. */
const char *pl_test_plugin(const char *name, const char *source);
/* Runs a line of shell in which `passloupe` is the program, and temporary files go under tmp/. */
pl_test_outcome pl_test_line(const char *format, ...) PL_PRINTF(1, 2);
/* The rest of the line that starts with `label`, which must be there. */
const char *pl_test_after(const char *text, const char *label);
/* Runs the command that an outcome offers, and checks that this pass fails with this kind. */
void pl_assert_reproduces(pl_test_outcome outcome, const char *pass, const char *kind);

#endif
