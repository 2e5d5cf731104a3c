/* The range, rounding and encoding of each element type, from one table. */
#include "ir/numbers.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef enum number_kind { UNPUBLISHED_FLOAT, FLOAT, SIGNED, UNSIGNED, TRUTH } number_kind;

typedef struct number_format {
    number_kind kind;
    int bits;
    int fraction_bits;
    int least_exponent; /* of a normal number */
    double highest;
    enum { INFINITY_AND_NAN, ONLY_NAN, ALL_FINITE } specials;
} number_format;

static const number_format formats[PL_DTYPE_UNKNOWN + 1] = {
    [PL_INT4] = {SIGNED, 4, .highest = 7},
    [PL_INT8] = {SIGNED, 8, .highest = INT8_MAX},
    [PL_INT16] = {SIGNED, 16, .highest = INT16_MAX},
    [PL_INT32] = {SIGNED, 32, .highest = INT32_MAX},
    [PL_INT64] = {SIGNED, 64, .highest = 0x1p63},
    [PL_UINT8] = {UNSIGNED, 8, .highest = UINT8_MAX},
    [PL_UINT16] = {UNSIGNED, 16, .highest = UINT16_MAX},
    [PL_UINT32] = {UNSIGNED, 32, .highest = UINT32_MAX},
    [PL_UINT64] = {UNSIGNED, 64, .highest = 0x1p64},
    [PL_BOOL] = {TRUTH, 8, .highest = 1},
    [PL_DOUBLE] = {FLOAT, 64, 52, -1022, DBL_MAX},
    [PL_FP32] = {FLOAT, 32, 23, -126, FLT_MAX},
    [PL_BF16] = {FLOAT, 16, 7, -126, 0x1.fep127},
    [PL_FP16] = {FLOAT, 16, 10, -14, 65504},
    [PL_FP8E5M2] = {FLOAT, 8, 2, -14, 57344},
    [PL_FP8E4M3] = {FLOAT, 8, 3, -6, 448, ONLY_NAN},
    [PL_FP8E8M0] = {FLOAT, 8, 0, -127, 0x1p127, ONLY_NAN},
    [PL_FP4_E2M1] = {FLOAT, 4, 1, 0, 6, ALL_FINITE},
    [PL_FP8] = {.bits = 8},
    [PL_HF4] = {.bits = 4},
    [PL_HF8] = {.bits = 8},
    [PL_FP4_E2M1X2] = {.bits = 8},
    [PL_FP4_E1M2X2] = {.bits = 8},
    [PL_FP4_E1M2] = {.bits = 4},
    [PL_DTYPE_UNKNOWN] = {.bits = 8},
};

static const number_format *format_of(pl_dtype dtype)
{
    return &formats[(unsigned)dtype < PL_DTYPE_UNKNOWN ? dtype : PL_DTYPE_UNKNOWN];
}

int pl_dtype_bits(pl_dtype dtype)
{
    return format_of(dtype)->bits;
}

int64_t pl_dtype_bytes(pl_dtype dtype, int64_t count)
{
    int bits = pl_dtype_bits(dtype);
    int64_t bytes;
    if (bits == 4)
        return count / 2 + count % 2;
    return __builtin_mul_overflow(count, bits / 8, &bytes) ? INT64_MAX : bytes;
}

bool pl_dtype_is_float(pl_dtype dtype)
{
    return format_of(dtype)->kind <= FLOAT && (unsigned)dtype < PL_DTYPE_UNKNOWN;
}

bool pl_dtype_is_signed(pl_dtype dtype)
{
    return format_of(dtype)->kind <= SIGNED && dtype != PL_FP8E8M0;
}

bool pl_dtype_is_executable(pl_dtype dtype)
{
    return format_of(dtype)->kind != UNPUBLISHED_FLOAT;
}

double pl_dtype_highest(pl_dtype dtype)
{
    return format_of(dtype)->highest;
}

