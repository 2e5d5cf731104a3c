#include "diff/pattern.h"

#include "ops/ops.h"
#include "text/lines.h"

/* Up to this many ops are written as nested calls. */
enum { MOST_NESTED = 4, MOST_NAMED = 7 };

void pl_tally_add(pl_tally *tally, const char *name)
{
    int64_t index = pl_map_get_index(&tally->by_name, PL_KEY(name));
    if (index < 0 || !tally->rows.at) {
        index = (int64_t)tally->rows.count;
        pl_map_put_index(&tally->by_name, PL_KEY(name), index);
        PL_PUSH(&tally->rows, (struct pl_tally_row){name, 0});
    }
    tally->rows.at[index].count++;
}

static int commonest_first(const void *left, const void *right)
{
    const struct pl_tally_row *a = left, *b = right;
    return a->count != b->count ? PL_COMPARE(b->count, a->count) : strcmp(a->name, b->name);
}

const char *pl_tally_finish(pl_tally *tally, bool with_counts, size_t limit)
{
    PL_SORT(&tally->rows, commonest_first);
    pl_text text = {0};
    for (size_t i = 0; i < PL_MIN(tally->rows.count, limit); i++) {
        pl_text_add(&text, i ? ", " : "");
        if (with_counts)
            pl_text_printf(&text, "%s ", pl_count_text(tally->rows.at[i].count));
        pl_text_add(&text, tally->rows.at[i].name);
    }
    pl_text_add(&text, tally->rows.count > limit ? ", ..." : "");
    PL_VEC_FREE(&tally->rows);
    pl_map_release(&tally->by_name);
    *tally = (pl_tally){0};
    return pl_text_intern(&text);
}

const char *pl_opcode_counts(const pl_match_ops *ops, size_t limit)
{
    pl_tally tally = {0};
    for (size_t i = 0; i < ops->count; i++)
        pl_tally_add(&tally, ops->at[i]->op->name);
    return pl_tally_finish(&tally, true, limit);
}

bool pl_rewrite_edits(const pl_match *match, const pl_match_rewrite *rewrite,
                      const pl_match_op *entry)
{
    if (!entry->twin || entry->twin->part != entry->part->twin)
        return true;
    for (const pl_match_link *link = entry->twin->rewrites; link; link = link->next)
        if (&match->rewrites.at[link->rewrite] == rewrite)
            return true;
    return false;
}

static bool feeds(const pl_match_op *producer, const pl_match_op *consumer, int input)
{
    for (int i = 0; i < producer->op->output_count; i++)
        if (producer->op->outputs[i] == consumer->op->inputs[input])
            return true;
    return false;
}

/* Producers come first, so each op's text is made of earlier ones. */
static const char *nested_text(const pl_match_ops *ops)
{
    const char *texts[MOST_NESTED];
    bool used[MOST_NESTED] = {false};
    for (size_t i = 0; i < ops->count; i++) {
        pl_text text = {0};
        for (int input = 0; input < ops->at[i]->op->input_count; input++) {
            for (size_t k = 0; k < i; k++) {
                if (!used[k] && feeds(ops->at[k], ops->at[i], input)) {
                    pl_text_printf(&text, "%s%s", text.length ? ", " : "", texts[k]);
                    used[k] = true;
                }
            }
        }
        const char *name = ops->at[i]->op->name;
        texts[i] = text.length ? pl_intern_format("%s(%s)", name, text.chars) : name;
        pl_text_release(&text);
    }
    pl_tally roots = {0};
    for (size_t i = 0; i < ops->count; i++)
        if (!used[i])
            pl_tally_add(&roots, texts[i]);
    bool several = roots.rows.count > 1 || roots.rows.at[0].count > 1;
    const char *text = pl_tally_finish(&roots, false, MOST_NESTED);
    return several ? pl_intern_format("{%s}", text) : text;
}

static const char *opcode_set(const pl_match_ops *ops)
{
    pl_tally names = {0};
    for (size_t i = 0; i < ops->count; i++)
        if (pl_map_get_index(&names.by_name, PL_KEY(ops->at[i]->op->name)) < 0)
            pl_tally_add(&names, ops->at[i]->op->name);
    return pl_intern_format("{%s}", pl_tally_finish(&names, false, MOST_NAMED));
}

/* NULL if there are no such ops. Constants are left out, unless they are all there is. */
static const char *side_text(const pl_match *match, const pl_match_rewrite *rewrite, pl_side side,
                             bool edited)
{
    pl_match_ops ops = {0};
    for (int constants = 0; constants < 2 && !ops.count; constants++) {
        for (size_t i = 0; i < rewrite->ops[side].count; i++) {
            pl_match_op *entry = rewrite->ops[side].at[i];
            if (pl_rewrite_edits(match, rewrite, entry) == edited &&
                (constants || entry->op->opcode != PL_OP_CONSTANT))
                PL_PUSH(&ops, entry);
        }
    }
    const char *text = !ops.count                 ? NULL
                       : ops.count <= MOST_NESTED ? nested_text(&ops)
                                                  : opcode_set(&ops);
    PL_VEC_FREE(&ops);
    return text;
}

const char *pl_rewrite_pattern(const pl_match *match, const pl_match_rewrite *rewrite)
{
    const char *before = side_text(match, rewrite, PL_BEFORE, true);
    const char *after = side_text(match, rewrite, PL_AFTER, true);
    if (before && after)
        return pl_intern_format("%s -> %s", before, after);
    const char *kept = side_text(match, rewrite, before ? PL_AFTER : PL_BEFORE, false);
    if (before)
        return kept && !pl_op_has_trait(rewrite->ops[PL_BEFORE].at[0]->op, PL_SYNCS)
                   ? pl_intern_format("%s merged into another %s", before, kept)
                   : pl_intern_format("%s removed", before);
    if (kept && kept == after)
        return pl_intern_format("%s duplicated", after);
    return pl_intern_format("%s added", after);
}
