/* Prints the short form. It holds all that the IR does, but for the residue of a vendor's file. */
#include "graph/text/short_form.h"

#include "graph/text/opaque_write.h"
#include "ir/opaque.h"

typedef struct writer {
    pl_text *text;
    bool *tensor_declared, *raw_declared; /* by slot; NULL when printing one op alone */
} writer;

static const pl_attrs *without_residue(const pl_attrs *extra)
{
    const pl_attrs *kept = NULL;
    for (int i = 0; extra && i < extra->count; i++) {
        if (!pl_is_residue(extra->at[i].key) || strcmp(extra->at[i].key, PL_KEY_UNLISTED) == 0)
            kept = pl_attrs_with(kept, extra->at[i]);
    }
    return kept;
}

static void print_reference(pl_text *text, const pl_tensor *tensor)
{
    pl_text_add_char(text, '%');
    pl_text_add_int(text, tensor->magic);
}

static void print_raw_fields(writer *w, const pl_tensor *tensor)
{
    pl_raw raw = *tensor->raw, baseline = pl_raw_baseline(tensor->shape);
    if (w->raw_declared && w->raw_declared[raw.slot])
        return;
    if (w->raw_declared)
        w->raw_declared[raw.slot] = true;
    if (raw.symbol) {
        pl_text_add_char(w->text, ' ');
        pl_print_quoted(w->text, raw.symbol);
    }
    baseline.symbol = raw.symbol;
    raw.extra = without_residue(raw.extra);
    pl_fields_print(w->text, &pl_raw_fields, &raw, &baseline);
}

static void print_declaration(writer *w, const pl_tensor *tensor, bool with_type)
{
    pl_text *text = w->text;
    print_reference(text, tensor);
    if (w->tensor_declared && w->tensor_declared[tensor->slot])
        return;
    if (w->tensor_declared)
        w->tensor_declared[tensor->slot] = true;
    if (tensor->raw->magic != tensor->magic) {
        pl_text_add_char(text, '@');
        pl_text_add_int(text, tensor->raw->magic);
    }
    size_t bare = text->length;
    pl_text_add(text, with_type ? " : " : " :");
    if (with_type)
        pl_print_type(text, tensor->raw->dtype, tensor->shape);
    pl_tensor shown = *tensor, baseline = pl_tensor_baseline(tensor->shape);
    if (tensor->memory != PL_MEM_UNKNOWN) {
        pl_text_add_char(text, ' ');
        pl_text_add(text, pl_short_memory_name(tensor->memory));
        baseline.memory = baseline.wanted_memory = tensor->memory;
    }
    print_raw_fields(w, tensor);
    shown.extra = without_residue(shown.extra);
    pl_fields_print(text, &pl_tensor_fields, &shown, &baseline);
    if (text->length == bare + strlen(" :"))
        pl_text_truncate(text, bare);
}

/* Only a type that the eye infers as easily as the reader is left out: that of all the operands. */
static bool type_goes_without_saying(const pl_op *op)
{
    if (!pl_op_in_family(op, PL_FAMILY_MAP) || !pl_op_info_of(op)->formula ||
        pl_op_has_trait(op, PL_GIVES_BOOL) || op->output_count != 1 || op->input_count < 1 ||
        op->input_count > 2)
        return false;
    pl_type declared = {op->outputs[0]->raw->dtype, op->outputs[0]->shape};
    for (int i = 0; i < op->input_count; i++) {
        if (op->inputs[i]->raw->dtype != declared.dtype || op->inputs[i]->shape != declared.shape)
            return false;
    }
    pl_type in[] = {declared, declared}, out[PL_MAX_RESULTS] = {{PL_DTYPE_UNKNOWN, NULL}};
    return declared.dtype != PL_DTYPE_UNKNOWN && pl_op_infer(op, in, out, NULL) == PL_OK &&
           out[0].dtype == declared.dtype && out[0].shape == declared.shape;
}

static void print_move(pl_text *text, const pl_op *op)
{
    pl_move baseline = pl_short_move_baseline(op, op->move.kind);
    baseline.kind = pl_move_kind_of(op->opcode);
    /* An offset is what one looks for in a move, so it is shown even where it is the default. */
    if (pl_move_is_copy(op->move.kind) ? op->move.dyn_offset != NULL
                                       : op->move.offset && !op->move.dyn_offset)
        baseline.offset = NULL, baseline.dyn_offset = NULL;
    pl_fields_print(text, pl_move_fields(op->move.kind), &op->move, &baseline);
}

static void print_op(writer *w, const pl_op *op, bool with_history)
{
    pl_text *text = w->text;
    bool with_type = !w->tensor_declared || !type_goes_without_saying(op);
    for (int i = 0; i < op->output_count; i++) {
        print_declaration(w, op->outputs[i], with_type);
        pl_text_add(text, i + 1 < op->output_count ? ", " : " = ");
    }
    pl_text_add_char(text, '!');
    pl_text_add_int(text, op->magic);
    pl_text_add_char(text, ' ');
    pl_print_name(text, pl_op_spelling(op));
    for (int i = 0; i < op->input_count; i++) {
        pl_text_add(text, i ? ", " : " ");
        print_reference(text, op->inputs[i]);
    }
    print_move(text, op);
    pl_constant_fields_print(text, op);
    for (int i = 0; op->attrs && i < op->attrs->count; i++) {
        const pl_attr *attr = &op->attrs->at[i];
        pl_text_add_char(text, ' ');
        pl_short_key_print(text, attr->key);
        pl_text_add_char(text, '=');
        pl_value_print(text, attr, pl_short_scalar_type(op, attr->key));
    }
    pl_op shown = *op, baseline = pl_op_baseline();
    shown.extra = with_history ? without_residue(op->extra) : NULL;
    if (!with_history) {
        baseline.source = op->source;
        baseline.lineage = op->lineage;
    }
    pl_fields_print(text, &pl_op_fields, &shown, &baseline);
}

