/* What every command shares: its description, its parsed command line, and the terminal.
 * A file commands/NAME.c defines pl_command_NAME, and the build lists it. */
#ifndef PL_CLI_CLI_H
#define PL_CLI_CLI_H

#include "base/file.h"

typedef struct pl_flag {
    const char *name;  /* with its dashes: "--pass", "-o" */
    const char *value; /* its placeholder in the help, or NULL for a switch */
    const char *help;
} pl_flag;

typedef struct pl_arguments {
    pl_names operands;
    pl_names flags, values; /* side by side, in the order given */
    int argc;
    char **argv;
} pl_arguments;

enum { PL_MAX_FLAG_GROUPS = 4 };

typedef struct pl_command {
    const char *name;
    const char *operands; /* for the usage line: "GRAPH -o DUMP" */
    const char *summary;
    const char *example;
    int fewest_operands, most_operands;
    /* Lists that end in {0}, so that commands can share one. */
    const pl_flag *flags[PL_MAX_FLAG_GROUPS];
    /* The status is the exit status: 0, 1, 2 or 125. A message left in `err` goes to stderr. */
    pl_status (*run)(const pl_arguments *arguments, pl_error *err);
} pl_command;

/* Flags that many commands take, with the same help everywhere. */
#define PL_FLAG_JSON                                                                               \
    {                                                                                              \
        "--json", NULL, "print one JSON object instead of text"                                    \
    }
#define PL_FLAG_PLUGIN                                                                             \
    {                                                                                              \
        "--plugin", "FILE.so", "load passes and ops of your own"                                   \
    }
#define PL_FLAG_FUNCTION                                                                           \
    {                                                                                              \
        "--function", "F", "the function whose name contains F"                                    \
    }

/* Runs one command line, and gives its exit status. */
int pl_cli_main(int argc, char **argv);
/* Reads `argv` from index 2 on. The caller frees the three lists. */
pl_status pl_arguments_parse(const pl_command *command, pl_arguments *arguments, pl_error *err);

bool pl_flag_given(const pl_arguments *arguments, const char *name);
/* The last value given, or NULL. */
const char *pl_flag_value(const pl_arguments *arguments, const char *name);
/* These leave *value alone if the flag is absent, and refuse a value outside the range. */
pl_status pl_flag_int(const pl_arguments *arguments, const char *name, int64_t low, int64_t high,
                      int64_t *value, pl_error *err);
pl_status pl_flag_real(const pl_arguments *arguments, const char *name, double low, double high,
                       double *value, pl_error *err);
/* Appends the comma-separated items, interned and trimmed, of every use of the flag. */
void pl_flag_list(const pl_arguments *arguments, const char *name, pl_names *items);

/* Whether stdout is a terminal that wants colour. */
bool pl_terminal_has_colour(void);
/* Prints to stdout, with any control character but a line break made harmless. */
void pl_print(const char *format, ...) PL_PRINTF(1, 2);
/* One line on stderr, likewise. */
void pl_warn(const char *format, ...) PL_PRINTF(1, 2);
void pl_mute_warnings(bool muted);
/* A progress line on stderr, only on a terminal. The functions above erase it, as does a NULL
 * `what`. It may be called from any thread, and ignores `context`, to serve as a callback. */
void pl_progress(void *context, const char *what, int64_t done, int64_t total);

struct cJSON;
/* Prints the object to stdout and frees it. */
void pl_print_json(struct cJSON *object);

#endif
