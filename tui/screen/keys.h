/* The one list that ties keys to actions and to the help. */
#ifndef PL_SCREEN_KEYS_H
#define PL_SCREEN_KEYS_H

#include "screen/terminal.h"

/* Action, the heading that starts here or NULL, the keys in words, the help, and the keys. */
#define PL_EACH_ACTION(X)                                                                          \
    X(FAULT, "Across passes", "f", "go to the first fault", 'f')                                   \
    X(NEXT_PASS, NULL, "] J", "next pass, staying on the same op", ']', 'J')                       \
    X(PREVIOUS_PASS, NULL, "[ K", "previous pass, likewise", '[', 'K')                             \
    X(NEXT_CHANGE, NULL, "}", "next pass that changes the op, or without one the graph", '}')      \
    X(PREVIOUS_CHANGE, NULL, "{", "previous pass that does", '{')                                  \
    X(PASSES, "Views", "m", "the passes", 'm')                                                     \
    X(DIFF, NULL, "d", "what the pass did, in groups", 'd')                                        \
    X(OPS, NULL, "t", "all ops after the pass", 't')                                               \
    X(GRAPH, NULL, "o", "the op among its producers and consumers", 'o')                           \
    X(DETAILS, NULL, "i", "the op in full", 'i')                                                   \
    X(BLAME, NULL, "b", "blame: the passes that made and changed the op", 'b')                     \
    X(SOURCE, NULL, "c", "the op's source code", 'c')                                              \
    X(API, NULL, "a", "API params of the op's leaf", 'a')                                          \
    X(RANGES, NULL, "r", "the range of each op's values, and what overflows", 'r')                 \
    X(FINDINGS, NULL, "v", "the verdict on the dump, with all findings", 'v')                      \
    X(REMARKS, NULL, "L", "what the pass logged", 'L')                                             \
    X(OPEN, NULL, "Enter", "open the pass, group, op or CALL", '\n')                               \
    X(BACK, NULL, "q", "close the view; from the passes, quit", 'q')                               \
    X(CANCEL, NULL, "Esc", "drop the search; else close the view", PL_INPUT_ESCAPE,                \
      PL_INPUT_BACKSPACE)                                                                          \
    X(QUIT, NULL, "Q", "quit", 'Q')                                                                \
    X(DOWN, "Moving", "j Down", "down; in the graph, to the consumer marked j", 'j',               \
      PL_INPUT_DOWN, PL_CONTROL('n'), PL_CONTROL('e'))                                             \
    X(UP, NULL, "k Up", "up; in the graph, to the producer marked k", 'k', PL_INPUT_UP,            \
      PL_CONTROL('p'), PL_CONTROL('y'))                                                            \
    X(LEFT, NULL, "h Left", "scroll left; in the graph, mark the previous neighbour", 'h',         \
      PL_INPUT_LEFT)                                                                               \
    X(RIGHT, NULL, "l Right", "scroll right; in the graph, mark the next neighbour", 'l',          \
      PL_INPUT_RIGHT)                                                                              \
    X(SKIP, NULL, "Tab", "next heading; in the graph, producers or consumers", '\t')               \
    X(PAGE_DOWN, NULL, "Space PgDn ^F", "a page down", ' ', PL_INPUT_PAGE_DOWN, PL_CONTROL('f'))   \
    X(PAGE_UP, NULL, "- PgUp ^B", "a page up", '-', PL_INPUT_PAGE_UP, PL_CONTROL('b'))             \
    X(HALF_DOWN, NULL, "^D", "half a page down", PL_CONTROL('d'))                                  \
    X(HALF_UP, NULL, "^U u", "half a page up", PL_CONTROL('u'), 'u')                               \
    X(TOP, NULL, "g Home", "to the top", 'g', PL_INPUT_HOME)                                       \
    X(BOTTOM, NULL, "G End", "to the bottom", 'G', PL_INPUT_END)                                   \
    X(INTO_LEAF, NULL, ">", "from a CALL into its leaf, or into a GE subgraph", '>')               \
    X(TO_ROOT, NULL, "<", "from a leaf back to its CALL in the ROOT", '<')                         \
    X(OTHER_SIDE, NULL, "x", "the same op before the pass, or after it", 'x')                      \
    X(SEARCH, "Finding", "/", "search for text; capitals make case count", '/')                    \
    X(FIND_NEXT, NULL, "n", "next match", 'n')                                                     \
    X(FIND_PREVIOUS, NULL, "N", "previous match", 'N')                                             \
    X(GO_TO, NULL, ":", "go to a pass, or to an op: N, root:N or leafK:N", ':')                    \
    X(SPLIT, "Showing", "|", "the diff side by side, or unified", '|')                             \
    X(UNFOLD, NULL, "z", "unfold or fold all groups", 'z')                                         \
    X(WRAP, NULL, "w", "wrap or cut long lines", 'w')                                              \
    X(SAVE, NULL, "s", "save the view as SVG", 's')                                                \
    X(REDRAW, NULL, "^L", "redraw the screen", PL_CONTROL('l'), PL_INPUT_RESIZE)                   \
    X(HELP, NULL, "? H F1", "these keys", '?', 'H')

typedef enum pl_action {
#define PL_ACTION_ID(id, ...) PL_DO_##id,
    PL_EACH_ACTION(PL_ACTION_ID) PL_DO_NOTHING
#undef PL_ACTION_ID
} pl_action;

pl_action pl_action_of(int key);
void pl_key_help(pl_lines *lines);

#endif
