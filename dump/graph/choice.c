#include "graph/choice.h"

#include "base/intern.h"

#include <string.h>

const char *pl_choices_text(const pl_names *names)
{
    enum { MOST_CHARACTERS = 1200 };
    pl_text text = {0};
    size_t shown = 0;
    for (; shown < names->count && text.length < MOST_CHARACTERS; shown++)
        pl_text_printf(&text, "%s%s", shown ? ", " : "", names->at[shown]);
    if (shown < names->count)
        pl_text_printf(&text, " and %zu more", names->count - shown);
    return pl_text_intern(&text);
}

pl_status pl_choose_function(const char *place, const pl_names *names, const char *part,
                             size_t *chosen, pl_error *err)
{
    pl_names matches = {0};
    for (size_t i = 0; i < names->count; i++) {
        bool whole = part && strcmp(names->at[i], part) == 0;
        if (part && !strstr(names->at[i], part))
            continue;
        if (whole)
            matches.count = 0;
        PL_PUSH(&matches, names->at[i]);
        *chosen = i;
        if (whole)
            break;
    }
    pl_status status = PL_OK;
    if (!matches.count)
        status = pl_fail(err, PL_BAD_INPUT, "%s: no function's name contains '%s'; it has %s",
                         place, part ? part : "", pl_choices_text(names));
    else if (matches.count > 1)
        status = pl_fail(err, PL_BAD_INPUT, "%s: pick one of %zu functions with --function: %s",
                         place, matches.count, pl_choices_text(&matches));
    PL_VEC_FREE(&matches);
    return status;
}
