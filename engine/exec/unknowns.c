/* Reads off a graph and its control flow which arguments and symbols they need, and what for. */
#include "exec/unknowns.h"

#include "exec/expression.h"
#include "exec/plan.h"
#include "ops/ops.h"

#define LOOP_PREFIX "loop_idx_"

/* How far an argument that only expressions name is taken to reach on each axis. */
enum { LONGEST_INFERRED_AXIS = 1 << 16 };

pl_parameter *pl_unknowns_parameter(const pl_unknowns *unknowns, const char *name)
{
    for (size_t k = 0; unknowns && k < unknowns->parameters.count; k++)
        if (strcmp(unknowns->parameters.at[k].name, name) == 0)
            return &unknowns->parameters.at[k];
    return NULL;
}

static const char *exact_symbol(const pl_unknowns *unknowns, const char *name)
{
    for (size_t k = 0; k < unknowns->symbols.count; k++)
        if (strcmp(unknowns->symbols.at[k], name) == 0)
            return unknowns->symbols.at[k];
    return NULL;
}

const char *pl_unknowns_symbol(const pl_unknowns *unknowns, const char *name)
{
    const char *exact = exact_symbol(unknowns, name);
    return exact ? exact : exact_symbol(unknowns, pl_intern_format(LOOP_PREFIX "%s", name));
}

static const char *bindable_names(const pl_unknowns *unknowns)
{
    pl_text text = {0};
    for (size_t k = 0; k < unknowns->symbols.count; k++)
        pl_text_printf(&text, "%s%s", text.length ? ", " : "", unknowns->symbols.at[k]);
    for (size_t k = 0; k < unknowns->parameters.count; k++)
        if (pl_ints_product(unknowns->parameters.at[k].shape) < 0)
            pl_text_printf(&text, "%s%s", text.length ? ", " : "", unknowns->parameters.at[k].name);
    return pl_text_intern(&text);
}

pl_status pl_unknowns_check_bindings(const pl_unknowns *unknowns, const pl_environment *given,
                                     pl_error *err)
{
    for (size_t k = 0; k < given->symbols.count; k++) {
        const pl_binding *binding = &given->symbols.at[k];
        const pl_parameter *parameter = pl_unknowns_parameter(unknowns, binding->name);
        const bool is_extent = parameter && pl_ints_product(parameter->shape) < 0;
        if (is_extent && binding->value < 0)
            return pl_fail(err, PL_BAD_INPUT, "the extent of %s cannot be negative", binding->name);
        if (is_extent || pl_unknowns_symbol(unknowns, binding->name))
            continue;
        const char *choices = bindable_names(unknowns);
        return pl_fail(err, PL_BAD_INPUT, "%s is no loop symbol or dynamic argument; %s%s",
                       binding->name, *choices ? "there are: " : "the graph has none", choices);
    }
    return PL_OK;
}

void pl_unknowns_release(pl_unknowns *unknowns)
{
    PL_VEC_FREE(&unknowns->parameters);
    PL_VEC_FREE(&unknowns->symbols);
}

void pl_environment_name_ports(pl_environment *environment, const pl_graph *graph)
{
    const pl_function *function = pl_graph_entry(graph);
    const size_t incasts = function->incasts.count;
    pl_map first_port = {0};
    environment->incasts.count = environment->outcasts.count = 0;
    for (int port = 0; port < pl_port_count(function); port++) {
        const bool is_input = (size_t)port < incasts;
        const char *name = is_input ? pl_incast_name(NULL, function, (size_t)port)
                                    : pl_outcast_name(NULL, function, (size_t)port - incasts);
        const int64_t first = pl_map_get_index(&first_port, PL_KEY(name));
        if (first < 0) {
            pl_map_put_index(&first_port, PL_KEY(name), port);
        } else {
            const pl_raw *own = pl_port_tensor(function, port)->raw;
            const pl_raw *other = pl_port_tensor(function, (int)first)->raw;
            const bool updates = !is_input && (size_t)first < incasts &&
                                 own->shape == other->shape && own->dtype == other->dtype;
            if (own != other && !updates)
                name = pl_intern_format("%s_%d", name, port);
        }
        if (is_input)
            PL_PUSH(&environment->incasts, name);
        else
            PL_PUSH(&environment->outcasts, name);
    }
    pl_map_release(&first_port);
}

