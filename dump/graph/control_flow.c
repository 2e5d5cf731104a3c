/* The generated source has one statement a line. Lines that steer nothing are skipped. */
#include "graph/control_flow.h"

#include "base/file.h"

#include <ctype.h>

/* With shared subexpressions written out. It bounds the work of evaluating one. */
enum { MOST_EXPRESSION_BYTES = 1 << 16 };

typedef struct block {
    pl_statement *opener; /* NULL for braces that steer nothing */
    pl_statement **tail;  /* where its next statement is linked */
} block;

typedef struct mention {
    const char *name;
    uint64_t hash;
} mention;

typedef struct parser {
    pl_flow *flow;
    PL_VEC(block) blocks;
    pl_map shared;            /* the text of each CSE_sd[k] */
    mention function, latest; /* the last two comments that name a function */
    pl_error *err;
} parser;

static const char *skip_blanks(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* Moves past the token, and any blanks around it, if it comes next. */
static bool take(const char **cursor, const char *token)
{
    const char *start = skip_blanks(*cursor);
    if (!pl_starts_with(start, token))
        return false;
    *cursor = skip_blanks(start + strlen(token));
    return true;
}

static pl_status expect(parser *self, const char **cursor, const char *token)
{
    if (!take(cursor, token))
        return pl_fail(self->err, PL_BAD_INPUT, "expected \"%s\" at \"%.30s\"", token, *cursor);
    return PL_OK;
}

/* Writes out shared subexpressions, and gives loop symbols the names that they have in graphs. */
static pl_status expand(parser *self, const char *line, const char **expanded)
{
    pl_text text = {0};
    bool inside_name = false, known = true;
    while (*line && known && text.length <= MOST_EXPRESSION_BYTES) {
        if (!inside_name && take(&line, "CSE_sd[")) {
            char *end;
            const char *value = pl_map_get(&self->shared, strtoull(line, &end, 10));
            line = end;
            known = value && take(&line, "]");
            pl_text_printf(&text, "(%s)", known ? value : "");
        } else if (!inside_name && (take(&line, "VALUE_") || take(&line, "VAR_"))) {
            inside_name = true;
        } else {
            inside_name = is_name_character(*line);
            pl_text_add_char(&text, *line++);
        }
    }
    const bool too_long = text.length > MOST_EXPRESSION_BYTES;
    *expanded = pl_text_intern(&text);
    if (too_long)
        return pl_fail(self->err, PL_BAD_INPUT, "an expression is past the limit of %d bytes",
                       MOST_EXPRESSION_BYTES);
    return known ? PL_OK : pl_fail(self->err, PL_BAD_INPUT, "CSE_sd is used before it is set");
}

static block *innermost(parser *self)
{
    return &self->blocks.at[self->blocks.count - 1];
}

static pl_statement *append(parser *self, pl_statement statement)
{
    pl_statement *added = *innermost(self)->tail = pl_flow_add(self->flow, statement);
    innermost(self)->tail = &added->next;
    return added;
}

static pl_status open_block(parser *self, pl_statement *opener, pl_statement **tail)
{
    if (self->blocks.count > PL_FLOW_MAX_DEPTH)
        return pl_fail(self->err, PL_BAD_INPUT, "blocks nest past the limit of %d",
                       PL_FLOW_MAX_DEPTH);
    PL_PUSH(&self->blocks, (block){opener, tail});
    return PL_OK;
}

static pl_status parse_loop(parser *self, const char *line)
{
    const pl_sym *parts[4];
    PL_TRY(expand(self, line, &line));
    for (size_t k = 0; k < PL_COUNT_OF(parts); k++) {
        PL_TRY(expect(self, &line, k == 0 ? "(" : ","));
        PL_TRY(pl_sym_parse(&line, &parts[k], self->err));
    }
    PL_TRY(expect(self, &line, ")"));
    PL_TRY(expect(self, &line, "{"));
    if (parts[0]->kind != PL_SYM_NAME)
        return pl_fail(self->err, PL_BAD_INPUT, "a loop's index must be a name");
    pl_statement *loop =
        append(self, (pl_statement){PL_FLOW_LOOP, parts[0]->name, .begin = parts[1],
                                    .end = parts[2], .step = parts[3]});
    return open_block(self, loop, &loop->body);
}

static pl_status parse_branch(parser *self, const char *line)
{
    const pl_sym *condition;
    PL_TRY(expand(self, line, &line));
    PL_TRY(pl_sym_parse(&line, &condition, self->err));
    PL_TRY(expect(self, &line, "{"));
    pl_statement *branch = append(self, (pl_statement){PL_FLOW_BRANCH, .condition = condition});
    return open_block(self, branch, &branch->body);
}

static pl_status parse_close(parser *self, const char *line)
{
    const block closed = PL_POP(&self->blocks);
    if (!closed.opener && self->blocks.count > 0)
        innermost(self)->tail = closed.tail;
    if (!take(&line, "else"))
        return PL_OK;
    if (!closed.opener || closed.opener->kind != PL_FLOW_BRANCH || closed.opener->otherwise)
        return pl_fail(self->err, PL_BAD_INPUT, "an else follows no if");
    PL_TRY(expect(self, &line, "{"));
    return open_block(self, closed.opener, &closed.opener->otherwise);
}

static pl_status parse_shared(parser *self, const char *line)
{
    char *end;
    const uint64_t index = strtoull(line, &end, 10);
    line = end;
    PL_TRY(expect(self, &line, "]"));
    PL_TRY(expect(self, &line, "="));
    PL_TRY(expand(self, pl_intern_span(line, strcspn(line, ";")), &line));
    pl_map_put(&self->shared, index, line);
    return PL_OK;
}

static void parse_comment(parser *self, const char *line)
{
    const char *hash = strstr(line, "#hash:");
    if (!hash || !take(&line, "#name:"))
        return;
    self->function = self->latest;
    self->latest = (mention){pl_intern_span(line, strcspn(line, " \t")),
                             strtoull(hash + strlen("#hash:"), NULL, 10)};
}

/* A key that is no number, such as RUNTIME_FUNCKEY_FINISH, runs nothing. */
static pl_status parse_launch(parser *self, const char *line)
{
    if (!take(&line, "(") || !isdigit((unsigned char)*line))
        return PL_OK;
    if (!self->function.name)
        return pl_fail(self->err, PL_BAD_INPUT, "no comment names the function that runs here");
    append(self, (pl_statement){PL_FLOW_RUN, self->function.name, self->function.hash,
                                self->latest.hash});
    self->function = self->latest = (mention){0};
    return PL_OK;
}

static bool take_keyword(const char **cursor, const char *keyword)
{
    const char *rest = *cursor;
    if (!take(&rest, keyword) || *rest != '(')
        return false;
    *cursor = rest;
    return true;
}

static pl_status parse_line(parser *self, const char *line)
{
    if (take(&line, "//")) {
        parse_comment(self, line);
        return PL_OK;
    }
    if (take_keyword(&line, "LOOP"))
        return parse_loop(self, line);
    if (take_keyword(&line, "if"))
        return parse_branch(self, line);
    if (take_keyword(&line, "RUNTIME_RootStitch"))
        return parse_launch(self, line);
    if (take(&line, "}"))
        return parse_close(self, line);
    if (take(&line, "CSE_sd["))
        return parse_shared(self, line);
    if (take(&line, "{"))
        return open_block(self, NULL, innermost(self)->tail);
    if (strchr(line, '{') && !strchr(line, '}'))
        return pl_fail(self->err, PL_BAD_INPUT, "only LOOP and if may open a block, not \"%.40s\"",
                       skip_blanks(line));
    return PL_OK;
}

pl_status pl_control_flow_parse(const char *path, const char *text, pl_flow *flow, pl_error *err)
{
    parser self = {.flow = flow, .err = err};
    pl_text line = {0};
    pl_status status = PL_OK;
    bool entered = false;
    int number = 0;
    while (*text && status == PL_OK && (!entered || self.blocks.count > 0)) {
        const size_t length = strcspn(text, "\n");
        pl_text_truncate(&line, 0);
        pl_text_add_span(&line, text, length);
        text += length + (text[length] != '\0');
        number++;
        const char *chars = pl_text_string(&line);
        if (entered) {
            status = parse_line(&self, chars);
        } else if (strstr(chars, "ControlFlowEntry") && strchr(chars, '{')) {
            entered = true;
            status = open_block(&self, NULL, &flow->first);
        }
    }
    if (status == PL_OK && (!entered || self.blocks.count > 0))
        status = pl_fail(err, PL_BAD_INPUT, "the file ends %s ControlFlowEntry",
                         entered ? "inside" : "without a");
    pl_text_release(&line);
    pl_map_release(&self.shared);
    PL_VEC_FREE(&self.blocks);
    return status == PL_OK ? PL_OK : pl_error_prefix(err, status, "%s:%d", path, number);
}

pl_status pl_control_flow_read(const char *path, pl_flow *flow, pl_error *err)
{
    pl_text contents = {0};
    pl_status status = pl_file_read(path, &contents, err);
    if (status == PL_OK)
        status = pl_control_flow_parse(path, pl_text_string(&contents), flow, err);
    pl_text_release(&contents);
    return status;
}
