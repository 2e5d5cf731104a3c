/* What a vendor's file says that the IR does not model, kept in the `extra` sets so that the file
 * can be written again. The keys start with the notation that they belong to. */
#ifndef PL_GRAPH_RESIDUE_H
#define PL_GRAPH_RESIDUE_H

#include "ir/attrs.h"

#define PL_JSON_RESIDUE "json."
#define PL_TEXT_RESIDUE "text."

/* What a vendor's JSON has in place of a value that it cannot write. */
#define PL_UNSUPPORTED_VALUE "\"Unsupported type\""

static inline bool pl_is_residue(const char *key)
{
    return pl_starts_with(key, PL_JSON_RESIDUE) || pl_starts_with(key, PL_TEXT_RESIDUE);
}

#endif
