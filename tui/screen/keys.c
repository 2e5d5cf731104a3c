#include "screen/keys.h"

enum { MOST_KEYS = 4 };

static const struct {
    const char *heading, *spelling, *help;
    int keys[MOST_KEYS];
} bindings[] = {
#define BINDING(id, heading, spelling, help, ...) {heading, spelling, help, {__VA_ARGS__}},
    PL_EACH_ACTION(BINDING)
#undef BINDING
};

pl_action pl_action_of(int key)
{
    for (size_t i = 0; key && i < PL_COUNT_OF(bindings); i++)
        for (size_t k = 0; k < MOST_KEYS; k++)
            if (bindings[i].keys[k] == key)
                return (pl_action)i;
    return PL_DO_NOTHING;
}

void pl_key_help(pl_lines *lines)
{
    for (size_t i = 0; i < PL_COUNT_OF(bindings); i++) {
        if (bindings[i].heading)
            pl_lines_add(lines, PL_STYLE_HEADING, "%s", bindings[i].heading);
        pl_lines_add(lines, PL_STYLE_PLAIN, "  %-14s %s", bindings[i].spelling, bindings[i].help);
    }
    pl_lines_add(lines, PL_STYLE_HEADING, "After a number");
    pl_lines_add(lines, PL_STYLE_PLAIN, "  %-14s %s", "j k ] [", "move that many times");
    pl_lines_add(lines, PL_STYLE_PLAIN, "  %-14s %s", "g G Enter",
                 "go to that pass or op, as with :");
}
