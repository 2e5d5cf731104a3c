#include "support/searches.h"

#include <cjson/cJSON.h>

const char *pl_test_plugin(const char *name, const char *source)
{
    pl_test_write("my.c", source);
    pl_assert_exit(pl_test_line("cc -shared -fPIC -I\"$SOURCE/engine/include\" my.c -o %s", name),
                   0);
    return name;
}

pl_test_outcome pl_test_line(const char *format, ...)
{
    pl_text script = {0};
    pl_text_add(&script, "mkdir -p tmp; export PATH=\"$BUILD:$PATH\" TMPDIR=\"$PWD/tmp\"\n");
    va_list arguments;
    va_start(arguments, format);
    pl_text_vprintf(&script, format, arguments);
    va_end(arguments);
    const pl_test_outcome outcome = pl_test_shell(script.chars);
    pl_text_release(&script);
    return outcome;
}

const char *pl_test_after(const char *text, const char *label)
{
    pl_assert_contains(text, label);
    const char *rest = strstr(text, label) + strlen(label);
    return pl_intern_span(rest, strcspn(rest, "\n"));
}

void pl_assert_reproduces(pl_test_outcome outcome, const char *pass, const char *kind)
{
    const pl_test_outcome again =
        pl_test_line("%s --json", pl_test_after(outcome.out, "reproduce: "));
    pl_assert_exit(again, 1);
    cJSON *object = cJSON_Parse(again.out);
    const cJSON *first = cJSON_GetArrayItem(cJSON_GetObjectItem(object, "findings"), 0);
    assert_string_equal(cJSON_GetStringValue(cJSON_GetObjectItem(first, "pass")), pass);
    assert_string_equal(cJSON_GetStringValue(cJSON_GetObjectItem(first, "kind")), kind);
    cJSON_Delete(object);
}
