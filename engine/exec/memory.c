/* Buffers, and the reads and writes that make up a step. */
#include "exec/machine.h"

#include "base/address_space.h"

#include <unistd.h>

/* Larger scratch blocks are given back after each step. */
enum { KEPT_SCRATCH_BYTES = 1 << 22 };

int64_t pl_default_memory_limit(void)
{
    const int64_t most = PL_MIN((int64_t)8 << 30, pl_address_space_limit() / 2);
    const int64_t installed = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return installed > 0 ? PL_MIN(most, installed / 2) : most;
}

static pl_status charge(pl_machine *machine, int64_t bytes)
{
    const int64_t limit = machine->options.memory_limit;
    if (bytes > limit - machine->live_bytes)
        return pl_fail(machine->err, PL_BAD_INPUT,
                       "executing it takes more than the limit of %lld MB of memory",
                       (long long)(limit >> 20));
    machine->live_bytes += bytes;
    machine->run->peak_bytes = PL_MAX(machine->run->peak_bytes, machine->live_bytes);
    return PL_OK;
}

/* Like realloc, and counted against the limit. On failure the block is as it was. */
static pl_status resize(pl_machine *machine, void **block, int64_t old_count, int64_t count,
                        size_t size)
{
    if (count < 0 || count > PL_MAX_ELEMENTS)
        return pl_fail(machine->err, PL_BAD_INPUT, "a tensor has more than %lld elements",
                       (long long)PL_MAX_ELEMENTS);
    PL_TRY(charge(machine, (count - old_count) * (int64_t)size));
    void *resized = realloc(*block, (size_t)PL_MAX(count, 1) * size);
    if (!resized)
        return pl_fail(machine->err, PL_BAD_INPUT, "no memory for a tensor of %lld elements",
                       (long long)count);
    *block = resized;
    return PL_OK;
}

static void release_scratch(pl_machine *machine, pl_scratch *scratch)
{
    machine->live_bytes -= (int64_t)scratch->size;
    free(scratch->bytes);
    *scratch = (pl_scratch){0};
}

pl_status pl_scratch_take(pl_machine *machine, int64_t count, size_t size, void **room)
{
    if (machine->scratch_used == machine->scratch.count)
        PL_PUSH(&machine->scratch, (pl_scratch){0});
    pl_scratch *scratch = &machine->scratch.at[machine->scratch_used++];
    if (!scratch->bytes || count < 0 || (size_t)count > scratch->size / size) {
        release_scratch(machine, scratch);
        PL_TRY(resize(machine, &scratch->bytes, 0, count, size));
        scratch->size = (size_t)count * size;
    }
    *room = scratch->bytes;
    return PL_OK;
}

pl_status pl_scratch_copy(pl_machine *machine, pl_array *array)
{
    void *values;
    PL_TRY(pl_scratch_take(machine, (int64_t)array->count, sizeof(double), &values));
    array->values = memcpy(values, array->values, array->count * sizeof(double));
    return PL_OK;
}

static void mark_unwritten(double *values, int64_t count)
{
    const double mark = pl_unwritten();
#pragma omp simd
    for (int64_t k = 0; k < count; k++)
        values[k] = mark;
}

static void fill_writers(int32_t *writers, int64_t count, int32_t step)
{
    for (int64_t k = 0; k < count; k++)
        writers[k] = step;
}

static pl_status prepare_values(pl_machine *machine, pl_buffer *buffer, int64_t count, bool marks)
{
    const int64_t kept = buffer->values ? buffer->count : 0;
    void *block = buffer->borrowed ? NULL : buffer->values;
    PL_TRY(resize(machine, &block, block ? kept : 0, count, sizeof(double)));
    if (buffer->borrowed && buffer->values)
        memcpy(block, buffer->values, (size_t)kept * sizeof(double));
    buffer->values = block;
    buffer->borrowed = false;
    if (count > kept)
        buffer->complete = false;
    if (marks)
        mark_unwritten(buffer->values + kept, count - kept);
    return PL_OK;
}

