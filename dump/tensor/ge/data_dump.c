#include "tensor/ge/data_dump.h"

#include "ge_dump.pb-c.h"
#include "onnx/proto.h"
#include "tensor/ge/files.h"
#include "tensor/ge/formats.h"
#include "tensor/ge/types.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_HEADER = 16 << 20, MOST_ALARMS_A_FILE = 16 };

/* An input or an output, as the header describes it. */
typedef struct entry {
    bool is_input;
    int port, dtype, format;
    const Pl__Ge__Shape *shape, *original_shape;
    const Pl__Ge__Original *original;
    uint64_t start, size;
} entry;

typedef struct container {
    const char *op_name;
    PL_VEC(entry) entries;
    pl_arena arena;
} container;

typedef struct payload {
    uint64_t start;
    size_t count; /* of stored elements */
    pl_ge_placement placement;
} payload;

static pl_status read_bytes(const char *path, uint64_t start, void *bytes, size_t size,
                            pl_error *err)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = file < 0 ? -1 : 1;
    for (size_t done = 0; got > 0 && done < size; done += (size_t)got)
        got = pread(file, (char *)bytes + done, size - done, (off_t)(start + done));
    if (got <= 0)
        pl_error_set(err, "%s: cannot read: %s", path, got ? strerror(errno) : "it is cut short");
    if (file >= 0)
        close(file);
    return got > 0 ? PL_OK : PL_BAD_INPUT;
}

static const char *entry_name(const entry *e)
{
    return pl_intern_format("%s %d", e->is_input ? "input" : "output", e->port);
}

/* The payloads of the inputs come first, although their field in the header does not. */
static void list_entries(const Pl__Ge__Header *header, container *c)
{
    for (size_t i = 0; i < header->n_inputs; i++) {
        const Pl__Ge__Input *in = header->inputs[i];
        PL_PUSH(&c->entries, (entry){true, (int)i, in->dtype, in->format, in->shape,
                                     in->original_shape, .size = in->size});
    }
    for (size_t i = 0; i < header->n_outputs; i++) {
        const Pl__Ge__Output *out = header->outputs[i];
        const bool named = out->original && *out->original->name;
        PL_PUSH(&c->entries,
                (entry){false, (int)i, out->dtype, out->format, out->shape, out->original_shape,
                        named ? out->original : NULL, .size = out->size});
    }
}

static pl_status open_container(const pl_ge_file *file, container *c, pl_error *err)
{
    const char *path = file->path;
    uint64_t length;
    PL_TRY(read_bytes(path, 0, &length, sizeof length, err));
    struct stat facts;
    const uint64_t size = stat(path, &facts) == 0 ? (uint64_t)facts.st_size : sizeof length;
    if (!length || length > size - sizeof length || length > LONGEST_HEADER)
        return pl_fail(err, PL_BAD_INPUT,
                       "%s: not a data dump of version 2, or cut short: it has %" PRIu64
                       " bytes, and gives %" PRIu64 " as the length of its header",
                       path, size, length);
    void *bytes = pl_arena_alloc(&c->arena, length, 1);
    PL_TRY(read_bytes(path, sizeof length, bytes, length, err));
    const Pl__Ge__Header *header =
        pl_proto_unpack(&pl__ge__header__descriptor, bytes, length, &c->arena);
    if (!header)
        return pl_fail(err, PL_BAD_INPUT, "%s: its header is damaged", path);
    c->op_name = *header->op_name ? pl_intern(header->op_name) : file->name;
    list_entries(header, c);
    uint64_t next = sizeof length + length;
    for (size_t i = 0; i < c->entries.count; next += c->entries.at[i++].size) {
        entry *e = &c->entries.at[i];
        e->start = next;
        if (e->size > size - next)
            return pl_fail(err, PL_BAD_INPUT,
                           "%s: it is cut short: %s has %" PRIu64 " bytes, and %" PRIu64
                           " are left",
                           path, entry_name(e), e->size, size - next);
    }
    return PL_OK;
}

static void release_container(container *c)
{
    PL_VEC_FREE(&c->entries);
    pl_arena_release(&c->arena);
}

static pl_status load_payload(const pl_record *record, pl_array *array, pl_error *err)
{
    const payload *p = record->detail;
    pl_array stored = {0};
    const size_t size = (size_t)pl_dtype_bytes(record->dtype, (int64_t)p->count);
    *array = (pl_array){0};
    if (pl_array_init(&stored, record->dtype, PL_INTS((int64_t)p->count), err) != PL_OK)
        return pl_error_prefix(err, PL_BAD_INPUT, "%s", record->path);
    void *bytes = pl_alloc(size, 1);
    pl_status status = read_bytes(record->path, p->start, bytes, size, err);
    if (status == PL_OK)
        pl_dtype_decode(record->dtype, bytes, stored.values, p->count);
    free(bytes);
    if (status == PL_OK)
        status = pl_array_init(array, record->dtype, record->shape, err);
    if (status == PL_OK)
        pl_ge_gather(&p->placement, stored.values, array);
    pl_array_release(&stored);
    return status;
}

