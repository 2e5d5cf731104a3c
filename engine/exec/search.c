/* Tries extents and integer inputs until a run is legal. Effort is counted in work done, never in
 * time, so the same graph and seed always give the same environment. */
#include "exec/exec.h"
#include "exec/unknowns.h"

enum {
    USUAL_WINDOW = 8,
    LONGEST_WINDOW = 1 << 16,
    LARGEST_BOUND = 1 << 20,
    MODEST_ELEMENTS = 1 << 24,
    /* In ops run and kilobytes filled: a few seconds. */
    WORK_BUDGET = 4000000,
};

typedef PL_VEC(int64_t) candidates;

typedef struct search {
    const pl_unknowns *unknowns;
    const pl_recipe *recipe;
    pl_attempter *attempter;
    void *context;
    pl_environment *environment;
    pl_choice filled; /* what it holds now */
    int64_t work;
    /* The first attempt that ran, or else the first of all. */
    bool has_fallback, fallback_ran;
    pl_choice fallback;
} search;

static bool is_given(const search *self, const pl_parameter *parameter)
{
    return pl_environment_array(self->recipe->given, parameter->name) != NULL;
}

static bool is_open(const pl_parameter *parameter)
{
    for (int axis = 0; axis < parameter->shape->count; axis++)
        if (parameter->shape->at[axis] < 0)
            return true;
    return false;
}

static bool is_stale(const search *self, const pl_parameter *parameter, const pl_choice *choice)
{
    const pl_choice *old = &self->filled;
    if (!pl_environment_array(self->environment, parameter->name))
        return true;
    if (is_given(self, parameter))
        return false;
    if (is_open(parameter) && old->extent != choice->extent)
        return true;
    if (pl_dtype_is_float(parameter->dtype))
        return old->values != choice->values;
    if (parameter->places < 0 && old->extent != choice->extent)
        return true;
    return old->bound != choice->bound || old->caution != choice->caution;
}

/* An array that gives only a shape gets random elements like any other output. */
static pl_status make_argument(const search *self, const pl_parameter *parameter,
                               const pl_choice *choice, pl_array *array, pl_error *err)
{
    const pl_array *given = pl_environment_array(self->recipe->given, parameter->name);
    if (given && given->values)
        return pl_array_copy(array, given, err);
    pl_parameter shaped = *parameter;
    if (given)
        shaped.shape = given->shape;
    return pl_parameter_invent(&shaped, choice, self->recipe->seed, array, err);
}

static pl_status refill(search *self, const pl_parameter *parameter, const pl_choice *choice,
                        pl_error *err)
{
    pl_array array;
    PL_TRY(make_argument(self, parameter, choice, &array, err));
    self->work += (int64_t)array.count / 128;
    pl_environment_put(self->environment, parameter->name, &array);
    return PL_OK;
}

static pl_status check_size(const search *self, const pl_choice *choice, pl_error *err)
{
    const int64_t limit = pl_default_memory_limit();
    int64_t room = limit / (int64_t)sizeof(double);
    for (size_t k = 0; k < self->unknowns->parameters.count; k++) {
        const pl_parameter *parameter = &self->unknowns->parameters.at[k];
        const pl_ints *shape = pl_parameter_shape(parameter, choice);
        const int64_t count = is_given(self, parameter) ? 0 : pl_ints_product(shape);
        if (count < 0 || count > room)
            return pl_fail(
                err, PL_BAD_INPUT,
                "with %s as %s, the arguments take more than the limit of %lld MB of memory",
                parameter->name, pl_ints_text(shape), (long long)(limit >> 20));
        room -= count;
    }
    return PL_OK;
}

