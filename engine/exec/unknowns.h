/* What a graph or a program leaves to its environment, and the search for values that suit it. */
#ifndef PL_EXEC_UNKNOWNS_H
#define PL_EXEC_UNKNOWNS_H

#include "base/names.h"
#include "exec/flow.h"

/* What an argument's elements are for. Of two uses, the later in this list decides its values. */
typedef enum pl_purpose {
    PL_FOR_OUTPUT,
    PL_FOR_DATA,
    PL_FOR_INDEXING,    /* a gather or a scatter takes them as places along an axis */
    PL_FOR_LENGTHS,     /* valid extents are computed from them */
    PL_FOR_EXPRESSIONS, /* so are offsets */
    PL_FOR_CONTROL,     /* so are loop bounds and conditions */
} pl_purpose;

typedef struct pl_parameter {
    const char *name;
    pl_dtype dtype;
    const pl_ints *shape; /* -1 where it is open */
    pl_purpose purpose;
    /* For indexing: the extent of the shortest axis that it indexes, or -N for N times an open
     * extent. For lengths: the longest box that one may describe. */
    int64_t places;
    bool is_inferred; /* no port declares it: all that is known comes from expressions */
    bool is_read, is_written;
    int input_position, output_position; /* among the ports that last declared it, or -1 */
} pl_parameter;

/* Starts as {0}. Strings are interned. */
typedef struct pl_unknowns {
    PL_VEC(pl_parameter) parameters;
    pl_names symbols; /* loop indexes */
    int64_t window;   /* the longest box that is addressed by an expression */
    int64_t length;   /* the longest box whose valid extent is an expression */
} pl_unknowns;

/* Gives each port of the entry function a name that only ports of the same argument share. */
void pl_environment_name_ports(pl_environment *environment, const pl_graph *graph);
/* `names` gives the argument at each port. A port whose name is NULL is not an argument. */
void pl_unknowns_add_graph(pl_unknowns *unknowns, const pl_graph *graph,
                           const pl_environment *names);
/* The same for a graph on its own, all of whose ports are arguments. */
void pl_unknowns_add_lone_graph(pl_unknowns *unknowns, const pl_graph *graph);
void pl_unknowns_add_flow(pl_unknowns *unknowns, const pl_flow *flow);
pl_parameter *pl_unknowns_parameter(const pl_unknowns *unknowns, const char *name);
/* The loop symbol that a user means: "i" also stands for "loop_idx_i". NULL if there is none. */
const char *pl_unknowns_symbol(const pl_unknowns *unknowns, const char *name);
/* PL_BAD_INPUT if a binding names neither a loop symbol nor an argument with an open axis. */
pl_status pl_unknowns_check_bindings(const pl_unknowns *unknowns, const pl_environment *given,
                                     pl_error *err);
void pl_unknowns_release(pl_unknowns *unknowns);

/* One way to settle the unknowns. */
typedef struct pl_choice {
    int64_t extent; /* of every open axis */
    int64_t bound;  /* every integer that control flow reads */
    int caution;    /* from 0 to PL_MOST_CAUTION: other integers get smaller as it grows */
    pl_values values;
} pl_choice;

enum { PL_MOST_CAUTION = 2 };

const pl_ints *pl_parameter_shape(const pl_parameter *parameter, const pl_choice *choice);
/* Makes up one argument. Equal seeds, names and choices give equal values. */
pl_status pl_parameter_invent(const pl_parameter *parameter, const pl_choice *choice, uint64_t seed,
                              pl_array *array, pl_error *err);

typedef struct pl_attempt {
    pl_environment *environment; /* with all arguments; the attempt may bind symbols in it */
    /* What the attempt reports. */
    bool ran;    /* false if control flow never got to what was to run */
    bool finite; /* no output holds a NaN or an infinity */
    int64_t work;
} pl_attempt;

/* PL_OK if the environment is legal. */
typedef pl_status pl_attempter(void *context, pl_attempt *attempt, pl_error *err);

/* Tries choices, the most revealing first, until one is legal or a fixed amount of work is spent.
 * `found` gets the arguments of that choice, and the recipe's symbols. If there is none, it and the
 * status are those of the first attempt that ran. Release `found` whatever the status. */
pl_status pl_unknowns_search(const pl_unknowns *unknowns, const pl_recipe *recipe,
                             pl_attempter *attempter, void *context, pl_environment *found,
                             pl_error *err);

/* As pl_environments_generate, with the iterations that `flow`, which may be NULL, gives the graph.
 * `program` may know more of the arguments that only expressions name, and may be NULL too. */
pl_status pl_environments_generate_in(const pl_graph *graph, const pl_flow *flow,
                                      const pl_unknowns *program, const pl_recipe *recipe,
                                      pl_environments *environments, pl_error *err);

#endif
