/* The four steps by which OoOSchedule plans one leaf, in the order in which they run. */
#ifndef PL_BLOCK_SCHEDULE_H
#define PL_BLOCK_SCHEDULE_H

#include "dfx/pass.h"

/* Lists the ops so that few tiles are live at once: each is made just before it is first needed,
 * and stored as soon as it can be. So an accumulator is finished before the next one starts. */
void pl_order_for_memory(pl_function *leaf);

/* Gives each tile the lowest free address, in list order, and spills UB and L1 when there is none.
 * PL_BAD_INPUT if the operands of one op do not fit, or if a memory that cannot spill is full. */
pl_status pl_assign_addresses(pl_pass_context *cx, pl_function *leaf);

/* Where a memory has room, spreads its tiles over up to twice the bytes, so that the next tile can
 * be written while the last is still being read. */
void pl_double_buffer(pl_pass_context *cx, pl_function *leaf);

/* Simulates the pipes, and lists the ops by the time at which they start. Addresses stay valid. */
void pl_order_for_pipes(pl_pass_context *cx, pl_function *leaf);

#endif
