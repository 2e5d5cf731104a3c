#include "dfx/selection.h"

#include "dfx/rewrite_names.h"

#include <strings.h>

static pl_status add_item(pl_selection *selection, const pl_plan *plan, const char *item,
                          pl_error *err)
{
    if (strcasecmp(item, PL_NO_REWRITES) == 0)
        return PL_OK;
    const char *pass = pl_rewrite_name_prefix(item, 1);
    size_t position = 0;
    PL_TRY(pl_plan_find(plan, pass, &position, err));
    item = pl_intern_format("%s%s", pl_plan_label(plan, position), item + strlen(pass));
    PL_PUSH(&selection->items, item);
    pl_map_put_index(&selection->uses, PL_KEY(item), 0);
    return PL_OK;
}

pl_status pl_selection_add(pl_selection *selection, const pl_plan *plan, const char *item,
                           pl_error *err)
{
    static const char separators[] = ", \t\r\n";
    if (*item != '@')
        return add_item(selection, plan, item, err);
    pl_text file = {0};
    pl_status status = pl_file_read(item + 1, &file, err);
    const char *at = pl_skip_bom(pl_text_string(&file));
    while (status == PL_OK && *(at += strspn(at, separators))) {
        const char *word = pl_intern_span(at, strcspn(at, separators));
        status = add_item(selection, plan, word, err);
        if (status != PL_OK)
            pl_error_prepend(err, "%s", item + 1);
        at += strlen(word);
    }
    pl_text_release(&file);
    return status;
}

bool pl_selection_allows(void *context, const pl_rewrite *rewrite)
{
    pl_selection *selection = context;
    bool allowed = false;
    const char *name = rewrite->name;
    const char *items[] = {name, pl_rewrite_name_family(name), pl_rewrite_name_prefix(name, 2),
                           pl_rewrite_name_prefix(name, 1)};
    for (size_t i = 0; i < PL_COUNT_OF(items); i++) {
        const char *item = items[i];
        const int64_t uses = pl_map_get_index(&selection->uses, PL_KEY(item));
        if (uses >= 0)
            pl_map_put_index(&selection->uses, PL_KEY(item), uses + 1);
        allowed |= uses >= 0;
    }
    return allowed;
}

bool pl_selection_used(const pl_selection *selection, const char *item)
{
    return pl_map_get_index(&selection->uses, PL_KEY(item)) > 0;
}

void pl_selection_release(pl_selection *selection)
{
    PL_VEC_FREE(&selection->items);
    pl_map_release(&selection->uses);
}
