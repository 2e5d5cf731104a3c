#include "dfx/pass.h"

const pl_pass *const pl_codegen_passes[] = {NULL};