void pl_op_print(pl_text *text, const pl_op *op)
{
    if (pl_op_is_opaque(op))
        pl_opaque_op_print(text, op);
    else
        print_op(&(writer){text}, op, false);
}

static void print_neighbours(pl_text *text, const pl_op *op, pl_uses uses, pl_map *shown)
{
    enum { MOST_SHOWN = 8 };
    int count = 0;
    PL_EACH_USE (use, uses) {
        if (use->op == op || pl_map_get(shown, PL_KEY(use->op)) || ++count > MOST_SHOWN)
            continue;
        pl_map_put(shown, PL_KEY(use->op), op);
        pl_text_add(text, "  ");
        pl_op_print(text, use->op);
        pl_text_add_char(text, '\n');
    }
    if (count > MOST_SHOWN)
        pl_text_printf(text, "  ... and %d more\n", count - MOST_SHOWN);
}

void pl_op_print_in_context(pl_text *text, const pl_function *function, const pl_op *op)
{
    if (pl_op_is_opaque(op)) {
        pl_opaque_op_print_in_context(text, function, op);
        return;
    }
    pl_map shown = {0};
    pl_text_printf(text, "in %s\n", function->name);
    for (int i = 0; i < op->input_count; i++) {
        const pl_tensor *input = op->inputs[i];
        print_neighbours(text, op, input->producers, &shown);
        if (input->producers.count || pl_map_get(&shown, PL_KEY(input)))
            continue;
        pl_map_put(&shown, PL_KEY(input), op);
        pl_text_add(text, input->is_incast ? "  input " : "  tensor ");
        print_declaration(&(writer){text}, input, true);
        pl_text_add_char(text, '\n');
    }
    pl_text_add(text, "> ");
    print_op(&(writer){text}, op, true);
    pl_text_add_char(text, '\n');
    for (int i = 0; i < op->output_count; i++) {
        print_neighbours(text, op, op->outputs[i]->consumers, &shown);
        if (op->outputs[i]->is_outcast)
            pl_text_printf(text, "  output %%%lld\n", (long long)op->outputs[i]->magic);
    }
    pl_map_release(&shown);
}

static void print_ports(writer *w, const char *keyword, const pl_ports *ports)
{
    for (size_t i = 0; i < ports->count; i++) {
        pl_text_add(w->text, keyword);
        print_declaration(w, ports->at[i].tensor, true);
        if (ports->at[i].slots) {
            pl_text_add(w->text, " slots=");
            pl_print_ints(w->text, ports->at[i].slots);
        }
        pl_text_add_char(w->text, '\n');
    }
}

static void print_body(pl_text *text, const pl_function *function)
{
    writer w = {text, PL_NEW(bool, function->tensors.count + 1),
                PL_NEW(bool, function->raws.count + 1)};
    print_ports(&w, "  input ", &function->incasts);
    print_ports(&w, "  output ", &function->outcasts);
    PL_EACH_OP (op, function) {
        for (int i = 0; i < op->input_count; i++) {
            if (w.tensor_declared[op->inputs[i]->slot])
                continue;
            pl_text_add(text, "  tensor ");
            print_declaration(&w, op->inputs[i], true);
            pl_text_add_char(text, '\n');
        }
        pl_text_add(text, "  ");
        print_op(&w, op, true);
        pl_text_add_char(text, '\n');
    }
    free(w.tensor_declared);
    free(w.raw_declared);
}

static void print_header(pl_text *text, const pl_function *function, bool tiled, int leaf_count)
{
    bool root = function->level == PL_LEVEL_ROOT, leaf = function->level == PL_LEVEL_LEAF;
    pl_text_add(text, root ? "root " : leaf ? "leaf " : "function ");
    pl_print_name(text, function->name);
    pl_level implied = root || leaf ? function->level : tiled ? PL_LEVEL_TILE : PL_LEVEL_TENSOR;
    pl_function baseline = pl_short_function_baseline(function->name, implied, leaf_count);
    pl_function shown = *function;
    shown.extra = without_residue(function->extra);
    if (leaf)
        baseline.program_id = -1; /* always shown, as --op goes by it */
    if (leaf && function->program_id == -1)
        baseline.program_id = leaf_count;
    pl_fields_print(text, &pl_function_fields, &shown, &baseline);
}

void pl_short_print(pl_text *text, const pl_snapshot *snapshot)
{
    int leaf_count = 0;
    for (size_t i = 0; i < snapshot->functions.count; i++) {
        const pl_function *function = snapshot->functions.at[i];
        pl_text_add(text, i ? "\n" : "");
        print_header(text, function, snapshot->properties & PL_PROP_TILED, leaf_count);
        if (i == 0) {
            pl_snapshot shown = *snapshot;
            shown.extra = without_residue(snapshot->extra);
            pl_snapshot baseline = {.platform = pl_platform_a2, .entry_hash = function->hash};
            pl_fields_print(text, &pl_snapshot_fields, &shown, &baseline);
        }
        pl_text_add_char(text, '\n');
        print_body(text, function);
        leaf_count += function->level == PL_LEVEL_LEAF;
    }
}
