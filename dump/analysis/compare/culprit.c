/* A pass may change what an intermediate means, as when it folds a scale into a weight. So a tensor
 * that differs is a fault only if the difference reaches an output without passing a tensor that
 * agrees. The culprits are the first such tensors. */
#include "analysis/compare/pairing.h"

enum { MOST_CULPRITS = 20, NAMES_LISTED = 5 };

typedef struct mark {
    bool is_read;
    bool feeds;      /* a record that carries reads it */
    bool carries;    /* it does not agree, and nothing between it and an output does */
    bool is_tainted; /* it differs and carries, or follows from such a record */
} mark;

typedef struct inquiry {
    pl_pairing *pairing;
    int side; /* whose ops are blamed */
    const pl_entry *entries;
    size_t count;
    mark *marks;
    pl_map blamed; /* by origin */
} inquiry;

static bool is_output(const pl_entry *entry)
{
    return pl_record_is(entry->record, PL_RECORD_OUTPUT);
}

static bool is_argument(const pl_entry *entry)
{
    return is_output(entry) || pl_record_is(entry->record, PL_RECORD_INPUT);
}

static bool has_entry(const pl_pairing *pairing, int side, bool (*test)(const pl_entry *))
{
    for (size_t k = 0; k < pairing->counts[side]; k++)
        if (test(&pairing->entries[side][k]))
            return true;
    return false;
}

static bool knows_op(const pl_entry *entry)
{
    return entry->record->opcode != NULL;
}

static bool knows_sources(const pl_entry *entry)
{
    return entry->sources != NULL;
}

static void mark_carriers(const inquiry *self, bool has_outputs)
{
    for (size_t k = self->count; k-- > 0;) {
        const pl_entry *entry = &self->entries[k];
        mark *own = &self->marks[k];
        const bool is_end = has_outputs ? is_output(entry) : !own->is_read;
        own->carries = !pl_entry_agrees(entry) && (is_end || own->feeds);
        for (int n = 0; entry->sources && n < entry->sources->count; n++) {
            self->marks[entry->sources->at[n]].is_read = true;
            self->marks[entry->sources->at[n]].feeds |= own->carries;
        }
    }
}

static bool holds_element(const pl_record *store, const pl_ints *shape, size_t element)
{
    if (!store->offset || store->offset->count != shape->count ||
        store->shape->count != shape->count)
        return false;
    for (int axis = shape->count - 1; axis >= 0; element /= (size_t)shape->at[axis--]) {
        const int64_t index = (int64_t)(element % (size_t)shape->at[axis]);
        if (index < store->offset->at[axis] ||
            index - store->shape->at[axis] >= store->offset->at[axis])
            return false;
    }
    return true;
}

/* For an output whose parts were all right: the last op to write its worst element, or NULL. */
static const pl_record *writer_of(const pl_entry *entries, const pl_entry *output)
{
    for (int n = output->sources ? output->sources->count : 0; n-- > 0;) {
        const pl_record *store = entries[output->sources->at[n]].record;
        if (holds_element(store, output->record->shape, output->worst))
            return store;
    }
    return NULL;
}

/* An op that reads spoilt elements, and has one more source than in the other run, was robbed of
 * them by that source. */
static const pl_record *overwriter_of(const inquiry *self, const pl_entry *reader)
{
    const pl_ints *own = reader->sources, *others = reader->rival->sources;
    if (!reader->holds_unwritten || pl_record_is_named(reader->record) || !own || !others ||
        reader->record->op != reader->rival->record->op || own->count != others->count + 1)
        return NULL;
    const pl_entry *last = &self->entries[own->at[own->count - 1]];
    for (int n = 0; n < others->count; n++)
        if (self->pairing->entries[!self->side][others->at[n]].record->op == last->record->op)
            return NULL;
    return pl_entry_agrees(last) ? last->record : NULL;
}

/* What lies between an op and the nearest tensors that agree. */
typedef struct gap {
    const pl_record *lone_op; /* one that computes or narrows, and is not paired in full */
    bool has_moves;
} gap;

static gap gap_before(const pl_pairing *pairing, int side, const pl_entry *entry)
{
    const pl_entry *entries = pairing->entries[side];
    const size_t position = (size_t)(entry - entries);
    bool *reached = PL_NEW(bool, position + 1);
    gap found = {0};
    reached[position] = true;
    for (size_t k = position + 1; k-- > 0 && !found.lone_op;) {
        const pl_entry *at = &entries[k];
        if (!reached[k] || (at != entry && (pl_entry_agrees(at) || pl_record_is_named(at->record))))
            continue;
        const pl_record *source =
            at->sources && at->sources->count ? entries[at->sources->at[0]].record : NULL;
        if (at != entry && source && !at->is_partial &&
            (!at->only_passes_on || !pl_dtype_holds(at->record->dtype, source->dtype)))
            found.lone_op = at->record;
        found.has_moves |= at != entry;
        for (int n = 0; at->sources && n < at->sources->count; n++)
            reached[at->sources->at[n]] = true;
    }
    free(reached);
    return found;
}

