/* Unpacks messages and decodes tensors. A size is checked against the data that is really there
 * before anything is allocated for it. */
#include "onnx/proto.h"

#include "onnx/import.h"
#include "ops/ops.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

enum { LOCATION_EXTERNAL = 1 };

static void *allocate_in_arena(void *arena, size_t size)
{
    return pl_arena_alloc(arena, PL_MAX(size, 1), 1);
}

static void leave_in_arena(void *arena, void *block)
{
    (void)arena;
    (void)block;
}

void *pl_proto_unpack(const ProtobufCMessageDescriptor *kind, const void *bytes, size_t size,
                      pl_arena *arena)
{
    ProtobufCAllocator allocator = {allocate_in_arena, leave_in_arena, arena};
    return protobuf_c_message_unpack(kind, &allocator, size, bytes);
}

pl_status pl_proto_read(const char *path, const ProtobufCMessageDescriptor *kind, const char *what,
                        pl_arena *arena, void **message, pl_error *err)
{
    pl_text bytes = {0};
    pl_status status = pl_file_read(path, &bytes, err);
    if (status == PL_OK && bytes.length == 0)
        status = pl_fail(err, PL_BAD_INPUT, "%s: the file is empty", path);
    if (status == PL_OK) {
        *message = pl_proto_unpack(kind, bytes.chars, bytes.length, arena);
        if (!*message)
            status = pl_fail(err, PL_BAD_INPUT, "%s: not %s, or cut short", path, what);
    }
    pl_text_release(&bytes);
    return status;
}

pl_status pl_proto_dtype(int64_t element, pl_dtype *dtype, pl_error *err)
{
    /* In the order of ONNX's numbers. Those with a name have no counterpart in the IR. */
    static const struct {
        pl_dtype dtype;
        const char *unsupported;
    } types[] = {
        {.unsupported = "undefined"},
        {PL_FP32},
        {PL_UINT8},
        {PL_INT8},
        {PL_UINT16},
        {PL_INT16},
        {PL_INT32},
        {PL_INT64},
        {.unsupported = "string"},
        {PL_BOOL},
        {PL_FP16},
        {PL_DOUBLE},
        {PL_UINT32},
        {PL_UINT64},
        {.unsupported = "complex64"},
        {.unsupported = "complex128"},
        {PL_BF16},
        {PL_FP8E4M3},
        {.unsupported = "float8e4m3fnuz"},
        {PL_FP8E5M2},
        {.unsupported = "float8e5m2fnuz"},
        {.unsupported = "uint4"},
        {PL_INT4},
        {.unsupported = "float4e2m1"},
        {.unsupported = "float8e8m0"},
        {.unsupported = "uint2"},
        {.unsupported = "int2"},
    };
    if (element < 0 || element >= (int64_t)PL_COUNT_OF(types))
        return pl_fail(err, PL_BAD_INPUT, "element type %lld is not supported", (long long)element);
    if (types[element].unsupported)
        return pl_fail(err, PL_BAD_INPUT, "element type %s is not supported",
                       types[element].unsupported);
    *dtype = types[element].dtype;
    return PL_OK;
}

static double within_type(pl_dtype dtype, double value)
{
    return fmin(value, nextafter(dtype == PL_INT64 ? 0x1p63 : 0x1p64, 0));
}

double pl_proto_integer(int64_t value)
{
    return within_type(PL_INT64, (double)value);
}

static pl_status expect_count(size_t found, int64_t wanted, const char *unit, const pl_type *type,
                              pl_error *err)
{
    if (found == (size_t)wanted)
        return PL_OK;
    return pl_fail(err, PL_BAD_INPUT, "holds %zu %s, but %s %s needs %lld", found, unit,
                   pl_dtype_name(type->dtype), pl_ints_text(type->shape), (long long)wanted);
}

static int64_t bytes_of(const pl_type *type)
{
    return pl_dtype_bytes(type->dtype, pl_ints_product(type->shape));
}

