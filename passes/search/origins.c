#include "search/origins.h"

#include "analysis/overflow.h"
#include "ir/query.h"

static void collect(const char *origin, pl_map *seen, pl_names *origins)
{
    if (!origin || !*origin || pl_map_get(seen, PL_KEY(origin)))
        return;
    pl_map_put(seen, PL_KEY(origin), origin);
    PL_PUSH(origins, origin);
}

static void collect_suspects(const pl_overflow *overflow, pl_map *seen, pl_names *origins)
{
    const pl_ranges *ranges = &overflow->ranges;
    pl_map on_path = {0};
    for (size_t k = 0; k < overflow->incidents.count; k++) {
        const pl_incident *incident = &overflow->incidents.at[k];
        if (incident->is_fault)
            collect(incident->finding.suspects[0].origin, seen, origins);
        for (size_t n = 0; n < incident->path.count; n++)
            pl_map_put(&on_path, PL_KEY(incident->path.at[n]), incident);
    }
    for (size_t k = 0; k < ranges->ops.count; k++)
        if (pl_map_get(&on_path, PL_KEY(ranges->ops.at[k].origin)))
            collect(ranges->ops.at[k].origin, seen, origins);
    for (size_t k = 0; k < ranges->ops.count; k++)
        if (pl_range_headroom(&ranges->ops.at[k]) < 1)
            collect(ranges->ops.at[k].origin, seen, origins);
    for (size_t k = 0; k < ranges->ops.count; k++)
        collect(ranges->ops.at[k].origin, seen, origins);
    pl_map_release(&on_path);
}

void pl_origins_collect(const pl_overflow *overflow, const pl_graph *graph, pl_names *origins)
{
    pl_map seen = {0};
    if (overflow)
        collect_suspects(overflow, &seen, origins);
    for (size_t part = 0; graph && part < pl_graph_part_count(graph); part++)
        PL_EACH_OP (op, pl_graph_part(graph, part))
            collect(pl_op_origin(op), &seen, origins);
    pl_map_release(&seen);
}
