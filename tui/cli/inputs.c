#include "cli/inputs.h"

const pl_flag pl_input_flags[] = {
    {"--data", "DIR", "inputs and expected outputs: NAME.npy, or input_N.pb and output_N.pb"},
    {"--seed", "N", "the seed of generated inputs (default 1)"},
    {"--dim", "NAME=N", "bind a dimension, a loop symbol, or the dynamic axes of an argument"},
    PL_FLAG_PLUGIN,
    {0},
};

static pl_status parse_binding(const char *item, pl_environment *given, pl_error *err)
{
    const char *equals = strrchr(item, '=');
    int64_t value;
    if (!equals || equals == item || !pl_parse_int(equals + 1, &value))
        return pl_fail(err, PL_BAD_INPUT, "--dim takes NAME=N with a whole number, not \"%s\"",
                       item);
    pl_environment_bind(given, pl_intern_span(item, (size_t)(equals - item)), value);
    return PL_OK;
}

pl_status pl_inputs_parse(const pl_arguments *arguments, pl_inputs *inputs, pl_error *err)
{
    *inputs = (pl_inputs){.folder = pl_flag_value(arguments, "--data")};
    int64_t seed = 1;
    pl_status status = pl_flag_int(arguments, "--seed", 0, INT64_MAX, &seed, err);
    inputs->seed = (uint64_t)seed;
    pl_names items = {0};
    pl_flag_list(arguments, "--dim", &items);
    for (size_t k = 0; status == PL_OK && k < items.count; k++)
        status = parse_binding(items.at[k], &inputs->given, err);
    PL_VEC_FREE(&items);
    return status;
}

void pl_inputs_release(pl_inputs *inputs)
{
    pl_environment_release(&inputs->given);
}

pl_status pl_inputs_load_graph(pl_operand *operand, pl_operand_options options,
                               const pl_environment *given, pl_graph **out, pl_error *err)
{
    pl_names notes = {0};
    options.notes = &notes;
    for (size_t i = 0; i < given->symbols.count; i++) {
        const pl_binding *binding = &given->symbols.at[i];
        options.dims = pl_attrs_with(options.dims, pl_attr_int(binding->name, binding->value));
    }
    pl_status status = pl_operand_load(operand, &options, out, err);
    for (size_t i = 0; i < notes.count; i++)
        pl_warn("warning: %s", notes.at[i]);
    PL_VEC_FREE(&notes);
    return status;
}
