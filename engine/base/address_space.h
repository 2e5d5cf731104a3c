/* Living under `ulimit -v`. OpenBLAS waits for ever for a buffer that it cannot map, and libgomp
 * exits with status 1 if it cannot start a thread, so neither may be left to meet the limit. */
#ifndef PL_BASE_ADDRESS_SPACE_H
#define PL_BASE_ADDRESS_SPACE_H

#include <stdbool.h>
#include <stdint.h>

/* In bytes; INT64_MAX if there is none. */
int64_t pl_address_space_limit(void);
/* Whether that many more bytes could be mapped now. */
bool pl_address_space_has_room(int64_t bytes);
/* Under a limit, starts the program again with no more threads than fit. It must run before the
 * libraries' constructors, which read the environment and start threads. */
void pl_address_space_restart(int argc, char **argv, char **environment);

#endif
