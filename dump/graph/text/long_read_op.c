/* Reads one op in PyPTO's text grammar, with the comments above it. */
#include "graph/text/long_read.h"

#include "ir/opaque.h"

#include <ctype.h>

/* Cuts ":123" off the end of the span. */
static bool cut_number(pl_span *span, int64_t *number)
{
    enum { MOST_DIGITS = 9 };
    size_t end = span->length;
    while (end && isdigit((unsigned char)span->chars[end - 1]))
        end--;
    if (end == span->length || span->length - end > MOST_DIGITS || end < 2 ||
        span->chars[end - 1] != ':')
        return false;
    *number = strtoll(span->chars + end, NULL, 10);
    span->length = end - 1;
    return true;
}

static bool take_position(pl_long_reader *reader, pl_span comment)
{
    int64_t last, line;
    if (reader->source.file || reader->comments.length || !cut_number(&comment, &last))
        return false;
    bool has_column = cut_number(&comment, &line);
    reader->source = (pl_source){pl_span_intern(comment), (int)(has_column ? line : last)};
    reader->column = has_column ? last : -1;
    return true;
}

void pl_long_read_comment(pl_long_reader *reader)
{
    pl_scanner *scan = &reader->scan;
    pl_scan_peek(scan);
    const char *end = strstr(scan->at, "*/");
    pl_span comment = {scan->at, end ? (size_t)(end - scan->at) : strlen(scan->at)};
    scan->at += comment.length;
    pl_scan_expect(scan, "*/");
    while (comment.length && comment.chars[comment.length - 1] == ' ')
        comment.length--;
    if (reader->vendor && !take_position(reader, comment))
        pl_text_printf(&reader->comments, "  /* %.*s */\n", (int)comment.length, comment.chars);
}

static void scan_operand(pl_long_reader *reader, bool typed)
{
    pl_scanner *scan = &reader->scan;
    pl_mention mention = pl_mention_scan(reader, typed);
    mention.placed = true;
    mention.fields.memory = pl_scan_memory(scan);
    pl_scan_expect(scan, "::");
    mention.fields.wanted_memory = pl_scan_memory(scan);
    mention.dummy = pl_scan_take(scan, "::IsDummy");
    PL_PUSH(&reader->mentions, mention);
}

/* Adds the comma-separated names up to the closer. */
static void scan_tokens(pl_scanner *scan, const char *closer, pl_text *tokens)
{
    do {
        pl_scan_peek(scan);
        size_t length = strcspn(scan->at, " ,)}\n");
        pl_text_add(tokens, tokens->length && length ? "," : "");
        pl_text_add_span(tokens, scan->at, length);
        scan->at += length;
    } while (pl_scan_take(scan, ","));
    pl_scan_expect(scan, closer);
}

/* Gives the tokens that are among them, or NULL. */
static const char *scan_results(pl_long_reader *reader)
{
    pl_scanner *scan = &reader->scan;
    if (*scan->at == '!')
        return NULL;
    pl_text tokens = {0};
    do {
        if (pl_scan_take(scan, "Token("))
            scan_tokens(scan, ")", &tokens);
        else
            scan_operand(reader, true);
    } while (pl_scan_take(scan, ","));
    pl_scan_expect(scan, "=");
    return tokens.chars ? pl_text_intern(&tokens) : NULL;
}

static void keep(pl_long_reader *reader, pl_attr residue)
{
    if (reader->vendor)
        PL_PUSH(&reader->residue, residue);
}

static pl_op *scan_opcode(pl_long_reader *reader)
{
    pl_scanner *scan = &reader->scan;
    pl_scan_expect(scan, "!");
    int64_t magic = pl_scan_int(scan);
    bool quoted = pl_scan_peek(scan) == '"';
    const char *spelling = pl_scan_string(scan), *prefix = pl_opcode_prefix(reader->function);
    size_t skipped = !quoted && pl_starts_with(spelling, "TILE_") ? strlen("TILE_") : 0;
    pl_op *op = pl_op_add_named(reader->function, magic, spelling + skipped);
    if (!pl_starts_with(spelling, PL_OPAQUE_MARK) &&
        (skipped != strlen(prefix) || strcmp(spelling + skipped, op->name) != 0))
        keep(reader, pl_attr_string(PL_KEY_OPCODE, spelling));
    pl_scan_expect(scan, "( g :");
    op->subgraph = pl_scan_small_int(scan);
    pl_scan_expect(scan, ", s :");
    int64_t scope = pl_scan_int(scan);
    if (scope != -1)
        keep(reader, pl_attr_int(PL_KEY_SCOPE, scope));
    pl_scan_expect(scan, ")");
    return op;
}

static void scan_call(pl_long_reader *reader, pl_call *call)
{
    pl_scanner *scan = &reader->scan;
    unsigned long long first = pl_scan_unsigned(scan);
    pl_scan_expect(scan, "[");
    unsigned long long second = pl_scan_unsigned(scan);
    pl_scan_expect(scan, "]_");
    call->callee = pl_scan_unsigned(scan);
    if (first != call->callee || second != call->callee)
        keep(reader, pl_attr_string(PL_KEY_CALLEE, pl_intern_format("%llu[%llu]_", first, second)));
    pl_scan_expect(scan, "attr :");
    pl_scan_call_groups(scan, call);
}

static void scan_sync(pl_long_reader *reader, pl_sync *sync)
{
    pl_scan_sync(&reader->scan, sync);
    pl_scan_expect(&reader->scan, "}");
    if (!sync->setter && !sync->waiter && !sync->event)
        keep(reader, pl_attr_bool(PL_KEY_SYNC, true));
}