static const char *reason_for(const inquiry *self, const pl_entry *entry)
{
    if (pl_record_is(entry->record, PL_RECORD_INPUT))
        return "the runs were given different inputs";
    if (entry->record->is_input)
        return "an input differs, and no saved tensor before it does";
    if (!entry->sources)
        return "it is the first that differs, though what it was computed from is not recorded";
    if (is_output(entry))
        return "no paired tensor before the output differs";
    if (entry->sources->count == 0)
        return "it reads no saved tensor, and its result differs";
    if (entry->holds_unwritten)
        return "it reads elements that nothing wrote, or that another buffer has overwritten";
    for (int n = 0; n < entry->sources->count; n++)
        if (self->entries[entry->sources->at[n]].is_doubtful)
            return "its result differs, and so does an input, though perhaps only in its padding";
    const gap own = gap_before(self->pairing, self->side, entry),
              other = gap_before(self->pairing, !self->side, entry->rival);
    const pl_record *lone = own.lone_op ? own.lone_op : other.lone_op;
    if (lone)
        return pl_intern_format(
            "nothing paired before it differs, but only in %c does it follow %s%s%s",
            'A' + (own.lone_op ? self->side : !self->side), pl_record_label(lone),
            lone->origin ? " from " : "", lone->origin ? lone->origin : "");
    return own.has_moves ? "its inputs agree before they are moved, and its result does not"
                         : "its inputs agree and its result does not";
}

typedef struct charge {
    const pl_record *record;
    const char *reason;
} charge;

static charge charge_for(const inquiry *self, const pl_entry *entry)
{
    const pl_record *other = overwriter_of(self, entry);
    if (other)
        return (charge){other, pl_intern_format("it overwrites elements that %s has yet to read",
                                                pl_record_label(entry->record))};
    if (is_output(entry) && entry->record->shape == entry->rival->record->shape) {
        if ((other = writer_of(self->entries, entry)))
            return (charge){other, reason_for(self, entry)};
        if (entry->holds_unwritten &&
            (other = writer_of(self->pairing->entries[PL_SIDE_A], entry->rival)))
            return (charge){other, "in A it stores elements that nothing stores in B"};
    }
    return (charge){entry->record, reason_for(self, entry)};
}

static void accuse(inquiry *self, const pl_entry *entry)
{
    pl_comparison *comparison = self->pairing->comparison;
    const charge made = charge_for(self, entry);
    const pl_record *record = made.record;
    const uint64_t key = record->origin ? PL_KEY(record->origin) : (uint64_t)record->op;
    if (pl_map_get(&self->blamed, key) || comparison->findings.faults.count == MOST_CULPRITS)
        return;
    pl_map_put(&self->blamed, key, entry);
    comparison->pairs.at[entry->pair].is_culprit = true;
    pl_finding *finding =
        pl_finding_add(&comparison->findings.faults, PL_KIND_MISMATCH, "%s: against %s, %s%s",
                       made.reason, pl_record_label(entry->rival->record),
                       pl_starts_with(entry->difference, "at ") ? "" : "it ", entry->difference);
    finding->message = pl_record_placed(record, finding->message);
    finding->function = record->function;
    finding->suspects[finding->suspect_count++] = pl_record_suspect(record, NULL);
}

static void find_culprits(inquiry *self)
{
    const pl_finding_list *faults = &self->pairing->comparison->findings.faults;
    const pl_entry *first = NULL;
    for (size_t k = 0; k < self->count; k++) {
        const pl_entry *entry = &self->entries[k];
        mark *own = &self->marks[k];
        bool follows = false;
        for (int n = 0; entry->sources && n < entry->sources->count; n++) {
            const pl_entry *source = &self->entries[entry->sources->at[n]];
            follows |= self->marks[entry->sources->at[n]].is_tainted;
            /* An op's own copy of an input does not say where it came from. */
            follows |= first && source->record->is_input && !source->is_paired;
        }
        const bool is_wrong = entry->differs && !entry->is_doubtful && own->carries;
        own->is_tainted = is_wrong || (own->carries && follows);
        if (is_wrong && !follows && (entry->sources || (!first && !entry->record->is_input)))
            accuse(self, entry);
        first = first || !is_wrong ? first : entry;
    }
    if (first && faults->count == 0)
        accuse(self, first);
}

