/* Chooses the iterations in which to run one function, and gives each its environment. */
#include "exec/exec.h"
#include "exec/unknowns.h"
#include "ops/ops.h"

enum {
    MOST_TRIPS_WALKED = 1 << 16,
    LATEST_FIRST_INDEX = 3, /* without control flow, how far to look for a legal index */
    LAST_INDEX = 1 << 12,
    CHEAP_WORK = 20000, /* of a run that may be made once more, on harsh values */
};

typedef PL_VEC(pl_binding) iteration;

typedef struct generator {
    const pl_graph *graph;
    const pl_flow *flow; /* NULL once it has proved no help */
    pl_unknowns unknowns;
    size_t own_symbols; /* those that the graph uses come first */
    bool all_given;     /* nothing that an op reads is made up */
    pl_attempt *attempt;
    pl_mode mode; /* of the trial runs */
    int64_t work; /* of the latest */
    bool reached;
    bool idle;                   /* the latest run ended well, but wrote nothing */
    bool ends_idle;              /* only the last iteration did so */
    iteration first, late, last; /* `late` is the last but one */
} generator;

static void keep_symbols(iteration *kept, const pl_environment *environment)
{
    kept->count = 0;
    for (size_t k = 0; k < environment->symbols.count; k++)
        PL_PUSH(kept, environment->symbols.at[k]);
}

static void restore_symbols(pl_environment *environment, const iteration *kept)
{
    environment->symbols.count = 0;
    for (size_t k = 0; k < kept->count; k++)
        PL_PUSH(&environment->symbols, kept->at[k]);
}

static pl_status run_once(generator *self, pl_error *err)
{
    pl_attempt *attempt = self->attempt;
    pl_run run;
    pl_status status =
        pl_execute(self->graph, attempt->environment, &(pl_run_options){self->mode}, &run, err);
    attempt->ran = true;
    attempt->work += self->work = pl_run_work(self->graph, &run);
    bool touched = run.outcasts.count == 0;
    for (size_t k = 0; k < run.outcasts.count; k++) {
        touched = touched || run.outcasts.at[k].touched || run.outcasts.at[k].array.count == 0;
        attempt->finite = attempt->finite && pl_array_is_finite(&run.outcasts.at[k].array);
    }
    self->idle = status == PL_OK && !touched;
    if (self->idle)
        status = pl_fail(err, PL_UNDECIDED, "it writes no output on any input that was tried");
    pl_run_release(&run);
    return status;
}

static bool differ(const iteration *a, const iteration *b)
{
    return a->count != b->count ||
           (a->count > 0 && memcmp(a->at, b->at, a->count * sizeof *a->at) != 0);
}

static size_t unbound_symbols(const generator *self, const pl_environment *environment)
{
    size_t count = 0;
    int64_t value;
    for (size_t k = 0; k < self->own_symbols; k++)
        count += !pl_environment_symbol(environment, self->unknowns.symbols.at[k], &value);
    return count;
}

static pl_status note_visit(void *context, const pl_statement *run, pl_error *err)
{
    generator *self = context;
    const pl_environment *environment = self->attempt->environment;
    if (!pl_statement_runs(run, pl_graph_entry(self->graph)))
        return PL_OK;
    if (!self->reached && unbound_symbols(self, environment) > 0)
        return pl_fail(err, PL_UNDECIDED, "no loop binds its symbols");
    if (!self->reached) {
        keep_symbols(&self->first, environment);
        keep_symbols(&self->last, environment);
    }
    const iteration spare = self->late;
    self->late = self->last;
    self->last = spare;
    keep_symbols(&self->last, environment);
    self->reached = true;
    return PL_OK;
}

static pl_status walk_flow(generator *self, bool skips_middles, pl_error *err)
{
    pl_walk walk = {self->attempt->environment, note_visit, self, MOST_TRIPS_WALKED, skips_middles};
    self->reached = self->ends_idle = false;
    const pl_status status = pl_flow_walk(self->flow, &walk, err);
    self->attempt->work += MOST_TRIPS_WALKED - walk.trips_left;
    return status;
}

static pl_status attempt_in_flow(generator *self, pl_error *err)
{
    pl_environment *environment = self->attempt->environment;
    const pl_status status = walk_flow(self, false, err);
    PL_TRY(status == PL_BAD_INPUT ? walk_flow(self, true, err) : status);
    if (!self->reached)
        return pl_fail(err, PL_UNDECIDED, "control flow never reaches it");
    const bool twice = self->own_symbols > 0 && differ(&self->first, &self->last);
    if (twice) {
        restore_symbols(environment, &self->first);
        PL_TRY(run_once(self, err));
    }
    restore_symbols(environment, &self->last);
    const pl_status last = run_once(self, err);
    self->ends_idle = twice && self->idle;
    return last;
}

