/* Finds the command, prints help, and turns a status into an exit status. */
#include "cli/cli.h"

#include "plugin/loader.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#define PL_COMMAND(name) extern const pl_command pl_command_##name;
#include "commands.inc"
#undef PL_COMMAND

static const pl_command *const commands[] = {
#define PL_COMMAND(name) &pl_command_##name,
#include "commands.inc"
#undef PL_COMMAND
    NULL};

static const int exit_statuses[] = {
    [PL_OK] = 0, [PL_FAULT] = 1, [PL_BAD_INPUT] = 2, [PL_UNDECIDED] = 125};

static void print_overview(void)
{
    pl_print("passloupe: a tile compiler, and a debugger for pass pipelines\n\n"
             "usage: passloupe COMMAND ...\n\n");
    for (const pl_command *const *command = commands; *command; command++)
        pl_print("  %-9s %s\n", (*command)->name, (*command)->summary);
    pl_print(
        "\nDUMP is a dump folder of passloupe, PyPTO or GE. GRAPH is a snapshot file, an .onnx\n"
        "file, DUMP:Pass (after that pass) or DUMP:Pass^ (before it).\n"
        "Exit status: 0 fine, 1 a fault or a difference, 2 bad usage or input, 125 undecided.\n"
        "`passloupe COMMAND --help` gives the flags and an example.\n");
}

static void print_help(const pl_command *command)
{
    pl_print("usage: passloupe %s %s\n\n%s\n", command->name, command->operands, command->summary);
    for (int group = 0; group < PL_MAX_FLAG_GROUPS; group++) {
        for (const pl_flag *flag = command->flags[group]; flag && flag->name; flag++) {
            const char *spelling =
                pl_intern_format("%s %s", flag->name, flag->value ? flag->value : "");
            pl_print("%s  %-24s %s\n", flag == command->flags[group] ? "\n" : "", spelling,
                     flag->help);
        }
    }
    pl_print("\nexample: %s\n", command->example);
}

static pl_status find_command(const char *name, const pl_command **found, pl_error *err)
{
    const char *names[PL_COUNT_OF(commands) + 1];
    size_t count = 0;
    for (; commands[count]; count++) {
        *found = commands[count];
        names[count] = commands[count]->name;
        if (strcmp(names[count], name) == 0)
            return PL_OK;
    }
    if (name[0] == '-') {
        names[count++] = "--help";
        names[count++] = "--version";
    }
    const char *closest = pl_closest_word(name, names, count);
    if (closest)
        return pl_fail(err, PL_BAD_INPUT, "no command \"%s\"; did you mean \"%s\"?", name, closest);
    return pl_fail(err, PL_BAD_INPUT, "no command \"%s\"; `passloupe --help` lists them", name);
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static pl_status dispatch(int argc, char **argv, pl_error *err)
{
    bool help = argc < 2 || asks_for_help(argv[1]) || strcmp(argv[1], "help") == 0;
    if (help && argc <= 2) {
        print_overview();
        return argc < 2 ? PL_BAD_INPUT : PL_OK;
    }
    if (strcmp(argv[1], "--version") == 0) {
        pl_print("passloupe %s\n", PL_VERSION);
        return PL_OK;
    }
    const pl_command *command = NULL;
    PL_TRY(find_command(argv[help ? 2 : 1], &command, err));
    for (int i = 2; i < argc && strcmp(argv[i], "--") != 0; i++)
        help = help || asks_for_help(argv[i]);
    if (help) {
        print_help(command);
        return PL_OK;
    }
    pl_arguments arguments = {.argc = argc, .argv = argv};
    pl_status status = pl_arguments_parse(command, &arguments, err);
    for (size_t i = 0; status == PL_OK && i < arguments.flags.count; i++)
        if (strcmp(arguments.flags.at[i], "--plugin") == 0)
            status = pl_plugin_load(arguments.values.at[i], err);
    if (status == PL_OK)
        status = command->run(&arguments, err);
    PL_VEC_FREE(&arguments.operands);
    PL_VEC_FREE(&arguments.flags);
    PL_VEC_FREE(&arguments.values);
    return status;
}

int pl_cli_main(int argc, char **argv)
{
    /* Past a file size limit, a write should fail and be reported. */
    signal(SIGXFSZ, SIG_IGN);
    pl_error err = {0};
    pl_status status = dispatch(argc, argv, &err);
    pl_progress(NULL, NULL, 0, 0);
    if (fflush(stdout) != 0 || ferror(stdout))
        status = pl_fail(&err, PL_BAD_INPUT, "cannot write to standard output");
    if (status != PL_OK && *err.message)
        pl_warn("passloupe: %s", err.message);
    return exit_statuses[status];
}
