/* The abstract core that graphs are compiled for and judged against. */
#ifndef PL_IR_PLATFORM_H
#define PL_IR_PLATFORM_H

#include "ir/types.h"

enum {
    PL_BLOCK_BYTES = 32,      /* on-chip rows and allocations are multiples of this */
    PL_CUBE_EDGE = 16,        /* the matrix unit works on 16 x 16 blocks */
    PL_WORKSPACE_ALIGN = 512, /* bytes */
    PL_EVENT_IDS = 8,         /* per ordered pair of pipes; 0 is left to op implementations */
};

typedef struct pl_platform {
    int64_t capacity[PL_MEM_UNKNOWN + 1]; /* bytes per core; 0 where no limit is known */
    bool needs_vector_barrier;            /* dependent vector ops need a BAR.V between them */
} pl_platform;

extern const pl_platform pl_platform_a2, pl_platform_950;

#endif
