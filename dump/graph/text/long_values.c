/* Types, moves and attribute values in PyPTO's grammar, each with its reader beside its writer. */
#include "graph/text/long_form.h"

#include "ops/keys.h"

#include <ctype.h>

/* Longer lists are past the limit on rank, which is reported once the file is read. */
enum { MOST_SEPARATORS = 64 };

pl_entry_kind pl_entry_named(pl_span key, int *number)
{
    static const char *const names[] = {"", "sync", "tokens", "op", "move", "in", "out"};
    enum { LONGEST = 10 };
    if (key.length > LONGEST)
        return PL_ENTRY_ATTRIBUTE;
    pl_span stem = key;
    while (stem.length && isdigit((unsigned char)stem.chars[stem.length - 1]))
        stem.length--;
    bool numbered = stem.length < key.length;
    for (pl_entry_kind kind = PL_ENTRY_SYNC; kind <= PL_ENTRY_RESULT; kind++) {
        if (numbered == (kind >= PL_ENTRY_INPUT) && pl_span_is(stem, names[kind])) {
            *number = numbered ? (int)strtol(stem.chars + stem.length, NULL, 10) : 0;
            return kind;
        }
    }
    return PL_ENTRY_ATTRIBUTE;
}

static pl_span trimmed(const char *start, const char *end)
{
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    return (pl_span){start, (size_t)(end - start)};
}

/* The first of `wanted` outside parentheses, or the end of the line. */
static const char *find_outside(const char *at, const char *wanted)
{
    for (int depth = 0; *at && *at != '\n' && (depth || !strchr(wanted, *at)); at++)
        depth += (*at == '(') - (*at == ')');
    return at;
}

/* Cuts "DT_FP16_NZ" off the end, and gives the extents before it without their last 'x'. */
static pl_span cut_dtype(pl_scanner *scanner, pl_span part, pl_long_type *type)
{
    const char *end = part.chars + part.length, *name = end;
    while (name > part.chars && strncmp(name, "DT_", 3) != 0)
        name--;
    pl_span word = {name, (size_t)(end - name)};
    if (word.length > 3 && strncmp(end - 3, "_NZ", 3) == 0) {
        type->nz = true;
        word.length -= 3;
    }
    if (!pl_span_dtype(word, &type->dtype))
        pl_scan_fail(scanner, "'%.*s' does not end in a known element type", PL_SPAN(part));
    pl_span extents = trimmed(part.chars, name);
    type->spaced |= extents.length && extents.chars + extents.length < name;
    return trimmed(extents.chars, extents.chars + extents.length - (extents.length > 0));
}

typedef enum likelihood { NEVER, POSSIBLE, LIKELY, CERTAIN } likelihood;

static bool is_extent_symbol(const char *start, const char *end)
{
    if (!pl_starts_with(start, "sym_"))
        return false;
    start += strlen("sym_");
    start += strspn(start, "0123456789");
    return pl_starts_with(start, "_dim_") && end > start + strlen("_dim_") &&
           start + strlen("_dim_") + strspn(start + strlen("_dim_"), "0123456789") == end;
}

/* Whether the 'x' at `at` ends the extent that began at `start`, or is a letter of a name. */
static likelihood separates(const char *start, const char *at, bool spaced)
{
    if (at == start)
        return NEVER;
    if (spaced)
        return at[-1] == ' ' && at[1] == ' ' ? CERTAIN : NEVER;
    if (at[-1] == ')' || start + strspn(start, "-0123456789") == at || is_extent_symbol(start, at))
        return CERTAIN;
    if (pl_starts_with(start, "RUNTIME_") || (at - start >= 3 && strncmp(at - 3, "_Max(", 5) == 0))
        return NEVER;
    return isdigit((unsigned char)at[1]) || at[1] == '(' || pl_starts_with(at + 1, "sym_") ||
                   pl_starts_with(at + 1, "RUNTIME_")
               ? LIKELY
               : POSSIBLE;
}

