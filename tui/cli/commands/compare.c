/* passloupe compare: finds the op at which the saved tensors of two runs part. */
#include "cli/cli.h"
#include "cli/styled.h"
#include "cli/verdict.h"
#include "diff/print.h"
#include "graph/json/build.h"
#include "ranges/text.h"

enum { CULPRITS_SHOWN = 3 };

static void print_text(const pl_comparison *comparison, pl_status verdict, const char *table)
{
    const pl_findings *findings = &comparison->findings;
    pl_lines lines = {0};
    for (size_t k = 0; k < PL_MIN(findings->faults.count, CULPRITS_SHOWN); k++) {
        const pl_finding *fault = &findings->faults.at[k];
        const char *details = strstr(fault->message, ": ");
        pl_lines_add(&lines, PL_STYLE_HEADING, "%s: %s", k == 0 ? "first difference" : "another",
                     pl_suspect_text(fault->suspects));
        pl_lines_add(&lines, PL_STYLE_PLAIN, "  %.*s", (int)(details - fault->message),
                     fault->message);
        pl_lines_add(&lines, PL_STYLE_PLAIN, " %s", details + 1);
        pl_lines_blank(&lines);
    }
    pl_comparison_lines(comparison, &lines);
    pl_verdict_lines(
        &lines, &(pl_findings){.warnings = findings->warnings, .undecided = findings->undecided},
        NULL, false);
    pl_print_lines(&lines);
    size_t agreeing = 0;
    for (size_t k = 0; k < comparison->pairs.count; k++)
        agreeing += comparison->pairs.at[k].agrees;
    pl_print("%s: %s of %s agree, at a tolerance of %g", pl_verdict_name(verdict),
             pl_count_text((int64_t)agreeing), pl_counted((int64_t)comparison->pairs.count, "pair"),
             comparison->tolerance);
    if (comparison->unpaired[0] || comparison->unpaired[1])
        pl_print("; %s of A and %s of B have no counterpart",
                 pl_counted((int64_t)comparison->unpaired[0], "tensor"),
                 pl_count_text((int64_t)comparison->unpaired[1]));
    pl_print("\n");
    if (table)
        pl_print("wrote %s\n", table);
}

static cJSON *pair_json(const pl_pair *pair)
{
    cJSON *entry = cJSON_CreateObject();
    pl_json_add_optional(entry, "origin", pair->b->origin ? pair->b->origin : pair->a->origin);
    pl_json_add_optional(entry, "a", pl_record_label(pair->a));
    pl_json_add_optional(entry, "b", pl_record_label(pair->b));
    pl_json_add_shape(entry, "shape", pair->shape);
    pl_json_add_figure(entry, "tiles", (double)pair->tiles);
    pl_json_add_figure(entry, "cosine", pair->cosine);
    pl_json_add_figure(entry, "absolute", pair->absolute);
    pl_json_add_figure(entry, "relative", pair->relative);
    pl_json_add_figure(entry, "rms", pair->rms);
    pl_json_add_figure(entry, "differing", (double)pair->differing);
    cJSON_AddBoolToObject(entry, "agrees", pair->agrees);
    return entry;
}

static void print_json(const pl_comparison *comparison)
{
    cJSON *report = pl_verdict_json(&comparison->findings);
    pl_json_add_figure(report, "tolerance", comparison->tolerance);
    pl_json_add_figure(report, "unpaired_a", (double)comparison->unpaired[0]);
    pl_json_add_figure(report, "unpaired_b", (double)comparison->unpaired[1]);
    cJSON *pairs = cJSON_AddArrayToObject(report, "pairs");
    for (size_t k = 0; k < comparison->pairs.count; k++)
        cJSON_AddItemToArray(pairs, pair_json(&comparison->pairs.at[k]));
    pl_print_json(report);
}

static pl_status write_table(const pl_comparison *comparison, const char *path, pl_error *err)
{
    pl_text csv = {0};
    pl_comparison_csv(comparison, &csv);
    const pl_status status = pl_file_write(path, csv.chars, csv.length, err);
    pl_text_release(&csv);
    return status;
}

static pl_status compare(const pl_arguments *arguments, pl_recording sides[2],
                         pl_comparison *comparison, pl_error *err)
{
    const char *table = pl_flag_value(arguments, "-o");
    double tolerance = -1;
    PL_TRY(pl_flag_real(arguments, "--tolerance", 0, 1e9, &tolerance, err));
    if (table && !pl_ends_with(table, ".csv"))
        return pl_fail(err, PL_BAD_INPUT, "-o %s: the table must end in .csv", table);
    for (int side = 0; side < 2; side++) {
        PL_TRY(pl_recording_open(arguments->operands.at[side], &sides[side], err));
        for (size_t k = 0; k < sides[side].notes.count; k++)
            pl_warn("warning: %s", sides[side].notes.at[k]);
    }
    PL_TRY(pl_recordings_compare(&sides[0], &sides[1], tolerance, comparison, err));
    if (table)
        PL_TRY(write_table(comparison, table, err));
    const pl_status verdict = pl_findings_verdict(&comparison->findings);
    if (pl_flag_given(arguments, "--json"))
        print_json(comparison);
    else
        print_text(comparison, verdict, table);
    *err->message = '\0';
    return verdict;
}

static pl_status run(const pl_arguments *arguments, pl_error *err)
{
    pl_recording sides[2] = {0};
    pl_comparison comparison = {0};
    const pl_status status = compare(arguments, sides, &comparison, err);
    pl_comparison_release(&comparison);
    pl_recording_release(&sides[0]);
    pl_recording_release(&sides[1]);
    return status;
}

static const pl_flag flags[] = {
    {"--tolerance", "X", "the gap allowed, as a share of a tensor's largest magnitude"},
    {"-o", "FILE.csv", "write every pair there"},
    PL_FLAG_JSON,
    {0},
};

const pl_command pl_command_compare = {
    .name = "compare",
    .operands = "DIR DIR [-o FILE.csv]",
    .summary = "pair the saved tensors of two runs, and find the op at which they part",
    .example = "passloupe compare good_tensors bad_tensors",
    .fewest_operands = 2,
    .most_operands = 2,
    .flags = {flags},
    .run = run,
};
