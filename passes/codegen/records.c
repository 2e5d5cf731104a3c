#include "codegen/records.h"

#include "ir/call_words.h"

#include <ctype.h>

const char *pl_record_tensor_name(const pl_tensor *tensor)
{
    return pl_intern_format("%s_%llu", pl_memory_is_on_chip(tensor->memory) ? "local" : "global",
                            (unsigned long long)tensor->magic);
}

/* COPY_IN as CopyIn, or as copy_in. */
static const char *respell(pl_opcode opcode, bool as_type)
{
    pl_text text = {0};
    bool starts_word = true;
    for (const char *at = pl_ops[opcode].name; *at; starts_word = !isalnum(*at++))
        if (isalnum(*at) || !as_type)
            pl_text_add_char(&text, (char)(!isalnum(*at)            ? '_'
                                           : starts_word && as_type ? toupper(*at)
                                                                    : tolower(*at)));
    return pl_text_intern(&text);
}

const char *pl_record_api_name(pl_opcode opcode)
{
    const char *name = pl_ops[opcode].name;
    if (pl_ops[opcode].family != PL_FAMILY_REDUCE)
        return respell(opcode, true);
    return pl_intern_format("Reduce%sExtend", strstr(name, "SUM")   ? "Sum"
                                              : strstr(name, "MAX") ? "Max"
                                              : strstr(name, "MIN") ? "Min"
                                                                    : "Prod");
}

void pl_recorder_object(const pl_recorder *r, const char *why)
{
    if (!*r->obstacle)
        *r->obstacle = pl_intern_format("!%lld %s: %s", (long long)r->op->magic, r->op->name, why);
}

static const pl_sym *lower_node(void *recorder, const pl_sym *node)
{
    int64_t index;
    if (pl_sym_word_index(node, &index))
        return pl_sym_call(PL_API_WORD, (const pl_sym *[]){pl_sym_int(index)}, 1);
    if (node->kind != PL_SYM_CALL && node->kind != PL_SYM_NAME && node->kind != PL_SYM_UNSET)
        return NULL;
    pl_recorder_object(recorder,
                       pl_intern_format("%s is not a word of its call", pl_sym_text(node)));
    return pl_sym_name("unknown");
}

const pl_sym *pl_recorder_lower(const pl_recorder *r, const pl_sym *sym)
{
    return pl_sym_simplify(pl_sym_replace(pl_sym_simplify(sym), lower_node, (void *)r));
}

const pl_sym *pl_recorder_locate(const pl_recorder *r, const pl_corner *corner,
                                 const pl_sym *strides[PL_MAX_RANK])
{
    const pl_sym *start = pl_sym_int(0), *stride = pl_sym_int(1);
    if (corner->stored->count > PL_MAX_RANK || !corner->offset ||
        corner->offset->count != corner->stored->count) {
        pl_recorder_object(r, "an operand's offset does not fit its raw tensor");
        return start;
    }
    for (int axis = corner->stored->count - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        start =
            pl_sym_add(start, pl_sym_mul(pl_recorder_lower(r, corner->offset->at[axis]), stride));
        stride = pl_sym_mul(stride, pl_recorder_lower(r, corner->stored->at[axis]));
    }
    return start;
}

static void record_marker(const pl_recorder *r)
{
    const pl_op *op = r->op;
    if (op->opcode == PL_OP_SYNC_SRC || op->opcode == PL_OP_SYNC_DST) {
        pl_api_add(r->node, PL_API_NAME, op->opcode == PL_OP_SYNC_SRC ? "SetFlag" : "WaitFlag");
        pl_api_add(r->node, PL_API_TEMPLATES, "AscendC::HardEvent::%s_%s",
                   pl_pipe_name(op->sync.setter), pl_pipe_name(op->sync.waiter));
        pl_api_add(r->node, PL_API_INPUTS, "%d (scalar)", op->sync.event);
    } else if (op->opcode == PL_OP_BAR_V || op->opcode == PL_OP_BAR_M ||
               op->opcode == PL_OP_BAR_ALL) {
        pl_api_add(r->node, PL_API_NAME, "PipeBarrier");
        pl_api_add(r->node, PL_API_TEMPLATES, "PIPE_%s", pl_ops[op->opcode].name + strlen("BAR."));
    } else {
        r->node->has_call = false;
    }
}

static void record_op(const pl_op *op, pl_records *records)
{
    pl_api_node node = {
        .name = pl_intern_format("%s_%lld", respell(op->opcode, false), (long long)op->magic),
        .type = respell(op->opcode, true),
        .has_call = true};
    const pl_recorder r = {op, &node, &records->obstacle};
    pl_transfer transfer;
    if (pl_op_in_family(op, PL_FAMILY_MARKER))
        record_marker(&r);
    else if (pl_op_transfer(op, &transfer))
        pl_record_transfer(&r, &transfer);
    else
        pl_record_computation(&r);
    PL_PUSH(&records->file.nodes, node);
}

static void record_tensor(const pl_tensor *tensor, const char *type, pl_records *records)
{
    PL_PUSH(&records->file.nodes, (pl_api_node){pl_record_tensor_name(tensor), type});
}

void pl_records_make(const pl_function *leaf, pl_records *records)
{
    records->file.graph = leaf->name;
    for (size_t i = 0; i < leaf->incasts.count; i++)
        record_tensor(leaf->incasts.at[i].tensor, "Data", records);
    PL_EACH_OP (op, leaf) {
        const pl_tensor *result = op->output_count ? op->outputs[0] : NULL;
        if (result && !pl_memory_is_on_chip(result->memory) && !result->is_outcast)
            record_tensor(result, "Workspace", records);
        record_op(op, records);
    }
    for (size_t i = 0; i < leaf->outcasts.count; i++)
        record_tensor(leaf->outcasts.at[i].tensor, "Output", records);
}
