/* Records of the ops that copy a box: DMA and transposes. Axes that are provably contiguous on both
 * sides are merged. What is left fills the call's own loops, and any more become loops around it.
 */
#include "codegen/records.h"

#include "codegen/element_types.h"
#include "ir/platform.h"
#include "ops/keys.h"

enum { FROM, TO, SIDES };
enum { AXES_IN_CALL = 4, MOST_CONTIGUOUS_AXES = 3 };

typedef struct axis {
    const pl_sym *trips, *stride[SIDES];
} axis;

/* In elements, with the innermost axis first. */
typedef struct walk {
    const pl_tensor *tensor[SIDES];
    const pl_sym *start[SIDES];
    int count;
    axis axes[PL_MAX_RANK + 1];
} walk;

static bool continues(const axis *inner, const axis *outer)
{
    return outer->stride[FROM] == pl_sym_mul(inner->stride[FROM], inner->trips) &&
           outer->stride[TO] == pl_sym_mul(inner->stride[TO], inner->trips);
}

/* A DMA copies runs, so its first axis has stride 1 even if that makes each run one element. */
static walk merge_axes(const pl_recorder *r, const pl_transfer *transfer)
{
    const pl_sym *one = pl_sym_int(1), *strides[SIDES][PL_MAX_RANK];
    walk merged = {{transfer->from.tensor, transfer->to.tensor},
                   {pl_recorder_locate(r, &transfer->from, strides[FROM]),
                    pl_recorder_locate(r, &transfer->to, strides[TO])},
                   .count = 1,
                   .axes = {{one, {one, one}}}};
    for (int k = transfer->extent->count - 1; k >= 0; k--) {
        const axis next = {pl_recorder_lower(r, transfer->extent->at[k]),
                           {strides[FROM][transfer->order->at[k]], strides[TO][k]}};
        axis *last = &merged.axes[merged.count - 1];
        if (next.trips == one)
            continue;
        if (continues(last, &next))
            last->trips = pl_sym_mul(last->trips, next.trips);
        else if (last->trips == one && transfer->reorders)
            *last = next;
        else
            merged.axes[merged.count++] = next;
    }
    return merged;
}

static void record_operands(const pl_recorder *r, const walk *w)
{
    const pl_sym *start[SIDES] = {w->start[FROM], w->start[TO]};
    for (int k = w->count - 1; k >= AXES_IN_CALL; k--) {
        const pl_sym *index =
            pl_sym_name(pl_intern_format(PL_API_LOOP_INDEX "%d", w->count - 1 - k));
        pl_api_add(r->node, PL_API_OUTER_LOOPS, "%s", pl_sym_text(w->axes[k].trips));
        for (int side = FROM; side < SIDES; side++)
            start[side] = pl_sym_add(start[side], pl_sym_mul(index, w->axes[k].stride[side]));
    }
    for (int side = FROM; side < SIDES; side++)
        pl_api_add(r->node, side == FROM ? PL_API_INPUTS : PL_API_OUTPUTS, "%s, offset=%s",
                   pl_record_tensor_name(w->tensor[side]), pl_sym_text(start[side]));
}

static void list_axes(pl_api_node *node, const walk *w, int count, pl_api_field trips,
                      pl_api_field from, pl_api_field to)
{
    for (int k = count - 1; k >= 0; k--) {
        pl_api_add(node, trips, "%s", pl_sym_text(w->axes[k].trips));
        pl_api_add(node, from, "%s", pl_sym_text(w->axes[k].stride[FROM]));
        pl_api_add(node, to, "%s", pl_sym_text(w->axes[k].stride[TO]));
    }
}

static void record_transpose(pl_api_node *node, const walk *w)
{
    const int count = PL_MIN(w->count, AXES_IN_CALL);
    int contiguous = 1;
    while (contiguous < PL_MIN(count, MOST_CONTIGUOUS_AXES) &&
           w->axes[contiguous].stride[TO] ==
               pl_sym_mul(w->axes[contiguous - 1].stride[TO], w->axes[contiguous - 1].trips))
        contiguous++;
    pl_api_add(node, PL_API_NAME, "Transpose");
    pl_api_add(node, PL_API_TEMPLATES, "%d", contiguous);
    pl_api_add(node, PL_API_TEMPLATES, "%d", count);
    pl_api_set_variant(node, PL_API_VARIANT_TRANSPOSE);
    list_axes(node, w, count, PL_API_OUTPUT_DIMS, PL_API_INPUT_STRIDES, PL_API_OUTPUT_STRIDES);
}

/* The library can pack a tile's rows, or start each on a block. For any other pitch there is no
 * mode, and a plain strided copy does it. */