typedef struct separators {
    const char *at[MOST_SEPARATORS];
    likelihood chance[MOST_SEPARATORS];
    int count;
} separators;

/* Marks as certain the likeliest ones that it takes to reach the rank. */
static void find_separators(pl_span list, int rank, bool spaced, separators *found)
{
    const char *start = list.chars, *end = list.chars + list.length;
    int certain = 0;
    for (const char *at = find_outside(start, "x>"); at < end && found->count < MOST_SEPARATORS;
         at = find_outside(at + 1, "x>")) {
        likelihood chance = separates(start, at, spaced);
        if (chance == NEVER)
            continue;
        found->at[found->count] = at;
        found->chance[found->count++] = chance;
        if (chance == CERTAIN) {
            certain++;
            start = trimmed(at + 1, end).chars;
        }
    }
    for (int chance = LIKELY; chance >= POSSIBLE; chance--) {
        for (int i = found->count - 1; i >= 0 && certain < rank - 1; i--) {
            bool touches = found->at[i] + 1 == end ||
                           (i + 1 < found->count && found->at[i + 1] == found->at[i] + 1 &&
                            found->chance[i + 1] == CERTAIN);
            if ((int)found->chance[i] == chance && !touches) {
                found->chance[i] = CERTAIN;
                certain++;
            }
        }
    }
}

static const pl_syms *split_extents(pl_scanner *scanner, pl_span list, int rank, bool spaced)
{
    separators found = {0};
    find_separators(list, rank, spaced, &found);
    const pl_sym *extents[MOST_SEPARATORS + 1];
    int count = 0;
    const char *start = list.chars;
    for (int i = 0; list.length && i <= found.count; i++) {
        if (i < found.count && found.chance[i] != CERTAIN)
            continue;
        const char *end = i < found.count ? found.at[i] : list.chars + list.length;
        pl_span extent = trimmed(start, end);
        extents[count] = pl_span_sym(scanner, extent);
        if (!extents[count]) {
            pl_scan_fail(scanner, "'%.*s' is not an extent", PL_SPAN(extent));
            break;
        }
        count++;
        start = end + 1;
    }
    return pl_syms_of(extents, count);
}

static void parse_type(pl_scanner *scanner, const char *start, const char *end, pl_long_type *type)
{
    const char *slash = find_outside(start, "/>");
    pl_span shape = cut_dtype(scanner, trimmed(start, slash), type);
    type->shape = pl_syms_to_ints(split_extents(scanner, shape, 0, type->spaced));
    if (!type->shape) {
        pl_scan_fail(scanner, "the shape '%.*s' is not all integers", PL_SPAN(shape));
        type->shape = pl_ints_of(NULL, 0);
    }
    if (slash < end) {
        pl_span valid = cut_dtype(scanner, trimmed(slash + 1, end), type);
        type->valid_shape = split_extents(scanner, valid, type->shape->count, type->spaced);
    }
}

const pl_long_type *pl_long_type_scan(pl_scanner *scanner, pl_map *known, pl_arena *arena)
{
    pl_scan_expect(scanner, "<");
    const char *start = scanner->at, *end = find_outside(start, ">");
    uint64_t key = pl_hash_bytes(start, (size_t)(end - start));
    pl_long_type *type = pl_map_get(known, key);
    if (!type) {
        type = PL_ARENA_NEW(arena, pl_long_type, 1);
        type->shape = pl_ints_of(NULL, 0);
        if (*end == '>')
            parse_type(scanner, start, end, type);
        pl_map_put(known, key, type);
    }
    if (!scanner->failed)
        scanner->at = end;
    pl_scan_expect(scanner, ">");
    return type;
}

