#include "tensor/ge/formats.h"

#include "base/memory.h"

enum { FORMAT_MASK = 0xff, FRACTAL_ROWS = 16 };
enum { NCHW = 0, NHWC = 1, ND = 2, NC1HWC0 = 3, FRACTAL_Z = 4, NC1HWC0_C04 = 12, CHWN = 14 };
enum { HWCN = 16, MD = 26, NDHWC = 27, FRACTAL_NZ = 29, NCDHW = 30, DHWCN = 31, NDC1HWC0 = 32 };
enum { CN = 34, NC = 35, DHWNC = 36, NCL = 47, FIRST_SIZED_NZ = 50, LAST_SIZED_NZ = 54 };

/* The formats that only order the axes, the likeliest first. A tensor with fewer axes is widened
 * before it is blocked, and no file says how. */
static const struct {
    int format;
    const char *letters;
} orders[] = {
    {NCHW, "NCHW"},   {NHWC, "NHWC"},   {HWCN, "HWCN"},   {CHWN, "CHWN"}, {NCDHW, "NCDHW"},
    {NDHWC, "NDHWC"}, {DHWCN, "DHWCN"}, {DHWNC, "DHWNC"}, {NCHW, "C"},    {NCHW, "N"},
    {NCHW, "NC"},     {NCHW, "CH"},     {NHWC, "WC"},     {NCHW, "HW"},   {NCHW, "NCH"},
    {NCHW, "CHW"},    {NHWC, "HWC"},    {NHWC, "NHC"},    {NCHW, "NCW"},  {NHWC, "NWC"},
};

static const char *letters_of(int format)
{
    for (size_t i = 0; i < PL_COUNT_OF(orders); i++)
        if (orders[i].format == format)
            return orders[i].letters;
    return NULL;
}

static pl_ge_placement row_by_row(const pl_ints *shape)
{
    pl_ge_placement placement = {shape};
    int64_t strides[PL_MAX_RANK];
    pl_shape_strides(shape, strides);
    for (int i = 0; i < shape->count; i++)
        placement.axes[i] = (pl_ge_axis){1, strides[i]};
    return placement;
}

/* One reading of the original shape, and the stored shape that it must explain. */
typedef struct reading {
    const char *letters;
    const pl_ints *original, *stored;
    pl_ge_placement placement;
} reading;

static int64_t extent(const reading *r, char letter)
{
    const char *found = strchr(r->letters, letter);
    return found ? r->original->at[found - r->letters] : 1;
}

static void set_axis(reading *r, char letter, int64_t block, int64_t stride)
{
    const char *found = strchr(r->letters, letter);
    if (found)
        r->placement.axes[found - r->letters] = (pl_ge_axis){block, stride};
}

/* `stored_letters` names the stored axes. If there is one more of those, it holds C0. */
static bool fits_by_axis(reading *r, const char *stored_letters, bool blocked)
{
    const int rank = (int)strlen(stored_letters);
    if (r->stored->count != rank + blocked || r->letters[strspn(r->letters, stored_letters)])
        return false;
    int64_t strides[PL_MAX_RANK];
    pl_shape_strides(r->stored, strides);
    for (int i = 0; i < rank; i++) {
        const char letter = stored_letters[i];
        const int64_t block = blocked && letter == 'C' ? r->stored->at[rank] : 1;
        if (r->stored->at[i] != pl_ceil_div(extent(r, letter), block))
            return false;
        set_axis(r, letter, block, strides[i]);
    }
    return true;
}

static bool fits_fractal_z(reading *r)
{
    if (r->stored->count != 4 || strchr(r->letters, 'D'))
        return false;
    const int64_t *stored = r->stored->at, c0 = stored[3], plane = stored[1] * stored[2] * c0;
    const int64_t height = extent(r, 'H'), width = extent(r, 'W');
    if (stored[2] != FRACTAL_ROWS || stored[1] != pl_ceil_div(extent(r, 'N'), FRACTAL_ROWS) ||
        stored[0] != pl_ceil_div(extent(r, 'C'), c0) * height * width)
        return false;
    set_axis(r, 'N', 1, c0);
    set_axis(r, 'C', c0, height * width * plane);
    set_axis(r, 'H', 1, width * plane);
    set_axis(r, 'W', 1, plane);
    return true;
}

