#include "base/address_space.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* A thread maps a stack, a heap and a buffer for OpenBLAS, and needs room for its work. */
enum { BYTES_PER_THREAD = 1 << 30 };

int64_t pl_address_space_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < INT64_MAX ? (int64_t)limit.rlim_cur
                                                                           : INT64_MAX;
}

bool pl_address_space_has_room(int64_t bytes)
{
    void *room = mmap(NULL, (size_t)bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return room != MAP_FAILED && munmap(room, (size_t)bytes) == 0;
}

void pl_address_space_restart(int argc, char **argv, char **environment)
{
    (void)argc;
    static char one_thread[] = "OPENBLAS_NUM_THREADS=1", few_threads[48];
    const int64_t limit = pl_address_space_limit();
    if (limit == INT64_MAX ||
        (environment[0] && environment[1] && strcmp(environment[0], one_thread) == 0 &&
         pl_starts_with(environment[1], "OMP_THREAD_LIMIT=")))
        return;
    snprintf(few_threads, sizeof few_threads, "OMP_THREAD_LIMIT=%d",
             (int)PL_MIN(PL_MAX(limit / BYTES_PER_THREAD, 1), INT16_MAX));
    PL_VEC(char *) changed = {0};
    PL_PUSH(&changed, one_thread);
    PL_PUSH(&changed, few_threads);
    do
        PL_PUSH(&changed, *environment);
    while (*environment++);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    execve((const char *)getauxval(AT_EXECFN), argv, changed.at);
    PL_VEC_FREE(&changed);
}
