/* The steps that wrong output elements came from, sorted into right and wrong by comparing them
 * with the run before the pass. */
#ifndef PL_JUDGE_BLAME_CONE_H
#define PL_JUDGE_BLAME_CONE_H

#include "judge/blame/trace.h"
#include "judge/blame/twins.h"

typedef enum pl_standing {
    PL_STEP_RIGHT,  /* it wrote what its twin wrote */
    PL_STEP_UNSURE, /* it has no twin, and its values are old ones, though maybe misplaced */
    PL_STEP_WRONG,
} pl_standing;

typedef struct pl_cone_step {
    int32_t twin; /* its step in the run before, or PL_NO_STEP */
    pl_standing standing;
    bool in_cone;
    bool inherits;    /* a step that supplies it is already wrong */
    bool feeds_right; /* something that came out right depends on it */
} pl_cone_step;

/* Each trace gets one more step, its last, which has no site and reads the wrong elements. For a
 * run that stopped, that step has the site where it stopped. */
typedef struct pl_cone {
    const pl_twins *twins;
    pl_trace before, after;
    pl_cone_step *steps; /* by step of `after` */
    int32_t *successor;  /* by step of `before`: its twin's step, or PL_NO_STEP */
} pl_cone;

/* False if the runs give nothing to compare. Release the cone either way. */
bool pl_cone_build(pl_cone *cone, const pl_twins *twins, const pl_environment *environment);
void pl_cone_release(pl_cone *cone);

/* Replaces the list with the steps that supply this one, and those that did so before the pass. */
void pl_cone_suppliers(const pl_cone *cone, int32_t step, pl_step_numbers *suppliers);

#endif
