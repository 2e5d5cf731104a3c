/* Confirms that copy records address exactly the boxes that their ops declare. */
#ifndef PL_ANALYSIS_DMA_H
#define PL_ANALYSIS_DMA_H

#include "graph/api_params.h"
#include "ir/graph.h"
#include "judge/finding.h"

/* `files` has one entry for each leaf, in order; one with no `graph` is missing. Each record is
 * evaluated under every distinct call of its leaf, and where a call's words are symbolic, under
 * several values of the symbols. Gives the number of records that were confirmed. */
int64_t pl_check_dma_records(const pl_graph *graph, const pl_api_file *files,
                             pl_findings *findings);
/* The same for the API-param files in a folder. */
int64_t pl_check_dma_files(const pl_graph *graph, const char *folder, pl_findings *findings);

#endif
