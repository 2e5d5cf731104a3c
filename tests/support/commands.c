#include "support/commands.h"

#include <cjson/cJSON.h>

void pl_test_save(const char *folder, pl_data_role role, const char *name, const pl_ints *shape,
                  const double *values)
{
    const pl_array array = {PL_FP32, shape, (size_t)pl_ints_product(shape), (double *)values};
    pl_assert_ok(pl_data_write(pl_test_path(folder), role, name, &array, &pl_test_error));
}

void pl_test_expect_saying(pl_test_outcome outcome, int status, const char *part, const char *file,
                           int line)
{
    pl_test_expect_exit(outcome, status, file, line);
    pl_test_expect_part(status == 2 ? outcome.err : outcome.out, part, true, file, line);
}

const char *pl_test_json(pl_test_outcome outcome, const char *path)
{
    cJSON *top = cJSON_Parse(outcome.out), *item = top;
    assert_non_null(top);
    for (const char *at = path; item && *at; at += *at == '/') {
        const char *key = pl_intern_span(at, strcspn(at, "/"));
        at += strlen(key);
        item = cJSON_IsArray(item) ? cJSON_GetArrayItem(item, (int)strtol(key, NULL, 10))
                                   : cJSON_GetObjectItem(item, key);
    }
    char *printed = item ? cJSON_PrintUnformatted(item) : NULL;
    const char *text = pl_intern(!item ? "" : cJSON_IsString(item) ? item->valuestring : printed);
    cJSON_free(printed);
    cJSON_Delete(top);
    return text;
}

static pl_test_outcome compile_and_run(const char *folder, const char *keep_fp32)
{
    const char *data = pl_intern_format("%s/test_data_set_0", folder);
    pl_assert_exit(pl_test_cli("compile", pl_intern_format("%s/model.onnx", folder), "--data", data,
                               "--precision", "fp16", "--keep-fp32", keep_fp32, "--dump",
                               "CodegenPreproc", "-o", "fixed"),
                   0);
    return pl_test_cli("run", "fixed:CodegenPreproc", "--data", data);
}

void pl_assert_minimal_fix(const char *folder, const char *keep_fp32)
{
    assert_true(*keep_fp32);
    pl_assert_says(compile_and_run(folder, keep_fp32), 0, "1 of 1 outputs compared");
    for (const char *at = keep_fp32; *at; at += *at == ',') {
        const char *start = at;
        at += strcspn(at, ",");
        pl_assert_says(compile_and_run(folder, pl_intern_format("%.*s%s", (int)(start - keep_fp32),
                                                                keep_fp32, at)),
                       1, "differs");
    }
}

void pl_assert_refused(pl_test_outcome outcome, const char *part)
{
    pl_assert_exit(outcome, 2);
    pl_assert_contains(outcome.err, part);
    assert_string_equal(strchr(outcome.err, '\n'), "\n");
    assert_string_equal(outcome.out, "");
}
