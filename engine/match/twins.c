/* What changed between twins. Tensor magics, buffers, subgraphs and the like only tell things
 * apart, so the pairs first vote on which number became which. Those that disagree with the result
 * were really rewired or regrouped; the others were at most renumbered. */
#include "match/stages.h"

#include <inttypes.h>

/* A tensor is what its name says, else what its producer makes, and only last what is read. */
enum { READER_WEIGHT = 1, WRITER_WEIGHT = 1 << 16 };
#define NAME_WEIGHT ((int64_t)1 << 44)

/* The running majority for one number of the Before side. */
typedef struct ballot {
    pl_number_kind kind;
    int64_t before, after, lead;
} ballot;

typedef struct election {
    pl_match *match;
    const pl_match_part *part; /* of the After side; numbers are local to a function */
    PL_VEC(ballot) ballots;
    pl_map by_before, by_after;
    bool contested;
} election;

static uint64_t number_key(pl_number_kind kind, int64_t number)
{
    return pl_hash_mix(kind == PL_NUMBER_INPUT ? PL_NUMBER_OUTPUT : kind, (uint64_t)number);
}

static uint64_t regrouping_key(const pl_match *match, const pl_match_part *part,
                               pl_number_kind kind, int64_t before, int64_t after)
{
    uint64_t key = pl_hash_mix(number_key(kind, before), (uint64_t)after);
    return pl_hash_mix(key, (uint64_t)(part - match->parts[PL_AFTER]));
}

static void cast_vote(election *vote, pl_number_kind kind, int64_t before, int64_t after,
                      int64_t weight)
{
    uint64_t key = number_key(kind, before);
    int64_t index = pl_map_get_index(&vote->by_before, key);
    if (index < 0 || !vote->ballots.at) {
        pl_map_put_index(&vote->by_before, key, (int64_t)vote->ballots.count);
        PL_PUSH(&vote->ballots, (ballot){kind, before, after, weight});
        return;
    }
    ballot *box = &vote->ballots.at[index];
    vote->contested |= box->after != after;
    box->lead += box->after == after ? weight : -weight;
    if (box->lead < 0 || (box->lead == 0 && after == before)) {
        box->after = after;
        box->lead = -box->lead;
    }
}

static bool collect(void *context, pl_number_kind kind, int64_t before, int64_t after)
{
    cast_vote(context, kind, before, after,
              kind == PL_NUMBER_OUTPUT ? WRITER_WEIGHT : READER_WEIGHT);
    return true;
}

/* Of several numbers that claim one, the strongest keeps it; on a tie, the one that had it. */
static void settle_claims(election *vote)
{
    for (size_t i = 0; i < vote->ballots.count; i++) {
        const ballot *claim = &vote->ballots.at[i];
        uint64_t key = number_key(claim->kind, claim->after);
        const ballot *rival = pl_map_get(&vote->by_after, key);
        vote->contested |= rival != NULL;
        if (!rival || claim->lead > rival->lead ||
            (claim->lead == rival->lead && claim->before == claim->after))
            pl_map_put(&vote->by_after, key, claim);
    }
}

static bool judge(void *context, pl_number_kind kind, int64_t before, int64_t after)
{
    election *vote = context;
    const ballot *winner = pl_map_get(&vote->by_after, number_key(kind, after));
    if (winner && winner->before == before)
        return true;
    pl_map_put_index(&vote->match->regrouped,
                     regrouping_key(vote->match, vote->part, kind, before, after), 0);
    return false;
}

static void vote_by_name(election *vote)
{
    const pl_match *match = vote->match;
    const pl_match_part *part = vote->part;
    pl_port_pairs ports = {0};
    if (part->twin)
        pl_match_ports(part->twin->function, part->function, &ports, NULL);
    /* A leaf may list one tensor many times, which must not add up past the range. */
    for (size_t i = 0; i < ports.count; i++)
        cast_vote(vote, PL_NUMBER_OUTPUT, ports.at[i].tensor[PL_BEFORE]->magic,
                  ports.at[i].tensor[PL_AFTER]->magic, NAME_WEIGHT / (int64_t)ports.count);
    PL_VEC_FREE(&ports);
    for (size_t i = 1; part == match->parts[PL_AFTER] && i < match->part_count[PL_AFTER]; i++)
        if (part[i].twin)
            cast_vote(vote, PL_NUMBER_CALLEE, (int64_t)part[i].twin->function->hash,
                      (int64_t)part[i].function->hash, NAME_WEIGHT);
}

