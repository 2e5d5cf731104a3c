/* GE's binary data dumps and overflow records, which docs/ge.md describes. */
#ifndef PL_TENSOR_GE_DATA_DUMP_H
#define PL_TENSOR_GE_DATA_DUMP_H

#include "tensor/recording.h"

/* Each op gives its inputs and then its outputs. Opening reads only the headers. */
pl_recording_reader pl_ge_data_dump_read;

#endif