double pl_smallest_normal(pl_dtype dtype)
{
    const number_format *format = format_of(dtype);
    return format->kind == FLOAT ? ldexp(1, format->least_exponent) : 0;
}

double pl_smallest_subnormal(pl_dtype dtype)
{
    return ldexp(pl_smallest_normal(dtype), -format_of(dtype)->fraction_bits);
}

double pl_dtype_lowest(pl_dtype dtype)
{
    const number_format *format = format_of(dtype);
    return pl_dtype_is_signed(dtype) ? -format->highest - (format->kind == SIGNED) : 0;
}

bool pl_dtype_holds(pl_dtype wide, pl_dtype narrow)
{
    if (wide == narrow)
        return true;
    const number_format *outer = format_of(wide), *inner = format_of(narrow);
    if (!pl_dtype_is_executable(wide) || !pl_dtype_is_executable(narrow) ||
        outer->highest < inner->highest || pl_dtype_lowest(wide) > pl_dtype_lowest(narrow))
        return false;
    if (inner->kind != FLOAT)
        return outer->kind != FLOAT || inner->highest <= ldexp(2, outer->fraction_bits);
    return outer->kind == FLOAT && outer->fraction_bits >= inner->fraction_bits &&
           outer->least_exponent - outer->fraction_bits <=
               inner->least_exponent - inner->fraction_bits;
}

int64_t pl_real_to_int(double value)
{
    if (isnan(value))
        return 0;
    return value >= 0x1p63 ? INT64_MAX : value <= -0x1p63 ? INT64_MIN : (int64_t)value;
}

static inline double round_float(const number_format *format, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int exponent = (int)(bits >> 52 & 0x7ff) - 1023;
    double size = fabs(value);
    if (exponent <= 128) {
        /* Adding a power of two whose last place is the format's makes the processor round. */
        int place = exponent > format->least_exponent ? exponent : format->least_exponent;
        bits = (uint64_t)(place - format->fraction_bits + 52 + 1023) << 52;
        double shift;
        memcpy(&shift, &bits, sizeof shift);
        size = size + shift - shift;
    }
    if (size > format->highest)
        size = format->specials == INFINITY_AND_NAN ? INFINITY : format->highest;
    return isnan(value) ? value : copysign(size, value);
}

static double round_integer(const number_format *format, double value)
{
    if (isnan(value))
        return value;
    if (format->kind == TRUTH)
        return value != 0;
    double lowest = format->kind == SIGNED ? -format->highest - 1 : 0;
    if (isinf(value))
        return value > 0 ? format->highest : lowest;
    double whole = trunc(value) + 0.0;
    if (whole >= lowest && whole <= format->highest)
        return whole;
    double span = ldexp(1, format->bits);
    whole = fmod(whole, span) + 0.0;
    return whole < lowest ? whole + span : whole > format->highest ? whole - span : whole;
}

void pl_dtype_round_all(pl_dtype dtype, double *values, size_t count)
{
    const number_format *format = format_of(dtype);
    if (dtype == PL_FP32) {
        for (size_t i = 0; i < count; i++)
            values[i] = isnan(values[i]) ? values[i] : (float)values[i];
    } else if (format->kind == FLOAT && dtype != PL_DOUBLE) {
        for (size_t i = 0; i < count; i++)
            values[i] = round_float(format, values[i]);
    } else if (format->kind > FLOAT) {
        for (size_t i = 0; i < count; i++)
            values[i] = round_integer(format, values[i]);
    }
}

double pl_dtype_round(pl_dtype dtype, double value)
{
    pl_dtype_round_all(dtype, &value, 1);
    return value;
}