static void bind_all(generator *self, const iteration *given, int64_t index)
{
    pl_environment *environment = self->attempt->environment;
    int64_t value;
    restore_symbols(environment, given);
    for (size_t k = 0; k < self->own_symbols; k++)
        if (!pl_environment_symbol(environment, self->unknowns.symbols.at[k], &value))
            pl_environment_bind(environment, self->unknowns.symbols.at[k], index);
}

/* Doubles the index until it is illegal, and then closes in. */
static int64_t last_legal_index(generator *self, const iteration *given, int64_t legal)
{
    int64_t illegal = -1;
    while (illegal < 0 ? legal < LAST_INDEX : illegal - legal > 1) {
        const int64_t index = illegal < 0 ? 2 * legal + 1 : (legal + illegal) / 2;
        bind_all(self, given, index);
        *(run_once(self, NULL) == PL_OK ? &legal : &illegal) = index;
    }
    return legal;
}

static pl_status attempt_alone(generator *self, pl_error *err)
{
    pl_environment *environment = self->attempt->environment;
    iteration given = {0};
    keep_symbols(&given, environment);
    const bool chooses = unbound_symbols(self, environment) > 0;
    int64_t index = 0;
    bind_all(self, &given, index);
    pl_status status = self->all_given && !chooses ? PL_OK : run_once(self, err);
    while (chooses && status != PL_OK && index < LATEST_FIRST_INDEX) {
        bind_all(self, &given, ++index);
        status = run_once(self, NULL) == PL_OK ? PL_OK : status;
    }
    bind_all(self, &given, status == PL_OK ? index : 0);
    keep_symbols(&self->first, environment);
    const int64_t last = chooses && status == PL_OK ? last_legal_index(self, &given, index) : index;
    bind_all(self, &given, PL_MAX(index, last - 1));
    keep_symbols(&self->late, environment);
    bind_all(self, &given, status == PL_OK ? last : 0);
    keep_symbols(&self->last, environment);
    PL_VEC_FREE(&given);
    return status;
}

static pl_status attempt_function(void *context, pl_attempt *attempt, pl_error *err)
{
    generator *self = context;
    self->attempt = attempt;
    const pl_status status = self->flow ? attempt_in_flow(self, err) : attempt_alone(self, err);
    self->attempt = NULL;
    return status;
}

static void survey(generator *self, const pl_environment *names, const pl_unknowns *program,
                   const pl_recipe *recipe)
{
    pl_unknowns_add_graph(&self->unknowns, self->graph, names);
    self->own_symbols = self->unknowns.symbols.count;
    if (self->flow)
        pl_unknowns_add_flow(&self->unknowns, self->flow);
    self->all_given = true;
    for (size_t k = 0; k < self->unknowns.parameters.count; k++) {
        pl_parameter *parameter = &self->unknowns.parameters.at[k];
        const pl_parameter *known = pl_unknowns_parameter(program, parameter->name);
        if (parameter->is_inferred && known && parameter->purpose != PL_FOR_OUTPUT) {
            parameter->dtype = known->dtype;
            parameter->shape = known->shape;
        }
        if (!pl_environment_array(recipe->given, parameter->name) &&
            (parameter->purpose != PL_FOR_OUTPUT || pl_ints_product(parameter->shape) < 0))
            self->all_given = false;
    }
}

/* Such an op may do something at zero, or past a bound, that values in [-1, 1] never show. */
static bool has_threshold(const pl_op *op)
{
    switch (op->opcode) {
    case PL_OP_CLIP:
    case PL_OP_MAX_POOL:
    case PL_OP_MAXS:
    case PL_OP_MINS:
    case PL_OP_MAXIMUM:
    case PL_OP_MINIMUM:
    case PL_OP_CMP:
    case PL_OP_CMPS:
    case PL_OP_SIGN:
    case PL_OP_QUANTIZE_SYM:
    case PL_OP_QUANTIZE_ASYM:
        return true;
    default:
        return op->opcode == PL_OP_CAST && op->output_count > 0 &&
               !pl_dtype_is_float(op->outputs[0]->raw->dtype);
    }
}

