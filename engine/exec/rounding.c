/* Hands each value to the run's rounder at the place where the interpreter would round it. */
#include "exec/machine.h"

#include "ops/keys.h"
#include "ops/widths.h"

static void hand_over(const pl_machine *machine, pl_rounding rounding)
{
    rounding.site = machine->site;
    machine->options.rounder(machine->options.context, &rounding);
}

static pl_status round_operands(pl_machine *machine, pl_kernel_call *call)
{
    void *room;
    PL_TRY(pl_scratch_take(machine, call->input_count, sizeof(pl_array), &room));
    pl_array *operands = room;
    for (int k = 0; k < call->input_count; k++) {
        operands[k] = call->in[k];
        if (operands[k].dtype != PL_FP32 || operands[k].count == 0)
            continue;
        PL_TRY(pl_scratch_copy(machine, &operands[k]));
        hand_over(machine,
                  (pl_rounding){.what = PL_ROUNDED_OPERAND, .values = &operands[k], .operand = k});
    }
    call->in = operands;
    return PL_OK;
}

/* A kernel rounds a typed scalar itself, so another value must reach it without a type. */
static const pl_attrs *round_scalar(const pl_machine *machine, const pl_attrs *attrs)
{
    const pl_attr *scalar = pl_attrs_find(attrs, PL_KEY_SCALAR);
    if (!scalar || scalar->kind != PL_ATTR_SCALAR || !pl_dtype_is_float(scalar->dtype))
        return attrs;
    double value = scalar->real;
    hand_over(machine, (pl_rounding){.what = PL_ROUNDED_SCALAR,
                                     .values = &(pl_array){scalar->dtype, PL_INTS(1), 1, &value}});
    if (machine->options.mode == PL_IDEAL || value == pl_dtype_round(scalar->dtype, scalar->real))
        return attrs;
    return pl_attrs_with(attrs, pl_attr_real(PL_KEY_SCALAR, value));
}

pl_status pl_rounder_evaluate(pl_machine *machine, const pl_kernel_call *plain)
{
    pl_op op = *plain->op;
    pl_kernel_call call = *plain;
    op.attrs = round_scalar(machine, op.attrs);
    call.op = &op;
    if (machine->options.rounds_operands)
        PL_TRY(round_operands(machine, &call));
    PL_TRY(pl_op_evaluate_exactly(&call, machine->err));
    for (int k = 0; k < pl_op_result_count(&op); k++)
        hand_over(machine, (pl_rounding){.values = &call.out[k],
                                         .inputs = call.in,
                                         .input_count = call.input_count});
    return PL_OK;
}

pl_status pl_rounder_constant(pl_machine *machine, const pl_constant *constant, pl_array *value)
{
    *value = constant->ideal;
    PL_TRY(pl_scratch_copy(machine, value));
    hand_over(machine, (pl_rounding){.what = PL_ROUNDED_CONSTANT,
                                     .values = value,
                                     .stored = constant->device.values});
    return PL_OK;
}

void pl_rounder_move(const pl_machine *machine, const pl_array *source, pl_array *values)
{
    hand_over(machine, (pl_rounding){.values = values, .inputs = source, .input_count = 1});
}
