/* A record and a box are both nests of loops over two strided places. In a canonical form two such
 * nests are equal exactly if they pair the same elements, so no element is visited. */
#include "analysis/dma.h"

#include "ir/call_origins.h"
#include "ir/call_words.h"
#include "ops/transfer.h"

#include <string.h>

enum { FROM, TO, SIDES };
enum { MOST_LOOPS = 2 * PL_MAX_RANK, SYMBOL_TRIALS = 4, LARGEST_TRIAL_VALUE = 97 };

typedef struct loop {
    int64_t trips, stride[SIDES];
} loop;

/* In elements. */
typedef struct nest {
    int64_t start[SIDES];
    int count;
    loop loops[MOST_LOOPS];
} nest;

/* Values for one call. A failure sticks, so that a whole record can be read before asking. */
typedef struct probe {
    const pl_op *call;
    int trial;
    bool met_symbol;
    int moved_loop; /* the outer loop whose index is 1 rather than 0, or -1 */
    pl_map parsed;  /* expressions, by their text */
    pl_status status;
    pl_error err;
} probe;

static pl_status resolve_in_root(void *context, const pl_sym *node, int64_t *value, pl_error *err)
{
    (void)err;
    probe *p = context;
    p->met_symbol = true;
    /* Loop indexes that are large would leave every tile empty. */
    const uint64_t range = node->kind == PL_SYM_NAME ? (uint64_t)p->trial : LARGEST_TRIAL_VALUE;
    const uint64_t random = pl_hash_mix(pl_interned_hash(node), (uint64_t)p->trial);
    *value = (int64_t)(random % (range + 1)) + (node->kind != PL_SYM_NAME);
    return PL_OK;
}

static pl_status resolve_in_leaf(void *context, const pl_sym *node, int64_t *value, pl_error *err)
{
    probe *p = context;
    if (node->kind == PL_SYM_NAME && pl_starts_with(node->name, PL_API_LOOP_INDEX)) {
        *value = p->moved_loop >= 0 && pl_api_magic(node->name) == p->moved_loop;
        return PL_OK;
    }
    int64_t index;
    const bool names_word = node->kind == PL_SYM_CALL && node->count == 1 &&
                            strcmp(node->name, PL_API_WORD) == 0 &&
                            pl_sym_is_int(node->args[0], &index);
    const pl_sym *word =
        names_word || pl_sym_word_index(node, &index) ? pl_call_word(&p->call->call, index) : NULL;
    if (!word)
        return pl_fail(err, PL_UNDECIDED, "the value of %s is not known", pl_sym_text(node));
    return pl_sym_evaluate(word, resolve_in_root, p, value, err);
}

static int64_t value_of(probe *p, const pl_sym *sym)
{
    int64_t value = 0;
    if (p->status == PL_OK)
        p->status = pl_sym_evaluate(sym, resolve_in_leaf, p, &value, &p->err);
    return value;
}

static int64_t value_of_text(probe *p, const char *text)
{
    const pl_sym *sym = pl_map_get(&p->parsed, PL_KEY(text));
    if (!sym && p->status == PL_OK) {
        const char *cursor = pl_api_without_casts(text);
        if (pl_sym_parse(&cursor, &sym, NULL) != PL_OK || *cursor)
            p->status = pl_fail(&p->err, PL_UNDECIDED, "'%s' is no expression that we know", text);
        else
            pl_map_put(&p->parsed, PL_KEY(text), sym);
    }
    return value_of(p, sym);
}

static int64_t item(probe *p, const pl_api_node *node, pl_api_field field, size_t index)
{
    if (index < node->fields[field].count)
        return value_of_text(p, node->fields[field].at[index]);
    if (p->status == PL_OK)
        p->status = pl_fail(&p->err, PL_FAULT, "its %s is incomplete", pl_api_fields[field].key);
    return 0;
}

/* A damaged record may hold any number, and then only has to differ. */
static int64_t plus_times(int64_t base, int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)base + (uint64_t)a * (uint64_t)b);
}

static void add_loop(probe *p, nest *into, int64_t trips, int64_t from, int64_t to)
{
    if (into->count < MOST_LOOPS)
        into->loops[into->count++] = (loop){trips, {from, to}};
    else
        p->status = pl_fail(&p->err, PL_FAULT, "it has more than %d loops", MOST_LOOPS);
}