static double decode_narrow_float(const number_format *format, uint64_t code)
{
    uint64_t sign = (uint64_t)1 << (format->bits - 1), unit = (uint64_t)1 << format->fraction_bits;
    uint64_t size = code & (sign - 1), fraction = size & (unit - 1);
    int biased = (int)(size >> format->fraction_bits);
    double value =
        ldexp((double)(biased ? fraction + unit : fraction),
              (biased ? biased - 1 : 0) + format->least_exponent - format->fraction_bits);
    if (value > format->highest)
        value = fraction == 0 ? INFINITY : NAN;
    return code & sign ? -value : value;
}

static uint64_t encode_narrow_float(const number_format *format, double value)
{
    uint64_t sign = (uint64_t)1 << (format->bits - 1), unit = (uint64_t)1 << format->fraction_bits;
    double size = fabs(round_float(format, value));
    if (isnan(size))
        return sign - 1;
    uint64_t code = sign - unit;
    if (isfinite(size)) {
        int exponent =
            size < ldexp(1, format->least_exponent) ? format->least_exponent : ilogb(size);
        code = (uint64_t)(exponent - format->least_exponent) * unit +
               (uint64_t)ldexp(size, format->fraction_bits - exponent);
    }
    return signbit(value) ? code | sign : code;
}

static double decode(pl_dtype dtype, const number_format *format, uint64_t code)
{
    union {
        uint64_t code;
        uint32_t short_code;
        double wide;
        float single;
    } pun = {code};
    if (dtype == PL_DOUBLE)
        return pun.wide;
    if (dtype == PL_FP32) {
        pun.short_code = (uint32_t)code;
        return pun.single;
    }
    if (dtype == PL_FP8E8M0)
        return code == 0xff ? NAN : ldexp(1, (int)code - 127);
    if (format->kind == FLOAT)
        return decode_narrow_float(format, code);
    if (format->kind == SIGNED)
        return (double)((int64_t)(code << (64 - format->bits)) >> (64 - format->bits));
    return format->kind == TRUTH ? code != 0 : (double)code;
}

static uint64_t encode(pl_dtype dtype, const number_format *format, double value)
{
    union {
        uint64_t code;
        uint32_t short_code;
        double wide;
        float single;
    } pun = {.wide = value};
    if (dtype == PL_DOUBLE)
        return pun.code;
    if (dtype == PL_FP32) {
        pun.single = (float)value;
        return pun.short_code;
    }
    if (dtype == PL_FP8E8M0)
        return isnan(value) ? 0xff
                            : (uint64_t)(ilogb(fmax(pl_dtype_round(dtype, value), 0x1p-127)) + 127);
    if (format->kind == FLOAT)
        return encode_narrow_float(format, value);
    value = pl_dtype_round(dtype, value);
    if (dtype == PL_UINT64 && value > 0)
        return value >= 0x1p64 ? UINT64_MAX : (uint64_t)value;
    return (uint64_t)pl_real_to_int(value);
}

void pl_dtype_decode(pl_dtype dtype, const void *bytes, double *values, size_t count)
{
    const number_format *format = format_of(dtype);
    const uint8_t *from = bytes;
    size_t width = (size_t)format->bits / 8;
    for (size_t i = 0; i < count; i++) {
        uint64_t code = width ? 0 : from[i / 2] >> (i % 2 * 4) & 0xf;
        for (size_t byte = 0; byte < width; byte++)
            code |= (uint64_t)from[i * width + byte] << (8 * byte);
        values[i] = decode(dtype, format, code);
    }
}

void pl_dtype_encode(pl_dtype dtype, const double *values, void *bytes, size_t count)
{
    const number_format *format = format_of(dtype);
    uint8_t *to = bytes;
    size_t width = (size_t)format->bits / 8;
    for (size_t i = 0; i < count; i++) {
        uint64_t code = encode(dtype, format, values[i]);
        if (!width)
            to[i / 2] = (uint8_t)(i % 2 ? to[i / 2] | code << 4 : code & 0xf);
        for (size_t byte = 0; byte < width; byte++)
            to[i * width + byte] = (uint8_t)(code >> (8 * byte));
    }
}