static const char *padding_mode(const walk *w, int side)
{
    const int64_t size = pl_dtype_bytes(w->tensor[side]->raw->dtype, 1);
    int64_t pitch;
    if (w->count > 1 && w->axes[1].stride[side] == w->axes[0].trips)
        return "Compact";
    const bool on_blocks = w->count < 2 || (pl_sym_is_int(w->axes[1].stride[side], &pitch) &&
                                            pitch % PL_BLOCK_BYTES * size % PL_BLOCK_BYTES == 0);
    return on_blocks ? "Normal" : NULL;
}

static void name_dma(pl_api_node *node, const walk *w)
{
    const pl_tensor *from = w->tensor[FROM], *to = w->tensor[TO];
    const bool loads = pl_memory_is_on_chip(to->memory),
               stores = pl_memory_is_on_chip(from->memory);
    const char *mode = loads != stores ? padding_mode(w, loads ? TO : FROM) : NULL;
    const char *name = from->memory == PL_MEM_L0C          ? "Fixpipe"
                       : from->raw->layout == PL_LAYOUT_NZ ? "DataCopyNz2Nd"
                       : loads && stores                   ? "LoadData"
                       : !mode                             ? "DataCopyStrided"
                                                           : NULL;
    pl_api_add(node, PL_API_NAME, "%s", name ? name : "DataCopyPadExtend");
    pl_api_add(node, PL_API_TEMPLATES, "%s", pl_element_type_name(to->raw->dtype));
    if (!name)
        pl_api_add(node, PL_API_TEMPLATES, "AscendC::PaddingMode::%s", mode);
}

/* A tile's gap is left as its pitch less the run, which shows the padding. */
static void record_gap(pl_api_node *node, const walk *w, int side)
{
    const pl_api_field field = side == FROM ? PL_API_SOURCE_GAP : PL_API_TARGET_GAP;
    const pl_sym *run = w->axes[0].trips, *pitch = w->count > 1 ? w->axes[1].stride[side] : run;
    if (w->count > 1 && pl_memory_is_on_chip(w->tensor[side]->memory))
        pl_api_add(node, field, "(%s - %s)", pl_sym_text(pitch), pl_sym_text(run));
    else
        pl_api_add(node, field, "%s", pl_sym_text(pl_sym_sub(pitch, run)));
}

static void record_hardware_loops(pl_api_node *node, const walk *w)
{
    const axis unused = {pl_sym_int(1), {pl_sym_int(0), pl_sym_int(0)}};
    for (int k = 2; w->count > 2 && k < AXES_IN_CALL; k++) {
        const axis *loop = k < w->count ? &w->axes[k] : &unused;
        pl_api_add(node, PL_API_LOOP_SIZES, "static_cast<uint32_t>(%s)", pl_sym_text(loop->trips));
        for (int side = FROM; side < SIDES; side++)
            pl_api_add(node, side == FROM ? PL_API_LOOP_SOURCE_STRIDES : PL_API_LOOP_TARGET_STRIDES,
                       "static_cast<uint64_t>(%s * %d)", pl_sym_text(loop->stride[side]),
                       (int)pl_dtype_bytes(w->tensor[side]->raw->dtype, 1));
    }
}

static void record_dma(const pl_recorder *r, const walk *w)
{
    pl_api_node *node = r->node;
    const bool writes = pl_op_in_family(r->op, PL_FAMILY_WRITE);
    name_dma(node, w);
    pl_api_set_variant(node, PL_API_VARIANT_DMA);
    list_axes(node, w, w->count, PL_API_REPEATS, writes ? PL_API_UB_STRIDES : PL_API_GM_STRIDES,
              writes ? PL_API_GM_STRIDES : PL_API_UB_STRIDES);
    pl_api_add(node, PL_API_BLOCK_COUNT, "%s", w->count > 1 ? pl_sym_text(w->axes[1].trips) : "1");
    pl_api_add(node, PL_API_BLOCK_LENGTH, "%s", pl_sym_text(w->axes[0].trips));
    record_gap(node, w, FROM);
    record_gap(node, w, TO);
    record_hardware_loops(node, w);
    if (writes && pl_attrs_find(r->op->attrs, PL_KEY_ATOMIC_ADD)) {
        pl_api_add(node, PL_API_BEFORE, "SetAtomicAdd();\n");
        pl_api_add(node, PL_API_AFTER, "SetAtomicNone();\n");
    }
}

void pl_record_transfer(const pl_recorder *r, const pl_transfer *transfer)
{
    const walk w = merge_axes(r, transfer);
    record_operands(r, &w);
    if (transfer->reorders)
        record_transpose(r->node, &w);
    else
        record_dma(r, &w);
    if (w.tensor[FROM]->memory == PL_MEM_L0C && w.tensor[FROM]->raw->dtype == PL_INT32 &&
        w.tensor[TO]->raw->dtype == PL_FP16)
        pl_recorder_object(r, "the runtime does not dequantise");
}
