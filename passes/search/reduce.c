#include "search/reduce.h"

#include "dfx/edit.h"
#include "ir/query.h"
#include "search/minimal_set.h"
#include "search/rewrites.h"

#include <stdio.h>
#include <unistd.h>

#define EXTENSION ".tifwkgr"

typedef struct reducer {
    pl_lab *lab;
    pl_reduction *result;
    pl_error *err;
    pl_names pinned;
    const pl_names *rewrites; /* that trials may make, or NULL */
    bool is_careful;          /* trials take no short cuts */
    pl_case *best;
    pl_case *base; /* an earlier best, from which the present step still derives its trials */
    int improvements;
    pl_map tried;           /* a step that failed is often reached again */
    pl_names own_constants; /* files that we added to the store beside the case */
} reducer;

static const char *data_folder_of(const char *path)
{
    return pl_intern_format("%.*s.data", (int)(strlen(path) - strlen(EXTENSION)), path);
}

pl_status pl_reduction_check_path(const char *path, pl_error *err)
{
    if (!pl_ends_with(path, EXTENSION) || pl_is_folder(path))
        return pl_fail(err, PL_BAD_INPUT, "%s: the case needs the name of a " EXTENSION " file",
                       path);
    char *folder = pl_path_folder(path);
    const bool has_folder = pl_is_folder(folder);
    free(folder);
    if (!has_folder)
        return pl_fail(err, PL_BAD_INPUT, "%s: there is no such folder to write it in", path);
    const char *data = data_folder_of(path);
    pl_names names = {0};
    (void)pl_folder_list(data, &names, NULL);
    bool is_foreign = pl_is_file(data) || (names.count && !pl_is_file(path));
    for (size_t i = 0; i < names.count; i++)
        is_foreign |= !pl_ends_with(names.at[i], ".npy");
    PL_VEC_FREE(&names);
    return is_foreign
               ? pl_fail(err, PL_BAD_INPUT,
                         "%s: the case's data would replace it; move it, or name another file",
                         data)
               : PL_OK;
}

/* Appends the words that give a compile the case's inputs. */
static void add_input_flags(const pl_case *subject, const char *folder, pl_names *words)
{
    if (subject->has_data) {
        PL_PUSH(words, "--data");
        PL_PUSH(words, folder);
    }
    for (size_t k = 0; k < subject->data.symbols.count; k++) {
        const pl_binding symbol = subject->data.symbols.at[k];
        PL_PUSH(words, "--dim");
        PL_PUSH(words, pl_intern_format("%s=%lld", symbol.name, (long long)symbol.value));
    }
}

static pl_status try_case(reducer *self, pl_case *subject, bool *fails)
{
    const char *path = pl_intern_format("%s/case" EXTENSION, self->lab->folder);
    PL_TRY(pl_case_write_graph(subject, path, "", self->err));
    PL_TRY(pl_case_write_data(subject, data_folder_of(path), false, self->err));
    pl_names flags = {0};
    add_input_flags(subject, data_folder_of(path), &flags);
    const pl_experiment experiment = {path, &flags, self->rewrites, self->is_careful,
                                      self->is_careful};
    const pl_status status =
        pl_lab_try(self->lab, experiment, fails, &self->result->seen, self->err);
    PL_VEC_FREE(&flags);
    return status;
}

static const char *command_for(const reducer *self)
{
    pl_names words = {0};
    add_input_flags(self->best, data_folder_of(self->result->path), &words);
    if (self->rewrites) {
        PL_PUSH(&words, "--rewrites");
        PL_PUSH(&words, pl_rewrites_value(self->rewrites));
    }
    pl_text line = {0};
    pl_text_add(&line, self->result->command);
    for (size_t i = 0; i < words.count; i++) {
        pl_text_add_char(&line, ' ');
        pl_text_add_shell_word(&line, words.at[i]);
    }
    const char *command = pl_text_intern(&line);
    PL_VEC_FREE(&words);
    return command;
}

static bool is_stored(const pl_op *op)
{
    return op->constant && op->constant->ideal.count > PL_INLINE_ELEMENTS;
}

