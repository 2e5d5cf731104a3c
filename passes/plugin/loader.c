#include "plugin/loader.h"

#include "dfx/gate.h"
#include "dfx/plan.h"
#include "graph/json/document.h"
#include "plugin/bridge.h"

#include <ctype.h>
#include <dlfcn.h>

enum { MOST_PASSES = 256, MOST_INPUTS = 32, LONGEST_NAME = 64 };

struct loupe_registry {
    pl_status status;
    pl_error *err;
};

static struct {
    pl_pass pass;
    loupe_pass *run;
} passes[MOST_PASSES];
static const pl_pass *pass_list[MOST_PASSES + 1];
static size_t pass_count;

static struct {
    loupe_shape_rule *shape_rule;
    loupe_kernel *kernel;
} ops[PL_OP_COUNT];

const pl_pass *const *pl_plugin_passes(void)
{
    return pass_list;
}

static void refuse(loupe_registry *registry, const char *name, const char *why)
{
    if (registry->status == PL_OK)
        registry->status =
            pl_fail(registry->err, PL_BAD_INPUT, "cannot register %s: %s", name, why);
}

/* Names go into file names and snapshots as they are. */
static void require_name(loupe_registry *registry, const char *name)
{
    size_t length = 0;
    while (isascii(name[length]) && (isalnum(name[length]) || name[length] == '_'))
        length++;
    if (name[length] || length > LONGEST_NAME || !isalpha(*name))
        refuse(registry, name, "a name is a letter, then at most 63 letters, digits or '_'");
}

static pl_status run_pass(pl_pass_context *cx)
{
    size_t index = 0;
    while (passes[index].pass.name != cx->gate->pass)
        index++;
    return pl_bridge_run(cx, passes[index].run);
}

void loupe_register_pass(loupe_registry *registry, const char *name, const char *summary,
                         loupe_pass *run)
{
    require_name(registry, name);
    if (pl_pass_named(name))
        refuse(registry, name, "there is a pass of that name already");
    if (!run || pass_count == MOST_PASSES)
        refuse(registry, name, run ? "plugins have 256 passes already" : "it has no function");
    if (registry->status != PL_OK)
        return;
    passes[pass_count].pass =
        (pl_pass){pl_intern(name), pl_intern(summary ? summary : ""), run_pass};
    passes[pass_count].run = run;
    pass_list[pass_count] = &passes[pass_count].pass;
    pass_count++;
}

static pl_status infer_registered(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    loupe_type inputs[MOST_INPUTS], result = {""};
    for (int i = 0; i < op->input_count; i++)
        inputs[i] = pl_bridge_type_out(in[i]);
    if (op->input_count)
        result = inputs[0];
    if (!ops[op->opcode].shape_rule((const loupe_op *)op, inputs, &result))
        return pl_fail(err, PL_FAULT, "the operands do not fit %s", op->name);
    if (!pl_bridge_type_in(&result, out))
        return pl_fail(err, PL_FAULT, "the shape rule of %s gave no valid type", op->name);
    return PL_OK;
}

static loupe_array lend(const pl_array *array)
{
    return (loupe_array){pl_bridge_type_out((pl_type){array->dtype, array->shape}),
                         (int64_t)array->count, array->values};
}

static pl_status evaluate_registered(const pl_kernel_call *call, pl_error *err)
{
    (void)err;
    loupe_array inputs[MOST_INPUTS], result = lend(call->out);
    for (int i = 0; i < call->input_count; i++)
        inputs[i] = lend(&call->in[i]);
    ops[call->op->opcode].kernel((const loupe_op *)call->op, inputs, &result);
    return PL_OK;
}

void loupe_register_op(loupe_registry *registry, const char *opcode, int input_count,
                       loupe_shape_rule *shape_rule, loupe_kernel *kernel)
{
    require_name(registry, opcode);
    if (pl_opcode_named(opcode) != PL_OP_UNKNOWN)
        refuse(registry, opcode, "there is an op of that name already");
    if (input_count < 0 || input_count > MOST_INPUTS || !shape_rule || !kernel)
        refuse(registry, opcode, "an op needs a shape rule, a kernel and at most 32 inputs");
    if (registry->status != PL_OK)
        return;
    const pl_opcode row =
        pl_op_register((pl_op_info){pl_intern(opcode), input_count, input_count, 1, PL_FAMILY_OTHER,
                                    0, PL_PIPE_V, infer_registered, evaluate_registered});
    if (row == PL_OP_UNKNOWN)
        refuse(registry, opcode, "plugins have 64 ops already");
    ops[row].shape_rule = shape_rule;
    ops[row].kernel = kernel;
}

/* `unbound` says why the plugin's symbols could not all be bound, or is NULL. */
static pl_status enter(void *library, const char *unbound, pl_error *err)
{
    const int *version = dlsym(library, "loupe_plugin_version");
    void (*register_all)(loupe_registry *);
    *(void **)&register_all = dlsym(library, "loupe_plugin_register");
    if (!version || !register_all)
        return pl_fail(err, PL_BAD_INPUT, "this is no plugin: it does not use LOUPE_PLUGIN");
    if (*version < 1 || *version > LOUPE_PLUGIN_VERSION)
        return pl_fail(
            err, PL_BAD_INPUT,
            "it was built for version %d of the plugin interface, but this passloupe has "
            "version %d; rebuild it against this one",
            *version, LOUPE_PLUGIN_VERSION);
    if (unbound)
        return pl_fail(err, PL_BAD_INPUT, "it is not fully linked: %s", unbound);
    loupe_registry registry = {PL_OK, err};
    register_all(&registry);
    return registry.status;
}

pl_status pl_plugin_load(const char *path, pl_error *err)
{
    static pl_map loaded;
    if (!pl_is_file(path))
        return pl_fail(err, PL_BAD_INPUT, "%s: there is no such plugin file", path);
    /* Without a slash, the system's folders would be searched instead. */
    const char *file = strchr(path, '/') ? path : pl_intern_format("./%s", path);
    void *library = dlopen(file, RTLD_NOW);
    const char *unbound = library ? NULL : pl_intern_format("%s", dlerror());
    /* A plugin that calls newer functions must get as far as the test of its version. */
    if (!library)
        library = dlopen(file, RTLD_LAZY);
    if (!library)
        return pl_fail(err, PL_BAD_INPUT, "cannot load the plugin %s", dlerror());
    /* A plugin brings in our shared library, whose copy of the hooks knows none of our parses. */
    pl_json_install_hooks();
    if (pl_map_get(&loaded, PL_KEY(library)))
        return PL_OK;
    pl_map_put(&loaded, PL_KEY(library), library);
    const pl_status status = enter(library, unbound, err);
    return status == PL_OK ? PL_OK : pl_error_prefix(err, status, "%s", path);
}
