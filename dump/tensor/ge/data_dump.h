/* GE's binary data dumps and overflow records, which docs/ge.md describes. */
#ifndef PL_TENSOR_GE_DATA_DUMP_H
#define PL_TENSOR_GE_DATA_DUMP_H

#include "tensor/recording.h"

/* Each op gives its inputs and then its outputs. Opening reads only the headers. */
pl_recording_reader pl_ge_data_dump_read;
/* If all the records are named as GE's tools name .npy files, gives them the op and the port in
 * those names, and puts them in the order of their times. */
void pl_ge_adopt_names(pl_recording *recording);

#endif
