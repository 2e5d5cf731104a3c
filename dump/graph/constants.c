/* A constant's file is a header, then the ideal values, then the device values if they are more
 * than the ideal ones rounded. Each array is packed in the narrowest of a few types that holds it.
 */
#include "graph/constants.h"

#include "base/file.h"
#include "graph/schema.h"

#include <pthread.h>

#define SIGNATURE "PLCONST1"

enum { NOT_STORED = 0xff };

typedef struct header {
    char signature[8];
    uint8_t dtype, rank;
    uint8_t packed_as[2]; /* by pl_mode */
    uint8_t reserved[4];
    int64_t shape[PL_MAX_RANK];
} header;

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the header is little-endian");

struct pl_constant_store {
    char *folder;
    pthread_mutex_t lock;
    pl_map written, read; /* by hash */
    PL_VEC(pl_constant *) held;
};

pl_constant_store *pl_constant_store_new(const char *folder)
{
    pl_constant_store *store = PL_NEW(pl_constant_store, 1);
    store->folder = pl_format("%s", folder);
    pthread_mutex_init(&store->lock, NULL);
    return store;
}

void pl_constant_store_free(pl_constant_store *store)
{
    if (!store)
        return;
    for (size_t i = 0; i < store->held.count; i++)
        pl_constant_free(store->held.at[i]);
    PL_VEC_FREE(&store->held);
    pl_map_release(&store->written);
    pl_map_release(&store->read);
    pthread_mutex_destroy(&store->lock);
    free(store->folder);
    free(store);
}

static char *path_of(const char *folder, const char *climb, uint64_t hash)
{
    pl_text name = {0};
    pl_text_printf(&name, "%s" PL_CONSTANTS_FOLDER "/", climb);
    pl_print_constant_hash(&name, hash);
    pl_text_add(&name, ".bin");
    char *path = pl_path_join(folder, name.chars);
    pl_text_release(&name);
    return path;
}

const char *pl_constant_file(const char *folder, uint64_t hash)
{
    char *path = path_of(folder, "", hash);
    const char *file = pl_intern(path);
    free(path);
    return file;
}

/* Appends nothing unless the values come back bit for bit. */
static bool pack_as(pl_text *bytes, const pl_array *array, pl_dtype dtype)
{
    enum { CHUNK = 1024 };
    size_t start = bytes->length;
    double packed[CHUNK], back[CHUNK];
    for (size_t done = 0; done < array->count; done += CHUNK) {
        size_t count = PL_MIN(array->count - done, CHUNK);
        size_t size = (size_t)pl_dtype_bytes(dtype, (int64_t)count);
        memset(packed, 0, size);
        pl_dtype_encode(dtype, array->values + done, packed, count);
        pl_dtype_decode(dtype, packed, back, count);
        if (memcmp(back, array->values + done, count * sizeof *back) != 0) {
            pl_text_truncate(bytes, start);
            return false;
        }
        pl_text_add_span(bytes, (const char *)packed, size);
    }
    return true;
}

static uint8_t pack(pl_text *bytes, const pl_array *array)
{
    if (pl_dtype_is_executable(array->dtype) && pack_as(bytes, array, array->dtype))
        return (uint8_t)array->dtype;
    if (pack_as(bytes, array, PL_FP32))
        return PL_FP32;
    pl_text_add_span(bytes, (const char *)array->values, array->count * sizeof *array->values);
    return PL_DOUBLE;
}

static pl_status write_constant(const char *path, const pl_constant *constant, pl_error *err)
{
    const pl_ints *shape = constant->ideal.shape;
    header head = {.dtype = (uint8_t)constant->ideal.dtype, .rank = (uint8_t)shape->count};
    memcpy(head.signature, SIGNATURE, sizeof head.signature);
    memcpy(head.shape, shape->at, (size_t)shape->count * sizeof *shape->at);
    pl_text bytes = {0};
    pl_text_add_span(&bytes, (const char *)&head, sizeof head);
    head.packed_as[PL_IDEAL] = pack(&bytes, &constant->ideal);
    head.packed_as[PL_DEVICE] =
        pl_constant_has_own_device_value(constant) ? pack(&bytes, &constant->device) : NOT_STORED;
    memcpy(bytes.chars, &head, sizeof head);
    char *folder = pl_path_folder(path);
    pl_status status = pl_folder_make(folder, err);
    if (status == PL_OK)
        status = pl_file_write(path, bytes.chars, bytes.length, err);
    free(folder);
    pl_text_release(&bytes);
    return status;
}

static pl_status add_constant(pl_constant_store *store, const pl_constant *constant, pl_error *err)
{
    if (pl_map_get(&store->written, constant->hash))
        return PL_OK;
    char *path = path_of(store->folder, "", constant->hash);
    pl_status status = write_constant(path, constant, err);
    if (status == PL_OK)
        pl_map_put(&store->written, constant->hash, store);
    free(path);
    return status;
}

