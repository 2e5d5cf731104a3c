/* A dump keeps each large constant once, as constants/<hash>.bin, with its ideal and its device
 * value. A store also shares what it has read between snapshots. Any thread may use one. */
#ifndef PL_GRAPH_CONSTANTS_H
#define PL_GRAPH_CONSTANTS_H

#include "ir/function.h"

#define PL_CONSTANTS_FOLDER "constants"

/* Constants up to this size are written in the snapshot itself. */
enum { PL_INLINE_ELEMENTS = 8 };

typedef struct pl_constant_store pl_constant_store;

/* The store under `folder`, which need not exist yet. Reading also tries the folder above, so a
 * pass's folder leads to the store of its dump. */
pl_constant_store *pl_constant_store_new(const char *folder);
void pl_constant_store_free(pl_constant_store *store);

/* Writes those of the function's large constants that the store does not hold yet. */
pl_status pl_constant_store_add(pl_constant_store *store, const pl_function *function,
                                pl_error *err);
/* The caller gets a reference. Refuses a file whose contents do not have that hash. */
pl_status pl_constant_store_get(pl_constant_store *store, uint64_t hash, pl_constant **out,
                                pl_error *err);

/* Where the store under `folder` writes that constant. Interned. */
const char *pl_constant_file(const char *folder, uint64_t hash);

#endif
