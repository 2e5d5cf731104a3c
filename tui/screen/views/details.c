/* All that a snapshot records about one op, and what the pass did to it. */
#include "diff/print.h"
#include "ir/opaque.h"
#include "ir/query.h"
#include "picture/words.h"
#include "screen/views/parts.h"

enum { MOST_RELATED_OPS = 12, HEADING_BYTES = 220 };

static void add_heading(pl_sheet *sheet, const char *text)
{
    pl_sheet_blank(sheet);
    pl_sheet_add(sheet, PL_STYLE_HEADING, "%s", text);
}

static void add_related(pl_sheet *sheet, const char *relation, const pl_match_ops *ops)
{
    for (size_t i = 0; i < PL_MIN(ops->count, MOST_RELATED_OPS); i++)
        pl_sheet_add(sheet, PL_STYLE_PLAIN, "    %s !%s %s", relation,
                     pl_match_op_label(sheet->match, ops->at[i]),
                     pl_op_words(sheet->match, ops->at[i]))
            ->cells->op = ops->at[i];
    if (ops->count > MOST_RELATED_OPS)
        pl_sheet_add(sheet, PL_STYLE_FAINT, "    and %s",
                     pl_counted((int64_t)(ops->count - MOST_RELATED_OPS), "more op"));
}

static void add_changes(pl_sheet *sheet, const pl_match_op *op)
{
    const bool is_before = op->part->side == PL_BEFORE;
    pl_change_list changes = {0};
    pl_match_changes(sheet->match, op, &changes);
    add_heading(sheet, changes.count ? "this pass changed"
                       : op->twin    ? "this pass left it alone"
                       : is_before   ? "this pass removed it"
                                     : "this pass added it");
    for (size_t i = 0; i < changes.count; i++)
        pl_sheet_add(sheet,
                     changes.at[i].kind == PL_CHANGE_ANNOTATION ? PL_STYLE_FAINT : PL_STYLE_CHANGED,
                     "  %s", pl_change_text(&changes.at[i]));
    pl_match_ops relatives = {0};
    if (!op->twin)
        pl_match_relatives(sheet->match, op, &relatives);
    add_related(sheet, is_before ? "for" : "in place of", &relatives);
    PL_VEC_FREE(&relatives);
    PL_VEC_FREE(&changes);
}

static void add_tensor(pl_sheet *sheet, const pl_tensor *tensor)
{
    pl_text text = {0};
    if (tensor->raw->symbol)
        pl_text_printf(&text, " \"%s\"", tensor->raw->symbol);
    if (tensor->valid_shape)
        pl_text_printf(&text, ", valid %s", pl_syms_text(tensor->valid_shape));
    if (tensor->shape && tensor->raw->shape && pl_tensor_offset(tensor) &&
        !pl_tensor_fills_raw(tensor))
        pl_text_printf(&text, ", at %s in %s", pl_syms_text(pl_tensor_offset(tensor)),
                       pl_ints_text(tensor->raw->shape));
    if (tensor->mem_range.end > tensor->mem_range.start)
        pl_text_printf(&text, ", address [%lld, %lld)", (long long)tensor->mem_range.start,
                       (long long)tensor->mem_range.end);
    pl_sheet_add(sheet, PL_STYLE_PLAIN, "  %%%lld %s%s", (long long)tensor->magic,
                 pl_tensor_words(tensor), pl_text_string(&text));
    pl_text_release(&text);
}

static void add_attributes(pl_sheet *sheet, const pl_attrs *attrs, const char *indent,
                           bool is_faint)
{
    for (int i = 0; attrs && i < attrs->count; i++) {
        const pl_attr *attr = &attrs->at[i];
        pl_text value = {0};
        pl_attr_print(&value, attr);
        for (char *end = value.chars; end && (end = strchr(end, '\n'));)
            *end = ' ';
        pl_sheet_add(sheet,
                     is_faint || pl_attr_is_annotation(attr->key) ? PL_STYLE_FAINT : PL_STYLE_PLAIN,
                     "%s%s = %s", indent, attr->key, pl_text_string(&value));
        pl_text_release(&value);
    }
}