static pl_status decode_bytes(const void *bytes, size_t size, const pl_type *type, pl_array *array,
                              pl_error *err)
{
    PL_TRY(expect_count(size, bytes_of(type), "bytes", type, err));
    PL_TRY(pl_array_init(array, type->dtype, type->shape, err));
    pl_dtype_decode(type->dtype, bytes, array->values, array->count);
    return PL_OK;
}

/* Each 32-bit word holds the bits of one narrower element, or one byte of packed ones. */
static pl_status decode_words(const Pl__Pb__Tensor *tensor, const pl_type *type, pl_array *array,
                              pl_error *err)
{
    const size_t width = (size_t)pl_dtype_bytes(type->dtype, 1);
    PL_TRY(expect_count(tensor->n_words, bytes_of(type) / (int64_t)width, "values", type, err));
    uint8_t *bytes = PL_NEW(uint8_t, tensor->n_words * width + 1);
    for (size_t i = 0; i < tensor->n_words * width; i++)
        bytes[i] = (uint8_t)((uint32_t)tensor->words[i / width] >> (i % width * 8));
    pl_status status = decode_bytes(bytes, tensor->n_words * width, type, array, err);
    free(bytes);
    return status;
}

static pl_status decode_fields(const Pl__Pb__Tensor *tensor, const pl_type *type, pl_array *array,
                               pl_error *err)
{
    const pl_dtype dtype = type->dtype;
    const bool is_natural = dtype == PL_UINT32 || dtype == PL_UINT64;
    if (dtype != PL_FP32 && dtype != PL_DOUBLE && dtype != PL_INT64 && !is_natural)
        return decode_words(tensor, type, array, err);
    const size_t count = is_natural           ? tensor->n_naturals
                         : dtype == PL_FP32   ? tensor->n_floats
                         : dtype == PL_DOUBLE ? tensor->n_doubles
                                              : tensor->n_integers;
    PL_TRY(expect_count(count, pl_ints_product(type->shape), "values", type, err));
    PL_TRY(pl_array_init(array, dtype, type->shape, err));
    for (size_t i = 0; i < count; i++)
        array->values[i] = is_natural           ? (double)tensor->naturals[i]
                           : dtype == PL_FP32   ? tensor->floats[i]
                           : dtype == PL_DOUBLE ? tensor->doubles[i]
                                                : (double)tensor->integers[i];
    return PL_OK;
}

static const char *external_entry(const Pl__Pb__Tensor *tensor, const char *key,
                                  const char *fallback)
{
    for (size_t i = 0; i < tensor->n_external; i++)
        if (strcmp(tensor->external[i]->key, key) == 0)
            return tensor->external[i]->value;
    return fallback;
}

/* Links are resolved first, so that they cannot lead out either. The caller frees *path. */
static pl_status resolve_inside(const char *folder, const char *location, char **path,
                                pl_error *err)
{
    if (!pl_path_stays_inside(location))
        return pl_fail(err, PL_BAD_INPUT, "is outside the model's folder");
    char *joined = pl_path_join(folder, location), *root = realpath(folder, NULL);
    *path = root ? realpath(joined, NULL) : NULL;
    pl_status status = PL_OK;
    if (!*path)
        status = pl_fail(err, PL_BAD_INPUT, "%s", strerror(errno));
    else if (root[1] && (!pl_starts_with(*path, root) || (*path)[strlen(root)] != '/'))
        status = pl_fail(err, PL_BAD_INPUT, "is a link to outside the model's folder");
    free(joined);
    free(root);
    return status;
}