static pl_status prepare(pl_machine *machine, pl_buffer *buffer, int64_t wanted, bool marks)
{
    const int64_t old_count = buffer->count;
    const int64_t doubled = PL_MIN(2 * PL_MIN(old_count, PL_MAX_ELEMENTS), PL_MAX_ELEMENTS);
    const int64_t count = wanted > old_count ? PL_MAX(wanted, doubled) : old_count;
    if (!buffer->values || buffer->borrowed || count > old_count)
        PL_TRY(prepare_values(machine, buffer, count, marks || count > wanted));
    buffer->count = count;
    if (machine->options.track_writers && (!buffer->writers || count > old_count)) {
        const int64_t kept = buffer->writers ? old_count : 0;
        void *block = buffer->writers;
        PL_TRY(resize(machine, &block, kept, count, sizeof(int32_t)));
        buffer->writers = block;
        fill_writers(buffer->writers + kept, count - kept, kept ? PL_NO_STEP : buffer->writer);
    }
    return PL_OK;
}

pl_status pl_buffer_prepare(pl_machine *machine, pl_buffer *buffer, int64_t count)
{
    return prepare(machine, buffer, count, true);
}

void pl_buffer_release(pl_machine *machine, pl_buffer *buffer)
{
    if (buffer->values && !buffer->borrowed && !buffer->lent) {
        machine->live_bytes -= buffer->count * (int64_t)sizeof(double);
        free(buffer->values);
    }
    if (buffer->writers)
        machine->live_bytes -= buffer->count * (int64_t)sizeof(int32_t);
    free(buffer->writers);
    buffer->values = NULL;
    buffer->writers = NULL;
    buffer->borrowed = buffer->lent = buffer->complete = false;
}

static bool is_dense(const pl_region *region)
{
    return region->end - region->start == region->count;
}

/* Steps through the runs of adjacent elements that make up a region. */
typedef struct run_cursor {
    const pl_region *region;
    int64_t index[PL_MAX_RANK];
    int64_t start, length; /* in the buffer */
    int64_t done;          /* elements before this run */
} run_cursor;

static run_cursor first_run(const pl_region *region)
{
    const int64_t row =
        is_dense(region) ? region->count : region->extent.at[region->extent.rank - 1];
    return (run_cursor){.region = region, .start = region->start, .length = row};
}

static bool has_run(const run_cursor *run)
{
    return run->done < run->region->count;
}

static void next_run(run_cursor *run)
{
    const pl_region *region = run->region;
    run->done += run->length;
    for (int axis = region->extent.rank - 2; axis >= 0; axis--) {
        run->start += region->strides[axis];
        if (++run->index[axis] < region->extent.at[axis])
            return;
        run->start -= region->strides[axis] * region->extent.at[axis];
        run->index[axis] = 0;
    }
}

#define EACH_RUN(run, region)                                                                      \
    for (run_cursor run = first_run(region); has_run(&run); next_run(&run))

static void gather(void *dense, const void *buffer, size_t size, const pl_region *region)
{
    EACH_RUN(run, region)
    memcpy((char *)dense + (size_t)run.done * size, (const char *)buffer + (size_t)run.start * size,
           (size_t)run.length * size);
}

/* The mark is a NaN, which a sum finds faster than comparisons do, above all in several lanes. */
static bool holds_unwritten(const double *values, int64_t count)
{
    enum { LANES = 8 };
    double sums[LANES] = {0}, sum = 0;
    int64_t done = 0;
    for (; done + LANES <= count; done += LANES)
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++)
            sums[lane] += values[done + lane];
    for (int lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    for (int64_t k = sum != sum ? 0 : done; k < count; k++)
        if (pl_is_unwritten(values[k]))
            return true;
    return false;
}

