#include "analysis/ranges.h"

#include "ops/ops.h"

#include <math.h>

const char *pl_range_event_name(pl_range_event event)
{
    static const char *const names[] = {"overflow", "integer_overflow", "invalid", "underflow"};
    return names[event];
}

static uint64_t key_of(const char *function, int leaf, int64_t op)
{
    return pl_hash_mix(pl_hash_mix(PL_KEY(function), (uint64_t)leaf), (uint64_t)op);
}

const pl_op_range *pl_ranges_find(const pl_ranges *ranges, const pl_function *function,
                                  const pl_op *op)
{
    const int64_t position =
        pl_map_get_index(&ranges->by_op, key_of(function->name, function->program_id, op->magic));
    return position < 0 ? NULL : &ranges->ops.at[position];
}

size_t pl_ranges_enter(pl_ranges *ranges, const pl_function *function, const pl_op *op,
                       const char *origin)
{
    const uint64_t key =
        pl_hash_mix(key_of(function->name, function->program_id, op->magic), PL_KEY(origin));
    const int64_t known = pl_map_get_index(&ranges->by_op, key);
    if (known >= 0)
        return (size_t)known;
    pl_map_put_index(&ranges->by_op, key, (int64_t)ranges->ops.count);
    PL_PUSH(&ranges->ops,
            (pl_op_range){function->name, op->name, origin, op->magic, function->program_id,
                          pl_op_has_trait(op, PL_MOVES_ONLY),
                          op->output_count ? op->outputs[0]->raw->dtype : PL_DTYPE_UNKNOWN});
    return ranges->ops.count - 1;
}

static bool is_worse(const pl_op_range *range, const pl_op_range *other)
{
    return range->is_fault == other->is_fault ? range->largest > other->largest : range->is_fault;
}

void pl_ranges_finish(pl_ranges *ranges)
{
    for (size_t k = 0; k < ranges->ops.count; k++) {
        const pl_op_range *range = &ranges->ops.at[k];
        const uint64_t key = key_of(range->function, range->leaf, range->op);
        const int64_t worst = pl_map_get_index(&ranges->by_op, key);
        if (worst < 0 || is_worse(range, &ranges->ops.at[worst]))
            pl_map_put_index(&ranges->by_op, key, (int64_t)k);
    }
}

void pl_ranges_release(pl_ranges *ranges)
{
    PL_VEC_FREE(&ranges->ops);
    pl_map_release(&ranges->by_op);
    *ranges = (pl_ranges){0};
}

double pl_range_headroom(const pl_op_range *range)
{
    /* The lowest integer fits, though its magnitude is above the highest. */
    if (range->largest > 0 && range->largest == -pl_dtype_lowest(range->dtype) &&
        !range->events[PL_RANGE_INTEGER_OVERFLOW])
        return 1;
    return range->largest > 0 ? pl_dtype_highest(range->dtype) / range->largest : INFINITY;
}

static const char *factor_text(double factor)
{
    return pl_intern_format(factor >= 100 && factor < 1e5 ? "%.0fx" : "%.3gx", factor);
}

const char *pl_headroom_text(const pl_op_range *range)
{
    const double headroom = pl_range_headroom(range);
    if (isinf(headroom))
        return "-";
    return headroom < 1 ? pl_intern_format("%s too large", factor_text(1 / headroom))
                        : factor_text(headroom);
}

const char *pl_range_events_text(const pl_op_range *range)
{
    static const char *const words[] = {"overflow", "wrap", "invalid", "underflow"};
    pl_text text = {0};
    for (int event = 0; event < PL_RANGE_EVENTS; event++)
        if (range->events[event])
            pl_text_printf(&text, "%s%lld %s", text.length ? ", " : "",
                           (long long)range->events[event], words[event]);
    if (range->is_fault)
        pl_text_add(&text, text.length ? " (a fault)" : "a fault");
    return pl_text_intern(&text);
}

const char *pl_range_text(const pl_op_range *range)
{
    pl_text text = {0};
    pl_text_add(&text, pl_dtype_name(range->dtype));
    if (range->largest > 0)
        pl_text_printf(&text, ", %.3g to %.3g, %s%s", range->smallest, range->largest,
                       pl_range_headroom(range) < 1 ? "" : "headroom ", pl_headroom_text(range));
    const char *events = pl_range_events_text(range);
    if (*events)
        pl_text_printf(&text, "; %s", events);
    return pl_text_intern(&text);
}

static void absorb(pl_op_range *whole, const pl_op_range *part)
{
    if (is_worse(part, whole)) {
        whole->function = part->function;
        whole->opcode = part->opcode;
        whole->op = part->op;
        whole->leaf = part->leaf;
    }
    pl_range_cover(whole, part->smallest);
    pl_range_cover(whole, part->largest);
    whole->elements += part->elements;
    for (int event = 0; event < PL_RANGE_EVENTS; event++)
        whole->events[event] += part->events[event];
    whole->is_fault |= part->is_fault;
}

void pl_ranges_by_origin(const pl_ranges *ranges, pl_ranges *merged)
{
    pl_map by_origin = {0};
    for (size_t k = 0; k < ranges->ops.count; k++) {
        const pl_op_range *range = &ranges->ops.at[k];
        if (range->dtype == PL_BOOL || (range->only_moves && !*pl_range_events_text(range)))
            continue;
        const uint64_t key = pl_hash_mix(range->origin ? PL_KEY(range->origin) : k, range->dtype);
        const int64_t position = pl_map_get_index(&by_origin, key);
        if (position >= 0) {
            absorb(&merged->ops.at[position], range);
            continue;
        }
        pl_map_put_index(&by_origin, key, (int64_t)merged->ops.count);
        PL_PUSH(&merged->ops, *range);
    }
    pl_map_release(&by_origin);
}

static int by_headroom(const void *left, const void *right)
{
    const pl_op_range *a = left, *b = right;
    int order = PL_COMPARE(pl_range_headroom(a), pl_range_headroom(b));
    order = order ? order : PL_COMPARE(a->op, b->op);
    order = order ? order : PL_COMPARE(a->leaf, b->leaf);
    return order ? order : strcmp(a->origin ? a->origin : "", b->origin ? b->origin : "");
}

void pl_ranges_sort(pl_ranges *ranges)
{
    PL_SORT(&ranges->ops, by_headroom);
    pl_map_release(&ranges->by_op);
    ranges->by_op = (pl_map){0};
}
