/* The hashes by which ops are paired by structure, surest first. Private to this folder. */
#ifndef PL_MATCH_KEYS_H
#define PL_MATCH_KEYS_H

#include "match/stages.h"

typedef enum pl_key_kind {
    PL_BY_WHOLE, /* up and down, each seeded with the other */
    PL_BY_UP,    /* the op and all that it depends on */
    PL_BY_DOWN,  /* the op and all that depends on it */
    PL_BY_LABEL,
    /* These outlast a pass that edits every op. A role is an opcode, a shape and an offset. */
    PL_BY_VALUE,   /* what it computes, however the data is moved to it */
    PL_BY_DEED_UP, /* a deed is a role and its attributes */
    PL_BY_DEED_DOWN,
    PL_BY_ROLE_UP,
    PL_BY_ROLE_DOWN,
    PL_BY_ROLE,
    PL_BY_OPCODE,
    PL_BY_SHAPE,
    PL_BY_COUNT
} pl_key_kind;

typedef struct pl_op_keys {
    uint64_t node, origin; /* hashed once, since every stage asks for them */
    uint64_t keys[PL_BY_COUNT];
    const pl_match_op *previous, *next; /* the nearest ops with operands */
} pl_op_keys;

typedef struct pl_keyring {
    const pl_match *match;
    pl_op_keys *ops[2];
    struct pl_part_keys *parts[2];
    pl_map label_cache;
} pl_keyring;

/* Finds the labels. The other keys are found for one function at a time, once. */
pl_keyring pl_keyring_open(const pl_match *match);
void pl_keyring_close(pl_keyring *ring);
/* Those before the label, and those after it. With a `call`, a leaf's offsets are read as it gives
 * them. The loose keys need the exact ones. */
void pl_keys_find_exact(const pl_keyring *ring, const pl_match_part *part);
void pl_keys_find_loose(pl_keyring *ring, const pl_match_part *part, const pl_call *call);

static inline pl_op_keys *pl_keys_of(const pl_keyring *ring, const pl_match_op *entry)
{
    return &ring->ops[entry->part->side][pl_match_index(ring->match, entry)];
}

/* The same number for both ops of a pair, and 0 for any other op, or none. */
static inline uint64_t pl_pair_number(const pl_match *match, const pl_match_op *entry)
{
    if (!entry || !entry->twin)
        return 0;
    return 1 + pl_match_index(match, entry->part->side == PL_BEFORE ? entry : entry->twin);
}

/* Equal for functions with equal labels. */
uint64_t pl_keys_content(const pl_keyring *ring, const pl_match_part *part);

#endif