static pl_status fill(search *self, const pl_choice *choice, pl_error *err)
{
    PL_TRY(check_size(self, choice, err));
    const pl_environment *given = self->recipe->given;
    self->environment->symbols.count = 0;
    for (size_t k = 0; given && k < given->symbols.count; k++) {
        const char *symbol = pl_unknowns_symbol(self->unknowns, given->symbols.at[k].name);
        if (symbol)
            pl_environment_bind(self->environment, symbol, given->symbols.at[k].value);
    }
    for (size_t k = 0; k < self->unknowns->parameters.count; k++) {
        const pl_parameter *parameter = &self->unknowns->parameters.at[k];
        const pl_status status =
            is_stale(self, parameter, choice) ? refill(self, parameter, choice, err) : PL_OK;
        if (status != PL_OK) {
            self->filled.extent = -1;
            return status;
        }
    }
    self->filled = *choice;
    return PL_OK;
}

static pl_status attempt(search *self, const pl_choice *choice, pl_attempt *report, pl_error *err)
{
    *report = (pl_attempt){self->environment, .finite = true};
    PL_TRY(fill(self, choice, err));
    const pl_status status = self->attempter(self->context, report, err);
    self->work += report->work + 1;
    return status;
}

/* Whether the search makes up any integer, or any float, for a purpose in this range. */
static bool invents(const search *self, bool floats, pl_purpose first, pl_purpose last)
{
    for (size_t k = 0; k < self->unknowns->parameters.count; k++) {
        const pl_parameter *parameter = &self->unknowns->parameters.at[k];
        if (pl_dtype_is_float(parameter->dtype) == floats && parameter->purpose >= first &&
            parameter->purpose <= last && !is_given(self, parameter))
            return true;
    }
    return false;
}

/* Positive values hide a lost ABS or RELU, so each input that can do without them does. */
static void restore_signs(search *self, const pl_choice *plain)
{
    pl_choice positive = *plain;
    positive.values = PL_VALUES_POSITIVE;
    for (size_t k = 0; k < self->unknowns->parameters.count && self->work <= WORK_BUDGET; k++) {
        const pl_parameter *input = &self->unknowns->parameters.at[k];
        pl_attempt report;
        if (input->purpose != PL_FOR_DATA || !pl_dtype_is_float(input->dtype) ||
            is_given(self, input) || refill(self, input, plain, NULL) != PL_OK)
            continue;
        if (attempt(self, &positive, &report, NULL) != PL_OK || !report.finite)
            (void)refill(self, input, &positive, NULL);
    }
}

/* NaNs hide faults, so other values are preferred if they avoid them. */
static pl_status prefer_finite(search *self, const pl_choice *legal, pl_error *err)
{
    pl_choice other = *legal;
    pl_attempt report;
    other.values = PL_VALUES_POSITIVE;
    if (legal->values == PL_VALUES_PLAIN && invents(self, true, PL_FOR_DATA, PL_FOR_DATA) &&
        attempt(self, &other, &report, NULL) == PL_OK && report.finite) {
        restore_signs(self, legal);
        return attempt(self, &other, &report, err);
    }
    return self->filled.values == legal->values ? PL_OK : attempt(self, legal, &report, err);
}

/* Odd, so that it is ragged for any tile, and shows an extent that is rounded to even. */
static int64_t tail_of(int64_t window)
{
    return window == 2 ? 1 : (5 * window + 7) / 8 | 1;
}

/* A box that is not moved about, but only cut to a length, needs one that reaches its last tile. */
static void list_ragged(const search *self, int64_t window, candidates *lengths)
{
    const int64_t usual = 2 * window + tail_of(window);
    const pl_choice filling = {(PL_MIN(self->unknowns->length, LONGEST_WINDOW) - 1) | 1};
    double elements = 0;
    for (size_t k = 0; filling.extent > usual && k < self->unknowns->parameters.count; k++) {
        const pl_parameter *parameter = &self->unknowns->parameters.at[k];
        const int64_t count = pl_ints_product(pl_parameter_shape(parameter, &filling));
        elements += !is_open(parameter) ? 0 : count < 0 ? MODEST_ELEMENTS : (double)count;
    }
    if (filling.extent > usual && elements < MODEST_ELEMENTS)
        PL_PUSH(lengths, filling.extent);
    PL_PUSH(lengths, usual);
}

/* Long enough for two whole windows and a ragged third; then extents that need no tail; then those
 * that reach a loop unrolled many times. */