static bool fits(reading *r, int format)
{
    if ((int)strlen(r->letters) != r->original->count)
        return false;
    if (format == FRACTAL_Z)
        return fits_fractal_z(r);
    if (format == NC1HWC0 || format == NC1HWC0_C04 || format == NDC1HWC0)
        return fits_by_axis(r, format == NDC1HWC0 ? "NDCHW" : "NCHW", true);
    return letters_of(format) && fits_by_axis(r, letters_of(format), false);
}

static bool same_places(const pl_ge_placement *a, const pl_ge_placement *b)
{
    for (int i = 0; i < a->shape->count; i++)
        if (a->shape->at[i] > 1 && memcmp(&a->axes[i], &b->axes[i], sizeof *a->axes) != 0)
            return false;
    return true;
}

static bool place_by_letters(int format, const pl_ints *stored, int original_format,
                             const pl_ints *original, pl_ge_placement *out)
{
    bool found = false;
    for (size_t i = 0; i < PL_COUNT_OF(orders); i++) {
        reading r = {orders[i].letters, original, stored, {original}};
        if (!fits(&r, format))
            continue;
        if (!found || orders[i].format == original_format)
            *out = r.placement;
        if (orders[i].format == original_format)
            return true;
        out->guessed |= !same_places(out, &r.placement);
        found = true;
    }
    return found;
}

/* [.., M, K] is stored as [.., K1, M1, 16, C0], and a vector is one row. */
static bool place_nz(const pl_ints *stored, const pl_ints *original, pl_ge_placement *out)
{
    if (stored->count < 4)
        return false;
    const int last = original->count - 1;
    const int64_t *tail = stored->at + stored->count - 4, c0 = tail[3];
    const int64_t rows = last ? original->at[last - 1] : 1, columns = original->at[last];
    const int64_t strip = tail[1] * tail[2] * c0;
    if (tail[0] != pl_ceil_div(columns, c0) || tail[1] != pl_ceil_div(rows, tail[2]) ||
        pl_ints_product(original) / (rows * columns) != pl_ints_product(stored) / (tail[0] * strip))
        return false;
    *out = (pl_ge_placement){original};
    out->axes[last] = (pl_ge_axis){c0, strip};
    if (last)
        out->axes[last - 1] = (pl_ge_axis){1, c0};
    int64_t stride = tail[0] * strip;
    for (int i = last - 2; i >= 0; stride *= original->at[i--])
        out->axes[i] = (pl_ge_axis){1, stride};
    return true;
}

pl_ge_placement pl_ge_place(int format, const pl_ints *stored, int original_format,
                            const pl_ints *original)
{
    format &= FORMAT_MASK;
    original_format &= original_format == PL_GE_NO_FORMAT ? -1 : FORMAT_MASK;
    const int64_t count = original && original->count && original->count <= PL_MAX_RANK
                              ? pl_ints_product(original)
                              : 0;
    const bool usable = count > 0 && count <= pl_ints_product(stored);
    pl_ge_placement placement;
    if (format == ND || format == MD || format == NC || format == CN || format == NCL ||
        letters_of(format)) {
        if (!usable || count != pl_ints_product(stored))
            return row_by_row(stored);
        /* The same shape under two labels is a transposition only if both are stated. */
        const bool reordered = original_format != format && original->count == stored->count &&
                               (original != stored || (original_format > NCHW && format > NCHW));
        return reordered && place_by_letters(format, stored, original_format, original, &placement)
                   ? placement
                   : row_by_row(original);
    }
    const bool is_nz =
        format == FRACTAL_NZ || (format >= FIRST_SIZED_NZ && format <= LAST_SIZED_NZ);
    if (usable && (is_nz ? place_nz(stored, original, &placement)
                         : place_by_letters(format, stored, original_format, original, &placement)))
        return placement;
    placement = row_by_row(stored);
    placement.padded = true;
    return placement;
}

static int64_t place_on(pl_ge_axis axis, int64_t index)
{
    return axis.block == 1 ? index * axis.stride
                           : index / axis.block * axis.stride + index % axis.block;
}

void pl_ge_gather(const pl_ge_placement *placement, const double *stored, pl_array *array)
{
    const pl_ints *shape = placement->shape;
    const int last = shape->count - 1;
    int64_t index[PL_MAX_RANK] = {0};
    double *next = array->values;
    do {
        const double *row = stored;
        for (int i = 0; i < last; i++)
            row += place_on(placement->axes[i], index[i]);
        for (int64_t k = 0; k < shape->at[last]; k++)
            *next++ = row[place_on(placement->axes[last], k)];
    } while (pl_index_next(index, shape->at, last));
}
