#include "base/address_space.h"
#include "cli/cli.h"
#include "dfx/guard.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

/* This section runs before the constructors of shared libraries. */
__attribute__((section(".preinit_array"),
               used)) static __typeof__(pl_address_space_restart) *const restart =
    pl_address_space_restart;

/* These run no exit handlers, so a plugin that called one would end a compile in silence, perhaps
 * with status 0. Its calls bind to the program's definitions before the C library's. */
__attribute__((visibility("default"))) void _exit(int status)
{
    pl_guard_stop_exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

__attribute__((visibility("default"))) void _Exit(int status)
{
    _exit(status);
}

/* The C library's own runs the handler by which the browser restores the terminal. */
__attribute__((visibility("default"))) void quick_exit(int status)
{
    /* That is no fault of the pass that happened to be running. */
    if (!pl_memory_ran_out())
        pl_guard_stop_exit(status);
    void (*library)(int);
    *(void **)&library = dlsym(RTLD_NEXT, "quick_exit");
    library(status);
    _exit(status);
}

int main(int argc, char **argv)
{
    return pl_cli_main(argc, argv);
}
