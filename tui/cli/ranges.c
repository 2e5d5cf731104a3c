#include "cli/ranges.h"

#include "cli/compile_flags.h"
#include "cli/job.h"

const pl_flag pl_range_flags[] = {
    {"--precision", "TYPE", "show each op's range of values when run in fp16, bf16 or fp32"},
    {"--keep-fp32", "OPS", "origins of the ops that --precision leaves wide, comma-separated"},
    {0},
};

pl_status pl_range_request_parse(const pl_arguments *arguments, pl_range_request *request,
                                 pl_error *err)
{
    pl_tuning tuning = {.precision = PL_FP32};
    PL_TRY(pl_precision_flags_apply(arguments, &tuning, err));
    *request = (pl_range_request){
        arguments, pl_flag_given(arguments, "--precision"), {tuning.precision, tuning.keep_fp32}};
    if (pl_flag_given(arguments, "--keep-fp32") && !request->is_wanted)
        return pl_fail(err, PL_BAD_INPUT, "--keep-fp32 needs --precision fp16 or bf16");
    return PL_OK;
}

pl_status pl_ranges_of_snapshot(const pl_range_request *request, const pl_history *history,
                                const pl_step *step, pl_side side, pl_overflow *overflow,
                                pl_error *err)
{
    const char *graph =
        pl_intern_format("%s:%s%s", history->folder, step->label, side == PL_BEFORE ? "^" : "");
    pl_run_job job;
    pl_status status = pl_run_job_prepare(request->arguments, graph, &job, err);
    if (status == PL_OK)
        status = pl_overflow_find(&job.subject, request->narrowing, -1, overflow, err);
    pl_run_job_release(&job);
    return status;
}