static nest nest_of_box(probe *p, const pl_transfer *box)
{
    nest found = {0};
    int64_t strides[SIDES][PL_MAX_RANK];
    for (int side = FROM; side < SIDES; side++) {
        const pl_corner *corner = side == FROM ? &box->from : &box->to;
        int64_t stride = 1;
        for (int axis = box->extent->count - 1; axis >= 0; axis--) {
            strides[side][axis] = stride;
            found.start[side] =
                plus_times(found.start[side], value_of(p, corner->offset->at[axis]), stride);
            stride = plus_times(0, stride, value_of(p, corner->stored->at[axis]));
        }
    }
    for (int axis = 0; axis < box->extent->count; axis++)
        add_loop(p, &found, value_of(p, box->extent->at[axis]), strides[FROM][box->order->at[axis]],
                 strides[TO][axis]);
    return found;
}

static int64_t offset_of(probe *p, const pl_api_node *node, int side)
{
    const char *operand = pl_api_text(node, side == FROM ? PL_API_INPUTS : PL_API_OUTPUTS);
    const char *offset = pl_api_operand_of(operand).offset;
    return offset ? value_of_text(p, offset) : 0;
}

static int64_t in_elements(probe *p, int64_t bytes, const pl_tensor *tensor)
{
    const int64_t size = PL_MAX(pl_dtype_bytes(tensor->raw->dtype, 1), 1);
    if (bytes % size && p->status == PL_OK)
        p->status = pl_fail(&p->err, PL_FAULT, "a loop stride of %lld bytes splits an element",
                            (long long)bytes);
    return bytes / size;
}

static bool has_template(const pl_api_node *node, const char *ending)
{
    for (size_t i = 0; i < node->fields[PL_API_TEMPLATES].count; i++)
        if (pl_ends_with(node->fields[PL_API_TEMPLATES].at[i], ending))
            return true;
    return false;
}

/* From the start of one run to the next. The library pads or packs the rows of a tile. */
static int64_t pitch_of(const pl_api_node *node, const pl_tensor *tensor, int64_t run, int64_t gap)
{
    const int64_t block = PL_BLOCK_BYTES / PL_MAX(pl_dtype_bytes(tensor->raw->dtype, 1), 1);
    const bool is_sane = run >= 0 && run <= PL_MAX_ELEMENTS && gap >= 0 && gap <= PL_MAX_ELEMENTS;
    if (pl_memory_is_on_chip(tensor->memory) && has_template(node, "PaddingMode::Compact"))
        return run;
    if (pl_memory_is_on_chip(tensor->memory) && has_template(node, "PaddingMode::Normal") &&
        is_sane)
        return pl_round_up(run, block) + gap / block * block;
    return plus_times(run, gap, 1);
}

static void add_dma_loops(probe *p, const pl_api_node *node, const pl_transfer *box, nest *into)
{
    const pl_tensor *from = box->from.tensor, *to = box->to.tensor;
    const int64_t run = item(p, node, PL_API_BLOCK_LENGTH, 0);
    add_loop(p, into, run, 1, 1);
    add_loop(p, into, item(p, node, PL_API_BLOCK_COUNT, 0),
             pitch_of(node, from, run, item(p, node, PL_API_SOURCE_GAP, 0)),
             pitch_of(node, to, run, item(p, node, PL_API_TARGET_GAP, 0)));
    for (size_t i = 0; i < node->fields[PL_API_LOOP_SIZES].count; i++)
        add_loop(p, into, item(p, node, PL_API_LOOP_SIZES, i),
                 in_elements(p, item(p, node, PL_API_LOOP_SOURCE_STRIDES, i), from),
                 in_elements(p, item(p, node, PL_API_LOOP_TARGET_STRIDES, i), to));
}

static void add_listed_loops(probe *p, const pl_api_node *node, pl_api_field trips,
                             pl_api_field from, pl_api_field to, nest *into)
{
    for (size_t i = 0; i < node->fields[trips].count; i++)
        add_loop(p, into, item(p, node, trips, i), item(p, node, from, i), item(p, node, to, i));
}

