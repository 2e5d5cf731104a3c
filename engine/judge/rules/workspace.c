/* The DDR buffers of a ROOT that share workspace bytes. Calls start as soon as their inputs are
 * ready, so list order protects nothing: every call that touches the older buffer must be an
 * ancestor of every call that writes the newer. That is transitive, so a buffer is compared only
 * with those that held its bytes last. */
#include "ir/query.h"
#include "judge/rules/ancestry.h"
#include "judge/rules/rule.h"
#include "judge/rules/segments.h"
#include "ops/ops.h"

typedef struct buffer {
    const pl_tensor *tensor; /* the first on it */
    pl_op_list users, writers;
    const struct buffer *compared_with;
} buffer;

typedef struct handover {
    const buffer *older, *newer;
} handover;

typedef struct workspace {
    pl_rule_context *cx;
    PL_VEC(buffer) buffers; /* in order of first use */
    pl_map by_magic;
    PL_VEC(handover) handovers;
} workspace;

static pl_range bytes_of(const pl_tensor *tensor)
{
    const pl_range start =
        pl_range_in_plane((pl_range){tensor->storage.start, tensor->storage.length}, 0);
    return (pl_range){start.start, start.start + start.end};
}

static const char *place_text(const pl_tensor *tensor)
{
    const pl_range bytes = bytes_of(tensor);
    return pl_intern_format("%%%lld at [%lld, %lld)", (long long)tensor->magic,
                            (long long)bytes.start, (long long)bytes.end);
}

static int64_t needed_bytes(const pl_tensor *tensor)
{
    return tensor->raw->shape ? pl_raw_bytes(tensor->raw) : -1;
}

static void add_once(pl_op_list *calls, pl_op *call)
{
    if (!calls->count || calls->at[calls->count - 1] != call)
        PL_PUSH(calls, call);
}

static void record_use(workspace *space, pl_op *call, const pl_tensor *tensor, bool writes)
{
    if (!tensor->storage.assigned)
        return;
    const uint64_t key = (uint64_t)pl_raw_buffer(tensor->raw);
    if (!space->buffers.at || pl_map_get_index(&space->by_magic, key) < 0) {
        pl_map_put_index(&space->by_magic, key, (int64_t)space->buffers.count);
        PL_PUSH(&space->buffers, (buffer){.tensor = tensor});
        if (tensor->storage.start < 0 || tensor->storage.length < needed_bytes(tensor))
            pl_rule_fail(space->cx, PL_KIND_CAPACITY, call,
                         "%s of the workspace cannot hold its %lld bytes", place_text(tensor),
                         (long long)needed_bytes(tensor));
    }
    buffer *owner = &space->buffers.at[pl_map_get_index(&space->by_magic, key)];
    add_once(&owner->users, call);
    if (writes)
        add_once(&owner->writers, call);
}

static void find_handovers(workspace *space)
{
    pl_segments segments = {0};
    for (size_t i = 0; i < space->buffers.count; i++)
        pl_segments_add(&segments, bytes_of(space->buffers.at[i].tensor));
    pl_segments_seal(&segments);
    buffer **holder = PL_NEW(buffer *, segments.count);
    for (size_t i = 0; i < space->buffers.count; i++) {
        buffer *newer = &space->buffers.at[i];
        const pl_range run = pl_segments_of(&segments, bytes_of(newer->tensor));
        for (int64_t segment = run.start; segment < run.end; segment++) {
            buffer *older = holder[segment];
            holder[segment] = newer;
            if (older && older->compared_with != newer) {
                older->compared_with = newer;
                PL_PUSH(&space->handovers, (handover){older, newer});
            }
        }
    }
    free((void *)holder);
    PL_VEC_FREE(&segments);
}

static bool is_on(const pl_tensor *tensor, const buffer *owner)
{
    return pl_raw_buffer(tensor->raw) == pl_raw_buffer(owner->tensor->raw);
}

