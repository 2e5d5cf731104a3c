#include "graph/text/constant_fields.h"

#include "base/random.h"

enum { VALUE, DEVICE, RANDOM, CONSTANT, CONSTANT_TYPE, FIELD_COUNT };

static int field_named(pl_span key)
{
    static const char *const names[] = {"value", "device", "random", "constant", "constant_type"};
    int field = 0;
    while (field < FIELD_COUNT && !pl_span_is(key, names[field]))
        field++;
    return field;
}

bool pl_is_constant_field(pl_span key)
{
    return field_named(key) != FIELD_COUNT;
}

static void scan_values(pl_scanner *scanner, pl_reals *values)
{
    values->count = 0;
    if (!pl_scan_take(scanner, "[")) {
        PL_PUSH(values, pl_scan_real(scanner));
        return;
    }
    for (bool first = true; pl_scan_more(scanner, ']', &first);)
        PL_PUSH(values, pl_scan_real(scanner));
}

bool pl_constant_field_scan(pl_scanner *scanner, pl_span key, pl_constant_fields *fields)
{
    int field = field_named(key);
    if (field == FIELD_COUNT)
        return false;
    pl_scan_expect(scanner, "=");
    fields->listed |= field == VALUE;
    fields->random |= field == RANDOM;
    if (field == RANDOM)
        fields->seed = pl_scan_unsigned(scanner);
    else if (field == CONSTANT)
        fields->hash = pl_scan_string(scanner);
    else if (field == CONSTANT_TYPE)
        fields->type = pl_scan_type(scanner);
    else
        scan_values(scanner, field == VALUE ? &fields->ideal : &fields->device);
    return true;
}

static pl_status set_random(pl_op *op, pl_type type, uint64_t seed, pl_error *err)
{
    if (!type.shape)
        return pl_fail(err, PL_BAD_INPUT, "a random constant needs a shape");
    pl_array array;
    PL_TRY(pl_array_init(&array, type.dtype, type.shape, err));
    pl_random random = {seed};
    for (size_t i = 0; i < array.count; i++)
        array.values[i] = pl_dtype_round(type.dtype, pl_random_real(&random, -1, 1));
    pl_reals values = {array.values, array.count};
    pl_status status = pl_op_set_values(op, type.dtype, type.shape, &values, &(pl_reals){0}, err);
    pl_array_release(&array);
    return status;
}

static pl_type result_type(const pl_op *op)
{
    return op->output_count ? (pl_type){op->outputs[0]->raw->dtype, op->outputs[0]->shape}
                            : (pl_type){PL_DTYPE_UNKNOWN, NULL};
}

/* A few lines could otherwise ask for all of the machine's memory. */
static pl_status count_made_up(int64_t elements, int64_t *total, pl_error *err)
{
    enum { MOST_MADE_UP = 1 << 28 };
    if (elements > MOST_MADE_UP - *total)
        return pl_fail(err, PL_BAD_INPUT,
                       "filled and random constants are past the limit of 2^28 elements in a file");
    *total += PL_MAX(elements, 0);
    return PL_OK;
}

static pl_status apply(const pl_constant_fields *fields, pl_op *op, pl_constant_store *constants,
                       int64_t *made_up, pl_error *err)
{
    if (fields->hash)
        return pl_op_set_stored(op, constants, fields->hash, err);
    if (!fields->listed && !fields->random)
        return PL_OK;
    pl_type type = fields->type.shape ? fields->type : result_type(op);
    if (type.dtype == PL_DTYPE_UNKNOWN)
        type.dtype = PL_FP32;
    if (type.shape && (fields->random || fields->ideal.count == 1))
        PL_TRY(count_made_up(pl_ints_product(type.shape), made_up, err));
    if (fields->random)
        return set_random(op, type, fields->seed, err);
    if (!type.shape)
        type.shape = PL_INTS((int64_t)fields->ideal.count);
    return pl_op_set_values(op, type.dtype, type.shape, &fields->ideal, &fields->device, err);
}

void pl_constant_fields_apply(pl_scanner *scanner, pl_constant_fields *fields, pl_op *op,
                              pl_constant_store *constants)
{
    pl_error cause;
    if (!scanner->failed && apply(fields, op, constants, &scanner->made_up, &cause) != PL_OK)
        pl_scan_fail(scanner, "%s", cause.message);
    PL_VEC_FREE(&fields->ideal);
    PL_VEC_FREE(&fields->device);
    *fields = (pl_constant_fields){0};
}

static void print_values(pl_text *text, const char *key, const pl_array *array)
{
    pl_text_add(text, key);
    for (size_t i = 0; i < array->count; i++) {
        pl_text_add(text, i ? "," : "");
        pl_text_add_real(text, array->values[i]);
    }
    pl_text_add_char(text, ']');
}

void pl_constant_fields_print(pl_text *text, const pl_op *op)
{
    const pl_constant *constant = op->constant;
    if (!constant)
        return;
    if (constant->ideal.count > PL_INLINE_ELEMENTS) {
        pl_text_add(text, " constant=");
        pl_print_constant_hash(text, constant->hash);
        return;
    }
    pl_type declared = result_type(op);
    if (declared.dtype != constant->ideal.dtype || declared.shape != constant->ideal.shape) {
        pl_text_add(text, " constant_type=");
        pl_print_type(text, constant->ideal.dtype, constant->ideal.shape);
    }
    print_values(text, " value=[", &constant->ideal);
    if (pl_constant_has_own_device_value(constant))
        print_values(text, " device=[", &constant->device);
}