static nest nest_of_record(probe *p, const pl_api_node *node, const pl_transfer *box)
{
    nest found = {{offset_of(p, node, FROM), offset_of(p, node, TO)}};
    for (size_t i = 0; i < node->fields[PL_API_OUTER_LOOPS].count; i++) {
        p->moved_loop = (int)i;
        const int64_t from = offset_of(p, node, FROM), to = offset_of(p, node, TO);
        p->moved_loop = -1;
        add_loop(p, &found, item(p, node, PL_API_OUTER_LOOPS, i),
                 plus_times(from, found.start[FROM], -1), plus_times(to, found.start[TO], -1));
    }
    if (pl_api_variant_of(node) == PL_API_VARIANT_DMA)
        add_dma_loops(p, node, box, &found);
    else
        add_listed_loops(p, node, PL_API_OUTPUT_DIMS, PL_API_INPUT_STRIDES, PL_API_OUTPUT_STRIDES,
                         &found);
    return found;
}

/* What merge_axes_info says. It has no offsets, and calls the side that the op addresses GM. */
static nest nest_of_merged_axes(probe *p, const pl_api_node *node, const pl_op *op, nest box)
{
    const bool writes = pl_op_in_family(op, PL_FAMILY_WRITE);
    box.count = 0;
    add_listed_loops(p, node, PL_API_REPEATS, writes ? PL_API_UB_STRIDES : PL_API_GM_STRIDES,
                     writes ? PL_API_GM_STRIDES : PL_API_UB_STRIDES, &box);
    return box;
}

static int innermost_first(const void *left, const void *right)
{
    const loop *a = left, *b = right;
    const int order = PL_COMPARE(a->stride[TO], b->stride[TO]);
    return order ? order : PL_COMPARE(a->stride[FROM], b->stride[FROM]);
}

/* Without single trips, and with contiguous loops joined. An empty nest is one loop of 0 trips. */
static nest canonical(nest given)
{
    qsort(given.loops, (size_t)given.count, sizeof(loop), innermost_first);
    nest found = {{given.start[FROM], given.start[TO]}};
    for (const loop *next = given.loops; next < given.loops + given.count; next++) {
        loop *last = found.count ? &found.loops[found.count - 1] : NULL;
        if (next->trips <= 0)
            return (nest){.count = 1};
        if (last && next->stride[FROM] == plus_times(0, last->stride[FROM], last->trips) &&
            next->stride[TO] == plus_times(0, last->stride[TO], last->trips))
            last->trips = plus_times(0, last->trips, next->trips);
        else if (next->trips > 1)
            found.loops[found.count++] = *next;
    }
    return found;
}

static const char *nest_text(const nest *given)
{
    pl_text text = {0};
    for (int i = given->count - 1; i >= 0; i--)
        pl_text_printf(&text, "%lld%s", (long long)given->loops[i].trips, i ? " x " : "");
    pl_text_add(&text, given->count ? " elements" : "1 element");
    for (int side = FROM; side < SIDES; side++) {
        pl_text_printf(&text, " %s %lld", side == FROM ? "from" : "to",
                       (long long)given->start[side]);
        for (int i = given->count - 1; i >= 0; i--)
            pl_text_printf(&text, "%s%lld%s", i == given->count - 1 ? " (strides " : ", ",
                           (long long)given->loops[i].stride[side], i ? "" : ")");
    }
    return pl_text_intern(&text);
}

static void compare(probe *p, const char *what, nest recorded, nest declared)
{
    recorded = canonical(recorded);
    declared = canonical(declared);
    if (p->status == PL_OK &&
        (memcmp(recorded.start, declared.start, sizeof declared.start) != 0 ||
         recorded.count != declared.count ||
         memcmp(recorded.loops, declared.loops, (size_t)declared.count * sizeof(loop)) != 0))
        p->status = pl_fail(&p->err, PL_FAULT, "%s %s, but the op declares %s", what,
                            nest_text(&recorded), nest_text(&declared));
}

static void try_call(probe *p, const pl_api_node *node, const pl_op *op, const pl_transfer *box)
{
    p->met_symbol = false;
    for (p->trial = 0; p->trial < (p->met_symbol ? SYMBOL_TRIALS : 1); p->trial++) {
        const nest declared = nest_of_box(p, box);
        compare(p, "it copies", nest_of_record(p, node, box), declared);
        if (node->fields[PL_API_REPEATS].count)
            compare(p, "its merged axes are", nest_of_merged_axes(p, node, op, declared), declared);
    }
}

