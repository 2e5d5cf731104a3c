/* Which of GE's attributes say what an op computes, which are the compiler's bookkeeping, and which
 * only repeat something else or differ from run to run. */
#include "graph/ge/model.h"

#include <ctype.h>
#include <fnmatch.h>

// clang-format off
static const char *const noise[] = {
    "id", "input_name", "src_name", "src_index", "dst_name", "dst_index", "value_desc_*", "_ir_*",
    "_src_out_peer_index_for_ge_txt_load", "_session_graph_id", "_tbe_kernel_buffer",
    "_tbe_kernel_name*", "_datadump_original_op_types", NULL};

static const char *const bookkeeping[] = {
    "_*", "tvm_*", "tbe_*", "t_*_datatype", "*_IS_VAR", "is_*_node", "is_input_const",
    "is_end_of_inputmem_lifecycle", "continuous_*put", "globalworkspace_*", "compile_info_*",
    "workspace*", "stream_id", "input_i", "output_i", "imply_type", "fusion_scope", "pass_name*",
    "op_para_size", "op_def", "ub_atomic_params", "OwnerGraphIsUnknown", "LxFusionOptimized",
    "isCheckSupported", "input_para_type_list", "core_type_value", "optionalInputMode", "wspMode",
    "true_branch_stream", "support_dynamicshape", "output_*_vector", "framework_type",
    "executor_type", "config_proto", "topic_type", NULL};
// clang-format on

static bool is_listed(const char *key, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if ((**patterns == '*' || **patterns == *key) && fnmatch(*patterns, key, 0) == 0)
            return true;
    return false;
}

/* Some keys start with the name of the node, which a fusion changes. */
static const char *without_node_name(const char *key)
{
    static const char *const endings[] = {"_kernelname", "_pattern"};
    for (size_t i = 0; i < PL_COUNT_OF(endings); i++)
        if (*key != '_' && pl_ends_with(key, endings[i]))
            return endings[i] + 1;
    return NULL;
}

/* A rule's name is given as a string or as a list of them. */
static void note_rule(const pl_attr *attr, pl_ge_attrs *extra)
{
    if (attr->kind != PL_ATTR_STRING || !*attr->text)
        return;
    size_t listed = *attr->text == '[' && pl_ends_with(attr->text, "]");
    PL_PUSH(extra, pl_attr_string(PL_KEY_MADE_BY, pl_intern_span(attr->text + listed,
                                                                 strlen(attr->text) - 2 * listed)));
}

void pl_ge_place_attrs(const pl_ge_node *node, pl_ge_attrs *own, pl_ge_attrs *extra)
{
    for (size_t i = 0; i < node->attrs.count; i++) {
        pl_attr attr = node->attrs.at[i];
        const char *ending = without_node_name(attr.key);
        if (pl_starts_with(attr.key, "pass_name"))
            note_rule(&attr, extra);
        const char *prefix = ending || is_listed(attr.key, noise) ? PL_NOTE
                             : is_listed(attr.key, bookkeeping)   ? PL_DETAIL
                                                                  : NULL;
        if (prefix)
            attr.key = pl_intern_format("%s%s", prefix, ending ? ending : attr.key);
        PL_PUSH(prefix ? extra : own, attr);
    }
}

void pl_ge_place_graph_attrs(const pl_ge_model *model, pl_ge_attrs *extra)
{
    static const char *const of_the_run[] = {"*Options", "*_session_graph_id", "*run_count", NULL};
    for (size_t i = 0; i < model->attrs.count; i++) {
        pl_attr attr = model->attrs.at[i];
        if (is_listed(attr.key, of_the_run))
            continue;
        attr.key = pl_intern_format(PL_DETAIL "%s", attr.key);
        PL_PUSH(extra, attr);
    }
}

const char *pl_ge_stem(const char *name)
{
    enum { TIME_DIGITS = 14 };
    bool numbered = pl_starts_with(name, "dynamic_const_") || pl_starts_with(name, "trans_") ||
                    pl_starts_with(name, "atomic_addr_clean");
    pl_text stem = {0};
    for (const char *at = name; *at;) {
        size_t digits = 0;
        while (isdigit((unsigned char)at[digits]))
            digits++;
        size_t length = PL_MAX(digits, 1);
        if (digits >= (numbered ? 1 : TIME_DIGITS))
            pl_text_add_char(&stem, '*');
        else
            pl_text_add_span(&stem, at, length);
        at += length;
    }
    return pl_text_intern(&stem);
}
