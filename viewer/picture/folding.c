#include "picture/folding.h"

#include "ops/ops.h"
#include "picture/canvas.h"
#include "text/lines.h"

static uint64_t own_key(const pl_op *op)
{
    uint64_t key = pl_hash_mix(PL_KEY(op->name), op->call.callee);
    key = pl_hash_mix(pl_hash_mix(key, PL_KEY(op->source.node)), PL_KEY(op->source.file));
    key = pl_hash_mix(key, (uint64_t)op->source.line);
    if (pl_op_has_trait(op, PL_SYNCS))
        key = pl_hash_mix(pl_hash_mix(key, op->sync.setter), op->sync.waiter);
    if (op->output_count && op->opcode != PL_OP_CALL)
        key = pl_hash_mix(pl_hash_mix(key, op->outputs[0]->memory), op->outputs[0]->raw->dtype);
    return key;
}

uint64_t pl_tile_key(const pl_match_op *entry)
{
    const pl_op *op = entry->op;
    uint64_t key = pl_hash_mix(own_key(op), pl_look_of(entry));
    if (op->opcode == PL_OP_CONSTANT)
        return pl_hash_mix(key, op->constant ? op->constant->hash : 0);
    if (!op->source.node && !op->source.file && op->opcode != PL_OP_CALL && op->output_count &&
        op->outputs[0]->consumers.first)
        key = pl_hash_mix(key, own_key(op->outputs[0]->consumers.first->op));
    if (op->move.kind == PL_MOVE_NONE || !op->input_count || !op->output_count)
        return key;
    const pl_tensor *from = op->inputs[0];
    const pl_use *writer = from->producers.first;
    key = pl_hash_mix(key, writer ? own_key(writer->op) : PL_KEY(from->raw->symbol));
    if (writer && !entry->twin && pl_match_beside(entry, writer->op)->twin)
        key = pl_hash_mix(key, PL_KEY(from->raw->shape));
    const pl_use *reader = op->outputs[0]->consumers.first;
    return reader && pl_op_in_family(op, PL_FAMILY_READ) ? pl_hash_mix(key, (uint64_t)reader->index)
                                                         : key;
}

/* 0 for none. A removed op has no place among the subgraphs that are left. */
static uint64_t region_key(const pl_match *match, const pl_match_op *entry)
{
    if (match->graph[entry->part->side]->root)
        return PL_KEY(entry->part->side == PL_BEFORE && entry->part->twin ? entry->part->twin
                                                                          : entry->part);
    return entry->op->subgraph < 0 || entry->part->side == PL_BEFORE
               ? 0
               : (uint64_t)entry->op->subgraph + 1;
}

pl_region *pl_region_of(const pl_regions *regions, const pl_match *match, const pl_match_op *entry)
{
    return pl_map_get(&regions->by_key, region_key(match, entry));
}

static void add_op(pl_region *region, const pl_match_op *entry)
{
    const pl_op *op = entry->op;
    region->op_count++;
    region->likeness += pl_hash_mix(own_key(op), pl_look_of(entry));
    for (int i = 0; i < op->output_count; i++) {
        region->uses_vector |= op->outputs[i]->memory == PL_MEM_UB;
        region->uses_cube |= op->outputs[i]->memory == PL_MEM_L0C;
    }
}

void pl_regions_find(pl_regions *regions, const pl_match *match, const pl_match_ops *ops)
{
    PL_VEC(pl_region *) found = {0};
    for (size_t i = 0; i < ops->count; i++) {
        uint64_t key = region_key(match, ops->at[i]);
        pl_region *region = pl_map_get(&regions->by_key, key);
        if (key && !region) {
            region = PL_ARENA_NEW(&regions->arena, pl_region, 1);
            region->first_op = ops->at[i];

            pl_map_put(&regions->by_key, key, region);
            PL_PUSH(&found, region);
        }
        if (region)
            add_op(region, ops->at[i]);
    }
    pl_map models = {0};
    for (size_t i = 0; i < found.count; i++) {
        pl_region *model = pl_map_get(&models, found.at[i]->likeness);
        found.at[i]->model = model ? model : found.at[i];
        found.at[i]->model->alike++;
        pl_map_put(&models, found.at[i]->likeness, found.at[i]->model);
    }
    pl_map_release(&models);
    PL_VEC_FREE(&found);
}

const char *pl_region_heading(const pl_region *region, const pl_match *match)
{
    const pl_match_part *part = region->first_op->part;
    const pl_function *root = match->graph[part->side]->root;
    if (root && part->function == root)
        return pl_intern("ROOT");
    const char *graph = pl_attrs_string(region->first_op->op->extra, PL_KEY_GRAPH);
    if (graph)
        return pl_intern_format("subgraph %s", graph);
    const char *name = root ? pl_intern_format("leaf %d", part->function->program_id)
                            : pl_intern_format("subgraph %d", region->first_op->op->subgraph);
    return region->alike == 1
               ? name
               : pl_intern_format("%s, one of %s alike", name, pl_count_text(region->alike));
}

const char *pl_region_detail(const pl_region *region, const pl_match *match)
{
    const pl_match_part *part = region->first_op->part;
    const char *ops = pl_counted(region->op_count, "op");
    if (part->function == match->graph[part->side]->root)
        return pl_intern_format("%s: calls the leaves", ops);
    const char *engine = region->uses_cube     ? (region->uses_vector ? "mixed, " : "cube, ")
                         : region->uses_vector ? "vector, "
                                               : "";
    return pl_intern_format("%s%s%s", engine, ops, region->alike > 1 ? " each" : "");
}

void pl_regions_release(pl_regions *regions)
{
    pl_map_release(&regions->by_key);
    pl_arena_release(&regions->arena);
}
