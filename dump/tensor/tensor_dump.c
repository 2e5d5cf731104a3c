#include "tensor/tensor_dump.h"

#include "base/sorted.h"
#include "ops/ops.h"
#include "tensor/csv.h"
#include "tensor/npy.h"
#include "tensor/recording.h"
#include "tensor/statistics.h"

#include <math.h>
#include <strings.h>

#define COLUMNS                                                                                    \
    "number,file,function,leaf,call,op,opcode,port,origin,output,dtype,shape,offset,sources,"      \
    "elements,min,max,mean,rms,zeros,nan,positive_inf,negative_inf,unwritten\n"

enum { LONGEST_NAME_PART = 60, NUMBER_DIGITS = 6 };

typedef PL_VEC(int64_t) numbers;

struct pl_tensor_dump {
    pl_tensor_dump_options options;
    pl_mode mode;
    pl_text index;
    int64_t rows;
    pl_names files;
    bool finished;
    bool *matched; /* by item of `ops` */
    /* For each step of the function that is running: its rows, or if it has none, its sources. */
    PL_VEC(const pl_ints *) steps;
    PL_VEC(numbers) arguments; /* likewise, for all that was written to each */
    pl_map argument_by_name;
    numbers sources;
};

static bool names_op(const char *item, pl_site site)
{
    const pl_op *op = site.op;
    int64_t magic;
    const char *colon = strchr(item, ':');
    if (item == pl_site_origin(site) || strcasecmp(item, op->name) == 0)
        return true;
    if (!pl_parse_int(colon ? colon + 1 : item + (*item == '!'), &magic) || magic != op->magic)
        return false;
    const char *place =
        site.call ? pl_intern_format("leaf%d:", site.function->program_id) : "root:";
    return !colon || strncasecmp(item, place, strlen(place)) == 0;
}

static bool is_chosen(pl_tensor_dump *dump, pl_site site)
{
    bool chosen = dump->options.ops.count == 0;
    for (size_t k = 0; k < dump->options.ops.count; k++)
        if (names_op(dump->options.ops.at[k], site))
            chosen = dump->matched[k] = true;
    return chosen;
}

static const char *file_name(int64_t row, const pl_record *record)
{
    pl_text name = {0};
    pl_text_printf(&name, "%0*lld", NUMBER_DIGITS, (long long)row);
    const char *const parts[] = {record->opcode, record->origin};
    for (size_t k = 0; k < PL_COUNT_OF(parts) && parts[k]; k++) {
        const size_t length = strlen(parts[k]);
        pl_text_add_char(&name, '_');
        for (const char *at = parts[k] + length - PL_MIN(length, LONGEST_NAME_PART); *at; at++) {
            const bool plain =
                (*at >= '0' && *at <= '9') || ((*at | ' ') >= 'a' && (*at | ' ') <= 'z');
            if (plain || name.chars[name.length - 1] != '_')
                pl_text_add_char(&name, (char)(plain ? *at : '_'));
        }
        pl_text_truncate(&name, name.length - (name.chars[name.length - 1] == '_'));
    }
    pl_text_add(&name, ".npy");
    return pl_text_intern(&name);
}

static void add_optional(pl_text *line, int64_t value)
{
    pl_csv_add_number(line, value < 0 ? NAN : (double)value);
}

static void add_row(pl_tensor_dump *dump, const pl_record *record, const char *file,
                    const pl_array *array)
{
    pl_text *line = &dump->index;
    add_optional(line, dump->rows++);
    pl_csv_add_text(line, file);
    pl_csv_add_text(line, record->function);
    add_optional(line, record->leaf);
    add_optional(line, record->call);
    add_optional(line, record->op);
    pl_csv_add_text(line, record->opcode);
    add_optional(line, record->port);
    pl_csv_add_text(line, record->origin);
    pl_csv_add_text(line, record->output);
    pl_csv_add_text(line, pl_dtype_name(array->dtype));
    const pl_ints *const lists[] = {array->shape, record->offset, record->sources};
    for (size_t k = 0; k < PL_COUNT_OF(lists); k++)
        pl_csv_add_text(line, lists[k] ? pl_ints_text(lists[k]) : NULL);
    const pl_statistics all = pl_statistics_of(array);
    add_optional(line, (int64_t)array->count);
    const double figures[] = {all.lowest, all.highest, all.mean, all.rms};
    for (size_t k = 0; k < PL_COUNT_OF(figures); k++)
        pl_csv_add_number(line, figures[k]);
    const size_t counts[] = {all.zeros, all.nans, all.positive_infinities, all.negative_infinities,
                             all.unwritten};
    for (size_t k = 0; k < PL_COUNT_OF(counts); k++)
        add_optional(line, (int64_t)counts[k]);
    pl_text_add_char(line, '\n');
}

