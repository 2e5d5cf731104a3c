#include "dfx/pass.h"

const pl_pass *const pl_block_passes[] = {NULL};
