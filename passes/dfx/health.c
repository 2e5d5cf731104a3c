#include "dfx/health.h"

#include "ir/metrics.h"

#include <cjson/cJSON.h>

const char *pl_health_suffix(const pl_graph *graph)
{
    if (graph->root)
        return "_ExecuteGraph_Health_Report.json";
    return pl_graph_has(graph, PL_PROP_TILED) ? "_TileGraphHealthReport.json"
                                              : "_TensorGraphHealthReport.json";
}

static void add_count(cJSON *object, const char *key, int64_t count)
{
    cJSON_AddNumberToObject(object, key, (double)count);
}

static void add_maximum(cJSON *report, const char *key, const char *holder_key, pl_maximum maximum)
{
    add_count(report, key, maximum.value);
    cJSON *holders = cJSON_AddArrayToObject(report, holder_key);
    if (maximum.value > 0)
        cJSON_AddItemToArray(holders, cJSON_CreateNumber((double)maximum.magic));
}

static void add_memories(cJSON *report, const pl_graph *graph, const pl_metrics *metrics)
{
    cJSON *peaks = cJSON_AddObjectToObject(report, "peakMemoryBytes");
    cJSON *capacities = cJSON_AddObjectToObject(report, "memoryCapacityBytes");
    for (pl_memory memory = 0; memory <= PL_MEM_UNKNOWN; memory++) {
        if (!metrics->peak_bytes[memory])
            continue;
        add_count(peaks, pl_memory_name(memory), metrics->peak_bytes[memory]);
        if (graph->platform.capacity[memory])
            add_count(capacities, pl_memory_name(memory), graph->platform.capacity[memory]);
    }
}

void pl_health_print(pl_text *text, const pl_graph *graph)
{
    pl_metrics metrics = pl_graph_measure(graph);
    cJSON *report = cJSON_CreateObject();
    add_count(report, "totalOpCount", metrics.ops);
    add_count(report, "totalTensorCount", metrics.tensors);
    if (graph->root)
        add_count(report, "uniqueSubgraphTypes", (int64_t)graph->leaves.count);
    add_count(report, "maxDepth", metrics.depth);
    add_count(report, "maxWidth", metrics.width);
    add_maximum(report, "maxFanin", "maxFaninOps", metrics.fan_in);
    add_maximum(report, "maxFanout", "maxFanoutOps", metrics.fan_out);
    add_maximum(report, "maxproducerCount", "maxproducerTensors", metrics.producers);
    add_maximum(report, "maxConsumerCount", "maxConsumerTensors", metrics.consumers);
    add_memories(report, graph, &metrics);
    add_count(report, "copiedBytes", metrics.copied_bytes);
    add_count(report, "spillCount", metrics.spills);
    add_count(report, "spilledBytes", metrics.spilled_bytes);
    add_count(report, "totalCycles", metrics.cycles);
    char *printed = pl_must_have(cJSON_Print(report));
    pl_text_printf(text, "%s\n", printed);
    cJSON_free(printed);
    cJSON_Delete(report);
}
