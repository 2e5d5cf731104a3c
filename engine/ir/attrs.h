/* Named attributes, as interned sets sorted bytewise by key. NULL is the empty set. */
#ifndef PL_IR_ATTRS_H
#define PL_IR_ATTRS_H

#include "ir/sym.h"
#include "ir/types.h"

typedef enum pl_attr_kind {
    PL_ATTR_INT,
    PL_ATTR_BOOL, /* in `integer` */
    PL_ATTR_REAL,
    PL_ATTR_SCALAR, /* typed: in `real` if `dtype` is a float, else in `integer` */
    PL_ATTR_STRING,
    PL_ATTR_INTS,
    PL_ATTR_BOOLS, /* in `ints` */
    PL_ATTR_SYM,
    PL_ATTR_SYMS,
    PL_ATTR_OPAQUE, /* in `text`: a value that we keep as written but do not model */
} pl_attr_kind;

typedef struct pl_attr {
    const char *key;
    pl_attr_kind kind;
    pl_dtype dtype;
    union {
        int64_t integer;
        double real;
        const char *text;
        const pl_ints *ints;
        const pl_sym *sym;
        const pl_syms *syms;
    };
} pl_attr;

typedef struct pl_attrs {
    int count;
    pl_attr at[];
} pl_attrs;

/* Keys and texts are interned on the way in. Of two equal keys the later wins. */
const pl_attrs *pl_attrs_of(const pl_attr *items, int count);
const pl_attrs *pl_attrs_with(const pl_attrs *attrs, pl_attr attr);
const pl_attrs *pl_attrs_without(const pl_attrs *attrs, const char *key);
#define PL_ATTRS(...)                                                                              \
    pl_attrs_of((const pl_attr[]){__VA_ARGS__},                                                    \
                (int)(sizeof((const pl_attr[]){__VA_ARGS__}) / sizeof(pl_attr)))

pl_attr pl_attr_int(const char *key, int64_t value);
pl_attr pl_attr_bool(const char *key, bool value);
pl_attr pl_attr_real(const char *key, double value);
pl_attr pl_attr_scalar(const char *key, pl_dtype dtype, double value);
pl_attr pl_attr_string(const char *key, const char *value);
pl_attr pl_attr_ints(const char *key, const pl_ints *value);
pl_attr pl_attr_sym(const char *key, const pl_sym *value);
pl_attr pl_attr_syms(const char *key, const pl_syms *value);
pl_attr pl_attr_opaque(const char *key, const char *text);

/* Text files carry no types, so the getters take any kind that can be read as the one asked for.
 * Those without a fallback give NULL or false for a key that is absent or unreadable. */
const pl_attr *pl_attrs_find(const pl_attrs *attrs, const char *key);
bool pl_attrs_number(const pl_attrs *attrs, const char *key, double *value);
int64_t pl_attrs_int(const pl_attrs *attrs, const char *key, int64_t fallback);
double pl_attrs_real(const pl_attrs *attrs, const char *key, double fallback);
bool pl_attrs_flag(const pl_attrs *attrs, const char *key);
const char *pl_attrs_string(const pl_attrs *attrs, const char *key);
const pl_ints *pl_attrs_ints(const pl_attrs *attrs, const char *key);
const pl_sym *pl_attrs_sym(const pl_attrs *attrs, const char *key);
const pl_syms *pl_attrs_syms(const pl_attrs *attrs, const char *key);

/* The value alone, exactly, for people to read. */
void pl_attr_print(pl_text *text, const pl_attr *attr);
/* Bookkeeping such as last_use or IS_CUBE, which has no effect on values. */
bool pl_attr_is_annotation(const char *key);

#endif
