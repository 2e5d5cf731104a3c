/* Each file in cases/ is one that `reduce` wrote, and must now compile and verify. The command in
 * its heading gives the flags, less those that brought in the faulty plugin. */
#include "support/searches.h"

static const char *flags_of(const char *path)
{
    static const char *const kept[] = {"--tile", "--precision", "--keep-fp32", "--dim",
                                       "--disable-pass"};
    const char *command = pl_test_after(pl_test_read(path), "\n# passloupe compile "), *flags = "";
    for (size_t i = 0; i < PL_COUNT_OF(kept); i++) {
        const char *flag = pl_intern_format(" %s ", kept[i]);
        for (const char *at = strstr(command, flag); at; at = strstr(at + 1, flag))
            flags = pl_intern_format("%s%.*s", flags,
                                     (int)(strlen(flag) + strcspn(at + strlen(flag), " ")), at);
    }
    return flags;
}

static void every_case_compiles_and_keeps_its_values(void **state)
{
    (void)state;
    const char *folder = pl_test_source("tests/passes/cases");
    pl_names names = {0};
    pl_assert_ok(pl_folder_list(folder, &names, &pl_test_error));
    int count = 0;
    for (size_t i = 0; i < names.count; i++) {
        if (!pl_ends_with(names.at[i], ".tifwkgr"))
            continue;
        const char *path = pl_intern_format("%s/%s", folder, names.at[i]);
        const char *data = pl_intern_format("%.*s.data", (int)(strrchr(path, '.') - path), path);
        pl_assert_exit(
            pl_test_line("passloupe compile '%s' --verify%s %s", path, flags_of(path),
                         pl_is_folder(data) ? pl_intern_format("--data '%s'", data) : ""),
            0);
        count++;
    }
    assert_true(count > 0);
    PL_VEC_FREE(&names);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_case_compiles_and_keeps_its_values)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
