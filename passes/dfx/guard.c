#include "dfx/guard.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#define VARIABLE "PASSLOUPE_DEATH"

static const int signals[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP, SIGVTALRM};

static struct {
    const pl_guard *_Atomic guard; /* NULL outside a pass */
    const pl_gate *gate;
    pl_death death;
    pid_t process;
    struct sigaction earlier[PL_COUNT_OF(signals)];
    timer_t timers[2];
    size_t timer_count;
    char **environment;
    char entry[sizeof VARIABLE "=" + 2 * sizeof(pl_death)];
} watch;

static void copy_name(char *to, size_t size, const char *name)
{
    for (size_t i = 0; name && name[i] && i + 1 < size; i++)
        to[i] = name[i];
}

static void note_rewrite(pl_death *death, const pl_gate *gate)
{
    const pl_rewrite *rewrite = &gate->current;
    death->rewrite = gate->made;
    copy_name(death->rule, sizeof death->rule, rewrite->rule);
    if (!rewrite->anchor)
        return;
    copy_name(death->opcode, sizeof death->opcode, rewrite->anchor->name);
    death->leaf = rewrite->function->program_id;
    death->anchor = rewrite->anchor->magic;
}

/* Safe in a signal handler. If reading the graph faults, the second entry does without it. */
static void restart(pl_death_cause cause, int code)
{
    const pl_guard *guard = watch.guard;
    if (!guard || getpid() != watch.process)
        return;
    pl_death *death = &watch.death;
    if (death->cause == PL_DEATH_NONE) {
        death->cause = cause;
        death->code = code;
        atomic_signal_fence(memory_order_seq_cst);
        if (!death->in_checks)
            note_rewrite(death, watch.gate);
    }
    char *letter = watch.entry + sizeof VARIABLE;
    for (size_t i = 0; i < sizeof *death; i++) {
        const unsigned char byte = ((const unsigned char *)death)[i];
        *letter++ = (char)('a' + byte / 16);
        *letter++ = (char)('a' + byte % 16);
    }
    execve("/proc/self/exe", guard->argv, watch.environment);
}

static void on_signal(int number)
{
    restart(number == SIGVTALRM ? PL_DEATH_TIMEOUT : PL_DEATH_SIGNAL, number);
    signal(number, SIG_DFL);
    raise(number);
}

void pl_guard_stop_exit(int status)
{
    restart(PL_DEATH_EXIT, status);
}

static void on_exit_call(int status, void *unused)
{
    (void)unused;
    pl_guard_stop_exit(status);
}

static void read_death(pl_death *death)
{
    const char *letters = getenv(VARIABLE);
    for (size_t i = 0; letters && strlen(letters) == 2 * sizeof *death && i < sizeof *death; i++)
        ((unsigned char *)death)[i] =
            (unsigned char)((letters[2 * i] - 'a') * 16 + letters[2 * i + 1] - 'a');
    death->rule[sizeof death->rule - 1] = death->opcode[sizeof death->opcode - 1] = '\0';
    unsetenv(VARIABLE);
}

void pl_guard_init(pl_guard *guard, char **argv)
{
    static char stack[1 << 16]; /* the handler's own, as a pass may have used up the other */
    guard->argv = argv;
    read_death(&guard->death);
    size_t count = 0;
    while (environ[count])
        count++;
    free(watch.environment);
    watch.environment = memcpy(PL_NEW(char *, count + 2), environ, count * sizeof *environ);
    watch.environment[count] = memcpy(watch.entry, VARIABLE "=", sizeof VARIABLE);
    watch.process = getpid();
    stack_t present;
    if (sigaltstack(NULL, &present) == 0 && (present.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    on_exit(on_exit_call, NULL);
}

static void start_timer(clockid_t clock, double seconds)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGVTALRM};
    const struct itimerspec when = {.it_value = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)}};
    if (timer_create(clock, &event, &watch.timers[watch.timer_count]) == 0)
        timer_settime(watch.timers[watch.timer_count++], 0, &when, NULL);
}