static bool names(const pl_api_node *node, pl_api_field side, const pl_tensor *tensor)
{
    return pl_api_magic(pl_api_operand_of(pl_api_text(node, side)).name) == tensor->magic;
}

static bool confirm(probe *p, const pl_api_node *node, const pl_op *op, const pl_transfer *box,
                    const pl_op_list *calls)
{
    p->status = PL_OK;
    p->call = NULL;
    if (!node || (pl_api_variant_of(node) != PL_API_VARIANT_DMA &&
                  pl_api_variant_of(node) != PL_API_VARIANT_TRANSPOSE))
        p->status = pl_fail(&p->err, PL_FAULT, "it is missing, or is not that of a copy");
    else if (!names(node, PL_API_INPUTS, box->from.tensor) ||
             !names(node, PL_API_OUTPUTS, box->to.tensor))
        p->status = pl_fail(&p->err, PL_FAULT, "it does not copy %%%lld to %%%lld",
                            (long long)box->from.tensor->magic, (long long)box->to.tensor->magic);
    for (size_t i = 0; p->status == PL_OK && i < calls->count; i++) {
        p->call = calls->at[i];
        try_call(p, node, op, box);
    }
    return p->status == PL_OK;
}

static int64_t check_leaf(const pl_function *leaf, const pl_api_file *file, const pl_op_list *calls,
                          pl_findings *findings)
{
    pl_map node_by_magic = {0};
    for (size_t i = 0; i < file->nodes.count; i++)
        if (file->nodes.at[i].has_call)
            pl_map_put(&node_by_magic, (uint64_t)pl_api_magic(file->nodes.at[i].name),
                       &file->nodes.at[i]);
    probe p = {.moved_loop = -1};
    int64_t confirmed = 0;
    PL_EACH_OP (op, leaf) {
        pl_transfer box;
        if (!pl_op_transfer(op, &box))
            continue;
        if (confirm(&p, pl_map_get(&node_by_magic, (uint64_t)op->magic), op, &box, calls)) {
            confirmed++;
            continue;
        }
        const bool is_fault = p.status == PL_FAULT;
        pl_finding *finding =
            pl_finding_add(is_fault ? &findings->faults : &findings->undecided,
                           is_fault ? PL_KIND_RECORD : PL_KIND_NOT_JUDGED,
                           "the record of !%lld %s in %s: %s", (long long)op->magic, op->name,
                           pl_api_file_name(leaf->program_id, leaf->name), p.err.message);
        pl_suspect *suspect = pl_finding_blame(finding, leaf, op, NULL);
        suspect->origin = pl_op_origin_under(leaf, op, p.call);
        suspect->call = p.call ? p.call->magic : PL_NO_MAGIC;
    }
    pl_map_release(&p.parsed);
    pl_map_release(&node_by_magic);
    return confirmed;
}

int64_t pl_check_dma_records(const pl_graph *graph, const pl_api_file *files, pl_findings *findings)
{
    pl_op_list *calls = pl_graph_calls_by_leaf(graph);
    int64_t confirmed = 0;
    for (size_t i = 0; i < graph->leaves.count; i++) {
        if (files[i].graph)
            confirmed += check_leaf(graph->leaves.at[i], &files[i], &calls[i], findings);
        PL_VEC_FREE(&calls[i]);
    }
    free(calls);
    return confirmed;
}

int64_t pl_check_dma_files(const pl_graph *graph, const char *folder, pl_findings *findings)
{
    pl_api_file *files = PL_NEW(pl_api_file, graph->leaves.count);
    size_t unread = 0;
    pl_error first;
    for (size_t i = 0; i < graph->leaves.count; i++) {
        const pl_function *leaf = graph->leaves.at[i];
        const char *path = pl_path_in(folder, pl_api_file_name(leaf->program_id, leaf->name));
        if (pl_api_load(path, &files[i], unread ? NULL : &first) != PL_OK) {
            files[i].graph = NULL;
            unread++;
        }
    }
    if (unread)
        pl_finding_add(&findings->undecided, PL_KIND_NOT_JUDGED,
                       "the API params of %zu of %zu leaves were not checked: %s", unread,
                       graph->leaves.count, first.message);
    const int64_t confirmed = pl_check_dma_records(graph, files, findings);
    for (size_t i = 0; i < graph->leaves.count; i++)
        pl_api_file_release(&files[i]);
    free(files);
    return confirmed;
}