/* What cannot be taken at face value. Each is told once, with an example. */
typedef enum caveat { UNKNOWN_TYPE, NO_DATA, PADDED, GUESSED, CAVEAT_COUNT } caveat;

typedef struct reader {
    pl_recording *recording;
    pl_ge_files files;
    const char **alarms; /* by file */
    struct {
        size_t count;
        const char *first;
    } caveats[CAVEAT_COUNT];
} reader;

static void note(reader *r, caveat kind, const pl_ge_file *file, const entry *e)
{
    if (!r->caveats[kind].count++)
        r->caveats[kind].first = pl_intern_format("%s of %s", entry_name(e), file->path);
}

static void tell_caveats(const reader *r)
{
    static const char *const texts[] = {
        [UNKNOWN_TYPE] = "skipped, as the element type is not supported",
        [NO_DATA] = "skipped, as the file has no values or no fixed shape for it",
        [PADDED] = "taken as stored, with any padding, as no original shape fits the format",
        [GUESSED] = "taken as channels first, though another order of the axes fits too",
    };
    for (caveat kind = 0; kind < CAVEAT_COUNT; kind++) {
        const size_t count = r->caveats[kind].count;
        if (count)
            PL_PUSH(&r->recording->notes,
                    pl_intern_format("%s%s: %s", r->caveats[kind].first,
                                     count > 1 ? pl_intern_format(" and %zu more", count - 1) : "",
                                     texts[kind]));
    }
}

static const pl_ints *shape_of(const Pl__Ge__Shape *shape)
{
    return shape && shape->n_dims ? pl_ints_of(shape->dims, (int)shape->n_dims) : NULL;
}

static pl_status add_record(reader *r, const pl_ge_file *file, const entry *e, pl_record record,
                            pl_error *err)
{
    const pl_ints *stored = shape_of(e->shape) ? shape_of(e->shape) : PL_INTS(1);
    const int64_t count = pl_ints_product(stored);
    record.dtype = pl_ge_dtype_numbered(e->dtype);
    if (!count || (!e->size && !e->dtype)) /* an empty tensor, or an absent optional one */
        return PL_OK;
    if (record.dtype == PL_DTYPE_UNKNOWN || !pl_dtype_is_executable(record.dtype) || !e->size ||
        count < 0) {
        note(r, !e->size || count < 0 ? NO_DATA : UNKNOWN_TYPE, file, e);
        return PL_OK;
    }
    if (stored->count > PL_MAX_RANK || count > PL_MAX_ELEMENTS)
        return pl_fail(err, PL_BAD_INPUT, "%s: %s is past the limit of %d axes and 2^30 elements",
                       file->path, entry_name(e), PL_MAX_RANK);
    if ((uint64_t)pl_dtype_bytes(record.dtype, count) > e->size)
        return pl_fail(err, PL_BAD_INPUT, "%s: %s has %" PRIu64 " bytes, too few for %s %s",
                       file->path, entry_name(e), e->size, pl_dtype_name(record.dtype),
                       pl_ints_text(stored));
    payload *p = PL_ARENA_NEW(&r->recording->arena, payload, 1);
    *p = (payload){e->start, (size_t)count,
                   pl_ge_place(e->format, stored,
                               e->original ? e->original->format : PL_GE_NO_FORMAT,
                               shape_of(e->original_shape))};
    if (p->placement.padded || p->placement.guessed)
        note(r, p->placement.padded ? PADDED : GUESSED, file, e);
    record.is_input = e->is_input;
    record.is_padded = p->placement.padded;
    record.port = e->original ? (int)(e->original->output_index & INT32_MAX) : e->port;
    if (e->original && strcmp(e->original->name, record.origin) != 0) {
        record.place = pl_intern_format("in the fused op %s%s%s", record.origin,
                                        record.place ? ", " : "", record.place ? record.place : "");
        record.origin = pl_intern(e->original->name);
    }
    record.alarm = e->is_input ? NULL : record.alarm;
    record.shape = p->placement.shape;
    record.load = load_payload;
    record.detail = p;
    PL_PUSH(&r->recording->records, record);
    return PL_OK;
}

static pl_status add_op(reader *r, size_t index, pl_error *err)
{
    const pl_ge_file *file = &r->files.at[index];
    container c = {0};
    pl_status status = open_container(file, &c, err);
    pl_record record = pl_record_blank();
    record.origin = c.op_name;
    record.opcode = file->type;
    record.path = file->path;
    record.alarm = r->alarms[index];
    if (r->files.at[0].folder != r->files.at[r->files.count - 1].folder)
        record.place = pl_intern_format("in %s", file->folder);
    const size_t first = r->recording->records.count;
    for (size_t i = 0; status == PL_OK && i < c.entries.count; i++)
        status = add_record(r, file, &c.entries.at[i], record, err);
    const size_t end = r->recording->records.count;
    if (record.alarm && (end == first || !r->recording->records.at[end - 1].alarm))
        PL_PUSH(&r->recording->records, record);
    release_container(&c);
    return status;
}

