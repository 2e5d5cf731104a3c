/* For tests that break a graph by editing its text, and read what the judge makes of it. Strings
 * are interned. */
#ifndef PL_TESTS_SUPPORT_FINDINGS_H
#define PL_TESTS_SUPPORT_FINDINGS_H

#include "ir/graph.h"
#include "judge/finding.h"
#include "support/test.h"

/* The caller frees it. */
pl_graph *pl_test_graph(const char *text);
/* Replaces every `old`, of which there must be one. */
const char *pl_test_replace(const char *text, const char *old, const char *replacement);
/* One line for each: "kind !op !op: message", where a deleted op is "-op". Releases the findings.
 */
const char *pl_test_findings(pl_findings *findings);

/* A copy of a dump that is made of links, so that files can be removed or replaced. */
const char *pl_test_link_tree(const char *folder, const char *name, const char *skipped_suffix);

#endif
