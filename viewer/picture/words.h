/* What a picture says about an op or a tensor. All strings are interned. */
#ifndef PL_PICTURE_WORDS_H
#define PL_PICTURE_WORDS_H

#include "analysis/ranges.h"
#include "picture/canvas.h"

/* "FP32 [32, 64] UB" */
const char *pl_tensor_words(const pl_tensor *tensor);
/* The opcode, with the leaf that a CALL runs and the pipes of a flag. */
const char *pl_op_words(const pl_match *match, const pl_match_op *entry);
/* Appends the few short lines that go under an op's name. */
void pl_op_details(const pl_match *match, const pl_match_op *entry, pl_names *lines);
/* NULL if the canvas has none for the op. */
const pl_op_range *pl_range_of(const pl_canvas *canvas, const pl_match_op *entry);
/* Appends the short form of a range, if it says anything. */
void pl_range_details(const pl_op_range *range, pl_names *lines);
/* Gives a node the whole op, its origin, its range and its changes as a tooltip. */
void pl_op_tooltip(const pl_canvas *canvas, Agnode_t *node, const pl_match *match,
                   const pl_match_op *entry);
/* Without its middle if it is long: GE's names differ at either end. */
const char *pl_name_words(const char *name);

#endif