static bool is_opdebug(const pl_ge_file *file)
{
    return strcmp(file->type, "Opdebug") == 0;
}

static bool same_slice(int64_t a, int64_t b)
{
    return a == b || a == PL_GE_ANY_SLICE || b == PL_GE_ANY_SLICE;
}

static bool ran_task(const pl_ge_file *file, pl_ge_task task)
{
    const pl_ge_task ids = file->ids;
    return !is_opdebug(file) && ids.task == task.task &&
           (ids.stream < 0 || ids.stream == task.stream) && same_slice(ids.context, task.context) &&
           same_slice(ids.thread, task.thread);
}

/* A task may run many times, so it is the file in the record's folder that is nearest in time. The
 * record's own index stands for none. */
static size_t find_culprit(const pl_ge_files *files, size_t record, pl_ge_task task)
{
    const pl_ge_file *own = &files->at[record];
    size_t found = record;
    for (size_t i = record; found == record && i-- > 0 && files->at[i].folder == own->folder;)
        found = ran_task(&files->at[i], task) ? i : found;
    for (size_t i = record + 1; i < files->count && files->at[i].folder == own->folder; i++) {
        if (found != record && files->at[i].time - own->time >= own->time - files->at[found].time)
            break;
        if (ran_task(&files->at[i], task))
            return i;
    }
    return found;
}

static void raise_alarm(const reader *r, size_t record, pl_ge_alarm alarm)
{
    const size_t culprit = find_culprit(&r->files, record, alarm.culprit);
    const char *text = pl_intern_format(
        "task %" PRId64 " of stream %" PRId64 "%s, %s", alarm.culprit.task, alarm.culprit.stream,
        culprit == record ? " (whose op left no file)" : "", alarm.cause);
    const char **known = &r->alarms[culprit];
    if (!*known || !strstr(*known, text))
        *known = *known ? pl_intern_format("%s; %s", *known, text) : text;
}

static pl_status read_opdebug(reader *r, size_t index, pl_error *err)
{
    const pl_ge_file *file = &r->files.at[index];
    container c = {0};
    pl_ge_alarms alarms = {0};
    pl_status status = open_container(file, &c, err);
    if (status == PL_OK && !c.entries.count)
        status = pl_fail(err, PL_BAD_INPUT, "%s: it holds no overflow record", file->path);
    for (size_t i = 0; status == PL_OK && i < c.entries.count; i++) {
        const entry *e = &c.entries.at[i];
        unsigned char bytes[PL_GE_OPDEBUG_BYTES];
        const size_t size = PL_MIN(e->size, sizeof bytes);
        status = read_bytes(file->path, e->start, bytes, size, err);
        if (status == PL_OK && pl_ge_opdebug_decode(bytes, size, &alarms, err) != PL_OK)
            status = pl_error_prefix(err, PL_BAD_INPUT, "%s", file->path);
    }
    /* GE writes a record only after an overflow, so a silent one does not mean that all is well. */
    if (status == PL_OK && alarms.count == 0)
        PL_PUSH(&r->recording->damage,
                pl_intern_format("%s: an overflow record in which no unit reports anything",
                                 file->path));
    for (size_t i = 0; i < PL_MIN(alarms.count, MOST_ALARMS_A_FILE); i++)
        raise_alarm(r, index, alarms.at[i]);
    PL_VEC_FREE(&alarms);
    release_container(&c);
    return status;
}

static void add_bare_alarm(const reader *r, size_t index)
{
    pl_record record = pl_record_blank();
    record.path = r->files.at[index].path;
    record.origin = pl_intern(pl_path_name(record.path));
    record.alarm = r->alarms[index];
    PL_PUSH(&r->recording->records, record);
}

/* A kill or a full disk cuts the last files short, and the rest are still worth reading. */
static void read_or_leave_out(reader *r, size_t index)
{
    pl_error reason;
    const size_t known = r->recording->records.count;
    if ((is_opdebug(&r->files.at[index]) ? read_opdebug : add_op)(r, index, &reason) == PL_OK)
        return;
    r->recording->records.count = known;
    PL_PUSH(&r->recording->damage, pl_intern(reason.message));
}

pl_status pl_ge_data_dump_read(pl_recording *recording, pl_error *err)
{
    reader r = {recording};
    pl_status status = pl_ge_files_find(recording->folder, &r.files, err);
    r.alarms = PL_NEW(const char *, r.files.count + 1);
    for (size_t i = 0; status == PL_OK && i < r.files.count; i++)
        if (is_opdebug(&r.files.at[i]))
            read_or_leave_out(&r, i);
    for (size_t i = 0; status == PL_OK && i < r.files.count; i++) {
        const size_t known = recording->records.count;
        if (!is_opdebug(&r.files.at[i]))
            read_or_leave_out(&r, i);
        /* An alarm outlives the file of its op. */
        if (r.alarms[i] && recording->records.count == known)
            add_bare_alarm(&r, i);
    }
    tell_caveats(&r);
    free(r.alarms);
    PL_VEC_FREE(&r.files);
    return status;
}
