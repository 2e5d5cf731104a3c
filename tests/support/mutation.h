/* Seeded edits that imitate a faulty pass. What is known of a mutant comes from the graph's form
 * alone, and never from the judge. */
#ifndef PL_TESTS_SUPPORT_MUTATION_H
#define PL_TESTS_SUPPORT_MUTATION_H

#include "base/random.h"
#include "ir/graph.h"
#include "judge/finding.h"

typedef enum pl_mutation {
    PL_SHIFT_OFFSET,
    PL_SWAP_OPERANDS,
    PL_CHANGE_SCALAR,
    PL_CHANGE_OPCODE,
    PL_DROP_OP,
    PL_REWIRE_INPUT,
    PL_SHRINK_VALID_SHAPE,
    PL_MOVE_BUFFER,
    PL_OVERLAP_BUFFERS,
    PL_REMOVE_SYNC,
    PL_MUTATION_COUNT,
} pl_mutation;

extern const char *const pl_mutation_names[PL_MUTATION_COUNT];

/* Starts as {0}. Strings are interned. */
typedef struct pl_mutant {
    const char *edit;
    const char *equivalence; /* why it cannot change a result, or NULL */
    bool must_pass;          /* it is even a legal graph, so an alarm would be false */
    const pl_function *function;
    PL_VEC(int64_t) culprits; /* the magics of the ops that it is right to name */
} pl_mutant;

/* Edits `graph`, which a pass made from `before`. False, with nothing edited, if it has no place
 * for such an edit. */
bool pl_mutate(pl_graph *graph, const pl_graph *before, pl_mutation mutation, pl_random *random,
               pl_mutant *mutant);
bool pl_mutant_is_named(const pl_mutant *mutant, const pl_suspect *suspect);
void pl_mutant_release(pl_mutant *mutant);

#endif
