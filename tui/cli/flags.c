/* Parses a command line against its command's flags, and reads their values. */
#include "cli/cli.h"

#include "base/intern.h"

#include <ctype.h>
#include <string.h>

static pl_status find_flag(const pl_command *command, const char *name, const pl_flag **found,
                           pl_error *err)
{
    pl_names known = {0};
    *found = NULL;
    for (int group = 0; group < PL_MAX_FLAG_GROUPS; group++) {
        for (const pl_flag *flag = command->flags[group]; flag && flag->name; flag++) {
            PL_PUSH(&known, flag->name);
            if (strcmp(flag->name, name) == 0)
                *found = flag;
        }
    }
    const char *closest =
        *found || strlen(name) < 4 ? NULL : pl_closest_word(name, known.at, known.count);
    PL_VEC_FREE(&known);
    if (*found)
        return PL_OK;
    if (closest)
        return pl_fail(err, PL_BAD_INPUT, "%s has no flag %s; did you mean %s?", command->name,
                       name, closest);
    return pl_fail(err, PL_BAD_INPUT, "%s has no flag %s; `passloupe %s --help` lists them",
                   command->name, name, command->name);
}

static pl_status parse_flag(const pl_command *command, pl_arguments *arguments, int *at,
                            pl_error *err)
{
    const char *word = arguments->argv[*at];
    size_t length = strcspn(word, "=");
    const pl_flag *flag;
    PL_TRY(find_flag(command, pl_intern_span(word, length), &flag, err));
    const char *value = word[length] ? word + length + 1 : NULL;
    if (value && !flag->value)
        return pl_fail(err, PL_BAD_INPUT, "%s takes no value", flag->name);
    if (!value && flag->value && *at + 1 < arguments->argc)
        value = arguments->argv[++*at];
    if (flag->value && !value)
        return pl_fail(err, PL_BAD_INPUT, "%s needs a value: %s %s", flag->name, flag->name,
                       flag->value);
    PL_PUSH(&arguments->flags, flag->name);
    PL_PUSH(&arguments->values, value);
    return PL_OK;
}

pl_status pl_arguments_parse(const pl_command *command, pl_arguments *arguments, pl_error *err)
{
    bool flags_ended = false;
    for (int at = 2; at < arguments->argc; at++) {
        const char *word = arguments->argv[at];
        if (flags_ended || word[0] != '-' || !word[1])
            PL_PUSH(&arguments->operands, word);
        else if (strcmp(word, "--") == 0)
            flags_ended = true;
        else
            PL_TRY(parse_flag(command, arguments, &at, err));
    }
    int count = (int)arguments->operands.count;
    if (count < command->fewest_operands || count > command->most_operands)
        return pl_fail(err, PL_BAD_INPUT, "too %s operands; usage: passloupe %s %s",
                       count < command->fewest_operands ? "few" : "many", command->name,
                       command->operands);
    return PL_OK;
}

bool pl_flag_given(const pl_arguments *arguments, const char *name)
{
    for (size_t i = 0; i < arguments->flags.count; i++)
        if (strcmp(arguments->flags.at[i], name) == 0)
            return true;
    return false;
}

const char *pl_flag_value(const pl_arguments *arguments, const char *name)
{
    for (size_t i = arguments->flags.count; i-- > 0;)
        if (strcmp(arguments->flags.at[i], name) == 0)
            return arguments->values.at[i];
    return NULL;
}

pl_status pl_flag_int(const pl_arguments *arguments, const char *name, int64_t low, int64_t high,
                      int64_t *value, pl_error *err)
{
    const char *text = pl_flag_value(arguments, name);
    if (text && (!pl_parse_int(text, value) || *value < low || *value > high))
        return pl_fail(err, PL_BAD_INPUT, "%s takes a whole number from %lld to %lld, not \"%s\"",
                       name, (long long)low, (long long)high, text);
    return PL_OK;
}

pl_status pl_flag_real(const pl_arguments *arguments, const char *name, double low, double high,
                       double *value, pl_error *err)
{
    const char *text = pl_flag_value(arguments, name);
    if (!text)
        return PL_OK;
    char *end;
    *value = strtod(text, &end);
    if (end == text || *end || !(*value >= low && *value <= high))
        return pl_fail(err, PL_BAD_INPUT, "%s takes a number from %g to %g, not \"%s\"", name, low,
                       high, text);
    return PL_OK;
}

void pl_flag_list(const pl_arguments *arguments, const char *name, pl_names *items)
{
    for (size_t i = 0; i < arguments->flags.count; i++) {
        if (strcmp(arguments->flags.at[i], name) != 0)
            continue;
        for (const char *at = arguments->values.at[i]; *(at += strspn(at, ", \t"));) {
            size_t whole = strcspn(at, ","), length = whole;
            while (isspace((unsigned char)at[length - 1]) && length > 1)
                length--;
            PL_PUSH(items, pl_intern_span(at, length));
            at += whole;
        }
    }
}
