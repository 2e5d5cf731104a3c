/* Sorts both sides' records into groups that may hold the same values. Each round takes what the
 * rounds before it left: things with one name; ops of one origin and kind; the results that leave
 * an origin, whichever op gave them; and the results of a fused op, which are those of a later
 * origin in the other run. All of these are tried before any group is taken to differ. */
#include "analysis/compare/pairing.h"

#include "judge/values.h"
#include "ops/ops.h"

enum { MOST_FUSED = 3 };

typedef struct round {
    enum { BY_NAME, BY_KIND, BY_RESULT } basis;
    pl_proof needed;
    int fused[2]; /* how many later origins an op of that side has taken in */
} round;

typedef struct game {
    pl_pairing *pairing;
    bool uses_origins;
    pl_map next_origin[2], origins[2];
} game;

static bool is_in_family(const pl_record *record, pl_op_family family)
{
    const pl_op_info *info = pl_record_op_info(record);
    return info && info->family == family;
}

static bool is_move(const pl_record *record)
{
    return is_in_family(record, PL_FAMILY_READ) || is_in_family(record, PL_FAMILY_WRITE) ||
           is_in_family(record, PL_FAMILY_COPY) || is_in_family(record, PL_FAMILY_RESHAPE);
}

/* What reads a record, looking through moves. */
typedef struct readers {
    bool exist, are_several; /* several origins, or an output */
    const char *origin;
    bool accumulate;
} readers;

static void add_readers(readers *all, readers more)
{
    all->are_several |=
        more.are_several || (all->exist && more.exist && all->origin != more.origin);
    all->origin = more.exist ? more.origin : all->origin;
    all->exist |= more.exist;
    all->accumulate |= more.accumulate;
}

static void describe_entries(const pl_recording *recording, pl_entry *entries)
{
    readers *read_by = PL_NEW(readers, recording->records.count);
    for (size_t k = recording->records.count; k-- > 0;) {
        const pl_record *record = &recording->records.at[k];
        const readers own = read_by[k];
        const bool converts = pl_record_is(record, "CAST") && own.exist;
        entries[k] = (pl_entry){
            record,
            pl_recording_sources(recording, k),
            is_move(record) || converts,
            .is_partial = own.exist && own.origin == record->origin && record->origin &&
                          (is_in_family(record, PL_FAMILY_PAIR) ||
                           (own.accumulate && is_in_family(record, PL_FAMILY_MATMUL))),
            .is_read = own.exist,
            .leaves_origin = !own.exist || own.are_several || own.origin != record->origin,
            .next_origin = own.are_several || own.origin == record->origin ? NULL : own.origin,
        };
        const readers self = {true, pl_record_is_named(record), record->origin,
                              pl_record_is(record, "A_MULACC_B")};
        for (int n = 0; entries[k].sources && n < entries[k].sources->count; n++)
            add_readers(&read_by[entries[k].sources->at[n]],
                        entries[k].only_passes_on ? own : self);
    }
    free(read_by);
}

/* As we or GE would name a file after it. Padding has no counterpart in a tensor without any. */
static uint64_t name_key(const pl_record *record, const char *origin)
{
    if (!origin)
        return 0;
    uint64_t key = 1;
    for (const char *at = pl_path_safe_name(origin); *at; at++)
        key = pl_hash_mix(key, *at == '.' || *at == ' ' ? '_' : (unsigned char)*at);
    return pl_hash_mix(key, record->is_padded);
}

/* Two hand-written kernels have origins in different files, and saved tensors may have none. */
static bool share_origins(const pl_pairing *pairing)
{
    pl_map origins = {0};
    bool shared = false;
    for (int side = PL_SIDE_A; side <= PL_SIDE_B; side++)
        for (size_t k = 0; k < pairing->counts[side] && !shared; k++) {
            const pl_record *record = pairing->entries[side][k].record;
            if (!record->origin || pl_record_is_named(record))
                continue;
            if (side == PL_SIDE_A)
                pl_map_put(&origins, PL_KEY(record->origin), record);
            shared = side == PL_SIDE_B && pl_map_get(&origins, PL_KEY(record->origin));
        }
    pl_map_release(&origins);
    return shared;
}

/* Moves and constants are many and unrelated, so they pair only with others of their shape. */
static uint64_t kind_key(const pl_entry *entry)
{
    const pl_record *record = entry->record;
    if (is_in_family(record, PL_FAMILY_MATMUL))
        return pl_hash_mix(PL_FAMILY_MATMUL, entry->is_partial);
    if (is_move(record))
        return pl_hash_mix(PL_KEY(record->shape), is_in_family(record, PL_FAMILY_WRITE));
    const uint64_t opcode = pl_hash_mix(PL_KEY(record->opcode), (uint64_t)record->port);
    return pl_record_is(record, "CONSTANT") ? pl_hash_mix(opcode, PL_KEY(record->shape)) : opcode;
}

/* False if the entry takes no part in this round. */
static bool key_of(const game *self, int side, const pl_entry *entry, round which, uint64_t *key)
{
    const pl_record *record = entry->record;
    const bool is_named = pl_record_is_named(record);
    if (entry->is_paired || !record->load || pl_ints_product(record->shape) == 0)
        return false;
    const char *origin = record->origin;
    for (int k = 0; k < which.fused[side] && origin; k++) {
        origin = pl_map_get(&self->next_origin[!side], PL_KEY(origin));
        /* Where values do not prove a fusion, the origins that it took in must be gone, and not
         * merely unsaved. */
        if (which.needed == PL_PROOF_NONE &&
            (!entry->is_read || pl_map_get(&self->origins[side], PL_KEY(origin))))
            return false;
    }
    if (which.basis == BY_KIND) {
        *key = pl_hash_mix(self->uses_origins ? name_key(record, origin) : 0, kind_key(entry));
        return !is_named;
    }
    *key = pl_hash_mix(name_key(record, origin), (uint64_t)record->port * 2 + record->is_input);
    if (which.basis == BY_NAME)
        return is_named;
    if (is_named)
        return !pl_record_is(record, PL_RECORD_INPUT) && !pl_record_is(record, PL_RECORD_OUTPUT);
    return origin && entry->leaves_origin && !entry->only_passes_on &&
           !pl_record_is(record, "CONSTANT");
}

