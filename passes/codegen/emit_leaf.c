/* A leaf as C: its tensors at their planned addresses, then one call for each record. */
#include "codegen/emit.h"

#include "codegen/element_types.h"
#include "ir/query.h"

#include <ctype.h>

#define LARGEST_ADDRESS ((int64_t)1 << 30)

void pl_emit_comment_text(pl_text *code, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        pl_text_add_char(code, *at < ' ' || strchr("*\\?\x7f", *at) ? '_' : (char)*at);
}

typedef struct emitter {
    pl_text *code;
    const pl_function *leaf;
    pl_leaf_needs *needs;
    const char *obstacle;
    pl_map port_by_tensor;
    bool *declared; /* by slot */
} emitter;

/* Gives whether the list is constant. */
static bool print_extents(pl_text *code, const pl_recorder *r, const pl_syms *list)
{
    bool is_constant = true;
    pl_text_add(code, list->count ? ", {" : ", {0");
    for (int axis = 0; axis < list->count; axis++) {
        const pl_sym *extent = pl_recorder_lower(r, list->at[axis]);
        is_constant = is_constant && pl_sym_is_int(extent, NULL);
        pl_text_printf(code, "%s%s", axis ? ", " : "", pl_sym_text(extent));
    }
    pl_text_add_char(code, '}');
    return is_constant;
}

static void print_address(emitter *e, pl_text *code, const pl_recorder *r, const pl_tensor *tensor)
{
    const int64_t port = pl_map_get_index(&e->port_by_tensor, PL_KEY(tensor));
    if (port >= 0) {
        pl_text_printf(code, "PORT(%lld)", (long long)port);
        return;
    }
    const bool is_spill = !pl_memory_is_on_chip(tensor->memory);
    const int64_t start = tensor->mem_range.start, bytes = pl_raw_stored_bytes(tensor->raw);
    int64_t *end = &e->needs->bytes[is_spill ? PL_MEM_DDR : tensor->memory];
    if (start < 0 || start > LARGEST_ADDRESS || bytes < 0 || bytes > LARGEST_ADDRESS ||
        (bytes > 0 && tensor->mem_range.end <= start))
        pl_recorder_object(r, "an operand has no address");
    else
        *end = PL_MAX(*end, start + PL_MAX(bytes, 1));
    pl_text_printf(code, "%s + %lld", is_spill ? "SPILLS" : pl_memory_name(tensor->memory),
                   (long long)start);
}

static void declare(emitter *e, const pl_op *user, const pl_tensor *tensor)
{
    if (e->declared[tensor->slot])
        return;
    e->declared[tensor->slot] = true;
    const pl_recorder r = {user, NULL, &e->obstacle};
    const pl_raw *raw = tensor->raw;
    const pl_syms *extent = pl_tensor_extent(tensor), *stored = pl_tensor_corner(tensor).stored;
    if (!pl_runtime_has_type(raw->dtype))
        pl_recorder_object(&r,
                           pl_intern_format("the runtime has no %s", pl_dtype_name(raw->dtype)));
    if (extent->count != stored->count || extent->count > PL_MAX_RANK)
        pl_recorder_object(&r, "an operand's shape does not fit its raw tensor");
    pl_text fields = {0};
    print_address(e, &fields, &r, tensor);
    pl_text_printf(&fields, ", %s, %s, %d", pl_dtype_name(raw->dtype),
                   raw->layout == PL_LAYOUT_NZ ? "NZ" : "ND", extent->count);
    bool is_static = !tensor->is_incast && !tensor->is_outcast;
    is_static = print_extents(&fields, &r, extent) && is_static;
    is_static = print_extents(&fields, &r, stored) && is_static;
    pl_text_printf(e->code, "    %sconst Tensor %s = {%s};\n", is_static ? "static " : "",
                   pl_record_tensor_name(tensor), pl_text_string(&fields));
    pl_text_release(&fields);
}

static void declare_tensors(emitter *e)
{
    const pl_ports *inputs = &e->leaf->incasts, *outputs = &e->leaf->outcasts;
    for (size_t i = 0; i < inputs->count + outputs->count; i++) {
        const pl_port *port = i < inputs->count ? &inputs->at[i] : &outputs->at[i - inputs->count];
        pl_map_put_index(&e->port_by_tensor, PL_KEY(port->tensor), (int64_t)i);
    }
    PL_EACH_OP (op, e->leaf) {
        e->needs->opcodes[op->opcode] = true;
        if (pl_op_in_family(op, PL_FAMILY_MARKER))
            continue;
        for (int i = 0; i < op->input_count; i++)
            declare(e, op, op->inputs[i]);
        for (int i = 0; i < pl_op_result_count(op); i++)
            declare(e, op, op->outputs[i]);
    }
}

static bool is_setting(const char *template_parameter)
{
    return isdigit(*template_parameter) || *template_parameter == '-';
}

static const char *joined(const pl_api_node *node, pl_api_field field, const char *if_empty)
{
    const pl_names *items = &node->fields[field];
    pl_text text = {0};
    for (size_t i = 0; i < items->count; i++)
        pl_text_printf(&text, "%s%s", i ? ", " : "", pl_api_without_casts(items->at[i]));
    return items->count ? pl_text_intern(&text) : if_empty;
}

