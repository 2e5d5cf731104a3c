#include "graph/vendor.h"

#include "graph/text/long_form.h"

typedef struct known_pass {
    const char *name;
    pl_properties gains, loses;
    bool only_950;
} known_pass;

/* The main strategy of August 2026, in order. */
static const known_pass passes[] = {
    {"InferTensorFormat"},
    {"RemoveRedundantReshape"},
    {"AutoCast"},
    {"InferMemoryConflict"},
    {"RemoveUndrivenView"},
    {"ExpandFunction", PL_PROP_TILED},
    {"MergeViewAssemble"},
    {"SplitReshape"},
    {"SplitRawTensor"},
    {"SplitLargeFanoutTensor"},
    {"DuplicateOp"},
    {"AssignMemoryType", PL_PROP_MEMORY_TYPES},
    {"InferDiscontinuousInput"},
    {"RemoveRedundantOp"},
    {"InsertOpForViewAssemble"},
    {"ProcessAtomic", PL_PROP_ATOMIC_WRITES | PL_PROP_ZEROING_DETACHED},
    {"GraphPartition", PL_PROP_PARTITIONED},
    {"NBufferMerge"},
    {"L1CopyInReuseMerge"},
    {"ReduceCopyMerge", .only_950 = true},
    {"IntraSubgraphAdapter", PL_PROP_DDR_BOUNDARIES},
    {"GenerateMoveOp", PL_PROP_EXPLICIT_MOVES},
    {"CommonOperationEliminate"},
    {"AxisCombine"},
    {"PadLocalBuffer", PL_PROP_PADDED},
    {"RemoveUnalignedReshape"},
    {"ReplaceTensor", PL_PROP_ALIASED | PL_PROP_RELATIVE_COPIES},
    {"PreGraphProcess", PL_PROP_COMPLETE_COPIES,
     PL_PROP_RELATIVE_COPIES | PL_PROP_ZEROING_DETACHED},
    {"InferDynShape", PL_PROP_VALID_SHAPES},
    {"SubgraphToFunction", PL_PROP_OUTLINED},
    {"InferParamIndex", PL_PROP_LEAF_SYMBOLS},
    {"SrcDstBufferMerge", PL_PROP_SHARED_BUFFERS},
    {"AddAlloc"},
    {"OoOSchedule", PL_PROP_SCHEDULED},
    {"TuneTileOpSeqForVF", .only_950 = true},
    {"RemoveAlloc"},
    {"CopyOutResolve"},
    {"InsertSync", PL_PROP_SYNCHRONISED},
    {"TuneSyncForVF", .only_950 = true},
    {"MixSubgraphSplit", PL_PROP_MIXED_SPLIT, .only_950 = true},
    {"LastUseMark"},
    {"GlobalMemoryReuse", PL_PROP_WORKSPACE},
    {"CodegenPreproc", PL_PROP_CODEGEN_READY},
};

enum { PASS_COUNT = PL_COUNT_OF(passes) };

static bool is_named(pl_pass_place pass, const char *name)
{
    return strcmp(pass.name, name) == 0;
}

static int row_of(const char *name)
{
    if (strcmp(name, "SplitK") == 0)
        name = "ProcessAtomic";
    for (int row = 0; row < PASS_COUNT; row++) {
        if (strcmp(passes[row].name, name) == 0)
            return row;
    }
    return -1;
}

pl_phase pl_phase_of(pl_pass_place pass)
{
    /* Up to release 0.2.0 LoopaxesProc was near the end of the main strategy. */
    if (is_named(pass, "DynAttrToStatic") || (is_named(pass, "LoopaxesProc") && pass.index < 10))
        return PL_PHASE_EXECUTE;
    return is_named(pass, "LoopUnroll") ? PL_PHASE_UNROLL : PL_PHASE_MAIN;
}

const char *pl_phase_strategy(pl_phase phase)
{
    return phase == PL_PHASE_MAIN
               ? NULL
               : pl_intern(phase == PL_PHASE_UNROLL ? "FunctionUnroll" : "ExecuteGraph");
}

