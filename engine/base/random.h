/* Seeded random numbers that are the same on every machine. */
#ifndef PL_BASE_RANDOM_H
#define PL_BASE_RANDOM_H

#include "base/map.h"

/* Starts as {seed}. */
typedef struct pl_random {
    uint64_t state;
} pl_random;

static inline uint64_t pl_random_bits(pl_random *random)
{
    random->state += 0x9e3779b97f4a7c15U;
    return pl_hash_mix(random->state, 0);
}

/* Both ends are included. */
static inline int64_t pl_random_int(pl_random *random, int64_t low, int64_t high)
{
    return low + (int64_t)(pl_random_bits(random) % (uint64_t)(high - low + 1));
}

static inline double pl_random_real(pl_random *random, double low, double high)
{
    return low + (high - low) * (double)(pl_random_bits(random) >> 11) * 0x1p-53;
}

#endif
