/* The state that views share. They are stacked, as in tig, and all show the same spot. */
#ifndef PL_SCREEN_BROWSER_H
#define PL_SCREEN_BROWSER_H

#include "screen/browse.h"
#include "screen/gauge.h"
#include "screen/saving.h"
#include "screen/sheet.h"
#include "screen/spot.h"

typedef struct pl_browser pl_browser;
typedef struct pl_view pl_view;

/* A question about an op that takes other snapshots to answer, and so a job. */
typedef struct pl_inquiry {
    const pl_view *view;
    const pl_history *history;
    const pl_stop *stop;
    const pl_step *step; /* with `side`, the snapshot that has the op */
    pl_side side;
    pl_op_mention op;
    pl_sheet answer;
    size_t start; /* its row to show first */
} pl_inquiry;

typedef enum pl_needs { PL_NEEDS_NOTHING, PL_NEEDS_SCENE, PL_NEEDS_OP } pl_needs;

struct pl_view {
    const char *name, *hints;
    pl_needs needs;
    bool wraps, is_pager;
    bool shows_survey; /* it is filled again with each new verdict */
    bool selects;      /* the op under its cursor is the spot's */
    /* One of these two. The first gives the row that stands for the spot. */
    size_t (*fill)(pl_browser *browser, pl_sheet *sheet);
    void (*inquire)(pl_inquiry *inquiry);
    /* The rest is optional. This draws around the sheet, and gives the area that is left to it. */
    pl_area (*draw)(pl_browser *browser, pl_area area);
    /* False leaves the action to the browser. `row` is under the cursor, or NULL. */
    bool (*act)(pl_browser *browser, pl_action action, const pl_row *row);
    void (*moved)(pl_browser *browser, const pl_row *row);
    void (*before_search)(pl_browser *browser);
};

extern const pl_view pl_view_passes, pl_view_diff, pl_view_ops, pl_view_graph, pl_view_details,
    pl_view_blame, pl_view_source, pl_view_api, pl_view_ranges, pl_view_findings, pl_view_remarks,
    pl_view_help;

/* What a sheet was filled from. */
typedef struct pl_stamp {
    const pl_stop *stop;
    const pl_match_op *op;
    unsigned arrivals, edition;
} pl_stamp;

typedef struct pl_frame {
    const pl_view *view;
    pl_sheet sheet;
    pl_stamp stamp;
    bool is_current; /* the sheet shows the spot, and may be used */
} pl_frame;

typedef struct pl_prompt {
    const char *label; /* NULL unless it is open */
    pl_text typed;
    void (*answer)(pl_browser *browser, const char *text);
} pl_prompt;

struct pl_browser {
    const pl_browse_request *request;
    pl_survey survey;
    pl_spot spot;
    PL_VEC(pl_frame) frames; /* the passes first; no view twice */
    pl_area body;
    unsigned edition; /* add one to have all sheets filled again */
    bool has_quit, awaits_fault;
    const char *message; /* shown until the next key; interned, or NULL */
    const char *pattern; /* of the search, or NULL */
    pl_prompt prompt;
    pl_map answers; /* the last one to each prompt, by its label */
    int64_t count;  /* the number typed before a key, or -1 */

    pl_job inquiring;
    pl_inquiry inquiry;
    pl_stamp inquiry_stamp;
    pl_saving saving;
    pl_gauge gauge;

    struct {
        bool is_split;
        unsigned arrivals;    /* the scene that `unfolded` is about */
        pl_map unfolded;      /* groups */
        const char *searched; /* the pattern for which they were unfolded, or NULL */
    } diff;
    struct {
        pl_stamp stamp;  /* the op that `marks` is about */
        size_t marks[2]; /* the producer and the consumer that keys lead to */
        bool marks_consumers;
    } graph;
    pl_bookmark in_leaf; /* where a leaf was last left */
};

static inline pl_frame *pl_browser_top(const pl_browser *browser)
{
    return &browser->frames.at[browser->frames.count - 1];
}

void pl_browser_open(pl_browser *browser, const pl_view *view);
void pl_browser_close(pl_browser *browser);
/* Brings the top view's sheet up to date, as far as that needs no waiting. */
void pl_browser_refresh(pl_browser *browser);
/* Tells the spot where the cursor went. */
void pl_browser_moved(pl_browser *browser);
void pl_browser_say(pl_browser *browser, const char *format, ...) PL_PRINTF(2, 3);
void pl_browser_ask(pl_browser *browser, const char *label, const char *suggestion,
                    void (*answer)(pl_browser *browser, const char *text));

void pl_browser_press(pl_browser *browser, int key);
void pl_browser_act(pl_browser *browser, pl_action action);
/* To the pass or the op that the text names. */
void pl_browser_go_to(pl_browser *browser, const char *text);
/* Goes there if it is known, and else leaves `awaits_fault` set. */
void pl_browser_seek_fault(pl_browser *browser);
/* Whether it calls a leaf or a subgraph. */
bool pl_op_leads_in(const pl_op *op);
void pl_browser_enter_call(pl_browser *browser, const pl_match *match, const pl_match_op *op);
void pl_browser_leave_call(pl_browser *browser, const pl_match *match, const pl_match_op *op);
/* An op of a shared leaf has an origin under each CALL. This is the one that < leads to, or NULL.
 */
const char *pl_browser_origin(const pl_browser *browser, const pl_match_op *op);
/* Words to follow it, which name that CALL; empty unless the leaf is shared. */
const char *pl_browser_sharing(const pl_browser *browser, const pl_match_op *op);
void pl_browser_draw(pl_browser *browser);

#endif
