/* Makes up the elements of an argument. */
#include "exec/unknowns.h"

#include "base/random.h"

#include <math.h>

enum {
    LARGEST_DATUM = 9,  /* products of a few such fit any integer accumulator */
    LARGEST_OFFSET = 4, /* for an integer that expressions read */
    LARGE_FLOAT = 24,   /* past the usual clipping bounds, with an exponential that fits fp32 */
    FEWEST_FOR_STRETCHES = 32,
};

static double invent_float(pl_random *random, pl_values values)
{
    if (values == PL_VALUES_POSITIVE)
        return pl_random_real(random, 0.25, 1);
    const double plain = pl_random_real(random, -1, 1);
    const int64_t kind = values == PL_VALUES_HARSH ? pl_random_int(random, 0, 7) : -1;
    return kind == 0 ? 0 : kind == 1 || kind == 2 ? plain * LARGE_FLOAT : plain;
}

/* A maximum hides a stray zero unless all that it covers is negative, and a minimum unless all is
 * positive. Independent signs almost never give that, so each end gets a stretch of one sign. */
static void give_ends_one_sign(pl_array *array, pl_random *random)
{
    const size_t stretch = array->count < FEWEST_FOR_STRETCHES ? 0 : array->count / 4;
    for (size_t k = 0; k < 2 * stretch; k++) {
        double *value = &array->values[k < stretch ? k : array->count - 1 - (k - stretch)];
        const double magnitude =
            *value != 0 ? fabs(*value) : invent_float(random, PL_VALUES_POSITIVE);
        *value = k < stretch ? -magnitude : magnitude;
    }
}

static int64_t greatest_divisor(int64_t a, int64_t b)
{
    while (b != 0) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* The last place comes first, and none repeats until all have come: a scatter to a repeated place
 * would depend on the order of its tiles. No row repeats the one above. */
static void fill_places(pl_array *array, int64_t places, pl_random *random)
{
    places = PL_MAX(1, PL_MIN(places, pl_real_to_int(pl_dtype_highest(array->dtype))));
    int64_t stride = pl_random_int(random, 1, places), place = places - 1;
    while (greatest_divisor(stride, places) != 1)
        stride--;
    const int64_t row = array->shape->count ? array->shape->at[array->shape->count - 1] : 1;
    for (size_t k = 0; k < array->count; k++) {
        array->values[k] = (double)place;
        place = (place + stride + (row % places == 0 && (int64_t)(k + 1) % row == 0)) % places;
    }
}

/* Such an input is a dequantisation scale: its low bits are those of a float. */
static double invent_scale_bits(pl_random *random)
{
    const float scale = (float)pl_random_int(random, 8, 31) / 1024;
    uint32_t bits;
    memcpy(&bits, &scale, sizeof bits);
    return bits;
}

/* A model's INT64 inputs that index nothing are masks. */
static double invent_datum(pl_random *random, pl_dtype dtype, int caution)
{
    if (caution == PL_MOST_CAUTION)
        return 0;
    if (caution > 0 || dtype == PL_BOOL || dtype == PL_INT64)
        return pl_random_int(random, 0, 3) > 0;
    if (dtype == PL_UINT64)
        return invent_scale_bits(random);
    return (double)pl_random_int(random, pl_dtype_is_signed(dtype) ? -LARGEST_DATUM : 0,
                                 LARGEST_DATUM);
}

static int64_t places_for(const pl_parameter *parameter, const pl_choice *choice)
{
    int64_t places = parameter->places;
    if (parameter->purpose == PL_FOR_EXPRESSIONS || places == 0)
        places = LARGEST_OFFSET + 1;
    else if (places < 0)
        places = PL_MIN(-places, PL_MAX_ELEMENTS) * PL_MIN(choice->extent, PL_MAX_ELEMENTS);
    return choice->caution ? PL_MIN(places, 1 + PL_MOST_CAUTION - choice->caution) : places;
}

static void fill_integers(const pl_parameter *parameter, const pl_choice *choice, pl_array *array,
                          pl_random *random)
{
    const pl_purpose purpose = parameter->purpose;
    if (purpose >= PL_FOR_INDEXING && purpose <= PL_FOR_EXPRESSIONS) {
        fill_places(array, places_for(parameter, choice), random);
        /* An odd length is ragged for any tile, and never empty. */
        for (size_t k = 0; purpose == PL_FOR_LENGTHS && k < array->count; k++)
            array->values[k] = (double)((int64_t)array->values[k] | 1);
        return;
    }
    for (size_t k = 0; k < array->count; k++)
        array->values[k] = purpose == PL_FOR_CONTROL
                               ? (double)choice->bound
                               : invent_datum(random, array->dtype, choice->caution);
}

const pl_ints *pl_parameter_shape(const pl_parameter *parameter, const pl_choice *choice)
{
    const pl_ints *shape = parameter->shape;
    for (int axis = 0; axis < shape->count; axis++)
        if (shape->at[axis] < 0)
            shape = pl_ints_with(shape, axis, choice->extent);
    return shape;
}

pl_status pl_parameter_invent(const pl_parameter *parameter, const pl_choice *choice, uint64_t seed,
                              pl_array *array, pl_error *err)
{
    const pl_ints *shape = pl_parameter_shape(parameter, choice);
    const pl_status status = pl_array_init(array, parameter->dtype, shape, err);
    if (status != PL_OK)
        return pl_error_prefix(err, status, "%s", parameter->name);
    pl_random random = {pl_hash_mix(seed, pl_interned_hash(parameter->name))};
    const pl_values values = parameter->purpose == PL_FOR_OUTPUT ? PL_VALUES_PLAIN : choice->values;
    if (pl_dtype_is_float(array->dtype))
        for (size_t k = 0; k < array->count; k++)
            array->values[k] =
                invent_float(&random, array->dtype == PL_FP8E8M0 ? PL_VALUES_POSITIVE : values);
    else
        fill_integers(parameter, choice, array, &random);
    if (values == PL_VALUES_HARSH && pl_dtype_is_float(array->dtype) && array->dtype != PL_FP8E8M0)
        give_ends_one_sign(array, &random);
    if (pl_dtype_is_executable(array->dtype))
        pl_dtype_round_all(array->dtype, array->values, array->count);
    return PL_OK;
}
