/* Ranks the ops that may have caused wrong values.
 *
 * The search centres on each *first wrong step*: one that is wrong though no step before it is. The
 * cause is that step, or a neighbour whose values are right but now lie elsewhere, or one that is
 * gone. Each candidate gets the weight of the best evidence against it. */
#include "ir/query.h"
#include "judge/blame/blame.h"
#include "judge/blame/clues.h"
#include "judge/blame/cone.h"
#include "match/fields.h"
#include "ops/keys.h"
#include "ops/ops.h"

typedef enum evidence {
    BYSTANDER,       /* new, and upstream of the fault, but right results depend on it too */
    UPSTREAM,        /* new or deleted, and upstream of the fault */
    FIRST_WRONG,     /* the first to give wrong values */
    CHANGED,         /* that, and the pass added or changed it */
    DISPLACES,       /* right values, but it now writes elsewhere, or over another's */
    READS_ELSEWHERE, /* the first wrong step, and its own box or operands changed */
    MISSING,         /* gone, and nothing does its work */
    CONVICTED,       /* the same inputs as before, and another result */
} evidence;

typedef struct candidate {
    pl_site site;
    bool deleted; /* then the site is of the Before side */
    evidence weight;
    const char *role;
    size_t order;
} candidate;

typedef struct search {
    const pl_cone *cone;
    PL_VEC(candidate) candidates;
    bool *walked_before, *walked_after;
} search;

enum { VALUE_CHANGES = PL_CHANGE_OP | PL_CHANGE_WIRING | PL_CHANGE_TENSOR };

static void accuse(search *state, pl_site site, evidence weight, const char *role)
{
    if (site.op)
        PL_PUSH(&state->candidates,
                (candidate){site, false, weight, role, state->candidates.count});
}

static const pl_traced_step *twin_of(const pl_cone *cone, int32_t step)
{
    const int32_t twin = cone->steps[step].twin;
    return twin == PL_NO_STEP ? NULL : &cone->before.steps.at[twin];
}

static const pl_ints *or_zeros(const pl_ints *offset, const pl_ints *like)
{
    return offset ? offset : pl_ints_filled(0, like ? like->count : 0);
}

/* Whether a supplier's box lies where it did, as seen from its reader. Passes may move both. */
static bool keeps_its_place(const pl_cone *cone, int32_t supplier, int32_t reader)
{
    const pl_ints *old_write = twin_of(cone, supplier)->write_offset;
    const pl_ints *new_write = cone->after.steps.at[supplier].write_offset;
    const pl_ints *old_read = or_zeros(twin_of(cone, reader)->read_offset, old_write);
    const pl_ints *new_read = or_zeros(cone->after.steps.at[reader].read_offset, new_write);
    if (!old_write || !new_write || old_write->count != old_read->count ||
        new_write->count != old_write->count || new_read->count != old_read->count)
        return old_write == new_write && old_read == new_read;
    for (int axis = 0; axis < old_write->count; axis++) {
        if ((uint64_t)old_write->at[axis] - (uint64_t)old_read->at[axis] !=
            (uint64_t)new_write->at[axis] - (uint64_t)new_read->at[axis])
            return false;
    }
    return true;
}

static void push_sources(pl_step_numbers *list, const pl_trace *trace, int32_t step)
{
    const pl_traced_step *reader = &trace->steps.at[step];
    for (size_t i = reader->source_count; i > 0; i--)
        PL_PUSH(list, trace->sources.at[reader->first_source + i - 1]);
}

static void accuse_deleted(search *state, pl_site before, evidence weight)
{
    const pl_twins *twins = state->cone->twins;
    const pl_site call = {twins->before->root, before.call};
    if (call.op && !pl_twin_after(twins, call).op)
        before = call;
    PL_PUSH(&state->candidates, (candidate){before, true, weight, NULL, state->candidates.count});
}

