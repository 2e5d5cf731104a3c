/* Changes that tend to leave an input well-formed, so that it gets past the parser. Each gives
 * false if it found nothing to change. */
#ifndef PL_TESTS_FUZZ_MUTATE_H
#define PL_TESTS_FUZZ_MUTATE_H

#include "base/random.h"
#include "base/text.h"

/* Replaces one number, word, list item or line of a text that is not empty. */
bool pl_mutate_text(pl_text *text, pl_random *random);
/* Changes one field of an ONNX model. */
bool pl_mutate_model(pl_text *bytes, pl_random *random);

#endif
