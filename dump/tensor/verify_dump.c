/* Reads the tensors that PyPTO's verifier saved for one phase: verify/PHASE/, listed in a table one
 * folder up. That table names no source lines, so they come from the snapshots, if those are near.
 */
#include "graph/history.h"
#include "ir/query.h"
#include "tensor/csv.h"
#include "tensor/recording.h"

#define INDEX "verify_graph_data_metainfo.csv"

/* A store's file holds its whole raw tensor, as it was after that op. */
typedef struct store {
    const pl_ints *raw_shape;
} store;

/* The stores that make up an output. */
typedef struct assembly {
    const pl_record *records;
    const pl_ints *parts;
} assembly;

typedef PL_VEC(int64_t) positions;

/* A raw tensor that is filled in parts. */
typedef struct buffer {
    const char *symbol;
    positions stores;
    bool is_read;
} buffer;

typedef struct reader {
    pl_recording *recording;
    const char *phase;
    pl_csv csv;
    pl_map record_by_file, buffer_by_key, buffer_by_record;
    PL_VEC(buffer) buffers;
    pl_history *history; /* or NULL */
    const char *function;
    pl_graph *graph; /* that function in this phase, or NULL */
} reader;

static pl_status read_bytes(const pl_record *record, const pl_ints *shape, pl_array *array,
                            pl_error *err)
{
    pl_text file = {0};
    *array = (pl_array){0};
    pl_status status = pl_file_read(record->path, &file, err);
    const int64_t size = pl_dtype_bytes(record->dtype, pl_ints_product(shape));
    if (status == PL_OK && (int64_t)file.length != size)
        status = pl_fail(err, PL_BAD_INPUT, "%s: holds %zu bytes, but %s %s needs %lld",
                         record->path, file.length, pl_dtype_name(record->dtype),
                         pl_ints_text(shape), (long long)size);
    if (status == PL_OK)
        status = pl_array_init(array, record->dtype, shape, err);
    if (status == PL_OK)
        pl_dtype_decode(record->dtype, file.chars, array->values, array->count);
    pl_text_release(&file);
    return status;
}

/* Copies between a store's box and its place in the raw tensor. */
static void copy_box(const pl_record *record, pl_array *box, pl_array *raw, bool into_raw)
{
    int64_t in_box[PL_MAX_RANK], in_raw[PL_MAX_RANK];
    pl_shape_strides(box->shape, in_box);
    pl_shape_strides(raw->shape, in_raw);
    double *place = raw->values;
    for (int axis = 0; axis < box->shape->count; axis++)
        place += record->offset->at[axis] * in_raw[axis];
    if (into_raw)
        pl_copy_strided(place, in_raw, box->values, in_box, box->shape->at, box->shape->count);
    else
        pl_copy_strided(box->values, in_box, place, in_raw, box->shape->at, box->shape->count);
}

static pl_status load(const pl_record *record, pl_array *array, pl_error *err)
{
    const store *detail = record->detail;
    if (!detail)
        return read_bytes(record, record->shape, array, err);
    pl_array raw;
    *array = (pl_array){0};
    PL_TRY(read_bytes(record, detail->raw_shape, &raw, err));
    const pl_status status = pl_array_init(array, record->dtype, record->shape, err);
    if (status == PL_OK)
        copy_box(record, array, &raw, false);
    pl_array_release(&raw);
    return status;
}

/* Stores run on several threads, so no one file is sure to hold them all. */
static pl_status load_output(const pl_record *record, pl_array *array, pl_error *err)
{
    const assembly *detail = record->detail;
    PL_TRY(pl_array_init(array, record->dtype, record->shape, err));
    for (size_t k = 0; k < array->count; k++)
        array->values[k] = pl_unwritten();
    for (int k = 0; k < detail->parts->count; k++) {
        const pl_record *part = &detail->records[detail->parts->at[k]];
        pl_array box;
        if (load(part, &box, err) != PL_OK) {
            pl_array_release(array);
            *array = (pl_array){0};
            return PL_BAD_INPUT;
        }
        copy_box(part, &box, array, true);
        pl_array_release(&box);
    }
    return PL_OK;
}

static void load_snapshot(reader *self, const char *function)
{
    pl_graph_free(self->graph);
    self->graph = NULL;
    self->function = function;
    const char *number =
        pl_starts_with(self->phase, "Pass_") ? self->phase + strlen("Pass_") : NULL;
    const char *name = number ? strchr(number, '_') : NULL;
    for (size_t k = 0; self->history && k < self->history->series.count; k++) {
        const pl_series *series = &self->history->series.at[k];
        const pl_moment *moment = name ? NULL : &series->steps.at[0].at[PL_BEFORE];
        for (size_t n = 0; name && n < series->steps.count; n++)
            if (strcmp(series->steps.at[n].name, name + 1) == 0 &&
                series->steps.at[n].index == strtol(number, NULL, 10))
                moment = &series->steps.at[n].at[PL_AFTER];
        pl_error ignored; /* the tensors are of use without their source lines */
        if (series->function == function && moment && moment->path &&
            pl_history_load(self->history, moment, &self->graph, &ignored) != PL_OK)
            self->graph = NULL;
    }
}

