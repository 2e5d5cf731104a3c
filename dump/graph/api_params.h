/* API-param files: the library call that each node of a kernel becomes, in the format of Huawei's
 * AutoFuse. Values are C++ text, kept as written and interned. */
#ifndef PL_GRAPH_API_PARAMS_H
#define PL_GRAPH_API_PARAMS_H

#include "base/file.h"
#include "ir/sym.h"

/* In file order: id, key, form, the block that holds it, and its variant of specific_params. */
#define PL_EACH_API_FIELD(X)                                                                       \
    X(NAME, "api_name", REQUIRED, NULL, NONE)                                                      \
    X(TEMPLATES, "template_params", LIST, NULL, NONE)                                              \
    X(OUTER_LOOPS, "outer_loop_axes", LIST, NULL, NONE)                                            \
    X(BEFORE, "api_pre_process", CODE, NULL, NONE)                                                 \
    X(AFTER, "api_post_process", CODE, NULL, NONE)                                                 \
    X(INPUTS, "input_params", OPERANDS, NULL, NONE)                                                \
    X(OUTPUTS, "output_params", OPERANDS, NULL, NONE)                                              \
    X(SCRATCH, "tmp_buf_name", TEXT, NULL, NONE)                                                   \
    X(COUNT, "cal_count", TEXT, NULL, NONE)                                                        \
    X(VARIANT, "type", TEXT, NULL, ANY)                                                            \
    X(REPEATS, "repeats", LIST, "merge_axes_info", DMA)                                            \
    X(GM_STRIDES, "gm_strides", LIST, "merge_axes_info", DMA)                                      \
    X(UB_STRIDES, "ub_strides", LIST, "merge_axes_info", DMA)                                      \
    X(BLOCK_COUNT, "block_count", REQUIRED, "data_copy_params", DMA)                               \
    X(BLOCK_LENGTH, "block_len", REQUIRED, "data_copy_params", DMA)                                \
    X(SOURCE_GAP, "src_stride", REQUIRED, "data_copy_params", DMA)                                 \
    X(TARGET_GAP, "dst_stride", REQUIRED, "data_copy_params", DMA)                                 \
    X(LOOP_SIZES, "loop_sizes", LIST, "loop_mode_params", DMA)                                     \
    X(LOOP_SOURCE_STRIDES, "loop_src_strides", LIST, "loop_mode_params", DMA)                      \
    X(LOOP_TARGET_STRIDES, "loop_dst_strides", LIST, "loop_mode_params", DMA)                      \
    X(REDUCE_TYPE, "reduce_type", REQUIRED, NULL, REDUCE)                                          \
    X(BROADCAST_TYPE, "broadcast_type", REQUIRED, NULL, BROADCAST)                                 \
    X(OUTPUT_DIMS, "output_dims", LIST, NULL, TRANSPOSE)                                           \
    X(INPUT_STRIDES, "input_strides", LIST, NULL, TRANSPOSE)                                       \
    X(OUTPUT_STRIDES, "output_strides", LIST, NULL, TRANSPOSE)

typedef enum pl_api_field {
#define PL_API_FIELD_ID(id, ...) PL_API_##id,
    PL_EACH_API_FIELD(PL_API_FIELD_ID) PL_API_FIELD_COUNT
#undef PL_API_FIELD_ID
} pl_api_field;

typedef enum pl_api_form {
    PL_API_FORM_TEXT,     /* one item, or none */
    PL_API_FORM_REQUIRED, /* one item, which is printed even if it is empty */
    PL_API_FORM_LIST,
    PL_API_FORM_CODE,     /* one item: the whole list, which cannot be split */
    PL_API_FORM_OPERANDS, /* see pl_api_operand_of */
} pl_api_form;

typedef enum pl_api_variant {
    PL_API_VARIANT_NONE,
    PL_API_VARIANT_DMA,
    PL_API_VARIANT_REDUCE,
    PL_API_VARIANT_BROADCAST,
    PL_API_VARIANT_TRANSPOSE,
    PL_API_VARIANT_ANY, /* of a node: one that we do not know */
} pl_api_variant;

typedef struct pl_api_field_info {
    const char *key;
    pl_api_form form;
    const char *block;
    pl_api_variant variant;
} pl_api_field_info;

extern const pl_api_field_info pl_api_fields[PL_API_FIELD_COUNT];

typedef struct pl_api_node {
    const char *name, *type;
    bool has_call;
    pl_names fields[PL_API_FIELD_COUNT];
    pl_names other_keys, other_values; /* side by side: fields that we do not know */
} pl_api_node;

/* Starts as {0}. */
typedef struct pl_api_file {
    const char *graph;
    PL_VEC(pl_api_node) nodes;
} pl_api_file;

void pl_api_file_release(pl_api_file *file);

/* Appends an item to a field. */
void pl_api_add(pl_api_node *node, pl_api_field field, const char *format, ...) PL_PRINTF(3, 4);
/* The field's first item, or "". */
const char *pl_api_text(const pl_api_node *node, pl_api_field field);
pl_api_variant pl_api_variant_of(const pl_api_node *node);
void pl_api_set_variant(pl_api_node *node, pl_api_variant variant);

typedef struct pl_api_operand {
    const char *name;
    const char *offset; /* in elements; NULL if none is given */
    bool is_scalar;
} pl_api_operand;

pl_api_operand pl_api_operand_of(const char *item);

/* Our nodes are named after their ops, and their expressions read the call's words as word(N). */
#define PL_API_WORD "word"
#define PL_API_LOOP_INDEX "outer_for_"
/* The magic that ends a node's or a tensor's name, or -1. */
int64_t pl_api_magic(const char *name);
/* Interned, and without C++ casts, which leaves C. */
const char *pl_api_without_casts(const char *expression);

/* By its name, or else by its first lines. */
bool pl_is_api_file(const char *path);
/* Interned: api_param_00007_GRAPH.txt. */
const char *pl_api_file_name(int counter, const char *graph);

void pl_api_print(pl_text *text, const pl_api_file *file);
/* One entry, as it stands in a file. */
void pl_api_print_node(pl_text *text, const pl_api_node *node, size_t index);
/* `path` is for messages. On failure nothing needs releasing. */
pl_status pl_api_parse(const char *text, const char *path, pl_api_file *file, pl_error *err);
pl_status pl_api_load(const char *path, pl_api_file *file, pl_error *err);

#endif
