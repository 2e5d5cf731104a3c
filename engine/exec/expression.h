/* The functions by which expressions read a program's arguments and tensors. */
#ifndef PL_EXEC_EXPRESSION_H
#define PL_EXEC_EXPRESSION_H

#include "exec/environment.h"

typedef enum pl_argument_query {
    PL_QUERY_NONE,
    PL_QUERY_RANK,
    PL_QUERY_EXTENT,
    PL_QUERY_ELEMENT,
} pl_argument_query;

typedef struct pl_argument_read {
    const char *name;
    const pl_sym *const *indexes; /* the axis, or the place of the element */
    int index_count;
} pl_argument_read;

/* What a node asks about an argument. `read` is filled unless that is nothing. */
pl_argument_query pl_sym_reads_argument(const pl_sym *node, pl_argument_read *read);

/* The first element of an incast or an outcast of the running function. */
typedef struct pl_tensor_read {
    bool from_outcast;
    size_t position;
} pl_tensor_read;

bool pl_sym_reads_tensor(const pl_sym *node, pl_tensor_read *read);

/* Whether a name stands for a value that an environment must bind, such as a loop index. */
bool pl_name_is_free(const char *name);

/* For resolvers: symbols and questions about arguments. Indexes go through `resolve`. */
pl_status pl_environment_resolve(const pl_environment *environment, const pl_sym *node,
                                 pl_sym_resolver *resolve, void *context, int64_t *value,
                                 pl_error *err);
/* For an expression outside any function, such as a loop bound. PL_FAULT for an index out of range,
 * PL_UNDECIDED for a name that is not known. */
pl_status pl_environment_evaluate(const pl_environment *environment, const pl_sym *sym,
                                  int64_t *value, pl_error *err);

#endif