/* Brings the list up to date before the case is written, and gives the files that it replaces. */
static void claim_constants(reducer *self, const char *folder, pl_names *stale)
{
    pl_map own = {0};
    for (size_t i = 0; i < self->own_constants.count; i++)
        pl_map_put_index(&own, PL_KEY(self->own_constants.at[i]), 0);
    pl_names earlier = self->own_constants;
    self->own_constants = (pl_names){0};
    self->result->stores_constants = false;
    PL_EACH_OP (op, self->best->graph->main) {
        if (!is_stored(op))
            continue;
        self->result->stores_constants = true;
        const char *file = pl_constant_file(folder, op->constant->hash);
        if (pl_map_get_index(&own, PL_KEY(file)) == 0 || !pl_is_file(file))
            PL_PUSH(&self->own_constants, file);
        pl_map_put_index(&own, PL_KEY(file), 1);
    }
    for (size_t i = 0; i < earlier.count; i++)
        if (pl_map_get_index(&own, PL_KEY(earlier.at[i])) == 0)
            PL_PUSH(stale, earlier.at[i]);
    PL_VEC_FREE(&earlier);
    pl_map_release(&own);
}

/* An interrupt only sets a flag, so it cannot come between the graph and its data. */
static pl_status publish(reducer *self)
{
    pl_reduction *result = self->result;
    const pl_finding *fault = &result->seen.findings.faults.at[0];
    const char *command = command_for(self), *data = data_folder_of(result->path);
    pl_text comment = {0};
    pl_text_printf(&comment, "# %s fails on this graph: ", self->lab->label);
    pl_text_add_printable(&comment, fault->message);
    pl_text_add(&comment, "\n# ");
    pl_text_add_printable(&comment, command);
    pl_text_add_char(&comment, '\n');
    char *folder = pl_path_folder(result->path);
    pl_names stale = {0};
    claim_constants(self, folder, &stale);
    pl_status status = pl_case_write_graph(self->best, result->path, comment.chars, self->err);
    if (status == PL_OK)
        status = pl_case_write_data(self->best, data, true, self->err);
    for (size_t i = 0; i < stale.count; i++)
        remove(stale.at[i]);
    if (stale.count)
        rmdir(pl_intern_format("%s/" PL_CONSTANTS_FOLDER, folder));
    PL_VEC_FREE(&stale);
    free(folder);
    pl_text_release(&comment);
    result->is_written = status == PL_OK;
    result->data = self->best->has_data ? data : NULL;
    result->reproduction = command;
    result->after = pl_case_measure(self->best);
    return status;
}

static uint64_t checksum_of(const pl_case *subject)
{
    uint64_t sum = pl_hash_mix(pl_graph_checksum(subject->graph), subject->has_data);
    for (size_t k = 0; k < subject->data.arguments.count; k++) {
        const pl_array *array = &subject->data.arguments.at[k].array;
        sum = pl_hash_mix(sum, pl_hash_bytes(array->values, array->count * sizeof(double)));
    }
    for (size_t k = 0; k < subject->data.symbols.count; k++)
        sum = pl_hash_mix(sum, (uint64_t)subject->data.symbols.at[k].value);
    return sum;
}

/* A pass may well crash on a graph that makes no sense, but that would be no regression case. */
static bool stops_running(const reducer *self, pl_case *candidate)
{
    return self->best && candidate->has_data && pl_case_runs(self->best) &&
           !pl_case_runs(candidate);
}

/* Takes over the candidate, which may be NULL. It becomes the best if it fails alike. */
static pl_status offer(reducer *self, pl_case *candidate, bool *taken)
{
    *taken = false;
    if (!candidate)
        return PL_OK;
    const uint64_t sum = checksum_of(candidate);
    pl_status status = PL_OK;
    if (pl_map_get_index(&self->tried, sum) < 0 && !stops_running(self, candidate))
        status = try_case(self, candidate, taken);
    if (!*taken) {
        pl_map_put_index(&self->tried, sum, 0);
        pl_case_free(candidate);
        return status;
    }
    if (self->best != self->base)
        pl_case_free(self->best);
    self->best = candidate;
    self->improvements++;
    return publish(self);
}

