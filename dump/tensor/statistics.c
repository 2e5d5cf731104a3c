#include "tensor/statistics.h"

#include "base/memory.h"

#include <math.h>

pl_statistics pl_statistics_of(const pl_array *array)
{
    pl_statistics all = {INFINITY, -INFINITY};
    long double sum = 0, squares = 0; /* wide enough for the square of any double */
    for (size_t k = 0; k < array->count; k++) {
        const double value = array->values[k];
        if (isnan(value)) {
            ++*(pl_is_unwritten(value) ? &all.unwritten : &all.nans);
        } else if (isinf(value)) {
            ++*(value > 0 ? &all.positive_infinities : &all.negative_infinities);
        } else {
            all.finite++;
            all.zeros += value == 0;
            all.lowest = PL_MIN(all.lowest, value);
            all.highest = PL_MAX(all.highest, value);
            sum += value;
            squares += (long double)value * value;
        }
    }
    if (!all.finite) {
        all.lowest = all.highest = all.mean = all.rms = NAN;
        return all;
    }
    all.mean = (double)(sum / (long double)all.finite);
    all.rms = (double)sqrtl(squares / (long double)all.finite);
    return all;
}
