#include "graph/json/build.h"
#include "history/blame.h"

#include "diff/print.h"

enum { MOST_CHANGES = 6, MOST_ORIGINS = 4, LINE_WIDTH = 150, SUMMARY_WIDTH = 90 };

static const char *name_of(const pl_op_mention *op)
{
    return op->notes && op->origin ? pl_intern_format("%s %s", op->opcode, op->origin)
                                   : pl_intern_format("!%s %s", op->label, op->opcode);
}

static const char *headline(const pl_event *event)
{
    const pl_op_mention *before = &event->op[PL_BEFORE], *after = &event->op[PL_AFTER];
    if (event->kind == PL_EVENT_CREATED)
        return pl_intern_format("created %s", name_of(after));
    if (event->kind == PL_EVENT_REMOVED)
        return pl_intern_format("removed %s", name_of(before));
    if (event->is_shared)
        return pl_intern_format("left %s to !%s, in the leaf that !root:%lld shares",
                                name_of(before), after->label, (long long)after->call);
    if (event->is_merged)
        return pl_intern_format("removed %s, and %s took its place", name_of(before),
                                name_of(after));
    if (event->kind == PL_EVENT_REPLACED)
        return pl_intern_format("made %s from %s", name_of(after), name_of(before));
    if (before->leaf != after->leaf)
        return pl_intern_format("moved %s to !%s", name_of(before), after->label);
    return pl_intern_format("changed %s", name_of(after));
}

const char *pl_event_summary(const pl_event *event)
{
    pl_text text = {0};
    pl_text_add(&text, headline(event));
    for (size_t i = 0; i < event->changes.count; i++)
        pl_text_printf(&text, "%s%s", i ? "; " : ": ", pl_change_text(&event->changes.at[i]));
    return pl_shortened(pl_text_intern(&text), SUMMARY_WIDTH);
}

static void print_event(const pl_event *event, pl_lines *lines)
{
    static const pl_style styles[] = {PL_STYLE_CHANGED, PL_STYLE_ADDED, PL_STYLE_ADDED,
                                      PL_STYLE_REMOVED};
    pl_lines_add(lines, styles[event->kind], "  %s: %s%s%s%s", pl_step_title(event->step),
                 headline(event), event->rule ? "  [" : "", event->rule ? event->rule : "",
                 event->rule ? "]" : "");
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++)
        if (event->others[side])
            pl_lines_add(lines, PL_STYLE_FAINT, "        the rewrite %s %s",
                         side == PL_BEFORE ? "took" : "gave", event->others[side]);
    for (size_t i = 0; i < PL_MIN(event->changes.count, MOST_CHANGES); i++)
        pl_lines_add(lines, PL_STYLE_PLAIN, "        %s",
                     pl_shortened(pl_change_text(&event->changes.at[i]), LINE_WIDTH));
    if (event->changes.count > MOST_CHANGES)
        pl_lines_add(lines, PL_STYLE_FAINT, "        and %s",
                     pl_counted((int64_t)event->changes.count - MOST_CHANGES, "more change"));
}

static const char *origin_of(const pl_blame *blame)
{
    const char *origin = blame->op.origin;
    for (size_t i = blame->events.count; i-- > 0 && !origin;)
        origin = blame->events.at[i].is_later ? NULL : blame->events.at[i].op[PL_BEFORE].origin;
    return origin;
}

static pl_names other_origins_of(const pl_op_mention *op)
{
    pl_names origins = {0};
    for (const char *at = op->other_origins, *end; (end = strchr(at, '\n')); at = end + 1)
        PL_PUSH(&origins, pl_intern_span(at, (size_t)(end - at)));
    return origins;
}

static void print_sharing(const pl_op_mention *op, pl_lines *lines)
{
    if (op->call_count < 2)
        return;
    pl_lines_add(lines, PL_STYLE_PLAIN, "%s share its leaf; it is followed under %s",
                 pl_counted(op->call_count, "CALL"),
                 op->call == PL_NO_MAGIC ? "the one whose ops the leaf kept"
                                         : pl_intern_format("!root:%lld", (long long)op->call));
    pl_names origins = other_origins_of(op);
    for (size_t i = 0; i < PL_MIN(origins.count, MOST_ORIGINS); i++)
        pl_lines_add(lines, PL_STYLE_PLAIN, "  also from %s", origins.at[i]);
    if (origins.count > MOST_ORIGINS)
        pl_lines_add(lines, PL_STYLE_FAINT, "  and %s",
                     pl_counted((int64_t)origins.count - MOST_ORIGINS, "more origin"));
    PL_VEC_FREE(&origins);
}