/* A choice among some ops of the base. The others meet the same fate in every trial. */
typedef struct op_choice {
    reducer *reducer;
    pl_op_list ops;
    pl_fate *fates;
    pl_fate unchosen;
} op_choice;

static pl_status try_ops(void *context, const bool *chosen, bool *fails, pl_error *err)
{
    (void)err;
    const op_choice *choice = context;
    for (size_t i = 0; i < choice->ops.count; i++)
        choice->fates[choice->ops.at[i]->slot] = chosen[i] ? PL_FATE_KEEP : choice->unchosen;
    return offer(choice->reducer, pl_case_cut(choice->reducer->base, choice->fates), fails);
}

/* With PL_FATE_CUT it keeps the fewest ops, and with PL_FATE_INPUT the fewest large constants. */
static pl_status drop_ops(reducer *self, pl_fate unchosen)
{
    const pl_function *function = self->best->graph->main;
    op_choice choice = {self, .fates = PL_NEW(pl_fate, function->ops.count), unchosen};
    pl_op_list order = {0};
    (void)pl_function_order(function, &order, NULL, NULL);
    for (size_t k = 0; k < order.count; k++) {
        pl_op *op = order.at[k];
        if (unchosen == PL_FATE_CUT ? op->opcode != PL_OP_CONSTANT : is_stored(op))
            PL_PUSH(&choice.ops, op);
        else if (op->opcode == PL_OP_CONSTANT)
            choice.fates[op->slot] = PL_FATE_CUT;
    }
    bool *chosen = PL_NEW(bool, choice.ops.count);
    self->base = self->best;
    const pl_status status = pl_minimal_set(choice.ops.count, try_ops, &choice, chosen, self->err);
    if (self->base != self->best)
        pl_case_free(self->base);
    self->base = NULL;
    free(chosen);
    free(choice.fates);
    PL_VEC_FREE(&choice.ops);
    PL_VEC_FREE(&order);
    return status;
}

static pl_status drop_unread_constants(reducer *self)
{
    const pl_function *function = self->best->graph->main;
    pl_fate *fates = PL_NEW(pl_fate, function->ops.count);
    bool any = false, taken;
    PL_EACH_OP (op, function) {
        if (op->opcode == PL_OP_CONSTANT && pl_op_is_dead(op)) {
            fates[op->slot] = PL_FATE_CUT;
            any = true;
        }
    }
    const pl_status status = any ? offer(self, pl_case_cut(self->best, fates), &taken) : PL_OK;
    free(fates);
    return status;
}

static pl_status drop_outputs(reducer *self)
{
    for (size_t k = 0; k < self->best->graph->main->outcasts.count;) {
        bool taken;
        PL_TRY(offer(self, pl_case_without_output(self->best, k), &taken));
        k += !taken;
    }
    return PL_OK;
}

/* An op may be needed only as a link between two others. */
static pl_status bypass_ops(reducer *self)
{
    for (size_t slot = 0; slot < self->best->graph->main->ops.count; slot++) {
        const pl_op *op = self->best->graph->main->ops.at[slot];
        bool taken = false;
        for (int input = 0, inputs = op->input_count; !taken && input < inputs; input++)
            PL_TRY(offer(self, pl_case_bypass(self->best, op, input), &taken));
    }
    return PL_OK;
}

/* Down to 1 if it can be, else by halves, then by ever smaller steps. The elements that show the
 * fault may lie at either end. */
static pl_status shrink_axes(reducer *self, pl_axes axes)
{
    for (int64_t step = axes.extent - 1; step > 0;) {
        bool taken = false;
        for (int64_t start = 0; !taken && start <= step; start += step)
            PL_TRY(
                offer(self, pl_case_shrink(self->best, axes, start, axes.extent - step), &taken));
        if (taken)
            axes.extent -= step;
        step = PL_MIN(taken ? step : step / 2 + (step > 1 && step % 2), axes.extent / 2);
    }
    return PL_OK;
}

/* Axes that must agree have the same extent, and mostly the same place, so those go together
 * first. */
