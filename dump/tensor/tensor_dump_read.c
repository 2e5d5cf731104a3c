/* Reads the index of one of our tensor dumps. */
#include "tensor/csv.h"
#include "tensor/recording.h"
#include "tensor/tensor_dump.h"

#include <math.h>

/* A .npy file cannot tell an unwritten element from a NaN, but the index counts both. */
static pl_status load_with_marks(const pl_record *record, pl_array *array, pl_error *err)
{
    PL_TRY(pl_record_load_npy(record, array, err));
    for (size_t k = 0; k < array->count; k++)
        if (isnan(array->values[k]))
            array->values[k] = pl_unwritten();
    return PL_OK;
}

static pl_status read_numbers(const pl_csv *csv, pl_record *record, pl_error *err)
{
    int64_t leaf = -1, port = 0, nans = 0, unwritten = 0;
    PL_TRY(pl_csv_int(csv, "op", &record->op, err));
    PL_TRY(pl_csv_int(csv, "call", &record->call, err));
    PL_TRY(pl_csv_int(csv, "leaf", &leaf, err));
    PL_TRY(pl_csv_int(csv, "port", &port, err));
    PL_TRY(pl_csv_int(csv, "nan", &nans, err));
    PL_TRY(pl_csv_int(csv, "unwritten", &unwritten, err));
    record->leaf = (int)leaf;
    record->port = (int)port;
    record->load = unwritten > 0 && nans == 0 ? load_with_marks : pl_record_load_npy;
    PL_TRY(pl_csv_ints(csv, "offset", &record->offset, err));
    return pl_csv_ints(csv, "sources", &record->sources, err);
}

static pl_status read_row(const pl_csv *csv, pl_recording *recording, pl_error *err)
{
    pl_record record = pl_record_blank();
    record.function = pl_csv_text(csv, "function");
    record.opcode = pl_csv_text(csv, "opcode");
    record.origin = pl_csv_text(csv, "origin");
    record.output = pl_csv_text(csv, "output");
    PL_TRY(read_numbers(csv, &record, err));
    PL_TRY(pl_record_read_type(&record, csv, "dtype", "shape", err));
    const int64_t position = (int64_t)recording->records.count;
    int64_t number = -1;
    PL_TRY(pl_csv_int(csv, "number", &number, err));
    if (number != position)
        return pl_csv_expected(csv, "number", pl_intern_format("%lld", (long long)position), err);
    for (int k = 0; record.sources && k < record.sources->count; k++)
        if (record.sources->at[k] < 0 || record.sources->at[k] >= position)
            return pl_csv_expected(csv, "sources", "the numbers of earlier rows", err);
    const char *file = pl_csv_text(csv, "file");
    if (!file || !pl_path_stays_inside(file))
        return pl_csv_expected(csv, "file", "the name of a file in this folder", err);
    record.path = pl_path_in(recording->folder, file);
    PL_PUSH(&recording->records, record);
    return PL_OK;
}

pl_status pl_tensor_dump_read(pl_recording *recording, pl_error *err)
{
    static const char *const columns[] = {"number", "file", "opcode", "dtype", "shape", NULL};
    const char *path = pl_intern_format("%s/" PL_TENSOR_INDEX, recording->folder);
    if (!pl_is_file(path))
        return PL_OK;
    pl_csv csv;
    bool found = false;
    pl_status status = pl_csv_open(&csv, path, columns, err);
    while (status == PL_OK && (status = pl_csv_next(&csv, &found, err)) == PL_OK && found)
        status = read_row(&csv, recording, err);
    pl_csv_release(&csv);
    if (status == PL_OK && recording->records.count == 0)
        return pl_fail(err, PL_BAD_INPUT, "%s lists no tensors: the run did not finish", path);
    return status;
}
