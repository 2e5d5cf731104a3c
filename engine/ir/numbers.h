/* The small end of a float type's range; types.h has the rest. Both are 0 for any other type. */
#ifndef PL_IR_NUMBERS_H
#define PL_IR_NUMBERS_H

#include "ir/types.h"

/* The least magnitude that it holds with all its digits. */
double pl_smallest_normal(pl_dtype dtype);
double pl_smallest_subnormal(pl_dtype dtype);

#endif
