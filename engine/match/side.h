/* The two sides of a pass, or of any comparison. Arrays of two are indexed by it. */
#ifndef PL_MATCH_SIDE_H
#define PL_MATCH_SIDE_H

typedef enum pl_side { PL_BEFORE, PL_AFTER } pl_side;

#endif