static void list_operands(pl_names *arguments, const pl_names *operands)
{
    for (size_t i = 0; i < operands->count; i++) {
        const pl_api_operand operand = pl_api_operand_of(operands->at[i]);
        PL_PUSH(arguments, operand.is_scalar
                               ? pl_intern_format("SCALAR(%s)", operand.name)
                               : pl_intern_format("AT(%s, %s)", operand.name, operand.offset));
    }
}

static void list_arguments(pl_names *arguments, const pl_api_node *node)
{
    if (is_setting(pl_api_text(node, PL_API_TEMPLATES)))
        PL_PUSH(arguments, pl_intern_format("LIST(%s)", joined(node, PL_API_TEMPLATES, "")));
    list_operands(arguments, &node->fields[PL_API_OUTPUTS]);
    list_operands(arguments, &node->fields[PL_API_INPUTS]);
    if (node->fields[PL_API_COUNT].count)
        PL_PUSH(arguments, pl_api_text(node, PL_API_COUNT));
    if (pl_api_variant_of(node) == PL_API_VARIANT_TRANSPOSE)
        for (pl_api_field list = PL_API_OUTPUT_DIMS; list <= PL_API_OUTPUT_STRIDES; list++)
            PL_PUSH(arguments, pl_intern_format("LIST(%s)", joined(node, list, "")));
    if (pl_api_variant_of(node) == PL_API_VARIANT_DMA)
        PL_PUSH(arguments, pl_intern_format("&(Dma){%s, %s, %s, %s, {%s}, {%s}, {%s}}",
                                            pl_api_text(node, PL_API_BLOCK_COUNT),
                                            pl_api_text(node, PL_API_BLOCK_LENGTH),
                                            pl_api_text(node, PL_API_SOURCE_GAP),
                                            pl_api_text(node, PL_API_TARGET_GAP),
                                            joined(node, PL_API_LOOP_SIZES, "1, 1"),
                                            joined(node, PL_API_LOOP_SOURCE_STRIDES, "0"),
                                            joined(node, PL_API_LOOP_TARGET_STRIDES, "0")));
}

static void print_heading(const emitter *e, const pl_api_node *node)
{
    const char *origin = pl_op_origin(pl_function_op(e->leaf, pl_api_magic(node->name)));
    pl_text_printf(e->code, "    /* %s", node->name);
    if (node->fields[PL_API_TEMPLATES].count && !is_setting(pl_api_text(node, PL_API_TEMPLATES)))
        pl_text_printf(e->code, " <%s>", joined(node, PL_API_TEMPLATES, ""));
    pl_text_add(e->code, origin ? ", from " : "");
    pl_emit_comment_text(e->code, origin ? origin : "");
    pl_text_add(e->code, " */\n");
}

static void print_call(const emitter *e, const pl_api_node *node)
{
    pl_text *code = e->code;
    const pl_names *loops = &node->fields[PL_API_OUTER_LOOPS];
    int indent = 4;
    print_heading(e, node);
    for (size_t i = 0; i < loops->count; i++, indent += 4) {
        const char *index = pl_intern_format(PL_API_LOOP_INDEX "%zu", i);
        pl_text_printf(code, "%*sfor (int64_t %s = 0; %s < %s; %s++) {\n", indent, "", index, index,
                       loops->at[i], index);
    }
    if (node->fields[PL_API_BEFORE].count)
        pl_text_printf(code, "%*s%s", indent, "", pl_api_text(node, PL_API_BEFORE));
    pl_names arguments = {0};
    list_arguments(&arguments, node);
    pl_text_printf(code, "%*s%s(", indent, "", pl_api_text(node, PL_API_NAME));
    for (size_t i = 0; i < arguments.count; i++)
        pl_text_printf(code, "%s%s", i ? ", " : "", arguments.at[i]);
    pl_text_add(code, ");\n");
    PL_VEC_FREE(&arguments);
    if (node->fields[PL_API_AFTER].count)
        pl_text_printf(code, "%*s%s", indent, "", pl_api_text(node, PL_API_AFTER));
    while ((indent -= 4) > 0)
        pl_text_printf(code, "%*s}\n", indent, "");
}

pl_status pl_emit_leaf(pl_text *code, const pl_function *leaf, size_t number, pl_leaf_needs *needs,
                       pl_error *err)
{
    pl_records records = {0};
    pl_records_make(leaf, &records);
    emitter e = {code, leaf, needs, records.obstacle,
                 .declared = PL_NEW(bool, leaf->tensors.count)};
    pl_text_add(code, "\n/* ");
    pl_emit_comment_text(code, leaf->name);
    pl_text_printf(code, " */\nLEAF(leaf_%zu)\n{\n", number);
    declare_tensors(&e);
    pl_text_add(code, "    (void)words;\n\n");
    for (size_t i = 0; i < records.file.nodes.count && !e.obstacle; i++)
        if (records.file.nodes.at[i].has_call)
            print_call(&e, &records.file.nodes.at[i]);
    pl_text_add(code, "}\n");
    free(e.declared);
    pl_map_release(&e.port_by_tensor);
    pl_api_file_release(&records.file);
    return e.obstacle ? pl_fail(err, PL_UNDECIDED, "leaf %zu: %s", number, e.obstacle) : PL_OK;
}