static int index_of(const pl_pipeline *pipeline, const char *name)
{
    for (size_t i = 0; i < pipeline->count; i++) {
        if (is_named(pipeline->at[i], name))
            return pipeline->at[i].index;
    }
    return -1;
}

static int index_on_a2(int row)
{
    int index = 0;
    for (int i = 0; i < row; i++)
        index += !passes[i].only_950;
    return index;
}

/* A partial dump may show none of the 950's own passes, but they shift the numbers of the rest. */
static bool is_950(const pl_pipeline *pipeline)
{
    bool shifted = false, explained_otherwise = false;
    for (size_t i = 0; i < pipeline->count; i++) {
        pl_pass_place pass = pipeline->at[i];
        int row = row_of(pass.name);
        if (pl_starts_with(pass.name, "Tune") ? row >= 0 : is_named(pass, "LoopaxesProc"))
            return true;
        if (pl_phase_of(pass) != PL_PHASE_MAIN)
            continue;
        explained_otherwise |= row != pass.index;
        shifted |= row >= 0 && (passes[row].only_950 || index_on_a2(row) != row);
    }
    return shifted && !explained_otherwise;
}

/* Releases 0.1.x place the workspace straight after scheduling. */
static bool reuses_memory_early(const pl_pipeline *pipeline)
{
    int reuse = index_of(pipeline, "GlobalMemoryReuse"), sync = index_of(pipeline, "InsertSync");
    return reuse >= 0 && reuse < (sync >= 0 ? sync : index_on_a2(row_of("CopyOutResolve")));
}

/* After the first `count` rows of the table. */
static pl_stage stage_after(const pl_pipeline *pipeline, int count)
{
    pl_stage stage = {true, 0, is_950(pipeline) ? &pl_platform_950 : &pl_platform_a2};
    for (int row = 0; row < count; row++) {
        if (!passes[row].only_950 || stage.platform == &pl_platform_950)
            stage.properties = (stage.properties | passes[row].gains) & ~passes[row].loses;
    }
    return stage;
}

static pl_stage stage_of_row(const pl_pipeline *pipeline, int row, pl_side side)
{
    int scheduled = row_of("OoOSchedule") + 1;
    bool early = row >= scheduled && reuses_memory_early(pipeline);
    bool at_reuse = passes[row].gains == PL_PROP_WORKSPACE;
    pl_stage stage =
        stage_after(pipeline, early && at_reuse ? scheduled : row + (side == PL_AFTER));
    if (early && !(at_reuse && side == PL_BEFORE))
        stage.properties |= PL_PROP_WORKSPACE;
    return stage;
}

pl_stage pl_stage_at(const pl_pipeline *pipeline, pl_pass_place pass, pl_side side)
{
    pl_phase phase = pl_phase_of(pass);
    if (phase != PL_PHASE_MAIN)
        return stage_after(pipeline, phase == PL_PHASE_UNROLL ? 0 : PASS_COUNT);
    if (row_of(pass.name) >= 0)
        return stage_of_row(pipeline, row_of(pass.name), side);
    /* Passes that were not dumped may lie between it and the nearest known one. */
    for (int step = -1; step <= 1; step += 2) {
        bool listed = true;
        for (int index = pass.index + step; listed; index += step) {
            listed = false;
            for (size_t i = 0; i < pipeline->count; i++) {
                pl_pass_place other = pipeline->at[i];
                if (other.index != index || pl_phase_of(other) != PL_PHASE_MAIN)
                    continue;
                if (row_of(other.name) >= 0)
                    return stage_of_row(pipeline, row_of(other.name),
                                        step < 0 ? PL_AFTER : PL_BEFORE);
                listed = true;
            }
        }
    }
    pl_stage stage = stage_after(pipeline, 0);
    stage.known = false;
    return stage;
}

