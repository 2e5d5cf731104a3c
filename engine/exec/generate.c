/* Chooses the iterations in which to run one function, and gives each its environment. */
#include "exec/exec.h"
#include "exec/unknowns.h"

enum {
    MOST_TRIPS_WALKED = 1 << 16,
    LATEST_FIRST_INDEX = 3, /* without control flow, how far to look for a legal index */
    LAST_INDEX = 1 << 12,
};

typedef PL_VEC(pl_binding) iteration;

typedef struct generator {
    const pl_graph *graph;
    const pl_flow *flow; /* NULL once it has proved no help */
    pl_unknowns unknowns;
    size_t own_symbols; /* those that the graph uses come first */
    bool all_given;     /* nothing that an op reads is made up */
    pl_attempt *attempt;
    bool reached;
    iteration first, last;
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
        pl_execute(self->graph, attempt->environment, &(pl_run_options){PL_IDEAL}, &run, err);
    attempt->ran = true;
    attempt->work += pl_graph_op_count(self->graph) + run.step_count + run.peak_bytes / 1024;
    bool touched = run.outcasts.count == 0;
    for (size_t k = 0; k < run.outcasts.count; k++) {
        touched = touched || run.outcasts.at[k].touched || run.outcasts.at[k].array.count == 0;
        attempt->finite = attempt->finite && pl_array_is_finite(&run.outcasts.at[k].array);
    }
    if (status == PL_OK && !touched)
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
    keep_symbols(self->reached ? &self->last : &self->first, environment);
    if (!self->reached)
        keep_symbols(&self->last, environment);
    self->reached = true;
    return PL_OK;
}

static pl_status attempt_in_flow(generator *self, pl_error *err)
{
    pl_environment *environment = self->attempt->environment;
    pl_walk walk = {environment, note_visit, self, MOST_TRIPS_WALKED};
    self->reached = false;
    const pl_status status = pl_flow_walk(self->flow, &walk, err);
    self->attempt->work += MOST_TRIPS_WALKED - walk.trips_left;
    PL_TRY(status);
    if (!self->reached)
        return pl_fail(err, PL_UNDECIDED, "control flow never reaches it");
    if (self->own_symbols > 0 && differ(&self->first, &self->last)) {
        restore_symbols(environment, &self->first);
        PL_TRY(run_once(self, err));
    }
    restore_symbols(environment, &self->last);
    return run_once(self, err);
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
    if (chooses && status == PL_OK)
        bind_all(self, &given, last_legal_index(self, &given, index));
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
    /* Some paths are dead by construction. They run as if there were no conditions. */
    if (status != PL_OK && self.flow && !self.reached) {
        self.flow = NULL;
        pl_environment_release(&last);
        pl_environment_name_ports(&last, graph);
        status = pl_unknowns_search(&self.unknowns, recipe, attempt_function, &self, &last, err);
    }
    const bool has_first = status == PL_OK && differ(&self.first, &self.last) &&
                           pl_environment_copy(&first, &last, NULL) == PL_OK;
    PL_PUSH(environments, last);
    if (has_first) {
        restore_symbols(&first, &self.first);
        PL_PUSH(environments, first);
    }
    PL_VEC_FREE(&self.first);
    PL_VEC_FREE(&self.last);
    pl_unknowns_release(&self.unknowns);
    return status;
}

pl_status pl_environments_generate(const pl_graph *graph, const pl_recipe *recipe,
                                   pl_environments *environments, pl_error *err)
{
    return pl_environments_generate_in(graph, NULL, NULL, recipe, environments, err);
}
