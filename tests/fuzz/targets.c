#include "targets.h"

#include <stddef.h>

#define SNAPSHOT_STEPS                                                                             \
    {                                                                                              \
        {"show FIRST"}, {"check FIRST"}, {"diff LAST FIRST", 2}, {"check input", 2},               \
            {"log input", 8}, {"diff FIRST FIRST", 16, true},                                      \
            {"show FIRST -o converted.json", 16}, {"show FIRST -o converted.tifwkgr", 16},         \
            {"run FIRST", 8}, {"compile FIRST --dump none -o compiled", 16},                       \
    }

const pl_fuzz_target pl_fuzz_targets[] = {
    {"tifwkgr", PL_FUZZ_TEXT, NULL, SNAPSHOT_STEPS},
    {"json", PL_FUZZ_TEXT, NULL, SNAPSHOT_STEPS},
    {"control_flow",
     PL_FUZZ_TEXT,
     "loop/kernel_aicpu/controlFlow_host_17971848499221325212.cpp",
     {{"run loop:InferTensorFormat --data loop_data"},
      {"check loop", 4},
      {"diff loop --pass InferTensorFormat", 64, true}}},
    {"api_params",
     PL_FUZZ_TEXT,
     "kernel/Pass_24_CodegenPreproc/api_param_00000_scale_leaf0_2.txt",
     {{"show FIRST"},
      {"diff api_params.txt FIRST"},
      {"diff FIRST FIRST --json", 8, true},
      {"check kernel", 2}}},
    {"ge_text",
     PL_FUZZ_TEXT,
     NULL,
     {{"show FIRST"},
      {"check FIRST", 2},
      {"diff LAST FIRST", 2},
      {"log input", 4},
      {"check input", 4},
      {"diff FIRST FIRST", 16, true},
      {"show FIRST -o converted.json", 16}}},
    {"npy",
     PL_FUZZ_BYTES,
     "data/x.npy",
     {{"run scale.tifwkgr --data data -o outputs"}, {"check scale.tifwkgr --data data"}}},
    {"onnx",
     PL_FUZZ_ONNX,
     "model.onnx",
     {{"show FIRST"},
      {"check FIRST"},
      {"diff scale.tifwkgr FIRST", 4},
      {"run FIRST", 4},
      {"compile FIRST --dump none -o compiled", 8}}},
    {"config",
     PL_FUZZ_TEXT,
     "config.json",
     {{"compile scale.tifwkgr --config FIRST --dump ExpandFunction -o compiled"},
      {"check compiled", 4},
      {"diff compiled --pass ExpandFunction", 4}}},
    {0},
};
