/* Every op gets a stage, which grows along each edge through DDR and never falls along an on-chip
 * one. A subgraph is made of ops of one stage, so no cycle can arise and none is searched for.
 * Within a stage, ops joined by on-chip tensors form a cluster. A large cluster is cut along a
 * topological order, and small ones of the same form are bundled. Near-linear time. */
#include "tile/grouping.h"

#include "ops/ops.h"
#include "tile/engine.h"
#include "tile/moves.h"
#include "tile/tiling.h"

enum {
    MOST_ON_CHIP_READERS = 64, /* a tile with more would tie unrelated rows into one cluster */
    MOST_BUNDLED_CLUSTERS = 8,
    MOST_BUNDLED_OPS = 64,
};

typedef struct group {
    int stage, number;
    int ops, clusters;
    int64_t l1_bytes;
} group;

/* By op slot. */
typedef struct node {
    int stage;
    bool visited;
    struct node *leader; /* of its cluster, through further leaders; NULL for the leader itself */
    group *group;
    /* Of the whole cluster, on its leader. */
    int ops;
    int64_t l1_bytes;
    uint64_t form;
    group *open;
} node;

typedef struct grouper {
    pl_pass_context *cx;
    node *nodes;
    PL_VEC(group *) groups;
    pl_map bundle_by_form;
} grouper;

bool pl_op_is_load(const pl_op *op)
{
    return op->output_count == 1 && pl_tensor_is_on_chip(op->outputs[0]) &&
           op->outputs[0]->consumers.count > 0 &&
           (op->input_count == 0 || !pl_tensor_is_on_chip(op->inputs[0]));
}

static bool is_grouped(const pl_op *op)
{
    return op->opcode != PL_OP_CONSTANT && !pl_op_is_load(op);
}

/* The grouped op that made an on-chip tensor, or NULL. */
static pl_op *maker_of(const pl_tensor *tensor)
{
    pl_op *producer = pl_tensor_is_on_chip(tensor) ? pl_tensor_producer(tensor) : NULL;
    return producer && is_grouped(producer) ? producer : NULL;
}

/* For a store, the op that it must stay with; else NULL. */
static pl_op *stored_op(const pl_op *op)
{
    return op->input_count == 1 && op->output_count == 1 && !pl_tensor_is_on_chip(op->outputs[0])
               ? maker_of(op->inputs[0])
               : NULL;
}

static bool is_widely_read(const pl_tensor *tensor)
{
    return tensor->consumers.count > MOST_ON_CHIP_READERS;
}

/* The earliest stages. An op that keeps its order gets a stage to itself, between all that precede
 * it in the list and all that follow. */
static void stage_early(grouper *grouping, const pl_function *function)
{
    int *ready = PL_ARENA_NEW(&grouping->cx->scratch, int, function->tensors.count);
    int lowest = 0, highest = 0;
    PL_EACH_OP (op, function) {
        int stage = op->opcode == PL_OP_CONSTANT ? -1 : lowest;
        for (int i = 0; i < op->input_count; i++)
            stage = PL_MAX(stage, ready[op->inputs[i]->slot]);
        if (stored_op(op)) {
            stage = grouping->nodes[stored_op(op)->slot].stage;
        } else if (is_grouped(op) && pl_op_keeps_order(op)) {
            stage = PL_MAX(stage, highest + 1);
            lowest = stage + 1;
        }
        grouping->nodes[op->slot].stage = stage;
        highest = PL_MAX(highest, stage);
        for (int i = 0; i < op->output_count; i++) {
            const pl_tensor *output = op->outputs[i];
            const bool waits =
                !pl_tensor_is_on_chip(output) || (is_grouped(op) && is_widely_read(output));
            ready[output->slot] = PL_MAX(ready[output->slot], stage + waits);
        }
    }
}

/* Moves each op down to its first reader, so that its result need not wait in DDR. This also brings
 * the whole chain of a matmul tile into one stage. */
static void stage_late(grouper *grouping, const pl_function *function)
{
    for (const pl_op *op = function->last_op; op; op = op->previous) {
        const pl_tensor *result = op->output_count == 1 ? op->outputs[0] : NULL;
        if (!result || !maker_of(result) || !result->consumers.count || is_widely_read(result))
            continue;
        int stage = INT32_MAX;
        PL_EACH_USE (use, result->consumers)
            stage = PL_MIN(stage, grouping->nodes[use->op->slot].stage);
        grouping->nodes[op->slot].stage = stage;
    }
}

