#include "targets.h"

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
#define RECORDING_STEPS(reference) \
    {"overflow input", 1, PL_FUZZ_GATE}, \
    {"compare input " reference, 1}, \
    {"compare " reference " input --json", 4}, \
    {"compare input input", 4}
/* What is too large to run would also take long to compile. */
#define COMPILER_STEPS \
    {"run FIRST", 6, PL_FUZZ_GATE}, \
    {"overflow FIRST --precision fp16", 4}, \
    {"compile FIRST --dump none -o compiled", 2}

const pl_fuzz_target pl_fuzz_targets[] = {
    {"tifwkgr", pl_mutate_text, NULL, {GRAPH_STEPS, FOLDER_STEPS, COMPILER_STEPS}},
    {"json", pl_mutate_text, NULL, {GRAPH_STEPS, FOLDER_STEPS, COMPILER_STEPS}},
    {"ge_text", pl_mutate_text, NULL, {GRAPH_STEPS, FOLDER_STEPS}},
    {"onnx", pl_mutate_model, "model.onnx", {
        GRAPH_STEPS,
        {"diff scale.tifwkgr FIRST", 4},
        COMPILER_STEPS}},
    {"control_flow", pl_mutate_text,
     "loop/kernel_aicpu/controlFlow_host_17971848499221325212.cpp", {
        {"run loop:InferTensorFormat --data loop_data", 1, PL_FUZZ_GATE},
        {"check loop", 4},
        {"diff loop --pass InferTensorFormat", 64, PL_FUZZ_SUCCESS}}},
    {"api_params", pl_mutate_text,
     "kernel/Pass_24_CodegenPreproc/api_param_00000_scale_leaf0_2.txt", {
        {"show FIRST", 1, PL_FUZZ_GATE},
        {"diff api_params.txt FIRST", 1},
        {"diff FIRST FIRST --json", 8, PL_FUZZ_SUCCESS},
        {"check kernel", 2}}},
    {"data_dump", pl_mutate_data_dump, NULL, {RECORDING_STEPS("data_dump")}},
    {"tensor_dump", pl_mutate_text, NULL, {RECORDING_STEPS("tensor_dump")}},
    {"npy", NULL, "data/x.npy", {
        {"overflow data", 2},
        {"run scale.tifwkgr --data data -o outputs", 1, PL_FUZZ_GATE},
        {"check scale.tifwkgr --data data", 1},
        {"compare data outputs", 2}}},
    {"config", pl_mutate_text, "config.json", {
        {"compile scale.tifwkgr --config FIRST --dump ExpandFunction -o compiled", 1, PL_FUZZ_GATE},
        {"check compiled", 4},
        {"diff compiled --pass ExpandFunction", 4}}},
    {0},
};
/* clang-format on */
