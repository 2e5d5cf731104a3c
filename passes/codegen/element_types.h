/* Element types and layouts, as the generated program stores them. */
#ifndef PL_CODEGEN_ELEMENT_TYPES_H
#define PL_CODEGEN_ELEMENT_TYPES_H

#include "ir/function.h"

bool pl_runtime_has_type(pl_dtype dtype);
/* As Ascend C spells it: float, half, int8_t. */
const char *pl_element_type_name(pl_dtype dtype);

/* Writes an array as a raw tensor of that type and layout stores it, to pl_stored_bytes of zeros.
 */
void pl_store_array(const pl_array *array, pl_dtype dtype, pl_layout layout, void *bytes);
/* The reverse, into an array that has its type and shape. */
void pl_load_array(const void *bytes, pl_layout layout, pl_array *array);

#endif
