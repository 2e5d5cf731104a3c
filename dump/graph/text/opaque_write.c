#include "graph/text/opaque_write.h"

#include "graph/text/values.h"

static void print_results(pl_text *text, const pl_op *op)
{
    for (int i = 0; i < op->output_count; i++) {
        const pl_tensor *tensor = op->outputs[i];
        const char *other_type = pl_attrs_string(tensor->extra, PL_DETAIL "dtype");
        pl_text_add(text, i ? ", " : "");
        if (tensor->raw->dtype != PL_DTYPE_UNKNOWN) {
            pl_print_type(text, tensor->raw->dtype, tensor->shape);
        } else {
            pl_text_add_printable(text, other_type ? other_type : "?");
            pl_text_add(text, tensor->undeclared ? "" : pl_ints_text(tensor->shape));
        }
        if (pl_tensor_format(tensor)) {
            pl_text_add_char(text, ' ');
            pl_text_add_printable(text, pl_tensor_format(tensor));
        }
    }
}

static void print_attr(pl_text *text, const char *key, const char *separator, const pl_attr *attr)
{
    pl_text value = {0};
    pl_text_printf(&value, "%s%s", key, separator);
    pl_attr_print(&value, attr);
    pl_text_add_printable(text, value.chars);
    pl_text_release(&value);
}

static void print_call(pl_text *text, const pl_op *op)
{
    pl_text_add_printable(text, op->name);
    for (int i = 0; i < op->input_count; i++) {
        pl_text_add(text, i ? ", " : "(");
        pl_text_add_printable(text, pl_opaque_tensor_name(op->inputs[i]));
    }
    pl_text_add(text, op->input_count ? ")" : "");
    for (int i = 0; op->attrs && i < op->attrs->count; i++) {
        pl_text_add_char(text, ' ');
        print_attr(text, op->attrs->at[i].key, "=", &op->attrs->at[i]);
    }
}

void pl_opaque_op_print(pl_text *text, const pl_op *op)
{
    print_results(text, op);
    pl_text_printf(text, "%s!%lld ", op->output_count ? " = " : "", (long long)op->magic);
    print_call(text, op);
}

static void print_line(pl_text *text, const char *mark, const pl_op *op)
{
    pl_text_printf(text, "%s !%lld ", mark, (long long)op->magic);
    pl_text_add_printable(text, op->source.node ? op->source.node : "");
    pl_text_add(text, " = ");
    print_call(text, op);
    pl_text_add(text, op->output_count ? " -> " : "");
    print_results(text, op);
    const char *originals = pl_op_originals_text(op);
    if (originals && originals != op->source.node) {
        pl_text_add(text, "  // stands for ");
        pl_text_add_printable(text, originals);
    }
    pl_text_add_char(text, '\n');
}

static void print_count(pl_text *text, int64_t count, const char *noun, const char *end)
{
    pl_text_printf(text, "%lld %s%s%s", (long long)count, noun, count == 1 ? "" : "s", end);
}

void pl_opaque_print(pl_text *text, const pl_function *function)
{
    pl_opaque_parts parts = pl_opaque_parts_of(function);
    if (!parts.count)
        PL_PUSH(&parts, (pl_opaque_part){function->name, -1});
    const pl_op *op = function->first_op;
    for (const pl_opaque_part *part = parts.at; part < parts.at + parts.count; part++) {
        pl_text_add(text, part > parts.at ? "\n" : "");
        pl_text_add(text, part->subgraph < 0 ? "graph " : "subgraph ");
        pl_text_add_printable(text, part->name);
        pl_text_add(text, ": ");
        print_count(text, part->ops, "op", ", ");
        print_count(text, part->data_edges, "data edge", ", ");
        print_count(text, part->control_edges, "control edge", "\n");
        for (; op && op->subgraph == part->subgraph; op = op->next)
            print_line(text, " ", op);
    }
    PL_VEC_FREE(&parts);
}

static void print_details(pl_text *text, const char *owner, const pl_attrs *extra)
{
    for (int i = 0; extra && i < extra->count; i++) {
        const pl_attr *attr = &extra->at[i];
        if (!pl_starts_with(attr->key, PL_DETAIL) || !strcmp(attr->key, PL_KEY_ORIGINALS))
            continue;
        pl_text_printf(text, "  %s", owner);
        print_attr(text, attr->key + strlen(PL_DETAIL), ": ", attr);
        pl_text_add_char(text, '\n');
    }
}

/* Replaces the list with the ops at the far ends of its data edges, then of its control edges. */
static void list_sources(const pl_function *function, const pl_op *op, pl_op_list *sources)
{
    sources->count = 0;
    for (int i = 0; i < op->input_count; i++)
        PL_EACH_USE (use, op->inputs[i]->producers)
            PL_PUSH(sources, use->op);
    pl_op_control_inputs(function, op, sources);
}

void pl_opaque_op_print_in_context(pl_text *text, const pl_function *function, const pl_op *op)
{
    const char *graph = pl_attrs_string(op->extra, PL_KEY_GRAPH);
    pl_text_add(text, "in ");
    pl_text_add_printable(text, graph ? graph : function->name);
    pl_text_add_char(text, '\n');
    pl_op_list sources = {0};
    list_sources(function, op, &sources);
    for (size_t i = 0; i < sources.count; i++)
        print_line(text, " ", sources.at[i]);
    print_line(text, ">", op);
    PL_EACH_OP (reader, function) {
        list_sources(function, reader, &sources);
        size_t i = 0;
        while (i < sources.count && sources.at[i] != op)
            i++;
        if (i < sources.count)
            print_line(text, " ", reader);
    }
    PL_VEC_FREE(&sources);
    pl_text_add(text, "\ndetails:\n");
    print_details(text, "", op->extra);
    for (int i = 0; i < op->output_count; i++)
        print_details(text, pl_intern_format("output %d ", i), op->outputs[i]->extra);
}