static void add_operands(pl_sheet *sheet, const pl_match_op *entry, bool outputs)
{
    const pl_op *op = entry->op;
    for (int i = 0; i < (outputs ? op->output_count : op->input_count); i++) {
        const pl_tensor *tensor = outputs ? op->outputs[i] : op->inputs[i];
        if (i == 0)
            add_heading(sheet, outputs ? "outputs" : "inputs");
        add_tensor(sheet, tensor);
        pl_match_ops users = {0};
        PL_EACH_USE (use, outputs ? tensor->consumers : tensor->producers)
            PL_PUSH(&users, pl_match_beside(entry, use->op));
        add_related(sheet, outputs ? "read by" : "from", &users);
        if (outputs ? tensor->is_outcast : tensor->is_incast)
            pl_sheet_add(sheet, PL_STYLE_FAINT, "    an %s of the function",
                         outputs ? "output" : "input");
        PL_VEC_FREE(&users);
    }
}

static void add_origin(const pl_browser *browser, pl_sheet *sheet, const pl_op *op)
{
    const char *origin = pl_browser_origin(browser, browser->spot.op);
    pl_sheet_add(sheet, PL_STYLE_PLAIN, "origin: %s%s", origin ? origin : "none is recorded",
                 pl_browser_sharing(browser, browser->spot.op));
    if (op->source.file && origin == pl_op_origin(op))
        pl_add_source(sheet, browser->request->history, op, 0);
    if (pl_op_originals_text(op))
        pl_sheet_add(sheet, PL_STYLE_PLAIN, "stands for: %s", pl_op_originals_text(op));
    if (op->lineage.pass)
        pl_sheet_add(sheet, PL_STYLE_PLAIN, "last rewritten by %s [%s], as rewrite %lld",
                     op->lineage.pass, op->lineage.rule ? op->lineage.rule : "no rule",
                     (long long)op->lineage.rewrite);
}

static size_t fill(pl_browser *browser, pl_sheet *sheet)
{
    const pl_match_op *entry = browser->spot.op;
    const pl_op *op = entry->op;
    const char *text = pl_entry_text(sheet->match, entry);
    pl_sheet_add(sheet, PL_STYLE_HEADING, "!%s %s", pl_match_op_label(sheet->match, entry),
                 pl_shortened(text, HEADING_BYTES));
    if (pl_leaf_work(sheet->match, entry))
        pl_sheet_add(sheet, PL_STYLE_PLAIN, "its leaf does: %s", pl_leaf_work(sheet->match, entry));
    add_origin(browser, sheet, op);
    const pl_finding *fault = pl_fault_naming(browser->spot.stop, sheet->match, entry);
    if (fault)
        pl_sheet_add(sheet, PL_STYLE_REMOVED | PL_INK_BOLD, "fault: %s", fault->message);
    if (!browser->spot.scene.is_single)
        add_changes(sheet, entry);
    add_operands(sheet, entry, false);
    add_operands(sheet, entry, true);
    if (strlen(text) > HEADING_BYTES) {
        add_heading(sheet, "in full");
        pl_sheet_add(sheet, PL_STYLE_PLAIN, "  %s", text);
    }
    if (op->attrs && op->attrs->count)
        add_heading(sheet, "attributes");
    add_attributes(sheet, op->attrs, "  ", false);
    if (op->extra && op->extra->count)
        add_heading(sheet, "other keys of the file");
    add_attributes(sheet, op->extra, "  ", true);
    return 0;
}

const pl_view pl_view_details = {
    .name = "details",
    .hints = "[ ] pass  { } pass that changes it  b blame  c code  o graph  q back",
    .needs = PL_NEEDS_OP,
    .wraps = true,
    .fill = fill,
};
