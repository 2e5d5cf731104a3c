/* An op that was only inserted replaces nothing, but it serves an op that stays: a load serves its
 * reader, and a flag the two ops that it orders. Where lineage is missing, this finds that host. */
#include "match/stages.h"

#include "ops/ops.h"

typedef struct walker {
    pl_match *match;
    pl_match_op *last_on_pipe[PL_PIPE_UNKNOWN + 1];
    pl_map rewrite_by_flag;
    PL_VEC(size_t) waiting; /* rewrites that serve the next op */
} walker;

static void add_host(pl_match *match, size_t rewrite, const pl_match_op *host)
{
    if (host && host->twin)
        pl_match_join(match, rewrite, host->twin);
}

static void place_sync(walker *w, pl_match_op *entry)
{
    const pl_op *op = entry->op;
    bool sets = op->opcode == PL_OP_SYNC_SRC, waits = op->opcode == PL_OP_SYNC_DST;
    uint64_t flag = pl_sync_key(op->sync);
    int64_t earlier = waits ? pl_map_get_index(&w->rewrite_by_flag, flag) : -1;
    bool awaited = earlier >= 0 && w->match->rewrites.at[earlier].ops[entry->part->side].count == 1;
    size_t rewrite = awaited ? (size_t)earlier : pl_match_start_rewrite(w->match, NULL);
    pl_match_join(w->match, rewrite, entry);
    if (!sets) {
        PL_PUSH(&w->waiting, rewrite);
        return;
    }
    pl_map_put_index(&w->rewrite_by_flag, flag, (int64_t)rewrite);
    if ((unsigned)op->sync.setter <= PL_PIPE_UNKNOWN)
        add_host(w->match, rewrite, w->last_on_pipe[op->sync.setter]);
}

void pl_match_place_syncs(pl_match *match, const pl_match_part *part)
{
    walker w = {.match = match};
    for (pl_match_op *entry = part->ops; entry < part->ops + part->count; entry++) {
        if (pl_op_has_trait(entry->op, PL_SYNCS) && !entry->twin && !entry->rewrites)
            place_sync(&w, entry);
        if (pl_op_in_family(entry->op, PL_FAMILY_MARKER))
            continue;
        w.last_on_pipe[pl_op_pipe(entry->op)] = entry;
        while (w.waiting.count)
            add_host(match, PL_POP(&w.waiting), entry);
    }
    pl_map_release(&w.rewrite_by_flag);
    PL_VEC_FREE(&w.waiting);
}

static const pl_match_op *lasting_namesake(const pl_match_op *entry, const pl_uses *uses)
{
    enum { MOST_USERS = 8 };
    const pl_match_op *found = NULL;
    int seen = 0;
    for (const pl_use *use = uses->first; use && seen++ < MOST_USERS; use = use->next) {
        const pl_match_op *user = pl_match_beside(entry, use->op);
        if (user->twin && pl_same_origin(user->op, entry->op) &&
            (!found || user->twin < found->twin))
            found = user;
    }
    return found;
}

static void add_neighbouring_hosts(pl_match *match, size_t rewrite, const pl_match_op *entry)
{
    const pl_op *op = entry->op;
    if (entry->twin || !op->input_count || !op->output_count ||
        (!op->source.node && !op->source.file))
        return;
    add_host(match, rewrite, lasting_namesake(entry, &op->outputs[0]->consumers));
    add_host(match, rewrite, lasting_namesake(entry, &op->inputs[0]->producers));
}

void pl_match_find_hosts(pl_match *match)
{
    for (size_t i = 0; i < match->rewrites.count; i++) {
        const pl_match_ops *ops = match->rewrites.at[i].ops;
        bool inserts = ops[PL_BEFORE].count == 0;
        for (size_t k = 0; inserts && k < ops[PL_AFTER].count; k++)
            add_neighbouring_hosts(match, i, ops[PL_AFTER].at[k]);
    }
}