/* Whether the call's leaf still touches the older buffer once it has begun to write the newer. */
static bool overwrites_own_operand(const pl_graph *graph, const pl_op *call, handover pair)
{
    const pl_function *leaf = pl_graph_leaf(graph, call->call.callee);
    if (!leaf || leaf->incasts.count != (size_t)call->input_count ||
        leaf->outcasts.count != (size_t)call->output_count)
        return false;
    enum { OLDER = 1, NEWER };
    char *side = PL_NEW(char, leaf->tensors.count);
    bool writes_both = false;
    for (int i = 0; i < call->input_count; i++) {
        if (is_on(call->inputs[i], pair.older))
            side[leaf->incasts.at[i].tensor->slot] = OLDER;
    }
    for (int i = 0; i < call->output_count; i++) {
        writes_both |= is_on(call->outputs[i], pair.older);
        if (is_on(call->outputs[i], pair.newer))
            side[leaf->outcasts.at[i].tensor->slot] = NEWER;
    }
    bool written = false, clash = writes_both;
    PL_EACH_OP (op, leaf) {
        if (pl_op_has_trait(op, PL_MAY_ALIAS) || pl_op_in_family(op, PL_FAMILY_MARKER))
            continue;
        for (int i = 0; i < op->output_count; i++)
            written |= side[op->outputs[i]->slot] == NEWER;
        for (int i = 0; i < op->input_count; i++)
            clash |= written && side[op->inputs[i]->slot] == OLDER;
    }
    free(side);
    return clash;
}

/* PyPTO lets a call's outputs reuse the storage of its input, and does not dump where in it. */
static bool may_lie_side_by_side(handover pair)
{
    const pl_storage a = pair.older->tensor->storage, b = pair.newer->tensor->storage;
    const int64_t older = needed_bytes(pair.older->tensor),
                  newer = needed_bytes(pair.newer->tensor);
    return a.id == b.id && a.start == b.start && a.length == b.length && older >= 0 && newer >= 0 &&
           older <= a.length && newer <= a.length - older && pair.older->writers.count &&
           pair.newer->writers.count && pair.older->writers.at[0] == pair.newer->writers.at[0];
}

/* Given the ancestry, only the older buffer's last user can also write the newer. */
static bool shares_a_call(handover pair)
{
    const pl_op *last_user = pair.older->users.at[pair.older->users.count - 1];
    return pair.newer->writers.count && pair.newer->writers.at[0] == last_user;
}

/* A call may then replace each element by its successor, tile by tile. */
static bool coincide(handover pair)
{
    const pl_tensor *a = pair.older->tensor, *b = pair.newer->tensor;
    const pl_op_list *writers = &pair.older->writers;
    if (writers->count && writers->at[writers->count - 1] == pair.newer->writers.at[0])
        return false;
    return a->storage.start == b->storage.start && a->raw->shape == b->raw->shape &&
           a->raw->dtype == b->raw->dtype;
}

static void judge_handover(workspace *space, handover pair, const pl_precedence *claim)
{
    pl_rule_context *cx = space->cx;
    const pl_op *user = claim->stray_earlier, *writer = claim->stray_later;
    if (!user && shares_a_call(pair) &&
        overwrites_own_operand(cx->graph, pair.newer->writers.at[0], pair))
        user = writer = pair.newer->writers.at[0];
    if (!user || may_lie_side_by_side(pair))
        return;
    if (user == writer && coincide(pair)) {
        pl_finding_add(&cx->findings->warnings, PL_KIND_WORKSPACE,
                       "!%lld CALL reads %s after it has begun to overwrite it in place",
                       (long long)user->magic, place_text(pair.older->tensor));
        return;
    }
    pl_finding *finding = pl_rule_fail(
        cx, PL_KIND_WORKSPACE, NULL, "%s of the workspace may be written while %s is still in use",
        place_text(pair.newer->tensor), place_text(pair.older->tensor));
    pl_finding_blame(finding, cx->function, writer, "overwritten by");
    if (user != writer)
        pl_finding_blame(finding, cx->function, user, "not waited for");
}

