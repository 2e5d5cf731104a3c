/* Lists of interned strings. */
#ifndef PL_BASE_NAMES_H
#define PL_BASE_NAMES_H

#include "base/memory.h"

/* Starts as {0}. */
typedef PL_VEC(const char *) pl_names;

/* `name` is interned. */
bool pl_names_have(const pl_names *names, const char *name);
/* Bytewise. */
void pl_names_sort(pl_names *names);
/* Interned; "" if there are none. */
const char *pl_names_join(const pl_names *names, const char *separator);

#endif