static pl_status save(pl_tensor_dump *dump, const pl_record *record, pl_array array, pl_error *err)
{
    if (dump->mode == PL_IDEAL && pl_dtype_is_float(array.dtype))
        array.dtype = PL_DOUBLE;
    const char *file = dump->options.folder ? file_name(dump->rows, record) : NULL;
    if (file) {
        const char *path = pl_intern_format("%s/%s", dump->options.folder, file);
        PL_TRY(pl_npy_write(path, &array, err));
        PL_PUSH(&dump->files, path);
    }
    add_row(dump, record, file, &array);
    return PL_OK;
}

static numbers *rows_of_argument(pl_tensor_dump *dump, const char *name)
{
    if (pl_map_get_index(&dump->argument_by_name, PL_KEY(name)) < 0) {
        pl_map_put_index(&dump->argument_by_name, PL_KEY(name), (int64_t)dump->arguments.count);
        PL_PUSH(&dump->arguments, (numbers){0});
    }
    return &dump->arguments.at[pl_map_get_index(&dump->argument_by_name, PL_KEY(name))];
}

static void append(numbers *list, const int64_t *rows, size_t count)
{
    for (size_t k = 0; k < count; k++)
        PL_PUSH(list, rows[k]);
}

static const pl_ints *as_set(numbers *list)
{
    list->count = pl_sort_distinct(list->at, list->count);
    return pl_ints_of(list->at, (int)list->count);
}

/* An incast that no function has written is an input of the whole run. */
static pl_status note_incast(pl_tensor_dump *dump, const pl_access *read, pl_error *err)
{
    const bool is_new = pl_map_get_index(&dump->argument_by_name, PL_KEY(read->argument)) < 0;
    numbers *rows = rows_of_argument(dump, read->argument);
    if (is_new && read->input->values && dump->options.ops.count == 0) {
        const pl_record record =
            pl_record_argument(PL_RECORD_INPUT, read->argument, pl_ints_of(NULL, 0));
        pl_array array = *read->input;
        array.dtype = read->values.dtype;
        PL_PUSH(rows, dump->rows);
        PL_TRY(save(dump, &record, array, err));
    }
    append(&dump->sources, rows->at, rows->count);
    return PL_OK;
}

static pl_status note_sources(pl_tensor_dump *dump, const pl_access *read, pl_error *err)
{
    for (size_t k = 0; k < read->values.count; k++) {
        const int32_t writer = read->writers[k];
        if (writer < 0 || (size_t)writer >= dump->steps.count ||
            (k && writer == read->writers[k - 1]))
            continue;
        const pl_ints *rows = dump->steps.at[writer];
        append(&dump->sources, rows->at, (size_t)rows->count);
    }
    return read->input ? note_incast(dump, read, err) : PL_OK;
}

static pl_record record_of(const pl_run_step *step, int port, const pl_ints *sources)
{
    const pl_site site = step->site;
    const pl_access *write = &step->writes[port];
    const bool is_placed = write->argument || pl_op_in_family(site.op, PL_FAMILY_WRITE);
    return (pl_record){
        .origin = pl_site_origin(site),
        .opcode = site.op->name,
        .function = site.function->name,
        .op = site.op->magic,
        .call = site.call ? site.call->magic : PL_NO_MAGIC,
        .leaf = site.call ? site.function->program_id : -1,
        .port = port,
        .output = write->argument,
        .offset = is_placed ? pl_ints_of(write->offset, write->values.shape->count) : NULL,
        .sources = sources,
    };
}

static pl_status observe(void *context, const pl_run_step *step, pl_error *err)
{
    pl_tensor_dump *dump = context;
    dump->steps.count = (size_t)step->index;
    dump->sources.count = 0;
    for (int k = 0; k < step->read_count; k++)
        PL_TRY(note_sources(dump, &step->reads[k], err));
    const pl_ints *rows = as_set(&dump->sources);
    if (is_chosen(dump, step->site)) {
        dump->sources.count = 0;
        for (int port = 0; port < step->write_count; port++) {
            const pl_record record = record_of(step, port, rows);
            PL_PUSH(&dump->sources, dump->rows);
            PL_TRY(save(dump, &record, step->writes[port].values, err));
        }
        rows = as_set(&dump->sources);
    }
    PL_PUSH(&dump->steps, rows);
    for (int k = 0; k < step->write_count; k++)
        if (step->writes[k].argument)
            append(rows_of_argument(dump, step->writes[k].argument), rows->at, (size_t)rows->count);
    return PL_OK;
}