/* A file repeats a few entries many times, so each is worked out once. */
static void scan_vendor_attribute(pl_long_reader *reader, pl_span key)
{
    pl_scanner *scan = &reader->scan;
    pl_span value = pl_vendor_value_span(scan);
    uint64_t hash = pl_hash_bytes(key.chars, (size_t)(value.chars - key.chars) + value.length);
    pl_attr *attr = pl_map_get(&reader->values, hash);
    if (!attr) {
        attr = PL_ARENA_NEW(&reader->arena, pl_attr, 1);
        *attr = pl_vendor_value(scan, pl_span_intern(key), value);
        pl_map_put(&reader->values, hash, attr);
    }
    PL_PUSH(&reader->attrs, *attr);
}

static void scan_our_attribute(pl_long_reader *reader, const char *key)
{
    PL_PUSH(&reader->attrs, pl_value_scan(&reader->scan, key, PL_DTYPE_UNKNOWN));
    pl_scan_expect(&reader->scan, "}");
}

typedef struct op_line {
    pl_op *op;
    int result_count;
    pl_constant_fields constant;
} op_line;

static void scan_our_fields(pl_scanner *scan, op_line *line, pl_entry_kind kind)
{
    pl_op *op = line->op;
    for (pl_span key; pl_entry_next_field(scan, &key);) {
        bool known = kind == PL_ENTRY_MOVE
                         ? pl_field_scan(scan, pl_move_fields(op->move.kind), key, &op->move, NULL)
                         : pl_field_scan(scan, &pl_op_fields, key, op, NULL) ||
                               pl_constant_field_scan(scan, key, &line->constant);
        if (!known)
            pl_entry_reject_field(scan, key);
    }
}

static void scan_operand_fields(pl_long_reader *reader, const op_line *line, bool is_input,
                                int number)
{
    int count = is_input ? (int)reader->mentions.count - line->result_count : line->result_count;
    if (number < count)
        pl_mention_scan_fields(reader,
                               &reader->mentions.at[number + (is_input ? line->result_count : 0)]);
    else
        pl_scan_fail(&reader->scan, "this op has no %s %d", is_input ? "input" : "result", number);
}

static void scan_entry(pl_long_reader *reader, op_line *line)
{
    pl_scanner *scan = &reader->scan;
    const char *quoted = !reader->vendor && *scan->at == '"' ? pl_scan_string(scan) : NULL;
    pl_span key = {scan->at, strcspn(scan->at, "{\n")};
    scan->at += key.length;
    pl_scan_expect(scan, "{");
    int number = 0;
    pl_entry_kind kind = pl_entry_named(key, &number);
    if (kind == PL_ENTRY_SYNC) {
        scan_sync(reader, &line->op->sync);
    } else if (kind == PL_ENTRY_TOKENS) {
        pl_text tokens = {0};
        scan_tokens(scan, "}", &tokens);
        line->op->awaited_tokens = pl_text_intern(&tokens);
    } else if (reader->vendor) {
        scan_vendor_attribute(reader, key);
    } else if (kind == PL_ENTRY_ATTRIBUTE) {
        scan_our_attribute(reader, quoted ? quoted : pl_span_intern(key));
    } else if (kind == PL_ENTRY_OP || kind == PL_ENTRY_MOVE) {
        scan_our_fields(scan, line, kind);
    } else {
        scan_operand_fields(reader, line, kind == PL_ENTRY_INPUT, number);
    }
}

static void scan_rest(pl_long_reader *reader, op_line *line)
{
    pl_scanner *scan = &reader->scan;
    for (char next; (next = pl_scan_peek(scan)) && next != '\n';) {
        if (pl_scan_take(scan, "#"))
            scan_entry(reader, line);
        else if (isdigit((unsigned char)next))
            scan_call(reader, &line->op->call);
        else if (!pl_long_move_scan(scan, &line->op->move))
            pl_scan_expected(scan, "an attribute, a #key{} entry or the end of the line");
    }
}

static void take_comments(pl_long_reader *reader, pl_op *op)
{
    op->source = reader->source;
    if (op->source.file && reader->column != (reader->spaced ? -1 : 0))
        keep(reader, pl_attr_int(PL_KEY_COLUMN, reader->column));
    if (reader->comments.length)
        keep(reader, pl_attr_string(PL_KEY_COMMENTS, pl_text_intern(&reader->comments)));
    reader->source = (pl_source){0};
}

void pl_long_read_op(pl_long_reader *reader)
{
    pl_scanner *scan = &reader->scan;
    reader->mentions.count = reader->attrs.count = reader->residue.count = 0;
    const char *tokens = scan_results(reader);
    op_line line = {scan_opcode(reader), (int)reader->mentions.count};
    pl_op *op = line.op;
    op->produced_tokens = tokens;
    take_comments(reader, op);
    for (bool more = pl_scan_peek(scan) == '%'; more; more = pl_scan_take(scan, ","))
        scan_operand(reader, false);
    scan_rest(reader, &line);

    reader->operands.count = 0;
    PL_RESERVE(&reader->operands, 1);
    for (size_t i = 0; i < reader->mentions.count; i++)
        PL_PUSH(&reader->operands, pl_mention_resolve(reader, &reader->mentions.at[i]));
    pl_op_set_operands(reader->function, op, reader->operands.at + line.result_count,
                       (int)reader->operands.count - line.result_count, reader->operands.at,
                       line.result_count);
    op->attrs = pl_attrs_of(reader->attrs.at, (int)reader->attrs.count);
    if (reader->vendor)
        op->extra = pl_attrs_of(reader->residue.at, (int)reader->residue.count);
    pl_constant_fields_apply(scan, &line.constant, op, reader->constants);
}