pl_status pl_constant_store_add(pl_constant_store *store, const pl_function *function,
                                pl_error *err)
{
    PL_EACH_OP (op, function) {
        if (!op->constant || op->constant->ideal.count <= PL_INLINE_ELEMENTS)
            continue;
        pthread_mutex_lock(&store->lock);
        pl_status status = add_constant(store, op->constant, err);
        pthread_mutex_unlock(&store->lock);
        PL_TRY(status);
    }
    return PL_OK;
}

static bool is_packing(int dtype)
{
    return dtype < PL_DTYPE_UNKNOWN && pl_dtype_is_executable((pl_dtype)dtype);
}

/* NULL unless the header is sound and the file has just the size that it implies. */
static const pl_ints *read_header(const pl_text *bytes, header *head)
{
    if (bytes->length < sizeof *head)
        return NULL;
    memcpy(head, bytes->chars, sizeof *head);
    bool two = head->packed_as[PL_DEVICE] != NOT_STORED;
    if (memcmp(head->signature, SIGNATURE, sizeof head->signature) != 0 ||
        head->dtype > PL_DTYPE_UNKNOWN || head->rank > PL_MAX_RANK ||
        !is_packing(head->packed_as[PL_IDEAL]) || (two && !is_packing(head->packed_as[PL_DEVICE])))
        return NULL;
    const pl_ints *shape = pl_ints_of(head->shape, head->rank);
    int64_t count = pl_ints_product(shape), size = sizeof *head;
    if (count < 0 || count > PL_MAX_ELEMENTS)
        return NULL;
    for (int mode = 0; mode <= two; mode++)
        size += pl_dtype_bytes(head->packed_as[mode], count);
    return size == (int64_t)bytes->length ? shape : NULL;
}

/* Leaves *out NULL for bytes that are not a constant. */
static pl_status unpack(const pl_text *bytes, pl_constant **out, pl_error *err)
{
    header head;
    const pl_ints *shape = read_header(bytes, &head);
    if (!shape)
        return PL_OK;
    bool two = head.packed_as[PL_DEVICE] != NOT_STORED;
    pl_array arrays[2] = {0};
    pl_status status = PL_OK;
    const char *at = bytes->chars + sizeof head;
    for (int mode = 0; mode <= two && status == PL_OK; mode++) {
        status = pl_array_init(&arrays[mode], head.dtype, shape, err);
        if (status == PL_OK)
            pl_dtype_decode(head.packed_as[mode], at, arrays[mode].values, arrays[mode].count);
        at += pl_dtype_bytes(head.packed_as[mode], pl_ints_product(shape));
    }
    if (status == PL_OK)
        status = pl_constant_new(&arrays[PL_IDEAL], two ? &arrays[PL_DEVICE] : NULL, out, err);
    pl_array_release(&arrays[PL_IDEAL]);
    pl_array_release(&arrays[PL_DEVICE]);
    return status;
}

static pl_status read_constant(pl_constant_store *store, uint64_t hash, pl_error *err)
{
    char *here = path_of(store->folder, "", hash), *above = path_of(store->folder, "../", hash);
    const char *path = !pl_is_file(here) && pl_is_file(above) ? above : here;
    pl_text bytes = {0};
    pl_constant *constant = NULL;
    pl_status status = pl_is_file(path)
                           ? pl_file_read(path, &bytes, err)
                           : pl_fail(err, PL_BAD_INPUT,
                                     "the constant " PL_CONSTANTS_FOLDER
                                     "/%s is neither beside this file nor one folder up",
                                     pl_path_name(path));
    if (status == PL_OK)
        status = unpack(&bytes, &constant, err);
    if (constant && constant->hash == hash) {
        PL_PUSH(&store->held, constant);
        pl_map_put(&store->read, hash, constant);
    } else if (status == PL_OK) {
        pl_constant_free(constant);
        status =
            pl_fail(err, PL_BAD_INPUT, "%s is damaged: its contents do not have that hash", path);
    }
    pl_text_release(&bytes);
    free(here);
    free(above);
    return status;
}

pl_status pl_constant_store_get(pl_constant_store *store, uint64_t hash, pl_constant **out,
                                pl_error *err)
{
    *out = NULL;
    if (!store)
        return pl_fail(err, PL_BAD_INPUT, "a stored constant needs a file to be found from");
    pthread_mutex_lock(&store->lock);
    pl_status status = pl_map_get(&store->read, hash) ? PL_OK : read_constant(store, hash, err);
    *out = pl_constant_share(pl_map_get(&store->read, hash));
    pthread_mutex_unlock(&store->lock);
    return status;
}