static pl_status shrink_dimensions(reducer *self)
{
    for (int narrowness = 0; narrowness < 3; narrowness++) {
        for (size_t slot = 0; slot < self->best->graph->main->tensors.count; slot++) {
            for (int from_end = PL_MAX_RANK; from_end > 0; from_end--) {
                const pl_tensor_list *tensors = &self->best->graph->main->tensors;
                const pl_tensor *tensor = slot < tensors->count ? tensors->at[slot] : NULL;
                if (!tensor || !pl_tensor_is_given(tensor) || from_end > tensor->shape->count)
                    continue;
                PL_TRY(
                    shrink_axes(self, (pl_axes){tensor->shape->at[tensor->shape->count - from_end],
                                                narrowness > 0 ? from_end : 0,
                                                narrowness > 1 ? tensor->magic : PL_NO_MAGIC}));
            }
        }
    }
    return PL_OK;
}

/* Pins down the inputs on which the failure shows. */
static pl_status begin(reducer *self, const pl_graph *graph, const pl_recipe *recipe)
{
    pl_environments environments = {0};
    if (pl_environments_generate(graph, recipe, &environments, NULL) != PL_OK)
        pl_environments_release(&environments);
    bool taken = false;
    pl_status status = PL_OK;
    for (size_t k = 0; status == PL_OK && !taken && k <= environments.count; k++)
        status = offer(
            self, pl_case_new(graph, k < environments.count ? &environments.at[k] : NULL), &taken);
    pl_environments_release(&environments);
    PL_TRY(status);
    if (!taken)
        return pl_fail(self->err, PL_UNDECIDED,
                       "%s failed, but not again on a copy of the graph, so there is nothing to "
                       "hold on to; look for memory that it reads before setting it",
                       self->lab->label);
    self->result->before = self->result->after;
    return PL_OK;
}

static pl_status shrink(reducer *self, const pl_graph *graph, const pl_recipe *recipe)
{
    pl_map_release(&self->tried);
    self->tried = (pl_map){0};
    PL_TRY(begin(self, graph, recipe));
    for (int known = 0; known != self->improvements;) {
        known = self->improvements;
        PL_TRY(drop_ops(self, PL_FATE_CUT));
        PL_TRY(drop_unread_constants(self));
        PL_TRY(bypass_ops(self));
        PL_TRY(drop_outputs(self));
        /* Dimensions cost many trials, so they wait for the fewest ops. */
        if (known != self->improvements)
            continue;
        PL_TRY(drop_ops(self, PL_FATE_INPUT));
        PL_TRY(shrink_dimensions(self));
    }
    return PL_OK;
}

/* Runs the best case as the user will, without a pinned --rewrites if it no longer needs one. */
static pl_status confirm(reducer *self, bool *fails)
{
    self->is_careful = true;
    self->rewrites = self->lab->restriction;
    PL_TRY(try_case(self, self->best, fails));
    if (!*fails && self->pinned.count) {
        self->rewrites = &self->pinned;
        PL_TRY(try_case(self, self->best, fails));
    }
    return *fails ? publish(self) : PL_OK;
}

pl_status pl_reduce(pl_lab *lab, const pl_graph *graph, const pl_recipe *recipe,
                    pl_reduction *reduction, pl_error *err)
{
    reducer self = {lab, reduction, err};
    /* Two mistakes of one pass can give the same kind of fault, and the search could drift. */
    pl_status status = lab->restriction ? PL_OK : pl_rewrites_pin_rules(lab, &self.pinned, err);
    self.rewrites = self.pinned.count ? &self.pinned : lab->restriction;
    bool confirmed = false;
    for (int round = 0; status == PL_OK && !confirmed && round < 2; round++) {
        status = shrink(&self, graph, recipe);
        if (status == PL_OK)
            status = confirm(&self, &confirmed);
    }
    if (status == PL_OK && !confirmed)
        status = pl_fail(err, PL_UNDECIDED, "%s does not fail on the case every time", lab->label);
    pl_case_free(self.best);
    pl_map_release(&self.tried);
    PL_VEC_FREE(&self.pinned);
    PL_VEC_FREE(&self.own_constants);
    return status;
}
