/* A pass for scheduled leaves, between OoOSchedule and InsertSync. It packs buffers towards address
 * 0 by moving each onto a lower one that is no longer needed. */
#include "buggy.h"

#include <stdlib.h>
#include <string.h>

/* A result, and the positions of the ops that write and read it. */
typedef struct life {
    loupe_tensor *tensor;
    loupe_buffer buffer;
    int written, first_read, last_read;
} life;

static bool reads(const loupe_op *op, const loupe_tensor *tensor)
{
    for (int i = 0; loupe_op_input(op, i); i++)
        if (loupe_op_input(op, i) == tensor)
            return true;
    return false;
}

static int find_lives(const loupe_context *cx, life *lives)
{
    int count = 0;
    for (int i = 0; i < loupe_op_count(cx); i++) {
        life found = {loupe_op_output(loupe_op_at(cx, i), 0), .written = i, i, i};
        if (!loupe_tensor_buffer(found.tensor, &found.buffer))
            continue;
        for (int k = i + 1; k < loupe_op_count(cx); k++) {
            if (!reads(loupe_op_at(cx, k), found.tensor))
                continue;
            found.first_read = found.first_read == i ? k : found.first_read;
            found.last_read = k;
        }
        lives[count++] = found;
    }
    return count;
}

/* The mistake: another buffer is needed until its last reader, not its first. */
static bool is_free(const life *lives, int count, const life *mover, int64_t address)
{
    for (const life *other = lives; other < lives + count; other++)
        if (other != mover && strcmp(other->buffer.memory, mover->buffer.memory) == 0 &&
            other->buffer.address < address + mover->buffer.bytes &&
            address < other->buffer.address + other->buffer.bytes &&
            other->written <= mover->last_read && mover->written <= other->first_read)
            return false;
    return true;
}

void bad_buffer_reuse(loupe_context *cx)
{
    life *lives = calloc((size_t)loupe_op_count(cx) + 1, sizeof *lives);
    const int count = lives ? find_lives(cx, lives) : 0;
    for (life *mover = lives; mover < lives + count; mover++) {
        /* One that shares its place with an operand is written in place, and must stay. */
        if (!is_free(lives, count, mover, mover->buffer.address))
            continue;
        for (const life *host = lives; host < mover; host++) {
            if (strcmp(host->buffer.memory, mover->buffer.memory) != 0 ||
                host->buffer.address >= mover->buffer.address ||
                !is_free(lives, count, mover, host->buffer.address))
                continue;
            if (loupe_rewrite(cx, "reuse", loupe_tensor_producer(mover->tensor))) {
                loupe_tensor_set_address(cx, mover->tensor, host->buffer.address);
                mover->buffer.address = host->buffer.address;
            }
            break;
        }
    }
    free(lives);
}
