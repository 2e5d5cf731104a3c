/* What the readers and writers of all notations share. Private to this folder. */
#ifndef PL_GRAPH_SCHEMA_H
#define PL_GRAPH_SCHEMA_H

#include "graph/residue.h"
#include "graph/snapshot.h"

#include <locale.h>

#define PL_LATER_FORMAT "it has format version %d, and this passloupe reads only up to %d"

typedef struct pl_source_text {
    const char *path, *text; /* past any byte order mark; ends in NUL */
    size_t length;
    pl_constant_store *constants;
} pl_source_text;

/* pl_file_read, within the limit on a snapshot's size. */
pl_status pl_source_read(const char *path, pl_text *contents, pl_error *err);
/* Makes this thread read and write a decimal point. Pass the result to uselocale afterwards. */
locale_t pl_use_plain_numbers(void);

/* Each adds to `out`, which the caller releases even after a failure. */
pl_status pl_json_read(const pl_source_text *source, pl_snapshot *out, pl_error *err);
pl_status pl_long_read(const pl_source_text *source, pl_snapshot *out, pl_error *err);
pl_status pl_short_read(const pl_source_text *source, pl_snapshot *out, pl_error *err);
/* `as_vendor` is only for what the same notation's reader made of a vendor's file. */
void pl_json_print(pl_text *text, const pl_snapshot *snapshot, bool as_vendor);
void pl_long_print(pl_text *text, const pl_snapshot *snapshot, bool as_vendor);
void pl_short_print(pl_text *text, const pl_snapshot *snapshot);

/* Takes from the text beside a vendor's JSON the attribute values that the JSON could not hold. The
 * text is opened only if there are any. */
pl_status pl_function_complete_from_twin(pl_function *function, const char *path, pl_error *err);

/* By pl_move_kind; ends in NULL. */
extern const char *const pl_move_kind_names[];
/* The kind of attribute that ops of this opcode usually carry. */
pl_move_kind pl_move_kind_of(pl_opcode opcode);

/* What is left of a move in PyPTO's notations, which give each kind only some of the fields. */
pl_move pl_move_carried(const pl_move *move);

static inline bool pl_move_is_copy(pl_move_kind kind)
{
    return kind == PL_MOVE_COPY_IN || kind == PL_MOVE_COPY_OUT;
}

static inline bool pl_move_writes(pl_move_kind kind)
{
    return kind == PL_MOVE_ASSEMBLE || kind == PL_MOVE_COPY_OUT;
}

/* Starts as {0}. A group that claims more words than there are is cut short. */
typedef struct pl_call_group {
    int number; /* from 1 */
    int start, count;
    const pl_sym *const *words;
} pl_call_group;
bool pl_call_next_group(const pl_call *call, pl_call_group *group);

bool pl_platforms_equal(const pl_platform *a, const pl_platform *b);
/* How a platform differs from the A2: capacities by memory name, and vector_barrier. */
const pl_attrs *pl_platform_describe(const pl_platform *platform);
bool pl_platform_from(const pl_attrs *description, pl_platform *platform);

/* The tensors and raw tensors that a file lists. Ours list the used ones by magic; a vendor's keeps
 * those that it declared, in their order. */
typedef struct pl_listing {
    pl_tensor_list tensors;
    PL_VEC(const pl_raw *) raws;
} pl_listing;
pl_listing pl_listing_of(const pl_function *function, bool as_vendor);
void pl_listing_release(pl_listing *listing);

/* Stands for a raw tensor that a file uses without listing it. */
pl_raw *pl_raw_add_unlisted(pl_function *function, int64_t magic);
#define PL_KEY_UNLISTED PL_TEXT_RESIDUE "unlisted"

typedef PL_VEC(double) pl_reals;
typedef PL_VEC(pl_attr) pl_attr_list;

/* Bit for bit, so that NaNs and signed zeros count. */
static inline bool pl_reals_identical(double a, double b)
{
    uint64_t bits[2];
    memcpy(&bits[0], &a, sizeof a);
    memcpy(&bits[1], &b, sizeof b);
    return bits[0] == bits[1];
}

/* Gives the op a constant from the values in a snapshot. One value fills the whole shape, and an
 * empty `device` means the ideal values, rounded. */
pl_status pl_op_set_values(pl_op *op, pl_dtype dtype, const pl_ints *shape, const pl_reals *ideal,
                           const pl_reals *device, pl_error *err);
pl_status pl_op_set_stored(pl_op *op, pl_constant_store *constants, const char *hash,
                           pl_error *err);
/* Whether the device value is more than the ideal one, rounded. */
bool pl_constant_has_own_device_value(const pl_constant *constant);
/* As snapshots and the store spell it. */
void pl_print_constant_hash(pl_text *text, uint64_t hash);

#endif
