#include "graph/operand.h"

#include "graph/choice.h"
#include "graph/ge/ge.h"
#include "graph/load.h"
#include "ir/opaque.h"
#include "tensor/data.h"

#include <errno.h>
#include <inttypes.h>
#include <strings.h>
#include <unistd.h>

static pl_status open_pass(const char *text, const char *colon, pl_operand *operand, pl_error *err)
{
    size_t length = strlen(colon + 1);
    bool before = length && colon[length] == '^';
    operand->kind = PL_OPERAND_PASS;
    operand->side = before ? PL_BEFORE : PL_AFTER;
    operand->pass = pl_intern_span(colon + 1, length - before);
    if (!*operand->pass)
        return pl_fail(err, PL_BAD_INPUT, "%s: expected a pass's name or number after the ':'",
                       text);
    return pl_history_open(operand->path, &operand->history, err);
}

pl_status pl_operand_open(const char *text, pl_operand *operand, pl_error *err)
{
    *operand = (pl_operand){.path = pl_intern(text), .side = PL_AFTER};
    if (pl_is_folder(text)) {
        operand->kind = PL_OPERAND_DUMP;
        return pl_history_open(text, &operand->history, err);
    }
    if (access(text, F_OK) == 0) {
        operand->kind = pl_ends_with(text, ".onnx") ? PL_OPERAND_MODEL : PL_OPERAND_FILE;
        return PL_OK;
    }
    const char *cause = strerror(errno), *colon = strrchr(text, ':');
    if (!colon || colon == text || strchr(colon, '/'))
        return pl_fail(err, PL_BAD_INPUT, "%s: cannot read: %s", text, cause);
    operand->path = pl_intern_span(text, (size_t)(colon - text));
    return open_pass(text, colon, operand, err);
}

void pl_operand_release(pl_operand *operand)
{
    pl_history_free(operand->history);
    operand->history = NULL;
}

/* In a vendor's dump the neighbouring pass may have left the same graph. */
static const pl_moment *moment_at(const pl_operand *operand)
{
    const pl_step *step = operand->step, *first = operand->series->steps.at;
    if (step->at[operand->side].path)
        return &step->at[operand->side];
    bool follows = operand->side == PL_BEFORE && step > first &&
                   step[-1].strategy == step->strategy && step[-1].index + 1 == step->index;
    return follows && step[-1].at[PL_AFTER].path ? &step[-1].at[PL_AFTER] : NULL;
}

static pl_status load_pass(pl_operand *operand, const char *function, pl_graph **out, pl_error *err)
{
    PL_TRY(pl_history_find_series(operand->history, function, &operand->series, err));
    PL_TRY(pl_series_find_step(operand->series, operand->pass, &operand->step, err));
    const pl_moment *moment = moment_at(operand);
    if (!moment)
        return pl_fail(err, PL_BAD_INPUT, "%s: there is no snapshot of %s %s %s", operand->path,
                       operand->series->function, operand->side == PL_BEFORE ? "before" : "after",
                       operand->step->label);
    return pl_history_load(operand->history, moment, out, err);
}

static pl_status refuse_dump(const pl_operand *operand, pl_error *err)
{
    const pl_series *series = &operand->history->series.at[0];
    return pl_fail(err, PL_BAD_INPUT, "%s: is a whole dump; name a pass too, as in %s:%s",
                   operand->path, operand->path, series->steps.at[series->steps.count - 1].label);
}

pl_status pl_operand_load(pl_operand *operand, const pl_operand_options *options, pl_graph **out,
                          pl_error *err)
{
    static const pl_operand_options none;
    options = options ? options : &none;
    *out = NULL;
    switch (operand->kind) {
    case PL_OPERAND_FILE:
        return pl_graph_load_as(operand->path, options->function, options->as_written, out, err);
    case PL_OPERAND_MODEL:
        return pl_model_load(operand->path, options->data, options->dims, options->notes, out, err);
    case PL_OPERAND_PASS:
        return load_pass(operand, options->function, out, err);
    default:
        return refuse_dump(operand, err);
    }
}

pl_status pl_graph_resolve(const char *text, const pl_operand_options *options, pl_graph **out,
                           pl_error *err)
{
    pl_operand operand;
    *out = NULL;
    PL_TRY(pl_operand_open(text, &operand, err));
    pl_status status = pl_operand_load(&operand, options, out, err);
    pl_operand_release(&operand);
    return status;
}

static const pl_step *step_of_file(const pl_series *series, const pl_file_name *name)
{
    if (pl_path_safe_name(series->function) != name->function)
        return NULL;
    const char *folder = pl_pass_folder_name(name->index, name->pass);
    for (size_t i = 0; i < series->steps.count; i++) {
        const pl_step *step = &series->steps.at[i];
        if (pl_pass_folder_name(step->index, step->name) == folder)
            return step;
    }
    return NULL;
}

static const pl_step *step_of_ge_file(const pl_series *series, const char *name)
{
    for (size_t i = 0; i < series->steps.count; i++) {
        const char *path = series->steps.at[i].at[PL_AFTER].path;
        if (path && strcmp(pl_path_name(path), name) == 0)
            return &series->steps.at[i];
    }
    return NULL;
}

