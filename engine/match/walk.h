/* One walk over the fields of two ops serves comparing, describing and, with an op on both sides,
 * hashing, so the three cannot disagree about what counts. These are its steps, one for each kind
 * of value. Private to this folder. */
#ifndef PL_MATCH_WALK_H
#define PL_MATCH_WALK_H

#include "match/fields.h"

typedef struct pl_walk {
    const pl_numbering *numbering;
    pl_change_list *changes;
    unsigned kinds;
    pl_map *cache; /* set when hashing */
    uint64_t label;
    const char *owner; /* "input" or "output" while in an operand that needs naming */
    int owner_index;
    bool opaque;   /* both ops are */
    bool abridged; /* one side leaves attributes out, so only those of both are compared */
} pl_walk;

/* A list that is symbolic if it has that form, else static. */
typedef struct pl_either {
    const pl_syms *symbolic;
    const pl_ints *fixed;
} pl_either;

uint64_t pl_syms_label(pl_map *cache, const pl_syms *list);
bool pl_walk_same_sym(const pl_walk *w, const pl_sym *a, const pl_sym *b);
bool pl_walk_same_syms(const pl_walk *w, const pl_syms *a, const pl_syms *b);
void pl_walk_describe_as(pl_walk *w, pl_change_kind kind, const char *topic, const char *field,
                         const char *before, const char *after);
const char *pl_number_text(int64_t value);
void pl_walk_range(pl_walk *w, pl_change_kind kind, const char *topic, pl_range a, pl_range b);
/* A number that is negative until it is assigned. */
void pl_walk_number(pl_walk *w, pl_number_kind number, const char *topic, int64_t a, int64_t b);
const char *pl_axis_field(const char *topic, int axis, int rank);
/* Axis by axis where the ranks agree. Returns whether the lists differ. */
bool pl_walk_syms(pl_walk *w, pl_change_kind kind, const char *topic, const pl_syms *a,
                  const pl_syms *b);
bool pl_walk_either(pl_walk *w, pl_change_kind kind, const char *topic, pl_either a, pl_either b);
void pl_walk_offset(pl_walk *w, pl_change_kind kind, const char *topic, pl_either a, pl_either b);
void pl_walk_attrs(pl_walk *w, pl_change_kind kind, const pl_attrs *a, const pl_attrs *b);

static inline bool pl_walk_same_number(const pl_walk *w, pl_number_kind kind, int64_t before,
                                       int64_t after)
{
    return w->numbering->same(w->numbering->context, kind, before, after);
}

/* When hashing, takes the value and tells the caller to stop there. */
static inline bool pl_walk_hashed(pl_walk *w, pl_change_kind kind, uint64_t value)
{
    if (w->cache && kind != PL_CHANGE_ANNOTATION)
        w->label = pl_hash_mix(w->label, value);
    return w->cache != NULL;
}

/* Counts a change, and tells whether its words are wanted too. */
static inline bool pl_walk_found(pl_walk *w, pl_change_kind kind)
{
    w->kinds |= kind;
    return w->changes != NULL;
}

static inline void pl_walk_describe(pl_walk *w, pl_change_kind kind, const char *topic,
                                    const char *before, const char *after)
{
    pl_walk_describe_as(w, kind, topic, topic, before, after);
}

/* Both are interned or NULL. */
static inline void pl_walk_text(pl_walk *w, pl_change_kind kind, const char *topic, const char *a,
                                const char *b)
{
    if (!pl_walk_hashed(w, kind, pl_interned_hash(a)) && a != b && pl_walk_found(w, kind))
        pl_walk_describe(w, kind, topic, a, b);
}

static inline void pl_walk_int(pl_walk *w, pl_change_kind kind, const char *topic, int64_t a,
                               int64_t b, const char *(*text)(int64_t))
{
    if (!pl_walk_hashed(w, kind, (uint64_t)a) && a != b && pl_walk_found(w, kind))
        pl_walk_describe(w, kind, topic, text(a), text(b));
}

static inline void pl_walk_ints(pl_walk *w, pl_change_kind kind, const char *topic,
                                const pl_ints *a, const pl_ints *b)
{
    if (!pl_walk_hashed(w, kind, pl_interned_hash(a)) && a != b && pl_walk_found(w, kind))
        pl_walk_describe(w, kind, topic, a ? pl_ints_text(a) : NULL, b ? pl_ints_text(b) : NULL);
}

#endif