static node *leader_of(node *member)
{
    for (; member->leader; member = member->leader)
        if (member->leader->leader)
            member->leader = member->leader->leader;
    return member;
}

/* The maker of that input, if it is in the op's stage. */
static pl_op *neighbour(const grouper *grouping, const pl_op *op, int index)
{
    pl_op *maker = maker_of(op->inputs[index]);
    return maker && grouping->nodes[maker->slot].stage == grouping->nodes[op->slot].stage ? maker
                                                                                          : NULL;
}

static void join_clusters(grouper *grouping, const pl_function *function)
{
    PL_EACH_OP (op, function) {
        for (int i = 0; i < op->input_count; i++) {
            const pl_op *maker = neighbour(grouping, op, i);
            if (!maker)
                continue;
            node *earlier = leader_of(&grouping->nodes[maker->slot]);
            node *later = leader_of(&grouping->nodes[op->slot]);
            if (earlier != later)
                later->leader = earlier;
        }
    }
}

/* An accumulator comes before the operands that are added to it. */
static pl_op *unvisited_neighbour(const grouper *grouping, const pl_op *op)
{
    const int first = op->opcode == PL_OP_A_MULACC_B ? 2 : 0;
    for (int i = 0; i < op->input_count; i++) {
        pl_op *maker = neighbour(grouping, op, (first + i) % op->input_count);
        if (maker && !grouping->nodes[maker->slot].visited)
            return maker;
    }
    return NULL;
}

static void visit(grouper *grouping, pl_op *op, pl_op_list *order)
{
    grouping->nodes[op->slot].visited = true;
    PL_PUSH(order, op);
    if (op->output_count != 1 || !pl_tensor_is_on_chip(op->outputs[0]))
        return;
    PL_EACH_USE (use, op->outputs[0]->consumers) {
        if (stored_op(use->op)) {
            grouping->nodes[use->op->slot].visited = true;
            PL_PUSH(order, use->op);
        }
    }
}

static bool has_reader_in_stage(const grouper *grouping, const pl_op *op)
{
    if (op->output_count != 1 || !pl_tensor_is_on_chip(op->outputs[0]))
        return false;
    PL_EACH_USE (use, op->outputs[0]->consumers)
        if (!stored_op(use->op) && neighbour(grouping, use->op, use->index))
            return true;
    return false;
}

/* Depth first from the results, so that ops which pass tiles on are close in the order, and few
 * tiles are alive at any cut. A store directly follows the op that it stores. */
static void order_by_locality(grouper *grouping, const pl_function *function, pl_op_list *order)
{
    pl_op_list path = {0};
    PL_EACH_OP (last, function) {
        if (!is_grouped(last) || stored_op(last) || has_reader_in_stage(grouping, last))
            continue;
        PL_PUSH(&path, last);
        while (path.count) {
            pl_op *maker = unvisited_neighbour(grouping, path.at[path.count - 1]);
            if (maker)
                PL_PUSH(&path, maker);
            else
                visit(grouping, PL_POP(&path), order);
        }
    }
    PL_VEC_FREE(&path);
}

/* An L1 tile is counted at its first slice. */
static int64_t l1_bytes_opened(const pl_op *op)
{
    if (op->opcode != PL_OP_VIEW || op->inputs[0]->memory != PL_MEM_L1)
        return 0;
    const pl_ints *offset = pl_move_static_offset(op);
    return offset && !pl_ints_all(offset, 0)
               ? 0
               : pl_tile_bytes(PL_MEM_L1, op->inputs[0]->raw->dtype, op->inputs[0]->shape);
}

static void measure_clusters(grouper *grouping, const pl_op_list *order)
{
    for (size_t i = 0; i < order->count; i++) {
        const pl_op *op = order->at[i];
        node *cluster = leader_of(&grouping->nodes[op->slot]);
        cluster->ops += !stored_op(op);
        cluster->l1_bytes += l1_bytes_opened(op);
        cluster->form = pl_hash_mix(cluster->form, op->opcode);
        for (int k = 0; k < op->input_count; k++)
            cluster->form = pl_hash_mix(pl_hash_mix(cluster->form, op->inputs[k]->memory),
                                        pl_interned_hash(op->inputs[k]->shape));
    }
}

