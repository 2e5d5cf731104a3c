/* How a leaf reads the words that its CALL passes. */
#ifndef PL_IR_CALL_WORDS_H
#define PL_IR_CALL_WORDS_H

#include "ir/graph.h"

/* Whether the node is one of the RUNTIME_COA_GET_PARAM macros, with constant arguments, and so
 * stands for the word at *index. */
bool pl_sym_word_index(const pl_sym *node, int64_t *index);
/* NULL if the call passes no such word. */
const pl_sym *pl_call_word(const pl_call *call, int64_t index);
/* A leaf's list, or NULL, with the call's words in the place of the macros that read them. */
const pl_syms *pl_syms_under_call(const pl_syms *list, const pl_call *call);
/* For each leaf in order, the ROOT's calls of it; of those with equal words, only the first. The
 * caller frees the lists and the array. */
pl_op_list *pl_graph_calls_by_leaf(const pl_graph *graph);

#endif