/* Atomic stores take over the work of these. */
static bool is_superseded(const pl_twins *twins, const pl_op *op)
{
    return pl_graph_has(twins->after, PL_PROP_ATOMIC_WRITES) &&
           (op->opcode == PL_OP_REDUCE_ACC || op->opcode == PL_OP_ATOMIC_RMW);
}

/* The steps that supplied this one before the pass and no longer run, and theirs in turn. */
static void accuse_lost_suppliers(search *state, int32_t reader, bool starved)
{
    const pl_cone *cone = state->cone;
    /* Tiling replaces every op, so there it means nothing that one is gone. */
    if (cone->twins->tiles)
        return;
    pl_step_numbers work = {0};
    push_sources(&work, &cone->before, cone->steps[reader].twin);
    while (work.count) {
        const int32_t lost = PL_POP(&work);
        if (cone->successor[lost] != PL_NO_STEP || state->walked_before[lost])
            continue;
        state->walked_before[lost] = true;
        const pl_traced_step *step = &cone->before.steps.at[lost];
        const pl_site remains = pl_twin_after(cone->twins, step->site);
        if (remains.op) {
            const bool aliases = pl_op_has_trait(remains.op, PL_MAY_ALIAS) &&
                                 pl_graph_has(cone->twins->after, PL_PROP_ALIASED);
            accuse(state, remains, aliases ? UPSTREAM : MISSING, "now writes nothing");
        } else {
            const bool missed =
                step->computes ? !is_superseded(cone->twins, step->site.op) : starved;
            accuse_deleted(state, step->site, missed ? MISSING : UPSTREAM);
        }
        push_sources(&work, &cone->before, lost);
    }
    PL_VEC_FREE(&work);
}

/* The steps without a twin that lead up to this one. */
static void accuse_new_suppliers(search *state, int32_t reader)
{
    const pl_cone *cone = state->cone;
    pl_step_numbers work = {0};
    push_sources(&work, &cone->after, reader);
    for (size_t next = 0; next < work.count; next++) {
        const int32_t step = work.at[next];
        if (cone->steps[step].standing != PL_STEP_UNSURE || state->walked_after[step])
            continue;
        state->walked_after[step] = true;
        const pl_site site = cone->after.steps.at[step].site;
        if (cone->twins->tiles && pl_move_is_off_the_grid(site.op))
            accuse(state, site, FIRST_WRONG, "off the tile grid");
        else if (cone->steps[step].feeds_right)
            accuse(state, site, BYSTANDER, "fed by");
        else
            accuse(state, site, cone->twins->tiles ? UPSTREAM : CHANGED, "fed by");
        push_sources(&work, &cone->after, step);
    }
    PL_VEC_FREE(&work);
}

static const char *intruder_role(const pl_op *op)
{
    const bool is_plain = !pl_attrs_find(op->attrs, PL_KEY_ATOMIC_ADD);
    PL_EACH_USE (use, op->outputs[0]->producers) {
        if (is_plain && pl_attrs_find(use->op->attrs, PL_KEY_ATOMIC_ADD))
            return "plain store among atomic ones";
    }
    return "overwritten by";
}

