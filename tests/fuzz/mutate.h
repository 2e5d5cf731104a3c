/* Changes that tend to leave an input well-formed, so that it gets past the parser. Each gives
 * false if it found nothing to change. */
#ifndef PL_TESTS_FUZZ_MUTATE_H
#define PL_TESTS_FUZZ_MUTATE_H

#include "base/random.h"
#include "base/text.h"

typedef bool pl_mutator(pl_text *input, pl_random *random);

/* Replaces one number, word, list item or line of a text that is not empty. */
pl_mutator pl_mutate_text;
/* Changes one field of an ONNX model. */
pl_mutator pl_mutate_model;
/* Changes one field in the header of the first of several files of a GE data dump. */
pl_mutator pl_mutate_data_dump;

#endif