static pl_parameter *declare(pl_unknowns *unknowns, const char *name, const pl_raw *raw,
                             pl_purpose purpose)
{
    pl_parameter *parameter = pl_unknowns_parameter(unknowns, name);
    if (!parameter) {
        PL_PUSH(&unknowns->parameters,
                (pl_parameter){pl_intern(name), PL_INT32, pl_ints_of(NULL, 0), .is_inferred = true,
                               .input_position = -1, .output_position = -1});
        parameter = &unknowns->parameters.at[unknowns->parameters.count - 1];
    }
    if (raw && raw->shape && parameter->is_inferred) {
        parameter->dtype = raw->dtype;
        parameter->shape = raw->shape;
        parameter->is_inferred = false;
    }
    parameter->purpose = PL_MAX(parameter->purpose, purpose);
    parameter->is_read = parameter->purpose != PL_FOR_OUTPUT;
    return parameter;
}

typedef struct survey {
    pl_unknowns *unknowns;
    const pl_environment *names;
    pl_purpose purpose; /* of an element that an expression reads */
    pl_map seen;        /* lists and expressions */
} survey;

/* An axis whose extent is asked for is open. One that is only indexed is long enough. */
static void infer_shape(pl_parameter *parameter, pl_argument_query query,
                        const pl_argument_read *read)
{
    int64_t shape[PL_MAX_RANK], asked = -1;
    if (query == PL_QUERY_EXTENT && (!pl_sym_is_int(read->indexes[0], &asked) || asked < 0))
        return;
    const int64_t rank =
        query == PL_QUERY_EXTENT ? PL_MIN(asked, PL_MAX_RANK) + 1 : read->index_count;
    const int known = parameter->shape->count;
    if (rank > PL_MAX_RANK)
        return;
    for (int axis = 0; axis < PL_MAX_RANK; axis++) {
        shape[axis] = axis < known ? parameter->shape->at[axis] : 1;
        if (query == PL_QUERY_ELEMENT && axis < rank && shape[axis] >= 0) {
            int64_t index = -1;
            const bool fixed = pl_sym_is_int(read->indexes[axis], &index);
            shape[axis] =
                fixed && index < LONGEST_INFERRED_AXIS ? PL_MAX(shape[axis], index + 1) : -1;
        }
    }
    if (asked >= 0)
        shape[asked] = -1;
    parameter->shape = pl_ints_of(shape, PL_MAX(PL_MAX(known, (int)rank), 1));
}

static void survey_expression(survey *self, const pl_sym *node)
{
    if (node->kind == PL_SYM_INT || pl_map_get(&self->seen, PL_KEY(node)))
        return;
    pl_map_put(&self->seen, PL_KEY(node), node);
    pl_unknowns *unknowns = self->unknowns;
    if (node->kind == PL_SYM_NAME && pl_name_is_free(node->name) &&
        !exact_symbol(unknowns, node->name))
        PL_PUSH(&unknowns->symbols, node->name);
    pl_argument_read read;
    const pl_argument_query query = pl_sym_reads_argument(node, &read);
    if (query != PL_QUERY_NONE) {
        pl_parameter *parameter = declare(
            unknowns, read.name, NULL, query == PL_QUERY_ELEMENT ? self->purpose : PL_FOR_OUTPUT);
        if (parameter->is_inferred)
            infer_shape(parameter, query, &read);
    }
    pl_tensor_read tensor;
    const bool reads_tensor = pl_sym_reads_tensor(node, &tensor);
    for (size_t k = 0; reads_tensor && self->names && k < self->names->incasts.count; k++) {
        /* An outcast that is read was computed from integers, and any of them may count. */
        const char *name = self->names->incasts.at[k];
        pl_parameter *input = name ? pl_unknowns_parameter(unknowns, name) : NULL;
        if (input && (tensor.from_outcast ? input->dtype == PL_INT32 : k == tensor.position))
            input->purpose = PL_MAX(input->purpose, self->purpose);
    }
    for (int k = 0; k < node->count && !reads_tensor; k++)
        survey_expression(self, node->args[k]);
}