void pl_long_type_print(pl_text *text, const pl_long_type *type)
{
    const char *separator = type->spaced ? " x " : "x", *dtype = pl_dtype_name(type->dtype);
    pl_text_add_char(text, '<');
    for (int i = 0; type->shape && i < type->shape->count; i++) {
        pl_text_add_int(text, type->shape->at[i]);
        pl_text_add(text, separator);
    }
    pl_text_add(text, "DT_");
    pl_text_add(text, dtype);
    if (type->valid_shape) {
        pl_text_add(text, " / ");
        for (int i = 0; i < type->valid_shape->count; i++) {
            pl_sym_print(text, type->valid_shape->at[i]);
            pl_text_add(text, separator);
        }
        pl_text_add(text, "DT_");
        pl_text_add(text, dtype);
    }
    pl_text_add(text, type->nz ? "_NZ>" : ">");
}

static const pl_syms *scan_list_after(pl_scanner *scanner, const char *label)
{
    if (!pl_scan_take(scanner, label))
        return NULL;
    const pl_syms *list = pl_scan_syms(scanner, "[]");
    return list->count ? list : NULL;
}

static void scan_offsets(pl_scanner *scanner, bool copies, const char *dynamic_label, pl_move *move)
{
    if (copies) {
        move->dyn_offset = scan_list_after(scanner, "");
        return;
    }
    const pl_ints *offset = pl_scan_ints(scanner);
    move->offset = offset->count ? offset : NULL;
    move->dyn_offset = scan_list_after(scanner, dynamic_label);
}

bool pl_long_move_scan(pl_scanner *scanner, pl_move *move)
{
    if (pl_scan_peek(scanner) == 'M') {
        move->kind = PL_MOVE_CONVERT;
        move->from = pl_scan_memory(scanner);
        pl_scan_expect(scanner, "::");
        move->to = pl_scan_memory(scanner);
        return true;
    }
    bool copies = pl_scan_take(scanner, "shape");
    if (copies) {
        move->shape = scan_list_after(scanner, "");
        pl_scan_expect(scanner, ", rawshape");
        move->raw_shape = scan_list_after(scanner, "");
        pl_scan_expect(scanner, ", from");
    } else if (!pl_scan_take(scanner, "from")) {
        return false;
    }
    if (pl_scan_take(scanner, "offset :")) {
        move->kind = copies ? PL_MOVE_COPY_IN : PL_MOVE_VIEW;
        scan_offsets(scanner, copies, "dynoffset :", move);
        pl_scan_expect(scanner, "to");
        move->to = pl_scan_memory(scanner);
        move->valid_shape = scan_list_after(scanner, "dynvalidshape :");
    } else {
        move->kind = copies ? PL_MOVE_COPY_OUT : PL_MOVE_ASSEMBLE;
        move->from = pl_scan_memory(scanner);
        move->valid_shape = scan_list_after(scanner, "dynvalidshape :");
        pl_scan_expect(scanner, "to offset :");
        scan_offsets(scanner, copies, "to dynoffset :", move);
    }
    return true;
}

void pl_long_memory_print(pl_text *text, pl_memory memory)
{
    pl_text_add(text, "MEM_");
    pl_text_add(text, pl_memory_name(memory));
}

static void print_list(pl_text *text, const char *label, const pl_syms *list, bool always)
{
    if (list || always)
        pl_text_add(text, label);
    if (list)
        pl_print_syms(text, list);
    else if (always)
        pl_text_add(text, "[]");
}

static void print_offsets(pl_text *text, const char *label, const char *dynamic_label,
                          const pl_move *move)
{
    bool copies = pl_move_is_copy(move->kind);
    if (!copies) {
        pl_text_add(text, label);
        pl_print_ints(text, move->offset ? move->offset : pl_ints_of(NULL, 0));
    }
    print_list(text, copies ? label : dynamic_label, move->dyn_offset, copies);
}

