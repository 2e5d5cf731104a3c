/* Finds the allocations that share bytes while both are live. Only between those does a write have
 * to destroy another's data, so a sound graph pays nothing for running on its addresses. */
#include "base/sorted.h"
#include "exec/plan.h"

typedef PL_VEC(int64_t) addresses;

/* All memories on one line, one after another. */
static int64_t address(const pl_allocation *allocation, int64_t byte)
{
    return ((int64_t)allocation->memory << 52) + byte;
}

static int compare_births(const void *left, const void *right)
{
    const pl_allocation *a = *(pl_allocation *const *)left, *b = *(pl_allocation *const *)right;
    return PL_COMPARE(a->first_use, b->first_use);
}

/* The edges cut the line into spans. `tenants` has, for each, the allocation that stays longest. */
static void move_in(const pl_allocation *all, const pl_allocation *comer, const addresses *edges,
                    const pl_allocation **tenants, bool *contested)
{
    const int64_t start = address(comer, comer->bytes.start);
    for (size_t span = pl_sorted_position(edges->at, edges->count, start);
         edges->at[span] < address(comer, comer->bytes.end); span++) {
        const pl_allocation *tenant = tenants[span];
        if (tenant && tenant->last_use >= comer->first_use)
            contested[tenant - all] = contested[comer - all] = true;
        if (!tenant || tenant->last_use < comer->last_use)
            tenants[span] = comer;
    }
}

void pl_plan_find_contested(pl_plan *plan)
{
    const pl_allocation *all = plan->allocations.at;
    PL_VEC(const pl_allocation *) placed = {0};
    addresses edges = {0};
    for (size_t k = 0; k < plan->allocations.count; k++) {
        if (all[k].bytes.end == 0)
            continue;
        PL_PUSH(&placed, &all[k]);
        PL_PUSH(&edges, address(&all[k], all[k].bytes.start));
        PL_PUSH(&edges, address(&all[k], all[k].bytes.end));
    }
    if (placed.count == 0)
        return;
    edges.count = pl_sort_distinct(edges.at, edges.count);
    PL_SORT(&placed, compare_births);
    const pl_allocation **tenants = PL_NEW(const pl_allocation *, edges.count);
    bool *contested = PL_NEW(bool, plan->allocations.count);
    for (size_t k = 0; k < placed.count; k++)
        move_in(all, placed.at[k], &edges, tenants, contested);
    for (size_t k = 0; k < plan->allocations.count; k++)
        if (contested[k])
            PL_PUSH(&plan->contested, (int)k);
    free(contested);
    free((void *)tenants);
    PL_VEC_FREE(&edges);
    PL_VEC_FREE(&placed);
}