/* The suppliers whose values are right. Gives whether the reader's box still fits any of them. */
static bool accuse_displaced_suppliers(search *state, int32_t reader)
{
    const pl_cone *cone = state->cone;
    const pl_traced_step *now = &cone->after.steps.at[reader], *then = twin_of(cone, reader);
    pl_map former = {0};
    bool anchored = false;
    for (size_t i = 0; i < then->source_count; i++) {
        const int32_t supplier = cone->successor[cone->before.sources.at[then->first_source + i]];
        if (supplier == PL_NO_STEP)
            continue;
        pl_map_put_index(&former, (uint64_t)supplier, 0);
        anchored |= keeps_its_place(cone, supplier, reader);
    }
    const bool reader_stays = (anchored || now->read_offset == then->read_offset) &&
                              !pl_site_is_rewired(cone->twins, now->site);
    pl_step_numbers suppliers = {0};
    pl_cone_suppliers(cone, reader, &suppliers);
    for (size_t i = 0; i < suppliers.count; i++) {
        const int32_t supplier = suppliers.at[i];
        const pl_traced_step *step = &cone->after.steps.at[supplier];
        if (cone->steps[supplier].standing != PL_STEP_RIGHT)
            continue;
        const bool moved = step->write_offset != twin_of(cone, supplier)->write_offset;
        const bool intrudes = pl_map_get_index(&former, (uint64_t)supplier) < 0;
        const unsigned changes = pl_twins_changes(cone->twins, step->site, NULL);
        if (moved && (intrudes || !keeps_its_place(cone, supplier, reader)))
            accuse(state, step->site, reader_stays ? DISPLACES : FIRST_WRONG, "misplaced write");
        else if (intrudes && changes)
            accuse(state, step->site, reader_stays ? DISPLACES : UPSTREAM,
                   intruder_role(step->site.op));
        else if (changes || !now->site.op)
            accuse(state, step->site, now->site.op ? UPSTREAM : FIRST_WRONG, "written by");
    }
    PL_VEC_FREE(&suppliers);
    pl_map_release(&former);
    return anchored;
}

/* For a pass that kept the step's op. */
static evidence weigh_twin(const pl_cone *cone, int32_t step, bool anchored)
{
    const pl_traced_step *now = &cone->after.steps.at[step], *then = twin_of(cone, step);
    const unsigned changes = pl_twins_changes(cone->twins, now->site, NULL);
    if (!now->extent) /* the run stopped here */
        return changes & VALUE_CHANGES ? READS_ELSEWHERE : FIRST_WRONG;
    if (pl_digests_agree(now->read, then->read))
        return CONVICTED;
    if ((now->read_offset != then->read_offset && !anchored) || now->extent != then->extent ||
        pl_site_is_rewired(cone->twins, now->site))
        return READS_ELSEWHERE;
    return changes & VALUE_CHANGES ? CHANGED : FIRST_WRONG;
}

static void examine(search *state, int32_t step)
{
    const pl_cone *cone = state->cone;
    const pl_traced_step *now = &cone->after.steps.at[step], *then = twin_of(cone, step);
    const char *role = now->extent ? "first wrong op" : "stops at";
    if (!then) {
        const evidence weight = cone->steps[step].feeds_right ? UPSTREAM : CHANGED;
        accuse(state, now->site, weight, role);
        accuse_new_suppliers(state, step);
        return;
    }
    const bool anchored = accuse_displaced_suppliers(state, step);
    if (now->site.op)
        accuse(state, now->site, weigh_twin(cone, step, anchored), role);
    accuse_new_suppliers(state, step);
    /* A move that is gone explains missing data only if its reader was left as it was. */
    const bool starved =
        now->unsupplied > then->unsupplied || (now->extent && now->extent != then->extent);
    const bool adapted = now->site.op && pl_twins_changes(cone->twins, now->site, NULL) &
                                             (PL_CHANGE_OP | PL_CHANGE_WIRING);
    accuse_lost_suppliers(state, step, starved && !adapted);
}

static int by_weight(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    return a->weight != b->weight ? PL_COMPARE(b->weight, a->weight)
                                  : PL_COMPARE(a->order, b->order);
}

static void add_place(pl_text *text, const char *field, const pl_ints *old, const pl_ints *new)
{
    if (old && new &&old != new)
        pl_text_printf(text, "- %s %s\n+ %s %s\n", field, pl_ints_text(old), field,
                       pl_ints_text(new));
}

/* How the step's boxes differ from its twin's once their symbols have values; NULL if they do not.
 */
static const char *evaluated_changes(const pl_cone *cone, pl_site site)
{
    const int32_t step = pl_trace_step_at(&cone->after, site);
    if (step == PL_NO_STEP || !twin_of(cone, step))
        return NULL;
    const pl_traced_step *now = &cone->after.steps.at[step], *then = twin_of(cone, step);
    pl_text text = {0};
    add_place(&text, "reads at", then->read_offset, now->read_offset);
    add_place(&text, "writes at", then->write_offset, now->write_offset);
    add_place(&text, "valid extent", then->extent, now->extent);
    const char *changes = text.length ? pl_text_intern(&text) : NULL;
    pl_text_release(&text);
    return changes;
}

