/* The names of the files in a pass's folder, for those who write them and those who read them.
 * Results are interned, and safe as one part of a path. */
#ifndef PL_GRAPH_NAMING_H
#define PL_GRAPH_NAMING_H

#include "graph/snapshot.h"
#include "match/side.h"

typedef enum pl_file_part { PL_PART_MAIN, PL_PART_ROOT, PL_PART_LEAF } pl_file_part;

typedef struct pl_file_name {
    pl_side side;
    int index;
    const char *pass;
    const char *function; /* the main function's name, also for its ROOT and leaves */
    pl_file_part part;
    int program_id; /* these two for a leaf */
    uint64_t hash;
    pl_notation notation; /* JSON or LONG */
} pl_file_name;

/* After_028_SubgraphToFunction_f_5_ROOT.json and the like. */
const char *pl_file_name_text(const pl_file_name *name);
/* False for anything else, such as a health report. */
bool pl_file_name_parse(const char *text, pl_file_name *name);

/* Interned: short and safe enough for a file name, and not to be taken for a ROOT or a report. */
const char *pl_function_name_in_files(const char *function);

/* Pass_NN_Name */
const char *pl_pass_folder_name(int index, const char *pass);
bool pl_pass_folder_parse(const char *text, int *index, const char **pass);
/* Pass_NN_Name_<function>.log */
const char *pl_pass_log_name(int index, const char *pass, const char *function);

#endif
