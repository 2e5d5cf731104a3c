#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t running;

void pl_process_signal(int number)
{
    if (running)
        kill(running, number);
}

pl_status pl_process_run(const char *const *arguments, const char *log, pl_process_end *end,
                         pl_error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (log)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC,
                                         0600);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    pid_t child;
    int problem = posix_spawnp(&child, arguments[0], &actions, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    running = problem ? 0 : child;
    int state = 0;
    while (!problem && waitpid(child, &state, 0) < 0)
        problem = errno == EINTR ? 0 : errno;
    running = 0;
    if (problem)
        return pl_fail(err, PL_BAD_INPUT, "cannot run %s: %s", arguments[0], strerror(problem));
    *end = WIFEXITED(state) ? (pl_process_end){WEXITSTATUS(state)}
                            : (pl_process_end){-1, WTERMSIG(state)};
    return PL_OK;
}
