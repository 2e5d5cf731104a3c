#include "exec/flow.h"

#include "exec/expression.h"

pl_statement *pl_flow_add(pl_flow *flow, pl_statement statement)
{
    pl_statement *added = PL_NEW(pl_statement, 1);
    *added = statement;
    PL_PUSH(&flow->statements, added);
    return added;
}

void pl_flow_release(pl_flow *flow)
{
    for (size_t k = 0; k < flow->statements.count; k++)
        free(flow->statements.at[k]);
    PL_VEC_FREE(&flow->statements);
    flow->first = NULL;
}

static pl_status walk_block(const pl_statement *first, pl_walk *walk, pl_error *err);

enum { TRIPS_AT_EACH_END = 4 };

typedef struct trips {
    int64_t begin, step;
    uint64_t count;
} trips;

static pl_status count_trips(const pl_statement *loop, const pl_environment *environment,
                             trips *out, pl_error *err)
{
    int64_t end;
    PL_TRY(pl_environment_evaluate(environment, loop->begin, &out->begin, err));
    PL_TRY(pl_environment_evaluate(environment, loop->end, &end, err));
    PL_TRY(pl_environment_evaluate(environment, loop->step, &out->step, err));
    out->count = 0;
    if (out->begin >= end)
        return PL_OK;
    if (out->step <= 0)
        return pl_fail(err, PL_FAULT, "its step is %lld, so it never ends", (long long)out->step);
    out->count = ((uint64_t)end - (uint64_t)out->begin - 1) / (uint64_t)out->step + 1;
    return PL_OK;
}

static bool makes_trip(const trips *range, int64_t index)
{
    const uint64_t distance = (uint64_t)index - (uint64_t)range->begin;
    return range->count > 0 && index >= range->begin && distance % (uint64_t)range->step == 0 &&
           distance / (uint64_t)range->step < range->count;
}

static pl_status walk_loop(const pl_statement *loop, pl_walk *walk, pl_error *err)
{
    pl_environment *environment = walk->environment;
    trips range;
    pl_status status = count_trips(loop, environment, &range, err);
    if (status != PL_OK)
        return pl_error_prefix(err, status, "the loop over %s", loop->name);
    int64_t pinned;
    if (pl_environment_symbol(environment, loop->name, &pinned))
        return makes_trip(&range, pinned) ? walk_block(loop->body, walk, err) : PL_OK;
    const uint64_t made =
        walk->skips_middles ? PL_MIN(range.count, 2 * (uint64_t)TRIPS_AT_EACH_END) : range.count;
    if (made > (uint64_t)walk->trips_left)
        return pl_fail(err, PL_BAD_INPUT,
                       "the loop over %s takes the program past the limit of %d iterations",
                       loop->name, PL_MAX_LOOP_TRIPS);
    walk->trips_left -= (int64_t)made;
    const size_t outer_symbols = environment->symbols.count;
    for (uint64_t k = 0; status == PL_OK && k < made; k++) {
        const uint64_t trip = k < TRIPS_AT_EACH_END ? k : k + range.count - made;
        const uint64_t index = (uint64_t)range.begin + trip * (uint64_t)range.step;
        pl_environment_bind(environment, loop->name, (int64_t)index);
        status = walk_block(loop->body, walk, err);
    }
    environment->symbols.count = outer_symbols;
    return status;
}

static pl_status walk_block(const pl_statement *first, pl_walk *walk, pl_error *err)
{
    for (const pl_statement *statement = first; statement; statement = statement->next) {
        if (statement->kind == PL_FLOW_LOOP) {
            PL_TRY(walk_loop(statement, walk, err));
        } else if (statement->kind == PL_FLOW_BRANCH) {
            int64_t holds;
            PL_TRY(pl_environment_evaluate(walk->environment, statement->condition, &holds, err));
            PL_TRY(walk_block(holds ? statement->body : statement->otherwise, walk, err));
        } else if (walk->visit) {
            PL_TRY(walk->visit(walk->context, statement, err));
        }
    }
    return PL_OK;
}

pl_status pl_flow_walk(const pl_flow *flow, pl_walk *walk, pl_error *err)
{
    return walk_block(flow->first, walk, err);
}