/* A leaf takes its boxes from its call, so an op that is as it was points at the call's words. */
static bool is_call_at_fault(const pl_cone *cone, pl_site site, const char *evaluated)
{
    const pl_twins *twins = cone->twins;
    const pl_op *twin = site.call ? pl_twin_before(twins, site).op : NULL;
    const bool overruns = site.op == cone->after.run.stopped_at.op && cone->after.run.out_of_bounds;
    if (twins->outlines)
        return twin && twin->name == site.op->name && (evaluated || overruns) &&
               (site.op->move.kind != PL_MOVE_NONE || !pl_twins_changes(twins, site, NULL)) &&
               pl_op_takes_boxes_from_call(site.op, twin);
    if (!site.call || pl_twins_changes(twins, site, NULL) & (PL_CHANGE_OP | PL_CHANGE_WIRING))
        return false;
    return pl_twins_changes(twins, (pl_site){twins->after->root, site.call}, NULL) & VALUE_CHANGES;
}

static void name_candidate(pl_finding *finding, const pl_cone *cone, const candidate *accused)
{
    if (accused->deleted) {
        pl_blame_deleted(finding, accused->site);
        return;
    }
    const char *evaluated = evaluated_changes(cone, accused->site);
    if (!finding->suspect_count && is_call_at_fault(cone, accused->site, evaluated)) {
        const pl_site call = {cone->twins->after->root, accused->site.call};
        pl_blame_site(finding, cone->twins, call, "wrong call")->added = false;
    }
    pl_suspect *suspect = pl_blame_site(finding, cone->twins, accused->site, accused->role);
    if (suspect && !suspect->changes)
        suspect->changes = evaluated;
}

/* Once there is hard evidence, mere neighbours would only be noise. */
static void name_best(pl_finding *finding, search *state)
{
    PL_SORT(&state->candidates, by_weight);
    pl_map named = {0};
    for (size_t i = 0; i < state->candidates.count; i++) {
        const candidate *accused = &state->candidates.at[i];
        if (finding->suspect_count == PL_MAX_SUSPECTS ||
            (state->candidates.at[0].weight >= DISPLACES && accused->weight < FIRST_WRONG))
            break;
        if (!pl_map_get(&named, PL_KEY(accused->site.op)))
            name_candidate(finding, state->cone, accused);
        pl_map_put(&named, PL_KEY(accused->site.op), accused);
    }
    pl_map_release(&named);
}

/* An op that only aliases makes no step, so the cone cannot see that it is gone. */
static void accuse_lost_aliases(search *state)
{
    const pl_twins *twins = state->cone->twins;
    const pl_function *entry = pl_graph_entry(twins->before);
    for (size_t k = 0; k < entry->outcasts.count; k++) {
        PL_EACH_USE (use, entry->outcasts.at[k].tensor->producers) {
            const pl_site site = {entry, use->op};
            if (!pl_twin_after(twins, site).op)
                accuse_deleted(state, site, MISSING);
        }
    }
}

/* Elements that a read drops come from no step, so the cone does not lead to it. Where a
 * source line already dropped some before the pass, it is meant to. */
static void accuse_short_reads(search *state)
{
    const pl_cone *cone = state->cone;
    pl_map lines = {0};
    for (size_t i = 0; i < cone->before.steps.count; i++) {
        const pl_site site = cone->before.steps.at[i].site;
        if (site.op && pl_read_drops_data(site.op))
            pl_map_put(&lines, PL_KEY(pl_op_origin(site.op)), site.op);
    }
    for (size_t i = 0; i < cone->after.steps.count; i++) {
        const pl_site site = cone->after.steps.at[i].site;
        if (site.op && !twin_of(cone, (int32_t)i) && pl_read_drops_data(site.op) &&
            !pl_map_get(&lines, PL_KEY(pl_op_origin(site.op))))
            accuse(state, site, CONVICTED, "reads too little");
    }
    pl_map_release(&lines);
}

