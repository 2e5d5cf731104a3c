#include "targets.h"

#include <stddef.h>

/* clang-format off */
#define GRAPH_STEPS \
    {"show FIRST", 1, PL_FUZZ_GATE}, \
    {"check FIRST", 1}, \
    {"diff FIRST FIRST", 16, PL_FUZZ_SUCCESS}, \
    {"show FIRST -o converted.json", 16}, \
    {"show FIRST -o converted.tifwkgr", 16}
#define FOLDER_STEPS \
    {"diff LAST FIRST", 2}, \
    {"check input", 2}, \
    {"log input", 8}
/* What is too large to run would also take long to compile. */
#define COMPILER_STEPS \
    {"run FIRST", 6, PL_FUZZ_GATE}, \
    {"compile FIRST --dump none -o compiled", 2}

const pl_fuzz_target pl_fuzz_targets[] = {
    {"tifwkgr", PL_FUZZ_TEXT, NULL, {GRAPH_STEPS, FOLDER_STEPS, COMPILER_STEPS}},
    {"json", PL_FUZZ_TEXT, NULL, {GRAPH_STEPS, FOLDER_STEPS, COMPILER_STEPS}},
    {"ge_text", PL_FUZZ_TEXT, NULL, {GRAPH_STEPS, FOLDER_STEPS}},
    {"onnx", PL_FUZZ_ONNX, "model.onnx", {
        GRAPH_STEPS,
        {"diff scale.tifwkgr FIRST", 4},
        COMPILER_STEPS}},
    {"control_flow", PL_FUZZ_TEXT, "loop/kernel_aicpu/controlFlow_host_17971848499221325212.cpp", {
        {"run loop:InferTensorFormat --data loop_data", 1, PL_FUZZ_GATE},
        {"check loop", 4},
        {"diff loop --pass InferTensorFormat", 64, PL_FUZZ_SUCCESS}}},
    {"api_params", PL_FUZZ_TEXT, "kernel/Pass_24_CodegenPreproc/api_param_00000_scale_leaf0_2.txt", {
        {"show FIRST", 1, PL_FUZZ_GATE},
        {"diff api_params.txt FIRST", 1},
        {"diff FIRST FIRST --json", 8, PL_FUZZ_SUCCESS},
        {"check kernel", 2}}},
    {"npy", PL_FUZZ_BYTES, "data/x.npy", {
        {"run scale.tifwkgr --data data -o outputs", 1, PL_FUZZ_GATE},
        {"check scale.tifwkgr --data data", 1}}},
    {"config", PL_FUZZ_TEXT, "config.json", {
        {"compile scale.tifwkgr --config FIRST --dump ExpandFunction -o compiled", 1, PL_FUZZ_GATE},
        {"check compiled", 4},
        {"diff compiled --pass ExpandFunction", 4}}},
    {0},
};
/* clang-format on */