static bool is_dump_file(const char *name)
{
    const size_t digits = strspn(name, "0123456789");
    return digits >= NUMBER_DIGITS && name[digits] == '_' && pl_ends_with(name, ".npy");
}

static pl_status check_is_ours(const char *folder, const pl_names *names, pl_error *err)
{
    if (names->count == 0)
        return PL_OK;
    pl_text index = {0};
    bool is_ours =
        pl_file_read(pl_intern_format("%s/" PL_TENSOR_INDEX, folder), &index, NULL) == PL_OK &&
        pl_starts_with(pl_text_string(&index), "number,file,");
    pl_text_release(&index);
    return is_ours
               ? PL_OK
               : pl_fail(err, PL_BAD_INPUT,
                         "%s holds files and is not a tensor dump; choose a new or empty folder",
                         folder);
}

/* The index starts out without rows, so that even a run that is killed leaves a folder of ours. */
static pl_status clear_folder(const char *folder, pl_error *err)
{
    pl_names names = {0};
    PL_TRY(pl_folder_make(folder, err));
    pl_status status = pl_folder_list(folder, &names, err);
    if (status == PL_OK)
        status = check_is_ours(folder, &names, err);
    if (status == PL_OK)
        status = pl_file_write(pl_intern_format("%s/" PL_TENSOR_INDEX, folder), COLUMNS,
                               strlen(COLUMNS), err);
    for (size_t k = 0; status == PL_OK && k < names.count; k++)
        if (is_dump_file(names.at[k]))
            status = pl_path_remove(pl_intern_format("%s/%s", folder, names.at[k]), err);
    PL_VEC_FREE(&names);
    return status;
}

pl_status pl_tensor_dump_new(const pl_tensor_dump_options *options, pl_run_options *run,
                             pl_tensor_dump **out, pl_error *err)
{
    pl_tensor_dump *dump = *out = PL_NEW(pl_tensor_dump, 1);
    dump->options = *options;
    dump->mode = run->mode;
    dump->matched = PL_NEW(bool, options->ops.count);
    pl_text_add(&dump->index, COLUMNS);
    run->track_writers = true;
    run->observer = observe;
    run->context = dump;
    return options->folder ? clear_folder(options->folder, err) : PL_OK;
}

pl_status pl_tensor_dump_add_output(pl_tensor_dump *dump, const char *name, const pl_array *array,
                                    pl_error *err)
{
    if (dump->options.ops.count > 0)
        return PL_OK;
    const pl_record record =
        pl_record_argument(PL_RECORD_OUTPUT, name, as_set(rows_of_argument(dump, name)));
    return save(dump, &record, *array, err);
}

pl_status pl_tensor_dump_finish(pl_tensor_dump *dump, bool ended, size_t *count, pl_error *err)
{
    const pl_tensor_dump_options *options = &dump->options;
    for (size_t k = 0; ended && k < options->ops.count; k++)
        if (!dump->matched[k])
            return pl_fail(err, PL_BAD_INPUT,
                           "--op %s: no op that ran has this magic, origin or opcode",
                           options->ops.at[k]);
    if (options->folder)
        PL_TRY(pl_file_write(pl_intern_format("%s/" PL_TENSOR_INDEX, options->folder),
                             dump->index.chars, dump->index.length, err));
    dump->finished = true;
    *count = (size_t)dump->rows;
    return options->statistics
               ? pl_file_write(options->statistics, dump->index.chars, dump->index.length, err)
               : PL_OK;
}

void pl_tensor_dump_free(pl_tensor_dump *dump)
{
    if (!dump)
        return;
    for (size_t k = 0; !dump->finished && k < dump->files.count; k++)
        pl_path_remove(dump->files.at[k], NULL);
    for (size_t k = 0; k < dump->arguments.count; k++)
        PL_VEC_FREE(&dump->arguments.at[k]);
    PL_VEC_FREE(&dump->arguments);
    PL_VEC_FREE(&dump->files);
    PL_VEC_FREE(&dump->steps);
    PL_VEC_FREE(&dump->sources);
    pl_map_release(&dump->argument_by_name);
    pl_text_release(&dump->index);
    free(dump->matched);
    free(dump);
}