static bool deserves_harsh_values(const generator *self)
{
    for (size_t part = 0; self->work <= CHEAP_WORK && part < pl_graph_part_count(self->graph);
         part++)
        PL_EACH_OP (op, pl_graph_part(self->graph, part))
            if (has_threshold(op))
                return true;
    return false;
}

/* Appends a copy of the environment with harsh floats, if there are any and nothing overflows. */
static void add_harsh(generator *self, const pl_recipe *recipe, size_t model,
                      pl_environments *environments)
{
    pl_environment harsh;
    if (pl_environment_copy(&harsh, &environments->at[model], NULL) != PL_OK)
        return;
    bool changed = false;
    for (size_t k = 0; k < self->unknowns.parameters.count; k++) {
        pl_parameter input = self->unknowns.parameters.at[k];
        if (input.purpose != PL_FOR_DATA || !pl_dtype_is_float(input.dtype) ||
            pl_environment_array(recipe->given, input.name))
            continue;
        input.shape = pl_environment_array(&harsh, input.name)->shape;
        pl_array array;
        if (pl_parameter_invent(&input, &(pl_choice){.values = PL_VALUES_HARSH}, recipe->seed,
                                &array, NULL) == PL_OK)
            pl_environment_put(&harsh, input.name, &array);
        changed = true;
    }
    pl_attempt attempt = {&harsh, .finite = true};
    self->attempt = &attempt;
    self->mode = PL_DEVICE;
    if (changed && run_once(self, NULL) == PL_OK && attempt.finite)
        PL_PUSH(environments, harsh);
    else
        pl_environment_release(&harsh);
    self->attempt = NULL;
}

/* A ragged iteration leaves the last tiles empty, and at index 0 a lost term of an offset is 0. */
static void add_late(generator *self, size_t model, pl_environments *environments)
{
    pl_environment late;
    if (self->work > CHEAP_WORK || !differ(&self->late, &self->first) ||
        !differ(&self->late, &self->last) ||
        pl_environment_copy(&late, &environments->at[model], NULL) != PL_OK)
        return;
    restore_symbols(&late, &self->late);
    self->attempt = &(pl_attempt){&late};
    if (run_once(self, NULL) == PL_OK)
        PL_PUSH(environments, late);
    else
        pl_environment_release(&late);
    self->attempt = NULL;
}

pl_status pl_environments_generate_in(const pl_graph *graph, const pl_flow *flow,
                                      const pl_unknowns *program, const pl_recipe *recipe,
                                      pl_environments *environments, pl_error *err)
{
    if (!pl_graph_entry(graph))
        return pl_fail(err, PL_UNDECIDED, "there is no function to run");
    generator self = {graph, flow};
    pl_environment last = {0}, first = {0};
    pl_environment_name_ports(&last, graph);
    survey(&self, &last, program, recipe);
    if (self.own_symbols == 0)
        self.flow = NULL;
    pl_status status =
        pl_unknowns_search(&self.unknowns, recipe, attempt_function, &self, &last, err);
    /* A loop of a fixed length may always end past the data. */
    if (self.ends_idle)
        status = PL_OK;
    /* Some paths are dead by construction. They run as if there were no conditions. */
    if (status != PL_OK && self.flow && !self.reached) {
        self.flow = NULL;
        pl_environment_release(&last);
        pl_environment_name_ports(&last, graph);
        status = pl_unknowns_search(&self.unknowns, recipe, attempt_function, &self, &last, err);
    }
    const bool has_first = status == PL_OK && differ(&self.first, &self.last) &&
                           pl_environment_copy(&first, &last, NULL) == PL_OK;
    const size_t model = environments->count;
    PL_PUSH(environments, last);
    if (has_first) {
        restore_symbols(&first, &self.first);
        PL_PUSH(environments, first);
        add_late(&self, model, environments);
    }
    if (status == PL_OK && recipe->values == PL_VALUES_PLAIN && deserves_harsh_values(&self))
        add_harsh(&self, recipe, model, environments);
    PL_VEC_FREE(&self.first);
    PL_VEC_FREE(&self.late);
    PL_VEC_FREE(&self.last);
    pl_unknowns_release(&self.unknowns);
    return status;
}

pl_status pl_environments_generate(const pl_graph *graph, const pl_recipe *recipe,
                                   pl_environments *environments, pl_error *err)
{
    return pl_environments_generate_in(graph, NULL, NULL, recipe, environments, err);
}
