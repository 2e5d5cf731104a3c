#include "tensor/npy.h"

#include "base/file.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof magic - 1, HEADER_ALIGN = 64, LONGEST_HEADER = 16384 };

static const struct {
    const char *code;
    pl_dtype dtype;
} types[] = {
    {"b1", PL_BOOL},   {"i1", PL_INT8},  {"i2", PL_INT16},  {"i4", PL_INT32},
    {"i8", PL_INT64},  {"u1", PL_UINT8}, {"u2", PL_UINT16}, {"u4", PL_UINT32},
    {"u8", PL_UINT64}, {"f2", PL_FP16},  {"f4", PL_FP32},   {"f8", PL_DOUBLE},
};

typedef struct header {
    pl_dtype dtype;
    const pl_ints *shape;
    bool big_endian, column_major;
} header;

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* Where the value of a key starts in the header's Python dictionary, or "". */
static const char *value_of(const char *dictionary, const char *key)
{
    const char *at = strstr(dictionary, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? skip_blanks(at + 1) : "";
}

static pl_status parse_type(const char *text, header *facts, pl_error *err)
{
    if (*text != '\'' && *text != '"')
        return pl_fail(err, PL_BAD_INPUT, "the header names no plain element type");
    const char *code = text + 1;
    facts->big_endian = *code == '>';
    code += strspn(code, "<>|=");
    for (size_t i = 0; i < PL_COUNT_OF(types); i++)
        if (pl_starts_with(code, types[i].code) && code[2] == *text) {
            facts->dtype = types[i].dtype;
            return PL_OK;
        }
    return pl_fail(err, PL_BAD_INPUT, "element type '%.*s' is not supported",
                   (int)PL_MIN(strcspn(code, "'\""), 20), code);
}

static pl_status parse_shape(const char *text, header *facts, pl_error *err)
{
    if (*text != '(')
        return pl_fail(err, PL_BAD_INPUT, "the header gives no shape");
    int64_t extents[PL_MAX_RANK] = {1};
    int rank = 0;
    for (text = skip_blanks(text + 1); isdigit((unsigned char)*text); rank++) {
        if (rank == PL_MAX_RANK)
            return pl_fail(err, PL_BAD_INPUT, "the rank is past the limit of %d", PL_MAX_RANK);
        char *end;
        extents[rank] = strtoll(text, &end, 10);
        text = end + strspn(end, "L, \t\r\n");
    }
    if (*text != ')')
        return pl_fail(err, PL_BAD_INPUT, "the header's shape is malformed");
    facts->shape = pl_ints_of(extents, PL_MAX(rank, 1));
    const int64_t count = pl_ints_product(facts->shape);
    if (count < 0 || count > PL_MAX_ELEMENTS)
        return pl_fail(err, PL_BAD_INPUT, "shape %s is past the limit of 2^30 elements",
                       pl_ints_text(facts->shape));
    return PL_OK;
}

static pl_status parse_header(const pl_text *file, header *facts, size_t *data_start, pl_error *err)
{
    const uint8_t *bytes = (const uint8_t *)file->chars;
    if (file->length < MAGIC_SIZE + 6 || memcmp(bytes, magic, MAGIC_SIZE) != 0)
        return pl_fail(err, PL_BAD_INPUT, "not a .npy file");
    const int version = bytes[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return pl_fail(err, PL_BAD_INPUT, ".npy version %d is not supported", version);
    const size_t start = MAGIC_SIZE + (version == 1 ? 4 : 6);
    size_t length = 0;
    for (size_t i = start - 1; i >= MAGIC_SIZE + 2; i--)
        length = length << 8 | bytes[i];
    if (length > file->length - start)
        return pl_fail(err, PL_BAD_INPUT, "cut short in the header");
    *data_start = start + length;
    char *dictionary = pl_must_have(strndup(file->chars + start, length));
    facts->column_major = pl_starts_with(value_of(dictionary, "fortran_order"), "True");
    pl_status status = parse_type(value_of(dictionary, "descr"), facts, err);
    if (status == PL_OK)
        status = parse_shape(value_of(dictionary, "shape"), facts, err);
    free(dictionary);
    return status;
}

static void swap_bytes(char *bytes, size_t size, size_t width)
{
    for (char *element = bytes; element < bytes + size; element += width)
        for (size_t i = 0; i < width / 2; i++) {
            const char low = element[i];
            element[i] = element[width - 1 - i];
            element[width - 1 - i] = low;
        }
}

static pl_status make_row_major(pl_array *array, pl_error *err)
{
    const pl_ints *shape = array->shape;
    int64_t to[PL_MAX_RANK], from[PL_MAX_RANK] = {1};
    pl_shape_strides(shape, to);
    for (int axis = 1; axis < shape->count; axis++)
        from[axis] = from[axis - 1] * shape->at[axis - 1];
    pl_array stored = *array;
    *array = (pl_array){0};
    pl_status status = pl_array_init(array, stored.dtype, shape, err);
    if (status == PL_OK)
        pl_copy_strided(array->values, to, stored.values, from, shape->at, shape->count);
    pl_array_release(&stored);
    return status;
}

static pl_status decode(pl_text *file, pl_array *array, pl_error *err)
{
    header facts = {0};
    size_t start = 0;
    PL_TRY(parse_header(file, &facts, &start, err));
    const size_t size = (size_t)pl_dtype_bytes(facts.dtype, pl_ints_product(facts.shape));
    if (file->length - start != size)
        return pl_fail(err, PL_BAD_INPUT, "holds %zu bytes of data, but %s %s needs %zu",
                       file->length - start, pl_dtype_name(facts.dtype), pl_ints_text(facts.shape),
                       size);
    if (facts.big_endian)
        swap_bytes(file->chars + start, size, (size_t)pl_dtype_bytes(facts.dtype, 1));
    PL_TRY(pl_array_init(array, facts.dtype, facts.shape, err));
    pl_dtype_decode(facts.dtype, file->chars + start, array->values, array->count);
    return facts.column_major && array->count ? make_row_major(array, err) : PL_OK;
}

pl_status pl_npy_read(const char *path, pl_array *array, pl_error *err)
{
    *array = (pl_array){0};
    pl_text file = {0};
    pl_status status = pl_file_read(path, &file, err);
    if (status == PL_OK) {
        status = decode(&file, array, err);
        if (status != PL_OK)
            pl_error_prepend(err, "%s", path);
    }
    pl_text_release(&file);
    return status;
}

pl_status pl_npy_describe(const char *path, pl_dtype *dtype, const pl_ints **shape, pl_error *err)
{
    char bytes[LONGEST_HEADER];
    FILE *file = fopen(path, "rb");
    if (!file)
        return pl_fail(err, PL_BAD_INPUT, "%s: %s", path, strerror(errno));
    const pl_text start = {bytes, fread(bytes, 1, sizeof bytes, file)};
    fclose(file);
    header facts = {0};
    size_t data_start;
    if (parse_header(&start, &facts, &data_start, err) != PL_OK)
        return pl_error_prefix(err, PL_BAD_INPUT, "%s", path);
    *dtype = facts.dtype;
    *shape = facts.shape;
    return PL_OK;
}

/* NULL if NumPy lacks the type. */
static const char *code_of(pl_dtype dtype)
{
    for (size_t i = 0; i < PL_COUNT_OF(types); i++)
        if (types[i].dtype == dtype)
            return types[i].code;
    return NULL;
}

static void print_header(pl_text *text, pl_dtype dtype, const pl_ints *shape)
{
    const size_t preamble = MAGIC_SIZE + 4;
    pl_text_add_span(text, magic, MAGIC_SIZE);
    pl_text_add_span(text, "\1\0\0\0", 4);
    pl_text_printf(text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                   pl_dtype_bytes(dtype, 1) == 1 ? '|' : '<', code_of(dtype));
    for (int axis = 0; axis < shape->count; axis++)
        pl_text_printf(text, "%s%lld", axis ? ", " : "", (long long)shape->at[axis]);
    pl_text_add(text, shape->count == 1 ? ",), }" : "), }");
    while ((text->length + 1) % HEADER_ALIGN)
        pl_text_add_char(text, ' ');
    pl_text_add_char(text, '\n');
    text->chars[preamble - 2] = (char)((text->length - preamble) & 0xff);
    text->chars[preamble - 1] = (char)((text->length - preamble) >> 8);
}

pl_status pl_npy_write(const char *path, const pl_array *array, pl_error *err)
{
    pl_dtype stored = array->dtype;
    if (!code_of(stored))
        stored = stored == PL_INT4 ? PL_INT8 : PL_FP32;
    pl_text text = {0};
    print_header(&text, stored, array->shape);
    const size_t width = (size_t)pl_dtype_bytes(stored, 1);
    enum { BATCH = 512 };
    for (size_t first = 0; first < array->count; first += BATCH) {
        const size_t count = PL_MIN(BATCH, array->count - first);
        double values[BATCH];
        char bytes[sizeof values];
        memcpy(values, array->values + first, count * sizeof *values);
        pl_dtype_round_all(array->dtype, values, count);
        pl_dtype_encode(stored, values, bytes, count);
        pl_text_add_span(&text, bytes, count * width);
    }
    pl_status status = pl_file_write(path, text.chars, text.length, err);
    pl_text_release(&text);
    return status;
}