static group *add_group(grouper *grouping, int stage)
{
    group *added = PL_ARENA_NEW(&grouping->cx->scratch, group, 1);
    *added = (group){.stage = stage, .number = (int)grouping->groups.count};
    PL_PUSH(&grouping->groups, added);
    return added;
}

/* Bundled clusters share their loads, and one's copies overlap the other's arithmetic. All their L1
 * tiles fit at once, since a shared one stays until its last reader. */
static group *bundle_for(grouper *grouping, const node *cluster, pl_engine engine)
{
    const uint64_t key = pl_hash_mix(cluster->form, (uint64_t)cluster->stage) << 2 | engine;
    group *bundle = pl_map_get(&grouping->bundle_by_form, key);
    if (!bundle || bundle->stage != cluster->stage || bundle->clusters == MOST_BUNDLED_CLUSTERS ||
        bundle->ops + cluster->ops > MOST_BUNDLED_OPS ||
        bundle->l1_bytes + cluster->l1_bytes > grouping->cx->graph->platform.capacity[PL_MEM_L1]) {
        bundle = add_group(grouping, cluster->stage);
        pl_map_put(&grouping->bundle_by_form, key, bundle);
    }
    bundle->clusters++;
    bundle->ops += cluster->ops;
    bundle->l1_bytes += cluster->l1_bytes;
    return bundle;
}

static group *group_for(grouper *grouping, const pl_op *op)
{
    node *cluster = leader_of(&grouping->nodes[op->slot]);
    const pl_engine engine = pl_op_engine(op);
    if (engine == PL_ENGINE_FALLBACK)
        return add_group(grouping, cluster->stage);
    if (stored_op(op))
        return grouping->nodes[stored_op(op)->slot].group;
    if (engine == PL_ENGINE_CUBE || cluster->ops <= PL_MAX_SUBGRAPH_OPS) {
        if (!cluster->open)
            cluster->open = bundle_for(grouping, cluster, engine);
        return cluster->open;
    }
    if (!cluster->open || cluster->open->ops == PL_MAX_SUBGRAPH_OPS)
        cluster->open = add_group(grouping, cluster->stage);
    cluster->open->ops++;
    return cluster->open;
}

static int compare_groups(const void *left, const void *right)
{
    const group *a = *(group *const *)left, *b = *(group *const *)right;
    return a->stage != b->stage ? PL_COMPARE(a->stage, b->stage) : PL_COMPARE(a->number, b->number);
}

/* A counting sort, which keeps the order within each subgraph. */
static void append_by_subgraph(grouper *grouping, const pl_op_list *ops, pl_op_list *order)
{
    size_t *next = PL_ARENA_NEW(&grouping->cx->scratch, size_t, grouping->groups.count + 1);
    next[0] = order->count;
    for (size_t i = 0; i < ops->count; i++)
        next[ops->at[i]->subgraph + 1]++;
    for (size_t i = 0; i < grouping->groups.count; i++)
        next[i + 1] += next[i];
    PL_RESERVE(order, order->count + ops->count);
    order->count += ops->count;
    for (size_t i = 0; i < ops->count; i++)
        order->at[next[ops->at[i]->subgraph]++] = ops->at[i];
}

int pl_group_ops(pl_pass_context *cx, const pl_function *function, pl_op_list *order)
{
    grouper grouping = {.cx = cx, .nodes = PL_ARENA_NEW(&cx->scratch, node, function->ops.count)};
    stage_early(&grouping, function);
    stage_late(&grouping, function);
    join_clusters(&grouping, function);
    pl_op_list ops = {0};
    order_by_locality(&grouping, function, &ops);
    measure_clusters(&grouping, &ops);
    for (size_t i = 0; i < ops.count; i++)
        grouping.nodes[ops.at[i]->slot].group = group_for(&grouping, ops.at[i]);

    PL_SORT(&grouping.groups, compare_groups);
    const int count = (int)grouping.groups.count;
    for (int i = 0; i < count; i++)
        grouping.groups.at[i]->number = i;
    for (size_t i = 0; i < ops.count; i++)
        ops.at[i]->subgraph = grouping.nodes[ops.at[i]->slot].group->number;
    append_by_subgraph(&grouping, &ops, order);

    PL_VEC_FREE(&ops);
    PL_VEC_FREE(&grouping.groups);
    pl_map_release(&grouping.bundle_by_form);
    return count;
}
