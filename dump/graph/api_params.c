/* The records of an API-param file, and how they are printed. */
#include "graph/api_params.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define RULE "================================================================================\n"

const pl_api_field_info pl_api_fields[PL_API_FIELD_COUNT] = {
#define PL_API_FIELD_ROW(id, key, form, block, variant)                                            \
    {key, PL_API_FORM_##form, block, PL_API_VARIANT_##variant},
    PL_EACH_API_FIELD(PL_API_FIELD_ROW)};

static const char *const variant_names[PL_API_VARIANT_ANY] = {
    "", "DmaSpecific", "ReduceSpecific", "BroadcastSpecific", "TransposeSpecific"};

void pl_api_file_release(pl_api_file *file)
{
    for (size_t i = 0; i < file->nodes.count; i++) {
        pl_api_node *node = &file->nodes.at[i];
        for (int field = 0; field < PL_API_FIELD_COUNT; field++)
            PL_VEC_FREE(&node->fields[field]);
        PL_VEC_FREE(&node->other_keys);
        PL_VEC_FREE(&node->other_values);
    }
    PL_VEC_FREE(&file->nodes);
}

void pl_api_add(pl_api_node *node, pl_api_field field, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *item = pl_intern_vformat(format, arguments);
    va_end(arguments);
    PL_PUSH(&node->fields[field], item);
}

const char *pl_api_text(const pl_api_node *node, pl_api_field field)
{
    return node->fields[field].count ? node->fields[field].at[0] : "";
}

pl_api_variant pl_api_variant_of(const pl_api_node *node)
{
    pl_api_variant variant = PL_API_VARIANT_NONE;
    while (variant < PL_API_VARIANT_ANY &&
           strcasecmp(pl_api_text(node, PL_API_VARIANT), variant_names[variant]) != 0)
        variant++;
    return variant;
}

void pl_api_set_variant(pl_api_node *node, pl_api_variant variant)
{
    pl_api_add(node, PL_API_VARIANT, "%s", variant_names[variant]);
}

pl_api_operand pl_api_operand_of(const char *item)
{
    static const char offset_mark[] = ", offset=", scalar_mark[] = " (scalar)";
    const char *offset = strstr(item, offset_mark);
    const char *name = offset ? pl_intern_span(item, (size_t)(offset - item)) : item;
    const bool is_scalar = pl_ends_with(name, scalar_mark);
    return (pl_api_operand){
        .name = is_scalar ? pl_intern_span(name, strlen(name) - strlen(scalar_mark)) : name,
        .offset = offset ? offset + strlen(offset_mark) : NULL,
        .is_scalar = is_scalar};
}

int64_t pl_api_magic(const char *name)
{
    const char *last = strrchr(name, '_');
    int64_t magic;
    return last && pl_parse_int(last + 1, &magic) ? magic : -1;
}

const char *pl_api_without_casts(const char *expression)
{
    pl_text plain = {0};
    for (const char *cast; (cast = strstr(expression, "static_cast<")) && strchr(cast, '>');) {
        pl_text_add_span(&plain, expression, (size_t)(cast - expression));
        expression = strchr(cast, '>') + 1;
    }
    pl_text_add(&plain, expression);
    return pl_text_intern(&plain);
}

const char *pl_api_file_name(int counter, const char *graph)
{
    enum { LONGEST_GRAPH_NAME = 200 }; /* so that the file system takes it */
    pl_text name = {0};
    pl_text_printf(&name, "api_param_%05d_", counter);
    for (size_t i = 0; graph[i] && i < LONGEST_GRAPH_NAME; i++) {
        const bool stays = isascii(graph[i]) && (isalnum(graph[i]) || strchr("_-. ", graph[i]));
        pl_text_add_char(&name, stays ? graph[i] : '_');
    }
    pl_text_add(&name, ".txt");
    return pl_text_intern(&name);
}

static void print_field(pl_text *text, const pl_api_node *node, pl_api_field field, int indent)
{
    const pl_api_field_info *info = &pl_api_fields[field];
    const pl_names *items = &node->fields[field];
    if (!items->count && info->form != PL_API_FORM_REQUIRED)
        return;
    pl_text_printf(text, "%*s.%s = ", indent, "", info->key);
    if (info->form == PL_API_FORM_TEXT || info->form == PL_API_FORM_REQUIRED) {
        pl_text_printf(text, "%s\n", pl_api_text(node, field));
    } else if (info->form == PL_API_FORM_OPERANDS) {
        pl_text_add(text, "{\n");
        for (size_t i = 0; i < items->count; i++)
            pl_text_printf(text, "%*s  [%zu] %s\n", indent, "", i, items->at[i]);
        pl_text_printf(text, "%*s}\n", indent, "");
    } else {
        for (size_t i = 0; i < items->count; i++)
            pl_text_printf(text, "%s%s", i ? ", " : "{", items->at[i]);
        pl_text_add(text, "}\n");
    }
}

static void print_specific(pl_text *text, const pl_api_node *node)
{
    const pl_api_variant variant = pl_api_variant_of(node);
    const char *open = NULL;
    pl_text_add(text, "    .specific_params = {\n");
    for (pl_api_field field = PL_API_VARIANT; field < PL_API_FIELD_COUNT; field++) {
        const char *block = pl_api_fields[field].block;
        if (pl_api_fields[field].variant != variant && !node->fields[field].count)
            continue;
        if (open && (!block || strcmp(block, open) != 0))
            pl_text_add(text, "      }\n");
        if (block && (!open || strcmp(block, open) != 0))
            pl_text_printf(text, "      .%s = {\n", block);
        open = block;
        print_field(text, node, field, block ? 8 : 6);
    }
    pl_text_add(text, open ? "      }\n    }\n" : "    }\n");
}

void pl_api_print_node(pl_text *text, const pl_api_node *node, size_t index)
{
    pl_text_printf(text, "  [%zu] %s : %s%s\n", index, node->name, node->type,
                   node->has_call ? " {" : "");
    if (!node->has_call)
        return;
    for (pl_api_field field = PL_API_NAME; field < PL_API_VARIANT; field++)
        print_field(text, node, field, 4);
    for (size_t i = 0; i < node->other_keys.count; i++)
        pl_text_printf(text, "    .%s = %s\n", node->other_keys.at[i], node->other_values.at[i]);
    if (pl_api_variant_of(node) != PL_API_VARIANT_NONE)
        print_specific(text, node);
    pl_text_add(text, "  }\n");
}

void pl_api_print(pl_text *text, const pl_api_file *file)
{
    pl_text_add(text, RULE "Graph: ");
    pl_text_add_printable(text, file->graph);
    pl_text_add(text, "\n" RULE "\nApiParams:\n");
    for (size_t i = 0; i < file->nodes.count; i++)
        pl_api_print_node(text, &file->nodes.at[i], i);
    pl_text_add(text, RULE "End of Dump\n" RULE);
}