static pl_status describe(pl_machine *machine, const pl_region *region, const double *values,
                          pl_access *access)
{
    const pl_buffer *buffer = region->buffer;
    *access = (pl_access){region->tensor, buffer->id, .argument = buffer->argument,
                          .input = buffer->input};
    memcpy(access->offset, region->offset.at, sizeof access->offset);
    access->values =
        (pl_array){region->tensor->raw->dtype, pl_dims_intern(machine, &region->extent),
                   (size_t)region->count, (double *)values};
    if (!machine->options.track_writers)
        return PL_OK;
    void *writers;
    PL_TRY(pl_scratch_take(machine, region->count, sizeof(int32_t), &writers));
    if (buffer->writers)
        gather(writers, buffer->writers, sizeof(int32_t), region);
    else
        fill_writers(writers, region->count, buffer->writer);
    access->writers = writers;
    return PL_OK;
}

static void note_unwritten(pl_machine *machine, const pl_region *region)
{
    machine->reads_unwritten = true;
    if (machine->run->unwritten.tensor)
        return;
    machine->run->unwritten.reader = machine->site;
    machine->run->unwritten.overwriter = region->buffer->overwriter;
    machine->run->unwritten.tensor = region->tensor;
}

/* An observer must still see an input that the step overwrites, and a buffer that grows moves. */
static bool may_lend(const pl_machine *machine, const pl_region *region)
{
    const pl_buffer *buffer = region->buffer;
    return is_dense(region) && !buffer->grows && (buffer->borrowed || !machine->options.observer);
}

pl_status pl_load(pl_machine *machine, const pl_region *region, pl_array *array)
{
    pl_buffer *buffer = region->buffer;
    if (region->count > 0 && (!buffer->values || region->end > buffer->count))
        PL_TRY(pl_buffer_prepare(machine, buffer, region->end));
    void *values;
    if (region->count > 0 && may_lend(machine, region)) {
        values = buffer->values + region->start;
    } else {
        PL_TRY(pl_scratch_take(machine, region->count, sizeof(double), &values));
        gather(values, buffer->values, sizeof(double), region);
    }
    *array = (pl_array){region->tensor->raw->dtype, pl_dims_intern(machine, &region->extent),
                        (size_t)region->count, values};
    if (!buffer->complete && holds_unwritten(values, region->count))
        note_unwritten(machine, region);
    else if (region->count == buffer->count && region->count > 0)
        buffer->complete = true;
    if (machine->options.observer) {
        pl_access access;
        PL_TRY(describe(machine, region, values, &access));
        PL_PUSH(&machine->reads, access);
    }
    return PL_OK;
}

static pl_status destroy(pl_machine *machine, pl_buffer *victim, int64_t first, int64_t end)
{
    first = PL_MAX(first, 0);
    end = PL_MIN(end, victim->count);
    if (!victim->values || first >= end)
        return PL_OK;
    PL_TRY(pl_buffer_prepare(machine, victim, end));
    mark_unwritten(victim->values + first, end - first);
    if (victim->writers)
        fill_writers(victim->writers + first, end - first, (int32_t)machine->run->step_count);
    victim->complete = false;
    victim->overwriter = machine->site;
    return PL_OK;
}

/* Other live allocations lose whatever they had in these bytes of the writer's. */
static pl_status overwrite_rivals(pl_machine *machine, const pl_buffer *writer, pl_range bytes)
{
    const pl_frame *home = writer->home;
    for (size_t k = 0; k < home->plan.contested.count; k++) {
        pl_buffer *rival = &home->own[home->plan.contested.at[k]];
        if (!rival->element_bits || rival->place->memory != writer->place->memory ||
            rival->place->owner == writer->place->owner)
            continue;
        const int64_t shift = writer->place->bytes.start - rival->place->bytes.start;
        PL_TRY(destroy(machine, rival, (bytes.start + shift) * 8 / rival->element_bits,
                       pl_ceil_div((bytes.end + shift) * 8, rival->element_bits)));
    }
    return PL_OK;
}