void pl_blame_lines(const pl_blame *blame, pl_lines *lines)
{
    pl_lines_add(lines, PL_STYLE_HEADING, "!%s %s", blame->op.label,
                 pl_shortened(blame->op.text, 2 * LINE_WIDTH));
    pl_lines_add(lines, PL_STYLE_PLAIN, "origin: %s",
                 origin_of(blame) ? origin_of(blame) : "none is recorded");
    print_sharing(&blame->op, lines);
    const char *originals = pl_op_originals_text(&(pl_op){.extra = blame->op.notes});
    const char *rule = pl_attrs_string(blame->op.notes, PL_KEY_MADE_BY);
    if (originals)
        pl_lines_add(lines, PL_STYLE_PLAIN, "stands for: %s%s", originals,
                     rule ? pl_intern_format("  [%s]", rule) : "");
    for (size_t i = 0; i < blame->events.count; i++) {
        const pl_event *event = &blame->events.at[i];
        if (i == 0 || event->is_later != event[-1].is_later) {
            pl_lines_blank(lines);
            pl_lines_add(lines, PL_STYLE_HEADING, "%s",
                         event->is_later ? "what became of it:" : "how it came to be:");
        }
        if (i == 0 && !event->is_later && event->kind != PL_EVENT_CREATED)
            pl_lines_add(lines, PL_STYLE_PLAIN, "  at first: %s%s", name_of(&blame->first),
                         blame->first.origin && !blame->first.notes
                             ? pl_intern_format(" from %s", blame->first.origin)
                             : "");
        print_event(event, lines);
    }
    for (size_t i = 0; i < blame->gaps.count; i++)
        pl_lines_add(lines, PL_STYLE_ODD, "not followed: %s", blame->gaps.at[i]);
}

static cJSON *mention_json(const pl_op_mention *op)
{
    if (!op->label)
        return cJSON_CreateNull();
    cJSON *object = cJSON_CreateObject();
    cJSON_AddNumberToObject(object, "op", (double)op->magic);
    cJSON_AddStringToObject(object, "opcode", op->opcode);
    if (op->leaf >= 0)
        cJSON_AddNumberToObject(object, "leaf", op->leaf);
    pl_json_add_optional(object, "origin", op->origin);
    if (op->notes) {
        pl_names originals = {0};
        pl_op_list_of(&(pl_op){.extra = op->notes}, PL_KEY_ORIGINALS, &originals);
        cJSON_AddItemToObject(object, "original_ops", pl_names_json(&originals));
        PL_VEC_FREE(&originals);
    }
    return object;
}

cJSON *pl_blame_json(const pl_blame *blame)
{
    static const char *const kinds[] = {"changed", "created", "replaced", "removed"};
    pl_op_mention op = blame->op;
    op.origin = origin_of(blame);
    cJSON *object = mention_json(&op);
    pl_names origins = other_origins_of(&op);
    cJSON_AddItemToObject(object, "other_origins", pl_names_json(&origins));
    PL_VEC_FREE(&origins);
    cJSON *lists[] = {cJSON_AddArrayToObject(object, "earlier"),
                      cJSON_AddArrayToObject(object, "later")};
    for (size_t i = 0; i < blame->events.count; i++) {
        const pl_event *event = &blame->events.at[i];
        cJSON *item = cJSON_CreateObject();
        cJSON_AddStringToObject(item, "pass", event->step->name);
        cJSON_AddStringToObject(item, "kind", kinds[event->kind]);
        pl_json_add_optional(item, "rule", event->rule);
        cJSON_AddItemToObject(item, "before", mention_json(&event->op[PL_BEFORE]));
        cJSON_AddItemToObject(item, "after", mention_json(&event->op[PL_AFTER]));
        cJSON_AddItemToObject(item, "changes", pl_changes_json(&event->changes));
        cJSON_AddItemToArray(lists[event->is_later], item);
    }
    cJSON_AddItemToObject(object, "gaps", pl_names_json(&blame->gaps));
    return object;
}
