/* A framework's reference tensors are NAME.PORT.TIME.npy. The vendor's converter adds .input.PORT
 * or .output.PORT to the name of a data dump's file. */
#include "tensor/ge/data_dump.h"
#include "tensor/ge/files.h"

typedef struct timed_record {
    pl_record record;
    int64_t time;
} timed_record;

/* Takes the last part off a dotted name; "" if it has only one. */
static const char *take_last(const char **name)
{
    const char *dot = strrchr(*name, '.');
    if (dot)
        *name = pl_intern_span(*name, (size_t)(dot - *name));
    return dot ? dot + 1 : "";
}

static bool adopt_name(timed_record *item)
{
    pl_record *record = &item->record;
    const char *rest = record->origin, *last = take_last(&rest), *middle = take_last(&rest);
    pl_ge_file file;
    record->is_input = !strcmp(middle, "input");
    const bool converted =
        (record->is_input || !strcmp(middle, "output")) && pl_ge_file_parse(rest, &file);
    int64_t port;
    if (!pl_parse_int(converted ? last : middle, &port) || port < 0 || port > INT32_MAX)
        return false;
    record->port = (int)port;
    record->origin = converted ? file.name : rest;
    record->opcode = converted ? file.type : NULL;
    item->time = converted ? file.time : 0;
    return converted || (pl_parse_int(last, &item->time) && item->time >= PL_GE_EARLIEST_TIME);
}

static int by_time(const void *left, const void *right)
{
    const timed_record *a = left, *b = right;
    return a->time != b->time ? PL_COMPARE(a->time, b->time)
                              : strverscmp(a->record.path, b->record.path);
}

void pl_ge_adopt_names(pl_recording *recording)
{
    PL_VEC(timed_record) items = {0};
    bool any = false;
    for (size_t i = 0; i < recording->records.count; i++) {
        const timed_record plain = {recording->records.at[i]};
        timed_record item = plain;
        const bool is_adopted = adopt_name(&item);
        PL_PUSH(&items, is_adopted ? item : plain);
        any |= is_adopted;
    }
    PL_SORT(&items, by_time);
    for (size_t i = 0; any && i < items.count; i++)
        recording->records.at[i] = items.at[i].record;
    PL_VEC_FREE(&items);
}