static void find_origin(reader *self, pl_record *record)
{
    if (record->function != self->function)
        load_snapshot(self, record->function);
    const pl_function *function = self->graph ? pl_graph_entry(self->graph) : NULL;
    if (function && record->call != PL_NO_MAGIC) {
        const pl_op *call = pl_function_op(function, record->call);
        function = call ? pl_graph_leaf(self->graph, call->call.callee) : NULL;
        record->leaf = function ? function->program_id : -1;
    }
    const pl_op *op = function ? pl_function_op(function, record->op) : NULL;
    record->origin = op ? pl_op_origin(op) : NULL;
}

/* A row names one file for each input, which for a tensor in parts is just the last part. */
static const pl_ints *read_sources(reader *self)
{
    positions sources = {0};
    const char *list = pl_csv_text(&self->csv, "INPUT:FILENAMES");
    for (const char *at = list ? list : ""; *at; at += *at == ';') {
        const char *file = pl_intern_span(at, strcspn(at, ";"));
        at += strlen(file);
        const int64_t source = pl_map_get_index(&self->record_by_file, PL_KEY(file));
        const int64_t whole = pl_map_get_index(&self->buffer_by_record, (uint64_t)source);
        if (source >= 0 && whole < 0)
            PL_PUSH(&sources, source);
        if (whole < 0)
            continue;
        buffer *parts = &self->buffers.at[whole];
        parts->is_read = true;
        for (size_t k = 0; k < parts->stores.count; k++)
            PL_PUSH(&sources, parts->stores.at[k]);
    }
    const pl_ints *all = pl_ints_of(sources.at, (int)sources.count);
    PL_VEC_FREE(&sources);
    return all;
}

static bool lies_inside(const pl_ints *box, const pl_ints *offset, const pl_ints *raw)
{
    bool inside = box && offset && box->count == raw->count && offset->count == raw->count;
    for (int axis = 0; inside && axis < raw->count; axis++)
        inside = box->at[axis] >= 0 && offset->at[axis] >= 0 &&
                 box->at[axis] <= raw->at[axis] - offset->at[axis];
    return inside;
}

static pl_status read_store(reader *self, pl_record *record, pl_error *err)
{
    const pl_csv *csv = &self->csv;
    const pl_ints *box = NULL;
    PL_TRY(pl_record_read_type(record, csv, ":datatype", ":rawshape", err));
    PL_TRY(pl_csv_ints(csv, "INPUT:validshape", &box, err));
    PL_TRY(pl_csv_ints(csv, "OP_ATTR_SYM_OFFSET", &record->offset, err));
    store *detail = PL_ARENA_NEW(&self->recording->arena, store, 1);
    detail->raw_shape = record->shape;
    record->detail = detail;
    if (lies_inside(box, record->offset, record->shape))
        record->shape = box;
    else
        record->offset = pl_ints_filled(0, record->shape->count);
    return PL_OK;
}

static void join_buffer(reader *self, const pl_record *record, int64_t position)
{
    const store *detail = record->detail;
    const char *raw = pl_csv_text(&self->csv, "ROOT_CALL:rawmagic");
    raw = raw ? raw
              : pl_intern_format("%s in %lld", pl_csv_text(&self->csv, ":rawmagic"),
                                 (long long)record->call);
    const uint64_t key =
        pl_hash_mix(pl_hash_mix(PL_KEY(record->function), PL_KEY(raw)), PL_KEY(detail->raw_shape));
    if (pl_map_get_index(&self->buffer_by_key, key) < 0) {
        pl_map_put_index(&self->buffer_by_key, key, (int64_t)self->buffers.count);
        PL_PUSH(&self->buffers, (buffer){pl_csv_text(&self->csv, ":symbol")});
    }
    const int64_t whole = pl_map_get_index(&self->buffer_by_key, key);
    PL_PUSH(&self->buffers.at[whole].stores, position);
    pl_map_put_index(&self->buffer_by_record, (uint64_t)position, whole);
}

