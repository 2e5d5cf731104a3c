/* The helpers that formulas.def calls. Generated C includes this file too, so it needs only libc.
 */
#ifndef PL_OPS_FORMULAS_H
#define PL_OPS_FORMULAS_H

#include <math.h>
#include <stdint.h>

/* Unlike fmax and fmin, these pass a NaN on. */
static inline double pl_larger(double a, double b)
{
    return a > b || isnan(a) ? a : b;
}

static inline double pl_smaller(double a, double b)
{
    return a < b || isnan(a) ? a : b;
}

/* With the divisor's sign. */
static inline double pl_remainder(double a, double b)
{
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static inline double pl_power(double a, double b)
{
    return b == 2 ? a * a : pow(a, b);
}

static inline double pl_gcd(double a, double b)
{
    while (b != 0 && isfinite(b)) {
        double rest = fmod(a, b);
        a = b;
        b = rest;
    }
    return fabs(a);
}

static inline int64_t pl_bits(double a)
{
    return fabs(a) < 0x1p63 ? (int64_t)a : a > 0 ? INT64_MAX : INT64_MIN;
}

/* To the right for a negative count. */
static inline double pl_shift(double a, double count)
{
    return floor(ldexp(a, (int)fmin(fmax(count, -64), 64)));
}

/* `mode` is a pl_cast_mode. */
static inline double pl_round_to_whole(double a, int mode)
{
    switch (mode) {
    case 2:
        return round(a);
    case 3:
        return floor(a);
    case 4:
        return ceil(a);
    case 5:
        return trunc(a);
    case 6:
        return a == floor(a) ? a : 2 * floor(a / 2) + 1;
    default:
        return nearbyint(a);
    }
}

/* `how` is a pl_comparison. */
static inline double pl_compares(double a, double b, int how)
{
    switch (how) {
    case 0:
        return a == b;
    case 1:
        return a != b;
    case 2:
        return a < b;
    case 3:
        return a <= b;
    case 4:
        return a > b;
    default:
        return a >= b;
    }
}

static inline double pl_round_to_places(double a, double places)
{
    double scale = pow(10, fabs(places));
    return places < 0 ? nearbyint(a / scale) * scale : nearbyint(a * scale) / scale;
}

/* `mode` is a pl_scatter_mode. */
static inline double pl_scatter_onto(double old, double update, int mode)
{
    switch (mode) {
    case 1:
        return old + update;
    case 2:
        return old * update;
    case 3:
        return pl_larger(old, update);
    case 4:
        return pl_smaller(old, update);
    default:
        return update;
    }
}

#endif