typedef struct bucket {
    pl_entries sides[2];
} bucket;

static pl_status play_round(const game *self, round which)
{
    pl_pairing *pairing = self->pairing;
    PL_VEC(bucket) buckets = {0};
    pl_map by_key = {0};
    for (int side = PL_SIDE_A; side <= PL_SIDE_B; side++)
        for (size_t k = 0; k < pairing->counts[side]; k++) {
            pl_entry *entry = &pairing->entries[side][k];
            uint64_t key;
            if (!key_of(self, side, entry, which, &key))
                continue;
            int64_t position = pl_map_get_index(&by_key, key);
            if (position < 0 || (size_t)position >= buckets.count) {
                position = (int64_t)buckets.count;
                pl_map_put_index(&by_key, key, position);
                PL_PUSH(&buckets, (bucket){0});
            }
            PL_PUSH(&buckets.at[position].sides[side], entry);
        }
    pl_status status = PL_OK;
    for (size_t k = 0; k < buckets.count; k++) {
        pl_entries *sides = buckets.at[k].sides;
        if (status == PL_OK && sides[PL_SIDE_A].count && sides[PL_SIDE_B].count)
            status = pl_pair_group(pairing, sides, which.needed);
        PL_VEC_FREE(&sides[PL_SIDE_A]);
        PL_VEC_FREE(&sides[PL_SIDE_B]);
    }
    PL_VEC_FREE(&buckets);
    pl_map_release(&by_key);
    return status;
}

static pl_status play_rounds(const game *self)
{
    PL_TRY(play_round(self, (round){BY_NAME}));
    PL_TRY(play_round(self, (round){BY_KIND, PL_PROOF_AGREEMENT}));
    PL_TRY(play_round(self, (round){BY_RESULT, PL_PROOF_AGREEMENT}));
    for (int fused = 1; fused <= MOST_FUSED; fused++) {
        PL_TRY(play_round(self, (round){BY_RESULT, PL_PROOF_COVER, {0, fused}}));
        PL_TRY(play_round(self, (round){BY_RESULT, PL_PROOF_COVER, {fused, 0}}));
    }
    for (int fused = MOST_FUSED; fused >= 1; fused--) {
        PL_TRY(play_round(self, (round){BY_RESULT, PL_PROOF_NONE, {0, fused}}));
        PL_TRY(play_round(self, (round){BY_RESULT, PL_PROOF_NONE, {fused, 0}}));
    }
    PL_TRY(play_round(self, (round){BY_KIND}));
    return play_round(self, (round){BY_RESULT});
}

static pl_status pair_all(pl_pairing *pairing)
{
    game self = {pairing, share_origins(pairing)};
    for (int side = PL_SIDE_A; side <= PL_SIDE_B; side++)
        for (size_t k = 0; k < pairing->counts[side]; k++) {
            const pl_entry *entry = &pairing->entries[side][k];
            pl_map_put(&self.origins[side], PL_KEY(entry->record->origin), entry);
            if (entry->next_origin && !entry->only_passes_on)
                pl_map_put(&self.next_origin[side], PL_KEY(entry->record->origin),
                           entry->next_origin);
        }
    const pl_status status = play_rounds(&self);
    for (int side = PL_SIDE_A; side <= PL_SIDE_B; side++) {
        pl_map_release(&self.next_origin[side]);
        pl_map_release(&self.origins[side]);
    }
    return status;
}

static int in_order_of_b(const void *left, const void *right)
{
    const pl_pair *first = left, *second = right;
    const int order = PL_COMPARE(first->b, second->b);
    return order ? order : PL_COMPARE(first->a, second->a);
}

pl_status pl_recordings_compare(const pl_recording *a, const pl_recording *b, double tolerance,
                                pl_comparison *comparison, pl_error *err)
{
    const pl_recording *const sides[] = {a, b};
    pl_pairing pairing = {comparison, .err = err, .has_default_tolerance = tolerance < 0};
    comparison->tolerance = PL_MAX(tolerance, 0);
    for (int side = PL_SIDE_A; side <= PL_SIDE_B; side++) {
        pairing.counts[side] = sides[side]->records.count;
        pairing.entries[side] = PL_NEW(pl_entry, pairing.counts[side]);
        describe_entries(sides[side], pairing.entries[side]);
        for (size_t k = 0; tolerance < 0 && k < pairing.counts[side]; k++)
            if (sides[side]->records.at[k].load)
                comparison->tolerance = PL_MAX(
                    comparison->tolerance, pl_default_tolerance(sides[side]->records.at[k].dtype));
    }
    const pl_status status = pair_all(&pairing);
    if (status == PL_OK)
        pl_pairing_conclude(&pairing);
    for (int side = PL_SIDE_A; side <= PL_SIDE_B; side++)
        pl_recording_report_damage(sides[side], &comparison->findings);
    PL_SORT(&comparison->pairs, in_order_of_b);
    free(pairing.entries[PL_SIDE_A]);
    free(pairing.entries[PL_SIDE_B]);
    return status;
}

void pl_comparison_release(pl_comparison *comparison)
{
    PL_VEC_FREE(&comparison->pairs);
    pl_findings_release(&comparison->findings);
}