void pl_long_move_print(pl_text *text, const pl_move *move)
{
    if (move->kind == PL_MOVE_NONE)
        return;
    pl_text_add_char(text, ' ');
    if (move->kind == PL_MOVE_CONVERT) {
        pl_long_memory_print(text, move->from);
        pl_text_add(text, "::");
        pl_long_memory_print(text, move->to);
        return;
    }
    if (pl_move_is_copy(move->kind)) {
        print_list(text, "shape", move->shape, true);
        print_list(text, ",rawshape", move->raw_shape, true);
        pl_text_add(text, move->kind == PL_MOVE_COPY_IN ? ", " : ",");
    }
    if (pl_move_writes(move->kind)) {
        pl_text_add(text, "from ");
        pl_long_memory_print(text, move->from);
        print_list(text, " dynvalidshape:", move->valid_shape, false);
        print_offsets(text, " to offset:", " to dynoffset:", move);
    } else {
        print_offsets(text, "from offset:", " dynoffset:", move);
        pl_text_add(text, " to ");
        pl_long_memory_print(text, move->to);
        print_list(text, " dynvalidshape:", move->valid_shape, false);
    }
}

pl_span pl_vendor_value_span(pl_scanner *scanner)
{
    const char *start = scanner->at, *end = start;
    while (*(end += strcspn(end, "}\n")) == '}') {
        char next = end[1 + strspn(end + 1, " \t\r")];
        if (next == '#' || next == '\n' || !next)
            break;
        end++;
    }
    scanner->at = end;
    pl_scan_expect(scanner, "}");
    return (pl_span){start, (size_t)(end - start)};
}

void pl_vendor_value_print(pl_text *text, const pl_attr *attr)
{
    if (attr->kind == PL_ATTR_REAL)
        pl_text_printf(text, "%f", attr->real);
    else
        pl_attr_print(text, attr);
}

static const pl_syms *parse_list(pl_scanner *scanner, pl_span value)
{
    const char *at = value.chars + 1, *end = value.chars + value.length - 1;
    scanner->syms.count = 0;
    while (trimmed(at, end).length) {
        const char *comma = PL_MIN(find_outside(at, ",]"), end);
        const pl_sym *item = pl_span_sym(scanner, trimmed(at, comma));
        if (!item)
            return NULL;
        PL_PUSH(&scanner->syms, item);
        at = PL_MIN(comma + 1, end);
    }
    return pl_syms_of(scanner->syms.at, (int)scanner->syms.count);
}

static pl_attr guess_value(pl_scanner *scanner, const char *key, const char *text)
{
    pl_span value = {text, strlen(text)};
    int64_t integer;
    char *end;
    if (pl_parse_int(text, &integer))
        return pl_attr_int(key, integer);
    double real = strtod(text, &end);
    if (end > text && !*end)
        return pl_attr_real(key, real);
    if (*text == '[' && text[value.length - 1] == ']') {
        const pl_syms *list = parse_list(scanner, value);
        const pl_ints *ints = list ? pl_syms_to_ints(list) : NULL;
        return ints   ? pl_attr_ints(key, ints)
               : list ? pl_attr_syms(key, list)
                      : pl_attr_opaque(key, text);
    }
    bool symbolic = strchr(text, '(') || strcmp(key, PL_KEY_DYN_SCALAR) == 0;
    const pl_sym *sym = symbolic ? pl_span_sym(scanner, value) : NULL;
    if (sym)
        return pl_attr_sym(key, sym);
    return pl_starts_with(text, "unsupported type") ? pl_attr_opaque(key, text)
                                                    : pl_attr_string(key, text);
}

static bool same_but_for_blanks(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " ");
        b += strspn(b, " ");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/* A guess stands only if it prints as the file had it. */
pl_attr pl_vendor_value(pl_scanner *scanner, const char *key, pl_span value)
{
    const char *text = pl_span_intern(value);
    pl_attr attr = guess_value(scanner, key, text);
    pl_text_truncate(&scanner->scratch, 0);
    pl_vendor_value_print(&scanner->scratch, &attr);
    return same_but_for_blanks(pl_text_string(&scanner->scratch), text) ? attr
                                                                        : pl_attr_opaque(key, text);
}