static void survey_list(void *context, const pl_syms *list)
{
    survey *self = context;
    if (!list || pl_map_get(&self->seen, PL_KEY(list)))
        return;
    pl_map_put(&self->seen, PL_KEY(list), list);
    for (int k = 0; k < list->count; k++)
        survey_expression(self, list->at[k]);
}

/* The longest axis of the box that an op moves, among those for which `list` is no constant. */
static int64_t longest_dynamic_axis(const pl_op *op, const pl_syms *list)
{
    if (!list || op->input_count == 0 || op->output_count == 0)
        return 0;
    const pl_ints *box =
        (pl_op_in_family(op, PL_FAMILY_WRITE) ? op->inputs : op->outputs)[0]->shape;
    int64_t longest = 0;
    for (int axis = 0; box && axis < PL_MIN(list->count, box->count); axis++)
        if (!pl_sym_is_int(list->at[axis], NULL))
            longest = PL_MAX(longest, box->at[axis]);
    return longest;
}

/* An index of a paged cache counts rows over all its pages. */
static int64_t rows_of_cache(const pl_ints *shape)
{
    if (!shape || shape->count == 0)
        return 0;
    const int64_t page = shape->count == 4 ? PL_MAX(shape->at[1], 1) : 1;
    return PL_MAX(-1, PL_MIN(shape->at[0], PL_MAX_ELEMENTS)) * PL_MIN(page, PL_MAX_ELEMENTS);
}

/* How many places an operand chooses among, counted as in pl_parameter; 0 if it is no index. */
static int64_t places_of(const pl_op *op, int input)
{
    const pl_ints *shape = op->inputs[0]->shape;
    if (!shape || shape->count == 0)
        return 0;
    const int axis = pl_op_axis(op, shape->count);
    const int64_t along_axis = axis < 0 ? 0 : shape->at[axis];
    switch (op->opcode) {
    case PL_OP_GATHER:
    case PL_OP_GATHER_FROM_UB:
    case PL_OP_GATHER_ELEMENT:
    case PL_OP_SCATTER:
    case PL_OP_SCATTER_ELEMENT:
        return input == 1 ? along_axis : 0;
    case PL_OP_INDEX_ADD:
    case PL_OP_INDEX_ADD_UB:
        return input == 2 ? along_axis : 0;
    case PL_OP_INDEX_PUT:
        return input >= 2 && input - 2 < shape->count ? shape->at[input - 2] : 0;
    case PL_OP_INDEX_OUTCAST:
        return input == 1 && op->input_count == 3 ? rows_of_cache(op->inputs[2]->shape) : 0;
    default:
        return 0;
    }
}

/* An open extent can be made to fit, and so a fixed one decides. */
static int64_t fewer_places(int64_t a, int64_t b)
{
    return a == 0 || b == 0 ? a + b : a > 0 && b > 0 ? PL_MIN(a, b) : PL_MAX(a, b);
}

/* Follows an integer incast through the ops that keep it one. */
static int64_t places_indexed(const pl_tensor *incast)
{
    int64_t fewest = 0;
    pl_map seen = {0};
    PL_VEC(const pl_tensor *) work = {0};
    PL_PUSH(&work, incast);
    while (work.count > 0) {
        const pl_tensor *tensor = PL_POP(&work);
        PL_EACH_USE (use, tensor->consumers) {
            const int64_t places = places_of(use->op, use->index);
            const pl_tensor *next = use->op->output_count > 0 ? use->op->outputs[0] : NULL;
            if (places != 0) {
                fewest = fewer_places(fewest, places);
            } else if (next && !pl_dtype_is_float(next->raw->dtype) &&
                       !pl_op_has_trait(use->op, PL_GIVES_BOOL) &&
                       !pl_map_get(&seen, PL_KEY(next))) {
                pl_map_put(&seen, PL_KEY(next), next);
                PL_PUSH(&work, next);
            }
        }
    }
    pl_map_release(&seen);
    PL_VEC_FREE(&work);
    return fewest;
}

