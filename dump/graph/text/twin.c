/* PyPTO's JSON has no spelling for symbolic attributes or infinite scalars, but its text does. Only
 * the lines of the ops that need them are read. */
#include "graph/text/long_form.h"

#include <math.h>

static bool is_missing(const pl_attr *attr)
{
    return attr->kind == PL_ATTR_OPAQUE &&
           (strcmp(attr->text, PL_UNSUPPORTED_VALUE) == 0 || strcmp(attr->text, "null") == 0 ||
            pl_ends_with(attr->text, "\"value\":null}"));
}

static bool misses_any(const pl_op *op)
{
    for (int i = 0; op && op->attrs && i < op->attrs->count; i++) {
        if (is_missing(&op->attrs->at[i]))
            return true;
    }
    return false;
}

/* Gives the value the kind that makes the JSON come out again as it was. */
static pl_attr restore(pl_scanner *scanner, const pl_attr *missing, pl_span value)
{
    static const char typed[] = "{\"data_type\":";
    pl_attr attr = pl_vendor_value(scanner, missing->key, value);
    if (strcmp(missing->text, PL_UNSUPPORTED_VALUE) == 0) {
        if (attr.kind == PL_ATTR_INTS || attr.kind == PL_ATTR_SYMS)
            return pl_attr_syms(attr.key, attr.kind == PL_ATTR_SYMS ? attr.syms
                                                                    : pl_syms_from_ints(attr.ints));
        const pl_sym *sym = attr.kind == PL_ATTR_OPAQUE ? NULL : pl_span_sym(scanner, value);
        return sym ? pl_attr_sym(attr.key, sym) : *missing;
    }
    if (attr.kind != PL_ATTR_REAL || isfinite(attr.real))
        return attr.kind == PL_ATTR_INT ? attr : *missing;
    long dtype =
        pl_starts_with(missing->text, typed) ? strtol(missing->text + strlen(typed), NULL, 10) : -1;
    bool is_float = dtype >= 0 && dtype < PL_DTYPE_UNKNOWN && pl_dtype_is_float((pl_dtype)dtype);
    return is_float ? pl_attr_scalar(attr.key, (pl_dtype)dtype, attr.real) : attr;
}

static void complete_op(pl_scanner *scanner, pl_op *op)
{
    while (*(scanner->at += strcspn(scanner->at, "#\n")) == '#') {
        scanner->at++;
        pl_span key = pl_scan_word(scanner);
        if (!key.length || !pl_scan_take(scanner, "{"))
            continue;
        pl_span value = pl_vendor_value_span(scanner);
        const pl_attr *attr = pl_attrs_find(op->attrs, pl_span_intern(key));
        if (attr && is_missing(attr) && !scanner->failed)
            op->attrs = pl_attrs_with(op->attrs, restore(scanner, attr, value));
    }
}

static pl_status complete_ops(pl_function *function, const char *path, const char *text,
                              pl_error *err)
{
    pl_scanner scanner = {path, text, text, .err = err};
    const char *last = text + strlen(text);
    while (last > text && strchr(" \t\r\n", last[-1]))
        last--;
    if (last - text < 2 || last[-1] != '}' || !strchr(" \n", last[-2])) {
        scanner.at = last;
        pl_scan_expected(&scanner, "'}'");
    }
    for (const char *mark; (mark = strchr(scanner.at, '!'));) {
        char *end;
        int64_t magic = strtoll(mark + 1, &end, 10);
        pl_op *op = end > mark + 1 && *end == ' ' ? pl_function_op(function, magic) : NULL;
        scanner.at = end;
        if (misses_any(op))
            complete_op(&scanner, op);
    }
    pl_scanner_release(&scanner);
    return scanner.failed ? PL_BAD_INPUT : PL_OK;
}

pl_status pl_function_complete_from_twin(pl_function *function, const char *path, pl_error *err)
{
    const pl_op *op = function->first_op;
    while (op && !misses_any(op))
        op = op->next;
    if (!op)
        return PL_OK;
    pl_text contents = {0};
    pl_status status = pl_source_read(path, &contents, err);
    locale_t locale = pl_use_plain_numbers();
    if (status == PL_OK)
        status = complete_ops(function, path, pl_text_string(&contents), err);
    uselocale(locale);
    pl_text_release(&contents);
    return status;
}
