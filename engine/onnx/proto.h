/* ONNX's messages, and the arrays in them. */
#ifndef PL_ONNX_PROTO_H
#define PL_ONNX_PROTO_H

#include "base/memory.h"
#include "ir/array.h"

#include "onnx.pb-c.h"

/* The message lives in the arena. NULL if the bytes are not one. */
void *pl_proto_unpack(const ProtobufCMessageDescriptor *kind, const void *bytes, size_t size,
                      pl_arena *arena);
/* The same for a whole file. `what` completes "not ...", as in "an ONNX model". */
pl_status pl_proto_read(const char *path, const ProtobufCMessageDescriptor *kind, const char *what,
                        pl_arena *arena, void **message, pl_error *err);

pl_status pl_proto_dtype(int64_t element, pl_dtype *dtype, pl_error *err);
/* A scalar gets the shape [1]. External data is looked for under `folder`, and nowhere else. */
pl_status pl_proto_array(const Pl__Pb__Tensor *tensor, const char *folder, pl_array *array,
                         pl_error *err);
/* The nearest double that is still an int64, so that "to the end" bounds do not wrap. */
double pl_proto_integer(int64_t value);

#endif