static void declare_input(pl_unknowns *unknowns, const char *name, const pl_tensor *incast,
                          int position)
{
    const pl_dtype dtype = incast->raw->dtype;
    const int64_t places =
        pl_dtype_is_float(dtype) || dtype == PL_BOOL ? 0 : places_indexed(incast);
    pl_parameter *input =
        declare(unknowns, name, incast->raw, places ? PL_FOR_INDEXING : PL_FOR_DATA);
    if (input->purpose == PL_FOR_INDEXING)
        input->places = fewer_places(input->places, places);
    input->input_position = position;
}

static void declare_output(pl_unknowns *unknowns, const char *name, const pl_tensor *outcast,
                           int position)
{
    pl_parameter *output = declare(unknowns, name, outcast->raw, PL_FOR_OUTPUT);
    output->is_written = output->is_written || !outcast->is_incast || outcast->producers.count > 0;
    output->output_position = position;
}

static void survey_graph(pl_unknowns *unknowns, const pl_graph *graph, const pl_environment *names)
{
    const pl_function *entry = pl_graph_entry(graph);
    survey all = {unknowns, names, PL_FOR_LENGTHS}, offsets = {unknowns, names, PL_FOR_EXPRESSIONS};
    for (int port = 0; port < pl_port_count(entry); port++)
        survey_list(&all, pl_port_tensor(entry, port)->valid_shape);
    for (size_t part = 0; part < pl_graph_part_count(graph); part++) {
        PL_EACH_OP (op, pl_graph_part(graph, part)) {
            pl_op_visit_expressions(op, survey_list, &all);
            survey_list(&offsets, op->move.dyn_offset);
            survey_list(&offsets, op->call.words);
            unknowns->window =
                PL_MAX(unknowns->window, longest_dynamic_axis(op, op->move.dyn_offset));
            unknowns->length =
                PL_MAX(unknowns->length, longest_dynamic_axis(op, op->move.valid_shape));
        }
    }
    for (size_t k = 0; k < unknowns->parameters.count; k++)
        if (unknowns->parameters.at[k].purpose == PL_FOR_LENGTHS)
            unknowns->parameters.at[k].places = unknowns->length;
    pl_map_release(&all.seen);
    pl_map_release(&offsets.seen);
}

void pl_unknowns_add_graph(pl_unknowns *unknowns, const pl_graph *graph,
                           const pl_environment *names)
{
    const pl_function *entry = pl_graph_entry(graph);
    for (size_t k = 0; k < names->incasts.count; k++)
        if (names->incasts.at[k])
            declare_input(unknowns, names->incasts.at[k], entry->incasts.at[k].tensor, (int)k);
    for (size_t k = 0; k < names->outcasts.count; k++)
        if (names->outcasts.at[k])
            declare_output(unknowns, names->outcasts.at[k], entry->outcasts.at[k].tensor, (int)k);
    survey_graph(unknowns, graph, names);
}

void pl_unknowns_add_lone_graph(pl_unknowns *unknowns, const pl_graph *graph)
{
    if (!pl_graph_entry(graph))
        return;
    pl_environment names = {0};
    pl_environment_name_ports(&names, graph);
    pl_unknowns_add_graph(unknowns, graph, &names);
    pl_environment_release(&names);
}

void pl_unknowns_add_flow(pl_unknowns *unknowns, const pl_flow *flow)
{
    survey self = {unknowns, NULL, PL_FOR_CONTROL};
    for (size_t k = 0; k < flow->statements.count; k++) {
        const pl_statement *statement = flow->statements.at[k];
        if (statement->kind == PL_FLOW_BRANCH)
            survey_expression(&self, statement->condition);
        if (statement->kind != PL_FLOW_LOOP)
            continue;
        survey_expression(&self, pl_sym_name(statement->name));
        survey_expression(&self, statement->begin);
        survey_expression(&self, statement->end);
        survey_expression(&self, statement->step);
    }
    pl_map_release(&self.seen);
}
