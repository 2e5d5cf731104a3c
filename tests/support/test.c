#include "support/test.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

pl_error pl_test_error;

static char *scratch;

void pl_test_expect(pl_status found, pl_status wanted, const char *part, const char *file, int line)
{
    if (found != wanted) {
        print_error("status %d, not %d: %s\n", found, wanted, found ? pl_test_error.message : "");
        _fail(file, line);
    }
    pl_test_expect_part(pl_test_error.message, part, true, file, line);
}

void pl_test_expect_part(const char *text, const char *part, bool wanted, const char *file,
                         int line)
{
    if (!text || (strstr(text, part) != NULL) != wanted) {
        fprintf(stderr, "\"%s\" is %s:\n%.6000s\n", part, wanted ? "not in" : "in",
                text ? text : "NULL");
        _fail(file, line);
    }
}

static void remove_scratch(void)
{
    pl_path_remove(scratch, NULL);
    free(scratch);
}

const char *pl_test_path(const char *name)
{
    if (!scratch) {
        pl_assert_ok(pl_folder_make_temporary(&scratch, &pl_test_error));
        atexit(remove_scratch);
    }
    return pl_intern_format("%s/%s", scratch, name);
}

const char *pl_test_write(const char *name, const char *contents)
{
    const char *path = pl_test_path(name);
    char *folder = pl_path_folder(path);
    pl_assert_ok(pl_folder_make(folder, &pl_test_error));
    free(folder);
    pl_assert_ok(pl_file_write(path, contents, strlen(contents), &pl_test_error));
    return path;
}

const char *pl_test_read(const char *path)
{
    pl_text contents = {0};
    pl_assert_ok(pl_file_read(path, &contents, &pl_test_error));
    return pl_text_intern(&contents);
}

const char *pl_test_source(const char *name)
{
    return pl_intern_format("%s/%s", PL_SOURCE, name);
}

const char *pl_test_corpus(const char *name)
{
    static const char archives[] = "pypto/";
    if (!*PL_CORPUS) {
        print_message("no corpus was given\n");
        skip();
    }
    if (pl_starts_with(name, archives) && !pl_ends_with(name, "truth.json"))
        return pl_intern_format("%s/%s", PL_UNPACKED, name + strlen(archives));
    return pl_intern_format("%s/%s", PL_CORPUS, name);
}

const char *pl_test_build(const char *name)
{
    return pl_intern_format("%s/%s", PL_BUILD, name);
}

static pl_test_outcome run_in_scratch(const char *program, const char *const *arguments)
{
    pl_names words = {0};
    PL_PUSH(&words, program);
    do
        PL_PUSH(&words, *arguments);
    while (*arguments++);

    const char *out = pl_test_path(".stdout"), *err = pl_test_path(".stderr");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, scratch);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out, O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err, O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    /* A sanitizer's report must not pass for exit status 1, which means a fault was found. */
    setenv("ASAN_OPTIONS", "exitcode=99", 0);
    setenv("UBSAN_OPTIONS", "exitcode=99", 0);
    pid_t child;
    int status = 0;
    assert_int_equal(posix_spawn(&child, program, &actions, NULL, (char **)words.at, environ), 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    posix_spawn_file_actions_destroy(&actions);
    PL_VEC_FREE(&words);
    return (pl_test_outcome){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                             pl_test_read(out), pl_test_read(err)};
}

pl_test_outcome pl_test_run_program(const char *const *arguments)
{
    return run_in_scratch(PL_BUILD "/passloupe", arguments);
}

pl_test_outcome pl_test_shell(const char *script)
{
    setenv("BUILD", PL_BUILD, 1);
    setenv("SOURCE", PL_SOURCE, 1);
    return run_in_scratch("/bin/sh", (const char *[]){"-ec", script, NULL});
}

void pl_test_expect_exit(pl_test_outcome outcome, int wanted, const char *file, int line)
{
    if (outcome.status != wanted) {
        fprintf(stderr, "exit status %d, not %d\n%.6000s%.6000s", outcome.status, wanted,
                outcome.out, outcome.err);
        _fail(file, line);
    }
}