static void note_doubtful(const inquiry *self)
{
    for (size_t k = 0; k < self->count; k++) {
        const pl_entry *entry = &self->entries[k];
        if (!entry->is_doubtful || !self->marks[k].carries)
            continue;
        pl_finding *finding =
            pl_finding_add(&self->pairing->comparison->findings.undecided, PL_KIND_NOT_JUDGED,
                           "%s %s; that may be padding, as its original shape is not known",
                           pl_record_label(entry->record), entry->difference);
        finding->suspects[finding->suspect_count++] = pl_record_suspect(entry->record, NULL);
        return;
    }
}

static void warn_of_harmless(const inquiry *self)
{
    const pl_entry *first = NULL;
    size_t count = 0;
    for (size_t k = 0; k < self->count; k++)
        if (self->entries[k].differs && !self->marks[k].carries && count++ == 0)
            first = &self->entries[k];
    pl_findings *findings = &self->pairing->comparison->findings;
    if (!first || findings->faults.count > 0)
        return;
    pl_finding *finding =
        pl_finding_add(&findings->warnings, PL_KIND_MISMATCH,
                       "%zu tensor%s, the first being %s, but the tensors after %s agree", count,
                       count == 1 ? " differs" : "s differ", pl_record_label(first->record),
                       count == 1 ? "it" : "them");
    finding->suspects[finding->suspect_count++] = pl_record_suspect(first->record, NULL);
}

/* Tiling adds and removes ops, but a name that one side lacks is worth a word. */
static void note_unpaired(pl_pairing *pairing, int side)
{
    pl_findings *findings = &pairing->comparison->findings;
    /* A dump with inputs and no outputs is that of a run which stopped. */
    const bool expects_outputs = has_entry(pairing, !side, is_argument);
    pl_text names = {0};
    size_t named = 0;
    for (size_t k = 0; k < pairing->counts[side]; k++) {
        const pl_entry *entry = &pairing->entries[side][k];
        const pl_record *record = entry->record;
        if (entry->is_paired || !record->load || pl_ints_product(record->shape) == 0)
            continue;
        pairing->comparison->unpaired[side]++;
        if (is_output(entry) && expects_outputs)
            pl_finding_add(&findings->undecided, PL_KIND_NOT_JUDGED, "output %s is only in %c",
                           record->origin, 'A' + side);
        else if (pl_record_is_named(record) && !record->is_input &&
                 !pl_record_is(record, PL_RECORD_INPUT) && named++ < NAMES_LISTED)
            pl_text_printf(&names, "%s%s", names.length ? ", " : "", pl_record_label(record));
    }
    if (named > NAMES_LISTED)
        pl_text_printf(&names, " and %zu more", named - NAMES_LISTED);
    /* Between two folders of bare files, no fusion explains why a reference has no counterpart. */
    const bool is_missing = side == PL_SIDE_A && !has_entry(pairing, PL_SIDE_A, knows_op) &&
                            !has_entry(pairing, PL_SIDE_B, knows_op);
    if (named)
        pl_finding_add(is_missing ? &findings->undecided : &findings->warnings, PL_KIND_NOT_JUDGED,
                       "only in %c: %s", 'A' + side, names.chars);
    pl_text_release(&names);
}

void pl_pairing_conclude(pl_pairing *pairing)
{
    const int side = has_entry(pairing, PL_SIDE_B, knows_sources) ||
                             !has_entry(pairing, PL_SIDE_A, knows_sources)
                         ? PL_SIDE_B
                         : PL_SIDE_A;
    inquiry self = {pairing, side, pairing->entries[side], pairing->counts[side],
                    PL_NEW(mark, pairing->counts[side])};
    mark_carriers(&self, has_entry(pairing, side, is_output));
    find_culprits(&self);
    note_doubtful(&self);
    warn_of_harmless(&self);
    note_unpaired(pairing, PL_SIDE_A);
    note_unpaired(pairing, PL_SIDE_B);
    size_t results = 0;
    for (size_t k = 0; k < pairing->comparison->pairs.count; k++) {
        const pl_pair *pair = &pairing->comparison->pairs.at[k];
        results +=
            !pl_record_is(pair->a, PL_RECORD_INPUT) && !pl_record_is(pair->b, PL_RECORD_INPUT);
    }
    if (results == 0)
        pl_finding_add(&pairing->comparison->findings.undecided, PL_KIND_NOT_JUDGED,
                       "the two folders have no result with the same name or origin");
    free(self.marks);
    pl_map_release(&self.blamed);
}