static void compare_all(const pl_match_part *part, const pl_numbering *numbering)
{
    for (pl_match_op *entry = part->ops; entry < part->ops + part->count; entry++)
        if (entry->twin)
            entry->changes = entry->twin->changes =
                pl_op_changes_under(numbering, entry->twin->op, entry->op, NULL);
}

static void compare_fields(pl_match *match, const pl_match_part *part)
{
    election vote = {.match = match, .part = part};
    pl_numbering numbering = {collect, &vote, match->mode == PL_MATCH_SAME_RUN};
    vote_by_name(&vote);
    compare_all(part, &numbering);
    settle_claims(&vote);
    numbering.same = judge;
    if (vote.contested)
        compare_all(part, &numbering);
    PL_VEC_FREE(&vote.ballots);
    pl_map_release(&vote.by_before);
    pl_map_release(&vote.by_after);
}

/* The fewest ops that must have moved: all but a longest run that kept its order. */
static void mark_moved(const pl_match_part *part)
{
    pl_match_op **tails = PL_NEW(pl_match_op *, part->count + 1);
    pl_match_op **previous = PL_NEW(pl_match_op *, part->count + 1);
    size_t length = 0;
    for (pl_match_op *entry = part->ops; entry < part->ops + part->count; entry++) {
        if (!entry->twin || entry->twin->part != part->twin)
            continue;
        size_t low = 0, high = length;
        while (low < high) {
            size_t middle = (low + high) / 2;
            if (tails[middle]->twin < entry->twin)
                low = middle + 1;
            else
                high = middle;
        }
        previous[entry - part->ops] = low ? tails[low - 1] : NULL;
        tails[low] = entry;
        length = PL_MAX(length, low + 1);
        entry->moved = true;
    }
    for (pl_match_op *kept = length ? tails[length - 1] : NULL; kept;
         kept = previous[kept - part->ops])
        kept->moved = false;
    for (pl_match_op *entry = part->ops; entry < part->ops + part->count; entry++) {
        if (entry->moved && entry->twin) {
            entry->twin->moved = true;
            entry->twin->changes = entry->changes |= PL_CHANGE_PLACE;
        }
    }
    free(tails);
    free(previous);
}

void pl_match_compare_twins(pl_match *match)
{
    bool scheduled = pl_graph_has(match->graph[PL_AFTER], PL_PROP_SCHEDULED);
    for (size_t i = 0; i < match->part_count[PL_AFTER]; i++) {
        const pl_match_part *part = &match->parts[PL_AFTER][i];
        if (match->mode == PL_MATCH_SAME_RUN && part->twin &&
            part->twin->function == part->function)
            continue;
        compare_fields(match, part);
        if (scheduled && part->function->level == PL_LEVEL_LEAF)
            mark_moved(part);
    }
}

typedef struct result {
    const pl_match *match;
    const pl_match_part *part;
} result;

static bool recall(void *context, pl_number_kind kind, int64_t before, int64_t after)
{
    const result *of = context;
    return pl_map_get_index(&of->match->regrouped,
                            regrouping_key(of->match, of->part, kind, before, after)) < 0;
}

/* An op that passed only markers keeps its step, so then its line is given too. */
static const char *step_text(const pl_match_op *entry)
{
    return entry->step != entry->twin->step
               ? pl_intern_format("%d", entry->step)
               : pl_intern_format("%d (line %td)", entry->step, entry - entry->part->ops + 1);
}

void pl_match_changes(const pl_match *match, const pl_match_op *entry, pl_change_list *changes)
{
    if (!entry->changes)
        return;
    const pl_match_op *after = entry->part->side == PL_AFTER ? entry : entry->twin;
    if (after->moved) {
        const char *field = pl_intern("step");
        PL_PUSH(changes, (pl_change){PL_CHANGE_PLACE, field, field, step_text(after->twin),
                                     step_text(after)});
    }
    result of = {match, after->part};
    pl_numbering numbering = {recall, &of, match->mode == PL_MATCH_SAME_RUN};
    pl_op_changes_under(&numbering, after->twin->op, after->op, changes);
}
