/* How library code fails: it returns a status and leaves one line of explanation in a pl_error. */
#ifndef PL_BASE_STATUS_H
#define PL_BASE_STATUS_H

#include <stdarg.h>
#include <stddef.h>

#define PL_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

typedef enum pl_status {
    PL_OK,
    PL_FAULT,     /* the graph is wrong */
    PL_BAD_INPUT, /* bad usage, a file that cannot be read or written, or a stated limit passed */
    PL_UNDECIDED, /* the graph may be right, but we cannot execute or judge it */
} pl_status;

typedef struct pl_error {
    char message[2048];
} pl_error;

/* These accept a NULL error, for callers that only want the status. */
void pl_error_set(pl_error *err, const char *format, ...) PL_PRINTF(2, 3);
void pl_error_prepend(pl_error *err, const char *format, ...) PL_PRINTF(2, 3);
/* "PATH:LINE:COLUMN: cause", for the place that is `offset` bytes into a file's text. */
void pl_error_set_at(pl_error *err, const char *path, const char *text, size_t offset,
                     const char *format, va_list arguments) PL_PRINTF(5, 0);

/* Macros, so that static analysis sees which status comes back. A prefix is followed by ": ". */
#define pl_fail(err, status, ...) (pl_error_set(err, __VA_ARGS__), (status))
#define pl_error_prefix(err, status, ...) (pl_error_prepend(err, __VA_ARGS__), (status))

#define PL_TRY(call)                                                                               \
    do {                                                                                           \
        pl_status try_status = (call);                                                             \
        if (try_status != PL_OK)                                                                   \
            return try_status;                                                                     \
    } while (0)

#endif
