#include "tensor/recording.h"

#include "ops/ops.h"
#include "tensor/csv.h"
#include "tensor/ge/data_dump.h"
#include "tensor/npy.h"

pl_status pl_record_load_npy(const pl_record *record, pl_array *array, pl_error *err)
{
    PL_TRY(pl_npy_read(record->path, array, err));
    if (array->shape == record->shape)
        return PL_OK;
    const pl_ints *found = array->shape;
    pl_array_release(array);
    *array = (pl_array){0};
    return pl_fail(err, PL_BAD_INPUT, "%s: it is %s, but was listed as %s", record->path,
                   pl_ints_text(found), pl_ints_text(record->shape));
}

pl_record pl_record_argument(const char *opcode, const char *name, const pl_ints *sources)
{
    pl_record record = pl_record_blank();
    record.opcode = pl_intern(opcode);
    record.origin = name;
    record.sources = sources;
    return record;
}

pl_status pl_record_read_type(pl_record *record, const pl_csv *csv, const char *dtype,
                              const char *shape, pl_error *err)
{
    const char *name = pl_csv_text(csv, dtype);
    record->dtype = name ? pl_dtype_named(name) : PL_DTYPE_UNKNOWN;
    if (!pl_dtype_is_executable(record->dtype))
        return pl_csv_expected(csv, dtype, "an element type whose encoding is known", err);
    record->shape = NULL;
    PL_TRY(pl_csv_ints(csv, shape, &record->shape, err));
    if (record->shape && record->shape->count == 0)
        record->shape = PL_INTS(1);
    const int64_t count = record->shape ? pl_ints_product(record->shape) : -1;
    if (count < 0 || count > PL_MAX_ELEMENTS || record->shape->count > PL_MAX_RANK)
        return pl_csv_expected(csv, shape, "a shape of at most 8 axes and 2^30 elements", err);
    return PL_OK;
}

const pl_ints *pl_recording_sources(const pl_recording *recording, size_t position)
{
    const pl_record *records = recording->records.at, *record = &records[position];
    if (record->sources || record->is_input)
        return record->sources;
    PL_VEC(int64_t) inputs = {0};
    for (size_t k = position; k-- > 0 && records[k].path == record->path;)
        if (records[k].is_input)
            PL_PUSH(&inputs, (int64_t)k);
    const pl_ints *sources = inputs.count ? pl_ints_of(inputs.at, (int)inputs.count) : NULL;
    PL_VEC_FREE(&inputs);
    return sources;
}

const pl_op_info *pl_record_op_info(const pl_record *record)
{
    const pl_opcode opcode = record->opcode && record->op != PL_NO_MAGIC
                                 ? pl_opcode_named(record->opcode)
                                 : PL_OP_UNKNOWN;
    return opcode == PL_OP_UNKNOWN ? NULL : &pl_ops[opcode];
}

pl_suspect pl_record_suspect(const pl_record *record, const char *role)
{
    return (pl_suspect){record->op,           record->opcode,       record->origin,
                        .leaf = record->leaf, .call = record->call, .role = role};
}

const char *pl_record_placed(const pl_record *record, const char *message)
{
    return record->place ? pl_intern_format("%s (%s)", message, record->place) : message;
}

bool pl_record_is(const pl_record *record, const char *opcode)
{
    return record->opcode && strcmp(record->opcode, opcode) == 0;
}

const char *pl_record_label(const pl_record *record)
{
    const char *name = record->origin ? record->origin : "?";
    if (pl_record_is(record, PL_RECORD_INPUT))
        return pl_intern_format("input %s", name);
    if (pl_record_is(record, PL_RECORD_OUTPUT))
        return pl_intern_format("output %s", name);
    if (record->is_input)
        return pl_intern_format("input %d of %s", record->port, name);
    if (record->op == PL_NO_MAGIC || !record->opcode)
        return name;
    pl_text text = {0};
    pl_text_printf(&text, "!%lld %s", (long long)record->op, record->opcode);
    if (record->leaf >= 0)
        pl_text_printf(&text, " in leaf %d", record->leaf);
    if (record->call != PL_NO_MAGIC)
        pl_text_printf(&text, ", called by !%lld", (long long)record->call);
    return pl_text_intern(&text);
}

/* So that layer2 comes before layer10. */
static int in_natural_order(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

static pl_status read_plain_files(pl_recording *recording, pl_error *err)
{
    static const char extension[] = ".npy";
    pl_names names = {0};
    pl_status status = pl_folder_list(recording->folder, &names, err);
    PL_SORT(&names, in_natural_order);
    for (size_t k = 0; status == PL_OK && k < names.count; k++) {
        const char *name = names.at[k];
        pl_record record = pl_record_blank();
        record.path = pl_path_in(recording->folder, name);
        if (!pl_ends_with(name, extension) || !pl_is_file(record.path))
            continue;
        record.origin = pl_intern_span(name, strlen(name) - strlen(extension));
        record.load = pl_record_load_npy;
        status = pl_npy_describe(record.path, &record.dtype, &record.shape, err);
        PL_PUSH(&recording->records, record);
    }
    pl_ge_adopt_names(recording);
    PL_VEC_FREE(&names);
    return status;
}

pl_status pl_recording_open(const char *folder, pl_recording *recording, pl_error *err)
{
    /* Plain files come last, since other kinds of folder hold some too. */
    static pl_recording_reader *const readers[] = {
        pl_tensor_dump_read,
        pl_verify_dump_read,
        pl_ge_data_dump_read,
        read_plain_files,
    };
    size_t length = strlen(folder);
    while (length > 1 && folder[length - 1] == '/')
        length--;
    *recording = (pl_recording){pl_intern_span(folder, length)};
    if (!pl_is_folder(folder))
        return pl_fail(err, PL_BAD_INPUT, "%s: not a folder", folder);
    for (size_t k = 0; k < PL_COUNT_OF(readers) && !recording->records.count; k++)
        PL_TRY(readers[k](recording, err));
    if (recording->records.count)
        return PL_OK;
    if (recording->damage.count)
        return pl_fail(err, PL_BAD_INPUT, "%s", recording->damage.at[0]);
    return pl_fail(err, PL_BAD_INPUT,
                   "%s holds no saved tensors; `passloupe run GRAPH --dump-tensors DIR` saves some",
                   folder);
}

void pl_recording_report_damage(const pl_recording *recording, pl_findings *findings)
{
    const pl_names *damage = &recording->damage;
    if (damage->count == 1)
        pl_finding_add(&findings->undecided, PL_KIND_NOT_JUDGED, "%s", damage->at[0]);
    else if (damage->count)
        pl_finding_add(&findings->undecided, PL_KIND_NOT_JUDGED,
                       "%zu files were left out; the first is %s", damage->count, damage->at[0]);
}

void pl_recording_release(pl_recording *recording)
{
    PL_VEC_FREE(&recording->records);
    PL_VEC_FREE(&recording->notes);
    PL_VEC_FREE(&recording->damage);
    pl_arena_release(&recording->arena);
}