static pl_status read_row(reader *self, pl_error *err)
{
    const pl_csv *csv = &self->csv;
    pl_record record = pl_record_blank();
    const char *file = pl_csv_text(csv, "FILENAME"), *flag = pl_csv_text(csv, "OP_IO_FLAG");
    record.opcode = pl_csv_text(csv, ":opcode");
    if (!file || !record.opcode || pl_ends_with(record.opcode, "_ALLOC"))
        return PL_OK;
    if (!pl_path_stays_inside(file))
        return pl_csv_expected(csv, "FILENAME", "the name of a file in the phase's folder", err);
    record.function = pl_csv_text(csv, "PATH_FUNC:func_magicname");
    record.port = flag && *flag == 'o' ? (int)strtol(flag + 1, NULL, 10) : 0;
    record.path = pl_path_in(self->recording->folder, file);
    record.load = load;
    PL_TRY(pl_csv_int(csv, ":opmagic", &record.op, err));
    PL_TRY(pl_csv_int(csv, "ROOT_CALL:opmagic", &record.call, err));
    const bool stores = pl_record_is(&record, "COPY_OUT") || pl_record_is(&record, "ASSEMBLE") ||
                        pl_record_is(&record, "CONTRACT");
    PL_TRY(stores ? read_store(self, &record, err)
                  : pl_record_read_type(&record, csv, ":datatype", ":validshape", err));
    if (pl_ints_product(record.shape) == 0)
        return PL_OK;
    record.sources = read_sources(self);
    find_origin(self, &record);
    const int64_t position = (int64_t)self->recording->records.count;
    pl_map_put_index(&self->record_by_file, PL_KEY(file), position);
    if (stores)
        join_buffer(self, &record, position);
    PL_PUSH(&self->recording->records, record);
    return PL_OK;
}

/* An output is a named tensor that is stored and never read. */
static void add_outputs(reader *self)
{
    pl_recording *recording = self->recording;
    PL_RESERVE(&recording->records, recording->records.count + self->buffers.count);
    for (size_t k = 0; k < self->buffers.count; k++) {
        const buffer *whole = &self->buffers.at[k];
        if (whole->is_read || !whole->symbol)
            continue;
        for (size_t n = 0; n < whole->stores.count; n++)
            recording->records.at[whole->stores.at[n]].output = whole->symbol;
        const pl_record *first = &recording->records.at[whole->stores.at[0]];
        assembly *detail = PL_ARENA_NEW(&recording->arena, assembly, 1);
        *detail = (assembly){recording->records.at,
                             pl_ints_of(whole->stores.at, (int)whole->stores.count)};
        pl_record output = pl_record_argument(PL_RECORD_OUTPUT, whole->symbol, detail->parts);
        output.dtype = first->dtype;
        output.shape = ((const store *)first->detail)->raw_shape;
        output.path = first->path;
        output.load = load_output;
        output.detail = detail;
        PL_PUSH(&recording->records, output);
    }
}

static pl_status read_phase(pl_recording *recording, const char *phase, const char *index,
                            pl_error *err)
{
    static const char *const columns[] = {"PHASE_NAME",  "FILENAME",  ":opcode",
                                          ":opmagic",    ":rawmagic", ":datatype",
                                          ":validshape", ":rawshape", NULL};
    reader self = {recording, phase};
    const char *top = pl_intern_format("%s/../..", recording->folder);
    pl_error ignored;
    if (!pl_is_folder(pl_intern_format("%s/verify", top)) ||
        pl_history_open(top, &self.history, &ignored) != PL_OK)
        self.history = NULL;
    bool found = false;
    pl_status status = pl_csv_open(&self.csv, index, columns, err);
    while (status == PL_OK && (status = pl_csv_next(&self.csv, &found, err)) == PL_OK && found)
        if (pl_csv_text(&self.csv, "PHASE_NAME") == phase)
            status = read_row(&self, err);
    if (status == PL_OK)
        add_outputs(&self);
    for (size_t k = 0; k < self.buffers.count; k++)
        PL_VEC_FREE(&self.buffers.at[k].stores);
    PL_VEC_FREE(&self.buffers);
    pl_map_release(&self.record_by_file);
    pl_map_release(&self.buffer_by_key);
    pl_map_release(&self.buffer_by_record);
    pl_graph_free(self.graph);
    pl_history_free(self.history);
    pl_csv_release(&self.csv);
    return status;
}

static pl_status ask_for_phase(const char *folder, pl_error *err)
{
    pl_names names = {0};
    pl_text phases = {0};
    PL_TRY(pl_folder_list(folder, &names, err));
    for (size_t k = 0; k < names.count; k++)
        if (pl_is_folder(pl_path_in(folder, names.at[k])))
            pl_text_printf(&phases, "%s%s", phases.length ? ", " : "", names.at[k]);
    PL_VEC_FREE(&names);
    return pl_fail(err, PL_BAD_INPUT, "name the folder of one phase in %s: %s", folder,
                   pl_text_intern(&phases));
}

pl_status pl_verify_dump_read(pl_recording *recording, pl_error *err)
{
    const char *folder = recording->folder, *inner = pl_intern_format("%s/verify", folder);
    if (pl_is_file(pl_intern_format("%s/" INDEX, folder)))
        return ask_for_phase(folder, err);
    if (pl_is_file(pl_intern_format("%s/" INDEX, inner)))
        return ask_for_phase(inner, err);
    const char *index = pl_intern_format("%s/../" INDEX, folder);
    char *whole = pl_is_file(index) ? realpath(folder, NULL) : NULL;
    const char *phase = whole ? pl_intern(pl_path_name(whole)) : NULL;
    free(whole);
    return phase ? read_phase(recording, phase, index, err) : PL_OK;
}