/* Whether a tile op does arithmetic that its source line did not. A line with a matmul or another
 * op that is no formula may be tiled into anything. */
static bool is_foreign(const pl_map *formulas, const pl_op *op)
{
    const uint64_t line = PL_KEY(pl_op_origin(op));
    const char *formula = pl_op_info_of(op)->formula;
    return formula && pl_map_get(formulas, line) && !pl_map_get(formulas, pl_hash_mix(line, 0)) &&
           !pl_map_get(formulas, pl_hash_mix(line, PL_KEY(pl_intern(formula))));
}

/* Tiling makes partial results that are new and yet right, and so values can mislead. The form of
 * an op that wrong values pass through is a second witness. */
static void accuse_odd_tiles(search *state)
{
    const pl_cone *cone = state->cone;
    pl_map formulas = {0}, shifted = {0};
    for (size_t i = 0; i < cone->before.steps.count; i++) {
        const pl_traced_step *step = &cone->before.steps.at[i];
        const char *origin = step->site.op ? pl_op_origin(step->site.op) : NULL;
        if (!origin)
            continue;
        const char *formula = pl_op_info_of(step->site.op)->formula;
        const uint64_t line = PL_KEY(origin);
        if (step->computes) {
            pl_map_put(&formulas, line, step);
            pl_map_put(&formulas, pl_hash_mix(line, formula ? PL_KEY(pl_intern(formula)) : 0),
                       step);
        } else if (pl_move_is_off_the_grid(step->site.op) ||
                   step->site.op->opcode == PL_OP_CONCAT) {
            pl_map_put(&shifted, line, step);
        }
    }
    for (size_t i = 0; i < cone->after.steps.count; i++) {
        const pl_site site = cone->after.steps.at[i].site;
        if (!site.op || !cone->steps[i].in_cone || twin_of(cone, (int32_t)i))
            continue;
        if (is_foreign(&formulas, site.op))
            accuse(state, site, READS_ELSEWHERE, "not of its source line");
        else if (pl_op_repeats_a_wide_operand(site.op))
            accuse(state, site, READS_ELSEWHERE, "broadcasts the wrong operand");
        else if (pl_move_is_off_the_grid(site.op) &&
                 !pl_map_get(&shifted, PL_KEY(pl_op_origin(site.op))))
            accuse(state, site, CHANGED, "off the tile grid");
    }
    if (!cone->before.run.unwritten.tensor)
        accuse(state, cone->after.run.unwritten.reader, FIRST_WRONG, "reads what nothing wrote");
    pl_map_release(&formulas);
    pl_map_release(&shifted);
}

void pl_blame_values(pl_finding *finding, const pl_twins *twins, const pl_environment *environment)
{
    pl_cone cone;
    if (pl_cone_build(&cone, twins, environment)) {
        search state = {.cone = &cone,
                        .walked_before = PL_NEW(bool, cone.before.steps.count),
                        .walked_after = PL_NEW(bool, cone.after.steps.count)};
        if (twins->tiles)
            accuse_odd_tiles(&state);
        const int32_t last = (int32_t)cone.after.steps.count - 1;
        for (int32_t i = 0; i <= last; i++) {
            const pl_cone_step *step = &cone.steps[i];
            if (step->in_cone && step->standing == PL_STEP_WRONG && !step->inherits)
                examine(&state, i);
        }
        const pl_run *run = &cone.after.run;
        accuse(&state, run->stopped_at,
               twins->tiles && run->out_of_bounds ? DISPLACES : FIRST_WRONG, "stops at");
        accuse_short_reads(&state);
        if (!state.candidates.count)
            accuse_lost_aliases(&state);
        name_best(finding, &state);
        PL_VEC_FREE(&state.candidates);
        free(state.walked_before);
        free(state.walked_after);
    }
    pl_cone_release(&cone);
}