pl_stage pl_stage_of_file(const pl_pipeline *pipeline, const char *name)
{
    static const struct {
        const char *start, *pass;
        pl_side side;
    } files[] = {
        {"Begin_TileGraph", "ExpandFunction", PL_AFTER},
        {"End_TileGraph", "SubgraphToFunction", PL_BEFORE},
        {"Begin_BlockGraph", "SubgraphToFunction", PL_AFTER},
        {"End_BlockGraph", "CodegenPreproc", PL_AFTER},
        {"program.json", "CodegenPreproc", PL_AFTER},
    };
    for (size_t i = 0; i < PL_COUNT_OF(files); i++) {
        if (pl_starts_with(name, files[i].start))
            return stage_of_row(pipeline, row_of(files[i].pass), files[i].side);
    }
    pl_stage stage = stage_after(pipeline, 0);
    stage.known = false;
    return stage;
}

/* The last pass whose work is plain to see in an op. */
static const char *latest_sign(const pl_function *function, const pl_op *op)
{
    const pl_tensor *result = op->output_count ? op->outputs[0] : NULL;
    if (function->level == PL_LEVEL_TENSOR)
        return "InferTensorFormat";
    if (pl_op_has_trait(op, PL_SYNCS))
        return "InsertSync";
    if (result && result->mem_range.end > 0)
        return "OoOSchedule";
    if (function->level != PL_LEVEL_TILE)
        return "SubgraphToFunction";
    if (result && result->mem_id >= 0)
        return "PreGraphProcess";
    if (op->subgraph >= 0)
        return "GraphPartition";
    return result && pl_memory_is_on_chip(result->memory) && !pl_op_in_family(op, PL_FAMILY_READ)
               ? "AssignMemoryType"
               : "ExpandFunction";
}

static pl_properties properties_shown(const pl_graph *graph)
{
    int row = 0;
    for (size_t i = 0; i < pl_graph_part_count(graph); i++) {
        const pl_function *function = pl_graph_part(graph, i);
        const char *previous = NULL;
        PL_EACH_OP (op, function) {
            const char *sign = latest_sign(function, op);
            if (sign != previous)
                row = PL_MAX(row, row_of(sign));
            previous = sign;
        }
    }
    return stage_after(&(pl_pipeline){0}, row + 1).properties;
}

/* The text lists one raw tensor for each buffer, and not those that are laid over it. */
static bool hides_aliases(const pl_graph *graph)
{
    for (size_t i = 0; i < pl_graph_part_count(graph); i++) {
        PL_EACH_OP (op, pl_graph_part(graph, i)) {
            bool reinterprets =
                pl_op_in_family(op, PL_FAMILY_RESHAPE) || op->opcode == PL_OP_VIEW_TYPE;
            if (reinterprets && op->input_count && op->output_count &&
                pl_raw_buffer(op->inputs[0]->raw) == pl_raw_buffer(op->outputs[0]->raw))
                return true;
        }
    }
    return false;
}

/* What a verdict on this graph needs, and only a vendor's JSON would have. */
static const char *missing_from_text(const pl_graph *graph)
{
    if (pl_graph_has(graph, PL_PROP_SHARED_BUFFERS))
        return "allocations and addresses";
    /* Up to release 0.2.0, padding grows the shape itself. */
    if (pl_graph_has(graph, PL_PROP_PADDED) &&
        pl_attrs_flag(pl_graph_entry(graph)->extra, PL_KEY_SPACED))
        return "the shapes from before padding";
    return hides_aliases(graph) ? "the shapes of reshaped buffers" : NULL;
}

void pl_stage_apply(pl_stage stage, bool from_text, pl_graph *graph)
{
    graph->platform = *stage.platform;
    graph->properties = stage.known ? stage.properties : properties_shown(graph);
    const char *missing = from_text ? missing_from_text(graph) : NULL;
    if (!stage.known && pl_graph_has(graph, PL_PROP_MEMORY_TYPES))
        graph->lacks = pl_intern("the name of this file does not tell which passes have run");
    else if (missing)
        graph->lacks =
            pl_intern_format("only PyPTO's JSON holds %s, and this is its text", missing);
}