/* All the handovers from one buffer, or all those to it, as one claim. */
typedef struct bundle {
    size_t claim;      /* counted from 1 */
    pl_op_list others; /* the calls on the other side */
} bundle;

/* The side with more calls leads, so that they are listed once however many buffers it meets. */
static bool older_leads(handover pair)
{
    return pair.older->users.count >= pair.newer->writers.count;
}

static bundle *bundle_of(const workspace *space, bundle *bundles, handover pair)
{
    const bool older = older_leads(pair);
    return &bundles[2 * ((older ? pair.older : pair.newer) - space->buffers.at) + older];
}

/* Leaves only the handovers of bundles that do not hold as a whole. */
static void drop_sound_handovers(workspace *space, const pl_op_list *order)
{
    bundle *bundles = PL_NEW(bundle, 2 * space->buffers.count);
    PL_VEC(pl_precedence) claims = {0};
    for (size_t i = 0; i < space->handovers.count; i++) {
        const handover pair = space->handovers.at[i];
        bundle *group = bundle_of(space, bundles, pair);
        pl_precedence claim = {.earlier = &pair.older->users, .later = &pair.newer->writers};
        const pl_op_list **side = older_leads(pair) ? &claim.later : &claim.earlier;
        for (size_t k = 0; k < (*side)->count; k++)
            add_once(&group->others, (*side)->at[k]);
        *side = &group->others;
        if (!group->claim) {
            PL_PUSH(&claims, claim);
            group->claim = claims.count;
        }
    }
    pl_precedences_settle(space->cx->function, order, claims.at, claims.count);
    size_t kept = 0;
    for (size_t i = 0; claims.at && i < space->handovers.count; i++) {
        const handover pair = space->handovers.at[i];
        if (claims.at[bundle_of(space, bundles, pair)->claim - 1].stray_later ||
            shares_a_call(pair))
            space->handovers.at[kept++] = pair;
    }
    space->handovers.count = kept;
    for (size_t i = 0; i < 2 * space->buffers.count; i++)
        PL_VEC_FREE(&bundles[i].others);
    free(bundles);
    PL_VEC_FREE(&claims);
}

static void check_handovers(workspace *space, const pl_op_list *order)
{
    find_handovers(space);
    drop_sound_handovers(space, order);
    pl_precedence *claims = PL_NEW(pl_precedence, space->handovers.count);
    for (size_t i = 0; i < space->handovers.count; i++) {
        const handover pair = space->handovers.at[i];
        claims[i] = (pl_precedence){.earlier = &pair.older->users, .later = &pair.newer->writers};
    }
    pl_precedences_settle(space->cx->function, order, claims, space->handovers.count);
    for (size_t i = 0; i < space->handovers.count; i++)
        judge_handover(space, space->handovers.at[i], &claims[i]);
    free(claims);
}

void pl_check_workspace(pl_rule_context *cx)
{
    if (cx->function != cx->graph->root) {
        if (!pl_leaf_has_addresses(cx->function))
            pl_rule_give_up(cx,
                            "the snapshot holds no addresses, so the workspace was not checked");
        return;
    }
    workspace space = {.cx = cx};
    pl_op_list order = {0};
    /* A cycle is the structural rules' to report. */
    if (pl_function_order(cx->function, &order, NULL, NULL) == PL_OK) {
        for (size_t at = 0; at < order.count; at++) {
            pl_op *call = order.at[at];
            for (int i = 0; i < call->input_count; i++)
                record_use(&space, call, call->inputs[i], false);
            for (int i = 0; i < call->output_count; i++)
                record_use(&space, call, call->outputs[i], true);
        }
        check_handovers(&space, &order);
    }
    for (size_t i = 0; i < space.buffers.count; i++) {
        PL_VEC_FREE(&space.buffers.at[i].users);
        PL_VEC_FREE(&space.buffers.at[i].writers);
    }
    PL_VEC_FREE(&space.buffers);
    PL_VEC_FREE(&space.handovers);
    pl_map_release(&space.by_magic);
    PL_VEC_FREE(&order);
}
