#include "judge/finding.h"

#include "ir/query.h"
#include "ops/ops.h"

pl_finding *pl_finding_add(pl_finding_list *list, const char *kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = pl_intern_vformat(format, arguments);
    va_end(arguments);
    const pl_finding finding = {.kind = pl_intern(kind), .message = message, .pass_index = -1};
    PL_PUSH(list, finding);
    return &list->at[list->count - 1];
}

/* Ops that a pass adds often have no origin. A store serves the op before it, and most others the
 * op after. */
static const char *nearest_origin(const pl_op *op)
{
    enum { MOST_HOPS = 8 };
    const bool backwards = pl_op_in_family(op, PL_FAMILY_WRITE);
    for (int hops = 0; op && hops < MOST_HOPS && op->opcode != PL_OP_CALL; hops++) {
        if (pl_op_origin(op) || !(backwards ? op->input_count : op->output_count))
            return pl_op_origin(op);
        const pl_use *use =
            backwards ? op->inputs[0]->producers.first : op->outputs[0]->consumers.first;
        op = use ? use->op : NULL;
    }
    return op ? pl_op_origin(op) : NULL;
}

pl_suspect *pl_finding_blame(pl_finding *finding, const pl_function *function, const pl_op *op,
                             const char *role)
{
    if (!finding || !op || finding->suspect_count == PL_MAX_SUSPECTS)
        return NULL;
    pl_suspect *suspect = &finding->suspects[finding->suspect_count++];
    *suspect = (pl_suspect){
        .op = op->magic,
        .opcode = op->name,
        .origin = nearest_origin(op),
        .origin_is_near = !pl_op_origin(op),
        .in_root = function && function->level == PL_LEVEL_ROOT,
        .leaf = function ? function->program_id : -1,
        .call = PL_NO_MAGIC,
        .role = role ? pl_intern(role) : NULL,
    };
    return suspect;
}

const char *pl_suspect_reference(const pl_suspect *suspect)
{
    if (suspect->leaf >= 0)
        return pl_intern_format("leaf%d:%lld", suspect->leaf, (long long)suspect->op);
    return pl_intern_format("%s%lld", suspect->in_root ? "root:" : "", (long long)suspect->op);
}

static void place(pl_finding_list *list, const char *pass, int pass_index, const char *function)
{
    for (size_t i = 0; i < list->count; i++) {
        pl_finding *finding = &list->at[i];
        /* An entry that has its function and no pass is about the graph before any pass. */
        if (pass && !finding->pass && !finding->function) {
            finding->pass = pl_intern(pass);
            finding->pass_index = pass_index;
        }
        if (function && !finding->function)
            finding->function = pl_intern(function);
    }
}

void pl_findings_place(pl_findings *findings, const char *pass, int pass_index,
                       const char *function)
{
    place(&findings->faults, pass, pass_index, function);
    place(&findings->warnings, pass, pass_index, function);
    place(&findings->undecided, pass, pass_index, function);
}

static void append(pl_finding_list *list, const pl_finding_list *more)
{
    for (size_t i = 0; i < more->count; i++)
        PL_PUSH(list, more->at[i]);
}

void pl_findings_append(pl_findings *findings, const pl_findings *more)
{
    append(&findings->faults, &more->faults);
    append(&findings->warnings, &more->warnings);
    append(&findings->undecided, &more->undecided);
}

void pl_findings_release(pl_findings *findings)
{
    PL_VEC_FREE(&findings->faults);
    PL_VEC_FREE(&findings->warnings);
    PL_VEC_FREE(&findings->undecided);
}

pl_status pl_findings_verdict(const pl_findings *findings)
{
    if (findings->faults.count)
        return PL_FAULT;
    return findings->undecided.count ? PL_UNDECIDED : PL_OK;
}

const char *pl_verdict_name(pl_status verdict)
{
    if (verdict == PL_OK)
        return "ok";
    return verdict == PL_FAULT ? "fault" : "undecided";
}