bool pl_operand_find_history(pl_operand *operand)
{
    pl_file_name name = {.side = PL_AFTER};
    const char *file = pl_path_name(operand->path);
    const bool from_ge = pl_ge_is_file_name(file);
    if (operand->kind != PL_OPERAND_FILE || (!from_ge && !pl_file_name_parse(file, &name)))
        return false;
    char *folder = pl_path_folder(operand->path);
    bool opened = operand->history || pl_history_open(folder, &operand->history, NULL) == PL_OK;
    free(folder);
    for (size_t i = 0; opened && i < operand->history->series.count; i++) {
        const pl_series *series = &operand->history->series.at[i];
        operand->step = from_ge ? step_of_ge_file(series, file) : step_of_file(series, &name);
        if (operand->step) {
            operand->series = series;
            operand->side = name.side;
            return true;
        }
    }
    pl_operand_release(operand);
    return false;
}

/* A leaf that is borrowed from another function may repeat a program id, and a vendor's
 * program.json gives none; such a leaf goes by a number past all the others. */
static int leaf_number(const pl_graph *graph, const pl_function *leaf)
{
    pl_function *const *leaves = graph->leaves.at;
    int id = leaf->program_id;
    if (id >= 0 && (size_t)id < graph->leaves.count && leaves[id] == leaf &&
        (!id || leaves[id - 1]->program_id == id - 1))
        return id;
    int largest = -1, position = 0;
    bool repeated = leaf->program_id < 0, passed = false;
    for (size_t i = 0; i < graph->leaves.count; i++) {
        const pl_function *other = graph->leaves.at[i];
        largest = PL_MAX(largest, other->program_id);
        passed |= other == leaf;
        position += !passed;
        repeated |= !passed && other->program_id == leaf->program_id;
    }
    return repeated ? (int)PL_MIN((int64_t)largest + 1 + position, INT32_MAX) : leaf->program_id;
}

const char *pl_graph_op_label(const pl_graph *graph, const pl_function *function, const pl_op *op)
{
    if (function == graph->root)
        return pl_intern_format("root:%" PRId64, op->magic);
    if (function == graph->main)
        return pl_intern_format("%" PRId64, op->magic);
    return pl_intern_format("leaf%d:%" PRId64, leaf_number(graph, function), op->magic);
}

typedef struct op_query {
    int64_t magic;
    bool in_root, in_leaf;
    int64_t leaf;
} op_query;

static bool parse_query(const char *text, op_query *query)
{
    const char *colon = strchr(text, ':'), *number = colon ? colon + 1 : text;
    *query = (op_query){.in_root = strncasecmp(text, "root:", strlen("root:")) == 0};
    if (colon && strncasecmp(text, "leaf", strlen("leaf")) == 0) {
        const char *digits = text + strlen("leaf");
        query->in_leaf =
            pl_parse_int(pl_intern_span(digits, (size_t)(colon - digits)), &query->leaf);
    }
    return (!colon || query->in_root || query->in_leaf) &&
           pl_parse_int(number + (*number == '!'), &query->magic);
}

static bool is_searched(const pl_graph *graph, const pl_function *function, const op_query *query)
{
    if (query->in_root)
        return function == graph->root;
    return !query->in_leaf ||
           (function->level == PL_LEVEL_LEAF && leaf_number(graph, function) == query->leaf);
}

/* By its own name or, failing that, by the name of an op that was fused into it. */
static pl_status find_named_op(const pl_function *function, const char *name, pl_op **op,
                               pl_error *err)
{
    pl_names matches = {0}, names = {0};
    for (int fused = 0; fused < 2 && !matches.count; fused++) {
        PL_EACH_OP (candidate, function) {
            if (fused && candidate->source.node)
                PL_PUSH(&names, candidate->source.node);
            if (fused ? !pl_op_stands_for(candidate, name) : candidate->source.node != name)
                continue;
            *op = candidate;
            PL_PUSH(&matches,
                    pl_intern_format("%" PRId64 " (%s)", candidate->magic, candidate->name));
        }
    }
    const char *meant = matches.count ? NULL : pl_closest_word(name, names.at, names.count);
    if (!matches.count)
        pl_error_set(err, "%s has no op '%s'%s", function->name, name,
                     meant ? pl_intern_format("; did you mean %s?", meant) : "");
    else if (matches.count > 1)
        pl_error_set(err, "%zu ops stand for %s; name one of %s", matches.count, name,
                     pl_choices_text(&matches));
    const pl_status status = matches.count == 1 ? PL_OK : PL_BAD_INPUT;
    PL_VEC_FREE(&matches);
    PL_VEC_FREE(&names);
    return status;
}

pl_status pl_graph_find_op(const pl_graph *graph, const char *text, pl_function **function,
                           pl_op **op, pl_error *err)
{
    op_query query;
    if (pl_graph_is_opaque(graph) &&
        !(parse_query(text, &query) && pl_function_op(graph->main, query.magic))) {
        *function = graph->main;
        return find_named_op(graph->main, pl_intern(text), op, err);
    }
    if (!parse_query(text, &query))
        return pl_fail(err, PL_BAD_INPUT, "--op takes N, root:N or leafK:N, not '%s'", text);
    pl_names matches = {0};
    for (size_t i = 0; i < pl_graph_part_count(graph); i++) {
        pl_function *part = pl_graph_part(graph, i);
        pl_op *found = pl_function_op(part, query.magic);
        if (found && is_searched(graph, part, &query)) {
            *function = part;
            *op = found;
            PL_PUSH(&matches, pl_graph_op_label(graph, part, found));
        }
    }
    pl_status status = PL_OK;
    if (!matches.count)
        status = pl_fail(err, PL_BAD_INPUT, "%s has no op %s", pl_graph_entry(graph)->name, text);
    else if (matches.count > 1)
        status = pl_fail(err, PL_BAD_INPUT, "%zu ops have the magic %s; name one of %s",
                         matches.count, text, pl_choices_text(&matches));
    PL_VEC_FREE(&matches);
    return status;
}
