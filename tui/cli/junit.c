#include "cli/junit.h"

#include "base/file.h"
#include "cli/verdict.h"

typedef struct test_case {
    const char *group, *name;
    pl_status verdict;
    const char *message;
} test_case;

static void add_escaped(pl_text *xml, const char *value)
{
    pl_text printable = {0};
    pl_text_add_printable(&printable, value);
    for (const char *at = pl_text_string(&printable); *at; at++) {
        if (strchr("<>&\"", *at))
            pl_text_printf(xml, "&#%d;", *at);
        else
            pl_text_add_char(xml, *at);
    }
    pl_text_release(&printable);
}

static void add_attribute(pl_text *xml, const char *name, const char *value)
{
    pl_text_printf(xml, " %s=\"", name);
    add_escaped(xml, value);
    pl_text_add_char(xml, '"');
}

/* The faults of one pass of one function, as bisect explains them. */
static void add_explanation(pl_text *xml, const test_case *result, const pl_finding_list *faults)
{
    pl_findings own = {0};
    for (size_t i = 0; i < faults->count; i++)
        if (faults->at[i].message == result->message ||
            (faults->at[i].function == result->group && faults->at[i].pass == result->name))
            PL_PUSH(&own.faults, faults->at[i]);
    pl_lines lines = {0};
    pl_verdict_lines(&lines, &own, NULL, false);
    for (size_t i = 0; i < lines.count; i++) {
        add_escaped(xml, lines.at[i].text);
        pl_text_add_char(xml, '\n');
    }
    pl_lines_release(&lines);
    pl_findings_release(&own);
}

static void add_case(pl_text *xml, const test_case *result, const pl_finding_list *faults)
{
    static const char *const elements[] = {
        [PL_FAULT] = "failure", [PL_BAD_INPUT] = "error", [PL_UNDECIDED] = "skipped"};
    pl_text_add(xml, "  <testcase");
    add_attribute(xml, "classname", result->group);
    add_attribute(xml, "name", result->name);
    if (result->verdict == PL_OK) {
        pl_text_add(xml, "/>\n");
        return;
    }
    pl_text_printf(xml, "><%s", elements[result->verdict]);
    add_attribute(xml, "message", result->message);
    pl_text_add_char(xml, '>');
    if (result->verdict == PL_FAULT)
        add_explanation(xml, result, faults);
    pl_text_printf(xml, "</%s></testcase>\n", elements[result->verdict]);
}

void pl_junit_add_suite(pl_text *suites, const char *operand, const pl_check_report *report,
                        const char *error)
{
    PL_VEC(test_case) cases = {0};
    int counts[PL_UNDECIDED + 1] = {0};
    for (size_t i = 0; i < report->passes.count; i++) {
        const pl_pass_verdict *pass = &report->passes.at[i];
        PL_PUSH(&cases,
                (test_case){pass->series->function, pass->name, pass->verdict, pass->reason});
        counts[pass->verdict]++;
    }
    /* A graph on its own has no passes, and a wrong kernel is no pass's fault. */
    const pl_findings *findings = &report->findings;
    const pl_status verdict = error ? PL_BAD_INPUT : pl_findings_verdict(findings);
    if (!counts[verdict]) {
        const pl_finding_list *list =
            verdict == PL_FAULT ? &findings->faults : &findings->undecided;
        const char *message = error ? error : list->count ? list->at[0].message : NULL;
        PL_PUSH(&cases, (test_case){operand, "(whole)", verdict, message});
        counts[verdict]++;
    }
    pl_text_add(suites, " <testsuite");
    add_attribute(suites, "name", operand);
    pl_text_printf(suites, " tests=\"%zu\" failures=\"%d\" errors=\"%d\" skipped=\"%d\">\n",
                   cases.count, counts[PL_FAULT], counts[PL_BAD_INPUT], counts[PL_UNDECIDED]);
    for (size_t i = 0; i < cases.count; i++)
        add_case(suites, &cases.at[i], &findings->faults);
    pl_text_add(suites, " </testsuite>\n");
    PL_VEC_FREE(&cases);
}

pl_status pl_junit_write(const char *path, const pl_text *suites, pl_error *err)
{
    char *xml =
        pl_format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n%s</testsuites>\n",
                  pl_text_string(suites));
    const pl_status status = pl_file_write(path, xml, strlen(xml), err);
    free(xml);
    return status;
}
