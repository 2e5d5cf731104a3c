/* What `show` and `diff` do when an operand is an API-param file. */
#ifndef PL_CLI_API_FILES_H
#define PL_CLI_API_FILES_H

#include "cli/cli.h"

bool pl_names_api_file(const pl_arguments *arguments);
pl_status pl_show_api_file(const pl_arguments *arguments, pl_error *err);
pl_status pl_diff_api_files(const pl_arguments *arguments, pl_error *err);

#endif