static void list_extents(const search *self, int64_t window, candidates *extents)
{
    bool needed = false;
    for (size_t k = 0; k < self->unknowns->parameters.count; k++) {
        const pl_parameter *parameter = &self->unknowns->parameters.at[k];
        const pl_array *given = pl_environment_array(self->recipe->given, parameter->name);
        int64_t stated = -1;
        (void)pl_environment_symbol(self->recipe->given, parameter->name, &stated);
        for (int axis = 0; given && axis < PL_MIN(given->shape->count, parameter->shape->count);
             axis++)
            if (stated < 0 && parameter->shape->at[axis] < 0)
                stated = given->shape->at[axis];
        if (stated >= 0 && is_open(parameter)) {
            PL_PUSH(extents, stated);
            return;
        }
        needed = needed || is_open(parameter);
    }
    const int64_t tail = tail_of(window);
    const int64_t others[] = {
        3 * window,          window,      2, 1, 4 * window, 15 * window + tail, 16 * window,
        127 * window + tail, 128 * window};
    list_ragged(self, window, extents);
    if (!needed)
        extents->count = 1;
    for (size_t k = 0; needed && k < PL_COUNT_OF(others); k++)
        PL_PUSH(extents, others[k]);
}

/* A bound may be a length or a count of windows. Unrolled paths need large ones of either parity.
 */
static void list_bounds(const search *self, int64_t window, candidates *bounds)
{
    list_ragged(self, window, bounds);
    if (!invents(self, false, PL_FOR_CONTROL, PL_FOR_CONTROL)) {
        bounds->count = 1;
        return;
    }
    const int64_t small[] = {5, 4, 3, 2, 1, 0};
    for (size_t k = 0; k < PL_COUNT_OF(small); k++)
        PL_PUSH(bounds, small[k]);
    for (int64_t power = 8; power <= LARGEST_BOUND; power *= 2) {
        PL_PUSH(bounds, power - 1);
        PL_PUSH(bounds, power);
        PL_PUSH(bounds, power + power / 2 + 1);
    }
}

/* Gives true once the search is over. Caution cannot make control flow reach a function. */
static bool try_cautions(search *self, pl_choice choice, pl_status *status, pl_error *err)
{
    const int most = invents(self, false, PL_FOR_DATA, PL_FOR_EXPRESSIONS) ? PL_MOST_CAUTION : 0;
    for (; choice.caution <= most; choice.caution++) {
        pl_attempt report;
        if (attempt(self, &choice, &report, NULL) == PL_OK) {
            *status = report.finite ? PL_OK : prefer_finite(self, &choice, err);
            self->has_fallback = false;
            return true;
        }
        if (!self->has_fallback || (report.ran && !self->fallback_ran)) {
            self->fallback = choice;
            self->fallback_ran = report.ran;
            self->has_fallback = true;
        }
        if (self->work > WORK_BUDGET || !report.ran)
            break;
    }
    return self->work > WORK_BUDGET;
}

pl_status pl_unknowns_search(const pl_unknowns *unknowns, const pl_recipe *recipe,
                             pl_attempter *attempter, void *context, pl_environment *found,
                             pl_error *err)
{
    search self = {unknowns, recipe, attempter, context, found};
    const int64_t window =
        unknowns->window > 0 ? PL_MIN(unknowns->window, LONGEST_WINDOW) : USUAL_WINDOW;
    candidates extents = {0}, bounds = {0};
    list_extents(&self, window, &extents);
    list_bounds(&self, window, &bounds);
    pl_status status = PL_OK;
    bool over = false;
    for (size_t k = 0; !over && k < extents.count * bounds.count; k++) {
        const pl_choice choice = {extents.at[k / bounds.count], bounds.at[k % bounds.count], 0,
                                  recipe->values};
        over = try_cautions(&self, choice, &status, err);
    }
    PL_VEC_FREE(&extents);
    PL_VEC_FREE(&bounds);
    pl_attempt report;
    return self.has_fallback ? attempt(&self, &self.fallback, &report, err) : status;
}
