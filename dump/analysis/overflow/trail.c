#include "analysis/overflow/trail.h"

#include "ops/ops.h"

void pl_trail_start(pl_trail *trail, bool is_reference)
{
    trail->is_reference = is_reference;
    trail->steps = trail->links.count = 0;
    if (is_reference)
        trail->reference.count = 0;
    pl_map_release(&trail->link_by_buffer);
    trail->link_by_buffer = (pl_map){0};
}

static uint64_t key_of(const pl_trail *trail, const pl_access *access)
{
    return access->argument ? PL_KEY(access->argument)
                            : pl_hash_mix(trail->functions, (uint64_t)access->buffer);
}

/* Moves are passed over, unless the change starts in one. */
static const char *name_of(pl_site site, bool starts)
{
    const pl_op *op = site.op;
    const char *origin = pl_site_origin(site);
    if (!starts && (pl_op_has_trait(op, PL_MOVES_ONLY) || pl_op_in_family(op, PL_FAMILY_READ) ||
                    pl_op_in_family(op, PL_FAMILY_WRITE)))
        return NULL;
    return origin ? origin : pl_intern_format("!%lld %s", (long long)op->magic, op->name);
}

void pl_trail_step(pl_trail *trail, const pl_run_step *step)
{
    uint64_t hash = 0;
    for (int k = 0; k < step->write_count; k++) {
        const pl_array *values = &step->writes[k].values;
        hash = pl_hash_mix(hash, pl_hash_bytes(values->values, values->count * sizeof(double)));
    }
    trail->functions += step->index == 0;
    const size_t position = trail->steps++;
    if (trail->is_reference)
        PL_PUSH(&trail->reference, hash);
    if (position < trail->reference.count && trail->reference.at[position] == hash)
        return;
    pl_trail_link link = {.parent = -1};
    for (int k = 0; k < step->read_count; k++) {
        const int64_t from =
            pl_map_get_index(&trail->link_by_buffer, key_of(trail, &step->reads[k]));
        if (from >= 0 && (link.parent < 0 || trail->links.at[from].length + 1 < link.length))
            link = (pl_trail_link){NULL, from, trail->links.at[from].length + 1};
    }
    link.name = name_of(step->site, link.parent < 0);
    for (int k = 0; k < step->write_count; k++)
        pl_map_put_index(&trail->link_by_buffer, key_of(trail, &step->writes[k]),
                         (int64_t)trail->links.count);
    PL_PUSH(&trail->links, link);
}

void pl_trail_path(const pl_trail *trail, const char *output, pl_names *path)
{
    pl_names backwards = {0};
    for (int64_t at = pl_map_get_index(&trail->link_by_buffer, PL_KEY(output)); at >= 0;
         at = trail->links.at[at].parent) {
        const char *name = trail->links.at[at].name;
        if (name && (!backwards.count || name != backwards.at[backwards.count - 1]))
            PL_PUSH(&backwards, name);
    }
    while (backwards.count > 0) {
        const char *name = PL_POP(&backwards);
        PL_PUSH(path, name);
    }
    PL_PUSH(path, pl_intern_format("output %s", output));
    PL_VEC_FREE(&backwards);
}

void pl_trail_release(pl_trail *trail)
{
    PL_VEC_FREE(&trail->reference);
    PL_VEC_FREE(&trail->links);
    pl_map_release(&trail->link_by_buffer);
}
