/* Builds small ONNX models. The pieces last as long as the test program. */
#ifndef PL_TESTS_SUPPORT_ONNX_MODEL_H
#define PL_TESTS_SUPPORT_ONNX_MODEL_H

#include "support/test.h"

#include "onnx/proto.h"

/* All three are separated by spaces. An input is "name:2,batch", a float tensor with those
 * dimensions, or "name:i2,3" for INT64. A node is "Add(a,b)>y"; "domain.Op" has a domain. */
Pl__Pb__Graph *pl_test_onnx_graph(const char *inputs, const char *nodes, const char *outputs);
/* A list of `count` INT64 values, or of floats. */
Pl__Pb__Tensor *pl_test_onnx_weight(Pl__Pb__Graph *graph, const char *name, bool is_float,
                                    const double *values, int count);
void pl_test_onnx_external(Pl__Pb__Tensor *weight, const char *location, const char *offset);
Pl__Pb__Attribute *pl_test_onnx_attribute(Pl__Pb__Node *node, const char *name);
void pl_test_onnx_subgraph(Pl__Pb__Node *node, const char *name, const Pl__Pb__Graph *graph);
Pl__Pb__Model *pl_test_onnx_model(Pl__Pb__Graph *graph, int opset);
/* Adds a function of the domain "local". */
void pl_test_onnx_function(Pl__Pb__Model *model, const char *name, const char *inputs,
                           const char *nodes, const char *outputs);
/* Writes a scratch file and returns its path. */
const char *pl_test_onnx_save(const Pl__Pb__Model *model, const char *name);

#endif
