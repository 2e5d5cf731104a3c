/* The browser on two gigabytes of snapshots. */
#include "support/held_files.h"

static void it_answers_keys_before_any_large_snapshot_is_read(void **state)
{
    (void)state;
    pl_start_held_browser(pl_test_corpus("pypto/large/decoder_layer"), "");
    pl_await("[passes]", "checking", " 5 ExpandFunction", "14 InsertOpForViewAssemble", "^10,301");
    pl_tmux_keys(":", "5", "Enter", "Enter");
    pl_await("[diff] 5 ExpandFunction", "loading");
    pl_tmux_keys("?");
    pl_await("go to the first fault");
    pl_assert_ok(pl_path_remove(pl_test_path("held"), &pl_test_error));
    pl_tmux_keys("q");
    pl_await("24 -> 10,301 ops");
    pl_tmux_keys("t", "G");
    pl_await("[ops] 5 ExpandFunction", "\n>    !20324 ASSEMBLE");
    pl_tmux_quit();
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_answers_keys_before_any_large_snapshot_is_read),
    };
    return argc > 1 ? pl_cli_main(argc, argv) : cmocka_run_group_tests(tests, NULL, pl_tmux_stop);
}