static pl_status decode_span(const char *path, int64_t offset, const pl_type *type, pl_array *array,
                             pl_error *err)
{
    const int64_t size = bytes_of(type);
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode))
        return pl_fail(err, PL_BAD_INPUT, "is not a regular file");
    if (offset > facts.st_size - size)
        return pl_fail(err, PL_BAD_INPUT, "is cut short: it has %lld bytes, not %lld from %lld on",
                       (long long)facts.st_size, (long long)size, (long long)offset);
    FILE *file = fopen(path, "rb");
    if (!file)
        return pl_fail(err, PL_BAD_INPUT, "%s", strerror(errno));
    void *bytes = pl_alloc((size_t)size + 1, 1);
    const size_t got = fseeko(file, offset, SEEK_SET) ? 0 : fread(bytes, 1, (size_t)size, file);
    pl_status status = decode_bytes(bytes, got, type, array, err);
    free(bytes);
    fclose(file);
    return status;
}

static pl_status decode_external(const Pl__Pb__Tensor *tensor, const char *folder,
                                 const pl_type *type, pl_array *array, pl_error *err)
{
    const char *location = external_entry(tensor, "location", "");
    const char *stated_length = external_entry(tensor, "length", NULL);
    int64_t offset = 0, length = bytes_of(type);
    if (!*location || !pl_parse_int(external_entry(tensor, "offset", "0"), &offset) || offset < 0 ||
        (stated_length && !pl_parse_int(stated_length, &length)) || length < 0)
        return pl_fail(err, PL_BAD_INPUT, "the place of its external data is malformed");
    PL_TRY(expect_count((size_t)length, bytes_of(type), "bytes", type, err));
    char *path = NULL;
    pl_status status = resolve_inside(folder, location, &path, err);
    if (status == PL_OK)
        status = decode_span(path, offset, type, array, err);
    free(path);
    return status == PL_OK ? PL_OK : pl_error_prefix(err, status, "external data '%s'", location);
}

pl_status pl_proto_array(const Pl__Pb__Tensor *tensor, const char *folder, pl_array *array,
                         pl_error *err)
{
    pl_type type;
    PL_TRY(pl_proto_dtype(tensor->element, &type.dtype, err));
    if (tensor->n_dimensions > PL_MAX_RANK)
        return pl_fail(err, PL_BAD_INPUT, "rank %zu is past the limit of %d", tensor->n_dimensions,
                       PL_MAX_RANK);
    type.shape = tensor->n_dimensions ? pl_ints_of(tensor->dimensions, (int)tensor->n_dimensions)
                                      : PL_INTS(1);
    const int64_t count = pl_ints_product(type.shape);
    if (count < 0 || count > PL_MAX_ELEMENTS)
        return pl_fail(err, PL_BAD_INPUT, "shape %s is negative or past the limit of 2^30 elements",
                       pl_ints_text(type.shape));
    if (tensor->location == LOCATION_EXTERNAL)
        PL_TRY(decode_external(tensor, folder, &type, array, err));
    else if (tensor->raw.len)
        PL_TRY(decode_bytes(tensor->raw.data, tensor->raw.len, &type, array, err));
    else
        PL_TRY(decode_fields(tensor, &type, array, err));
    if (type.dtype == PL_INT64 || type.dtype == PL_UINT64)
        for (size_t i = 0; i < array->count; i++)
            array->values[i] = within_type(type.dtype, array->values[i]);
    return PL_OK;
}

pl_status pl_onnx_read_tensor(const char *path, pl_array *array, pl_error *err)
{
    *array = (pl_array){0};
    pl_arena arena = {0};
    void *tensor = NULL;
    pl_status status =
        pl_proto_read(path, &pl__pb__tensor__descriptor, "an ONNX tensor", &arena, &tensor, err);
    if (status == PL_OK) {
        char *folder = pl_path_folder(path);
        status = pl_proto_array(tensor, folder, array, err);
        if (status != PL_OK)
            pl_error_prepend(err, "%s", path);
        free(folder);
    }
    pl_arena_release(&arena);
    return status;
}

int64_t pl_onnx_fingerprint(const pl_array *array)
{
    /* Short enough to pass through a JSON number. */
    const uint64_t mask = ((uint64_t)1 << 48) - 1;
    return (int64_t)(pl_hash_bytes(array->values, array->count * sizeof(double)) & mask);
}
