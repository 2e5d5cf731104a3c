/* Everything that a run takes from outside its graph, and how to make it up. */
#ifndef PL_EXEC_ENVIRONMENT_H
#define PL_EXEC_ENVIRONMENT_H

#include "base/names.h"
#include "ir/graph.h"

/* An input, or what an output holds before the run. Names are interned. */
typedef struct pl_argument {
    const char *name;
    pl_array array; /* without values, it gives only a shape: the elements are unwritten */
} pl_argument;

/* A loop index or a named dimension. */
typedef struct pl_binding {
    const char *name;
    int64_t value;
} pl_binding;

/* Starts as {0}, and owns its arrays. A run only reads it, so threads can share one. */
typedef struct pl_environment {
    PL_VEC(pl_argument) arguments;
    PL_VEC(pl_binding) symbols;
    /* The argument at each position, which lets one environment serve every snapshot of a function.
     * Past the end of a list, it is the one named by the raw tensor's symbol. */
    pl_names incasts, outcasts;
} pl_environment;

void pl_environment_release(pl_environment *environment);
/* On failure there is nothing to release. */
pl_status pl_environment_copy(pl_environment *copy, const pl_environment *environment,
                              pl_error *err);
/* Takes over the array and zeroes it. Both replace an earlier entry of that name. */
void pl_environment_put(pl_environment *environment, const char *name, pl_array *array);
void pl_environment_bind(pl_environment *environment, const char *name, int64_t value);
/* NULL or false if there is none. */
const pl_array *pl_environment_array(const pl_environment *environment, const char *name);
bool pl_environment_symbol(const pl_environment *environment, const char *name, int64_t *value);
/* The name of the argument at a position; "input_2" or "output_0" if it has no other. The
 * environment may be NULL. */
const char *pl_incast_name(const pl_environment *environment, const pl_function *function,
                           size_t position);
const char *pl_outcast_name(const pl_environment *environment, const pl_function *function,
                            size_t position);
/* "i=2, x is [21, 40]": the symbols, and the shapes that the graph leaves open. Interned; empty for
 * a static graph. */
const char *pl_environment_text(const pl_environment *environment, const pl_graph *graph);

/* Whether an argument that is declared with -1 on its open axes may have this shape. */
bool pl_shape_admits(const pl_ints *declared, const pl_ints *given);
/* Unwritten elements do not count against it. */
bool pl_array_is_finite(const pl_array *array);
/* Whether it has an integer that a double may have rounded. INT64's two ends do not count: they
 * serve as infinities. */
bool pl_array_has_rounded_integers(const pl_array *array);

typedef PL_VEC(pl_environment) pl_environments;
void pl_environments_release(pl_environments *environments);

typedef enum pl_values {
    PL_VALUES_PLAIN,    /* floats in [-1, 1], or in [0.25, 1] if that gives NaN or infinity */
    PL_VALUES_POSITIVE, /* floats in [0.25, 1] */
    PL_VALUES_HARSH,    /* negative, zero and large ones too */
} pl_values;

typedef struct pl_recipe {
    uint64_t seed;
    pl_values values;
    const pl_environment *given; /* the user's arrays and symbols, which win; may be NULL */
} pl_recipe;

/* Appends up to four legal environments for a graph on its own: in each it runs within bounds and
 * writes an outcast. Where there are loop symbols, the first has the last legal iteration, with a
 * ragged tail if there can be one, and the second has the first iteration. A small graph also gets
 * the last but one, and harsh values if it clips, compares or casts to integers. Generated floats
 * are exact in their element type, and outcasts start out random too, so that a lost write shows.
 * If none is found it returns what the likeliest attempt gave, PL_FAULT or PL_UNDECIDED, and still
 * appends that attempt, so that running it names the op. */
pl_status pl_environments_generate(const pl_graph *graph, const pl_recipe *recipe,
                                   pl_environments *environments, pl_error *err);

#endif
