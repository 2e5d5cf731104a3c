#include "ir/call_origins.h"

#include "base/text.h"
#include "ir/query.h"

void pl_call_note_origins(pl_op *call, pl_op *const *first, pl_op *const *own, size_t count)
{
    pl_text lines = {0};
    pl_map usual = {0};
    bool differs = false;
    for (size_t k = 0; k < count; k++) {
        const char *shared = pl_op_origin(first[k]), *origin = pl_op_origin(own[k]);
        const char *known = pl_map_get(&usual, PL_KEY(shared));
        if (!origin || origin == known || strchr(origin, '\n'))
            continue;
        differs = differs || origin != shared;
        pl_map_put(&usual, PL_KEY(shared), known ? known : origin);
        pl_text_printf(&lines, "%s%lld %s", lines.length ? "\n" : "", (long long)first[k]->magic,
                       origin);
    }
    if (differs)
        call->attrs = pl_attrs_with(call->attrs, pl_attr_string(PL_KEY_CALL_ORIGINS, lines.chars));
    pl_text_release(&lines);
    pl_map_release(&usual);
}

static bool same_source(const pl_source *a, const pl_source *b)
{
    return a->node == b->node && (a->node || (a->file == b->file && a->line == b->line));
}

const char *pl_op_origin_under(const pl_function *function, const pl_op *op, const pl_op *call)
{
    const char *found = NULL;
    for (const char *line = call ? pl_attrs_string(call->attrs, PL_KEY_CALL_ORIGINS) : NULL;
         line;) {
        char *name;
        const pl_op *listed = pl_function_op(function, strtoll(line, &name, 10));
        if (*name == ' ' &&
            (listed == op || (listed && !found && same_source(&listed->source, &op->source))))
            found = name + 1;
        line = strchr(name, '\n');
        line = line ? line + 1 : NULL;
    }
    return found ? pl_intern_span(found, strcspn(found, "\n")) : pl_op_origin(op);
}
