/* A diff as text and as JSON. */
#ifndef PL_DIFF_PRINT_H
#define PL_DIFF_PRINT_H

#include "diff/diff.h"
#include "text/lines.h"

enum { PL_DIFF_MAX_LINES = 200 };

/* "161 -> 170 ops: 12 added, 3 removed, 40 changed, 118 unchanged". Interned. */
const char *pl_match_summary(const pl_match *match);
/* For one of a match's `arguments`: "incast x removed". Interned. */
const char *pl_argument_change_text(const pl_change *change);

/* "ADD %1, %2 -> %3 : fp32[4,8]": the opcode first, and no annotations. Interned. */
const char *pl_op_line(const pl_op *op);
/* The same, with a CALL's leaf named. */
const char *pl_entry_text(const pl_match *match, const pl_match_op *entry);
/* That line, cut to `width` bytes, between the op's label and its origin. Interned. */
const char *pl_entry_line(const pl_match *match, const pl_match_op *entry, size_t width);
/* "+", "-", "~" or " ", and the style that goes with it. */
const char *pl_entry_mark(const pl_match_op *entry, pl_style *style);

/* Appends the counts and the groups, each with its odd ones and one example, in as much detail as
 * fits into `most_lines`. With 0, every item is there in full. */
void pl_diff_lines(const pl_diff *diff, size_t most_lines, pl_lines *lines);
/* Appends a group's heading, its odd ones and that many examples, with no line cut short. Unless
 * `in_full`, long rewrites are only sampled. */
void pl_diff_group_lines(const pl_diff *diff, const pl_diff_group *group, size_t examples,
                         bool in_full, pl_lines *lines);
/* Appends one item in full. */
void pl_diff_item_lines(const pl_diff *diff, const pl_diff_item *item, pl_lines *lines);

/* Adds the counts, "arguments" and "groups" to an object. Without `all`, a group lists only its odd
 * ones and one example. */
struct cJSON;
void pl_diff_json(const pl_diff *diff, bool all, struct cJSON *object);
/* An array of {field, before, after, annotation}. */
struct cJSON *pl_changes_json(const pl_change_list *changes);

#endif