static pl_status note_store(pl_machine *machine, const pl_region *region, const double *values)
{
    pl_buffer *buffer = region->buffer;
    buffer->touched = true;
    if (machine->options.observer) {
        pl_access access;
        PL_TRY(describe(machine, region, values, &access));
        PL_PUSH(&machine->writes, access);
    }
    if (!buffer->place)
        return PL_OK;
    const int bits = buffer->element_bits = pl_dtype_bits(region->tensor->raw->dtype);
    EACH_RUN(run, region)
    {
        const pl_range bytes = {run.start * bits / 8,
                                pl_ceil_div((run.start + run.length) * bits, 8)};
        PL_TRY(overwrite_rivals(machine, buffer, bytes));
    }
    return PL_OK;
}

pl_status pl_store(pl_machine *machine, const pl_region *region, const double *values)
{
    pl_buffer *buffer = region->buffer;
    if (region->count == 0)
        return PL_OK;
    const bool is_own = buffer->values && (uintptr_t)values >= (uintptr_t)buffer->values &&
                        (uintptr_t)values < (uintptr_t)(buffer->values + buffer->count);
    if (is_own) {
        void *copy;
        PL_TRY(pl_scratch_take(machine, region->count, sizeof(double), &copy));
        values = memcpy(copy, values, (size_t)region->count * sizeof(double));
    }
    PL_TRY(prepare(machine, buffer, region->end, region->count < region->end));
    PL_TRY(note_store(machine, region, values));
    EACH_RUN(run, region)
    {
        memcpy(buffer->values + run.start, values + run.done, (size_t)run.length * sizeof(double));
        if (buffer->writers)
            fill_writers(buffer->writers + run.start, run.length,
                         (int32_t)machine->run->step_count);
    }
    buffer->complete = false;
    return PL_OK;
}

pl_status pl_store_lasting(pl_machine *machine, const pl_region *region, const double *values)
{
    pl_buffer *buffer = region->buffer;
    if (buffer->values || buffer->grows || region->count != buffer->count || region->count == 0)
        return pl_store(machine, region, values);
    PL_TRY(note_store(machine, region, values));
    buffer->values = (double *)values;
    buffer->borrowed = true;
    buffer->writer = (int32_t)machine->run->step_count;
    return PL_OK;
}

pl_status pl_spoil(pl_machine *machine, pl_buffer *buffer)
{
    PL_TRY(destroy(machine, buffer, 0, buffer->count));
    if (!buffer->place)
        return PL_OK;
    const pl_range bytes = buffer->place->bytes;
    return overwrite_rivals(machine, buffer, (pl_range){0, bytes.end - bytes.start});
}

void pl_step_drop(pl_machine *machine)
{
    for (size_t k = 0; k < machine->scratch_used; k++)
        if (machine->scratch.at[k].size > KEPT_SCRATCH_BYTES)
            release_scratch(machine, &machine->scratch.at[k]);
    machine->scratch_used = machine->reads.count = machine->writes.count = 0;
    machine->reads_unwritten = false;
}

pl_status pl_step_end(pl_machine *machine)
{
    pl_run *run = machine->run;
    if (run->step_count == INT32_MAX)
        return pl_fail(machine->err, PL_BAD_INPUT, "the run has more than %d steps", INT32_MAX);
    const pl_run_step step = {(int32_t)run->step_count++, machine->site,
                              machine->reads.at,          machine->writes.at,
                              (int)machine->reads.count,  (int)machine->writes.count};
    if (machine->options.track_writers)
        PL_PUSH(&run->steps, machine->site);
    if (machine->options.observer)
        PL_TRY(machine->options.observer(machine->options.context, &step, machine->err));
    pl_step_drop(machine);
    return PL_OK;
}