static void stop_timers(void)
{
    while (watch.timer_count)
        timer_delete(watch.timers[--watch.timer_count]);
}

void pl_guard_enter(const pl_guard *guard, int pass_index, double seconds, const pl_gate *gate)
{
    if (!guard->argv)
        return;
    watch.gate = gate;
    watch.death =
        (pl_death){.pass_index = pass_index, .seconds = seconds, .anchor = PL_NO_MAGIC, .leaf = -1};
    watch.guard = guard;
    /* A signal that the handler blocked would stay blocked in the new process. */
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK | SA_NODEFER};
    for (size_t i = 0; i < PL_COUNT_OF(signals); i++)
        sigaction(signals[i], &action, &watch.earlier[i]);
    /* By processor time, a busy machine makes no pass look as if it hung. */
    if (seconds > 0)
        start_timer(CLOCK_THREAD_CPUTIME_ID, seconds);
    if (seconds > 0 && guard->is_chosen)
        start_timer(CLOCK_MONOTONIC, 2 * seconds + 2);
}

void pl_guard_enter_checks(void)
{
    if (!watch.guard)
        return;
    stop_timers();
    watch.death.in_checks = true;
}

void pl_guard_leave(void)
{
    if (!watch.guard)
        return;
    stop_timers();
    for (size_t i = 0; i < PL_COUNT_OF(signals); i++)
        sigaction(signals[i], &watch.earlier[i], NULL);
    watch.guard = NULL;
}

void pl_guard_stop_growth(void)
{
    restart(PL_DEATH_GROWTH, 0);
}

static const char *describe_cause(const pl_guard *guard)
{
    const pl_death *death = &guard->death;
    switch (death->cause) {
    case PL_DEATH_SIGNAL:
        return pl_intern_format("crashed with SIG%s (%s)", sigabbrev_np(death->code),
                                strsignal(death->code));
    case PL_DEATH_EXIT:
        return pl_intern_format("called exit(%d)", death->code);
    case PL_DEATH_GROWTH:
        return "kept adding ops until it was stopped";
    default:
        return pl_intern_format("ran past the %s--pass-timeout of %g s",
                                guard->is_chosen ? "" : "default ", death->seconds);
    }
}

static void blame_anchor(pl_finding *finding, const pl_death *death, const pl_graph *before)
{
    const char *role = "rewrite under way at";
    const pl_function *function = pl_graph_entry(before);
    for (size_t i = 0; i < before->leaves.count; i++)
        if (before->leaves.at[i]->program_id == death->leaf)
            function = before->leaves.at[i];
    const pl_op *op = pl_function_op(function, death->anchor);
    if (op)
        pl_finding_blame(finding, function, op, role);
    else
        finding->suspects[finding->suspect_count++] = (pl_suspect){
            death->anchor, pl_intern(death->opcode), .leaf = death->leaf, .call = PL_NO_MAGIC,
            .added = true, .role = pl_intern(role)};
}

void pl_guard_report(const pl_guard *guard, const pl_graph *before, pl_finding_list *faults)
{
    const pl_death *death = &guard->death;
    const char *kind = death->cause >= PL_DEATH_TIMEOUT ? PL_KIND_HANG : PL_KIND_CRASH;
    if (death->in_checks) {
        pl_finding_add(faults, kind, "the pass returned, but the checks of its result %s",
                       describe_cause(guard));
        return;
    }
    const char *when = death->rewrite ? pl_intern_format("in its rewrite %lld, %s",
                                                         (long long)death->rewrite, death->rule)
                                      : "before its first rewrite";
    pl_finding *finding =
        pl_finding_add(faults, kind, "the pass %s, %s", describe_cause(guard), when);
    if (death->anchor != PL_NO_MAGIC)
        blame_anchor(finding, death, before);
}
