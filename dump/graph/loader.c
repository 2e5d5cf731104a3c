/* Files are known by a hash of their bytes. The cache keeps what callers hold, and a bounded amount
 * of what they have let go. */
#include "graph/loader.h"

#include "graph/schema.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

/* Two snapshots of a large kernel. */
enum { IDLE_BYTES = 64 << 20 };

typedef struct cached {
    uint64_t key, last_use;
    bool ready;
    size_t bytes;
    pl_snapshot snapshot;
} cached;

struct pl_loader {
    pl_constant_store *constants;
    pthread_mutex_t lock;
    pthread_cond_t parsed;
    pl_map file_by_inode, cached_by_key;
    PL_VEC(cached *) cache;
    uint64_t clock;
    size_t bytes_since_trim;
};

pl_loader *pl_loader_new(const char *folder)
{
    pl_loader *loader = PL_NEW(pl_loader, 1);
    loader->constants = pl_constant_store_new(folder);
    pthread_mutex_init(&loader->lock, NULL);
    pthread_cond_init(&loader->parsed, NULL);
    return loader;
}

static void drop(pl_loader *loader, cached *entry)
{
    pl_map_put(&loader->cached_by_key, entry->key, NULL);
    pl_snapshot_release(&entry->snapshot);
    free(entry);
}

void pl_loader_free(pl_loader *loader)
{
    if (!loader)
        return;
    for (size_t i = 0; i < loader->cache.count; i++)
        drop(loader, loader->cache.at[i]);
    PL_VEC_FREE(&loader->cache);
    pl_map_release(&loader->cached_by_key);
    pl_map_release(&loader->file_by_inode);
    pl_constant_store_free(loader->constants);
    pthread_cond_destroy(&loader->parsed);
    pthread_mutex_destroy(&loader->lock);
    free(loader);
}

const char *pl_part_path(const pl_part_files *part)
{
    return part->files[part->files[PL_NOTATION_JSON].path ? PL_NOTATION_JSON : PL_NOTATION_LONG]
        .path;
}

static bool hash_contents(const char *path, uint64_t *hash)
{
    /* Small enough to stay in the processor's cache between the read and the hash. */
    enum { CHUNK = 1 << 17 };
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    char *chunk = pl_must_have(malloc(CHUNK));
    XXH3_state_t *state = pl_must_have(XXH3_createState());
    XXH3_64bits_reset(state);
    ssize_t got;
    while ((got = read(file, chunk, CHUNK)) > 0)
        XXH3_64bits_update(state, chunk, (size_t)got);
    *hash = XXH3_64bits_digest(state);
    XXH3_freeState(state);
    free(chunk);
    close(file);
    return got == 0;
}

static bool examine(const pl_dump_file *file, struct stat *facts)
{
    return stat(file->path, facts) == 0 && S_ISREG(facts->st_mode) && facts->st_size <= INT32_MAX;
}

static uint64_t inode_of(const struct stat *facts)
{
    return pl_hash_mix(facts->st_dev, facts->st_ino);
}

/* False if the file cannot be read. */
static bool hash_of(pl_loader *loader, pl_dump_file *file, uint64_t *hash)
{
    struct stat facts;
    if (!examine(file, &facts))
        return false;
    pthread_mutex_lock(&loader->lock);
    const pl_dump_file *seen = pl_map_get(&loader->file_by_inode, inode_of(&facts));
    *hash = seen ? seen->hash : 0;
    pthread_mutex_unlock(&loader->lock);
    if (seen)
        return true;
    if (!hash_contents(file->path, hash))
        return false;
    pthread_mutex_lock(&loader->lock);
    file->hash = *hash;
    pl_map_put(&loader->file_by_inode, inode_of(&facts), file);
    pthread_mutex_unlock(&loader->lock);
    return true;
}

static bool counts(const pl_part_files *part, pl_notation notation, bool ours)
{
    return part->files[notation].path &&
           (notation == PL_NOTATION_JSON || !ours || !part->files[PL_NOTATION_JSON].path);
}

static bool key_of(pl_loader *loader, pl_part_files *part, bool ours, uint64_t *key)
{
    *key = part->name.part == PL_PART_LEAF ? (uint64_t)part->name.program_id + 1 : 0;
    for (pl_notation notation = PL_NOTATION_JSON; notation <= PL_NOTATION_LONG; notation++) {
        uint64_t hash = 0;
        if (counts(part, notation, ours) && !hash_of(loader, &part->files[notation], &hash))
            return false;
        *key = pl_hash_mix(*key, hash);
    }
    return true;
}

static pl_status parse_part(pl_loader *loader, const pl_part_files *part, pl_snapshot *out,
                            pl_error *err)
{
    PL_TRY(pl_snapshot_read(pl_part_path(part), loader->constants, out, err));
    if (!out->from_vendor || out->functions.count != 1)
        return PL_OK;
    pl_function *function = out->functions.at[0];
    if (part->name.part == PL_PART_LEAF)
        function->program_id = part->name.program_id;
    const char *twin = part->files[PL_NOTATION_LONG].path;
    pl_status status = PL_OK;
    if (twin && out->notation == PL_NOTATION_JSON)
        status = pl_function_complete_from_twin(function, twin, err);
    if (status != PL_OK)
        pl_snapshot_release(out);
    return status;
}

static bool is_idle(const cached *entry)
{
    for (size_t i = 0; i < entry->snapshot.functions.count; i++) {
        if (entry->snapshot.functions.at[i]->references > 1)
            return false;
    }
    return true;
}

static int latest_first(const void *a, const void *b)
{
    return PL_COMPARE((*(cached *const *)b)->last_use, (*(cached *const *)a)->last_use);
}

static void trim(pl_loader *loader)
{
    PL_SORT(&loader->cache, latest_first);
    size_t kept = 0, idle_bytes = 0;
    for (size_t i = 0; i < loader->cache.count; i++) {
        cached *entry = loader->cache.at[i];
        /* The latest one stays whatever its size, as the next pass starts from it. */
        bool idle = i > 0 && is_idle(entry);
        idle_bytes += idle ? entry->bytes : 0;
        if (idle && idle_bytes > IDLE_BYTES)
            drop(loader, entry);
        else
            loader->cache.at[kept++] = entry;
    }
    loader->cache.count = kept;
    loader->bytes_since_trim = 0;
}

static void share(pl_loader *loader, cached *entry, pl_snapshot *out)
{
    entry->last_use = ++loader->clock;
    *out = entry->snapshot;
    out->functions = (pl_function_list){0};
    for (size_t i = 0; i < entry->snapshot.functions.count; i++)
        PL_PUSH(&out->functions, pl_function_share(entry->snapshot.functions.at[i]));
}

/* Either shares the cached snapshot, or gives an entry that the caller must fill or drop. */
static cached *claim(pl_loader *loader, uint64_t key, pl_snapshot *out)
{
    pthread_mutex_lock(&loader->lock);
    cached *entry;
    while ((entry = pl_map_get(&loader->cached_by_key, key)) && !entry->ready)
        pthread_cond_wait(&loader->parsed, &loader->lock);
    if (entry) {
        share(loader, entry, out);
        entry = NULL;
    } else {
        if (loader->bytes_since_trim > IDLE_BYTES / 4)
            trim(loader);
        entry = PL_NEW(cached, 1);
        entry->key = key;
        pl_map_put(&loader->cached_by_key, key, entry);
    }
    pthread_mutex_unlock(&loader->lock);
    return entry;
}

pl_status pl_loader_read(pl_loader *loader, pl_part_files *part, bool ours, pl_snapshot *out,
                         pl_error *err)
{
    uint64_t key;
    *out = (pl_snapshot){0};
    if (!key_of(loader, part, ours, &key))
        return parse_part(loader, part, out, err);
    cached *entry = claim(loader, key, out);
    if (!entry)
        return PL_OK;
    pl_status status = parse_part(loader, part, &entry->snapshot, err);
    for (size_t i = 0; i < entry->snapshot.functions.count; i++)
        entry->bytes += sizeof(pl_function) + entry->snapshot.functions.at[i]->arena.total;
    pthread_mutex_lock(&loader->lock);
    if (status == PL_OK) {
        entry->ready = true;
        loader->bytes_since_trim += entry->bytes;
        PL_PUSH(&loader->cache, entry);
        share(loader, entry, out);
    } else {
        drop(loader, entry);
    }
    pthread_cond_broadcast(&loader->parsed);
    pthread_mutex_unlock(&loader->lock);
    return status;
}

static int by_program_id(const void *left, const void *right)
{
    const pl_file_name *a = &(*(pl_part_files *const *)left)->name;
    const pl_file_name *b = &(*(pl_part_files *const *)right)->name;
    return a->program_id != b->program_id ? PL_COMPARE(a->program_id, b->program_id)
                                          : PL_COMPARE(a->hash, b->hash);
}

static bool has_neighbours(const pl_moment_files *moment)
{
    return moment->leaf_by_hash && moment->leaf_by_hash->count > moment->leaves.count;
}

/* The moment's own leaves, and then those that its ROOT borrows from other functions. */
static pl_part_list leaves_of(const pl_moment_files *moment, const pl_function *root)
{
    pl_part_list leaves = {0};
    pl_map listed = {0};
    for (size_t i = 0; i < moment->leaves.count; i++) {
        PL_PUSH(&leaves, moment->leaves.at[i]);
        pl_map_put(&listed, moment->leaves.at[i]->name.hash, moment);
    }
    for (const pl_op *op = root && has_neighbours(moment) ? root->first_op : NULL; op;
         op = op->next) {
        pl_part_files *leaf = pl_map_get(moment->leaf_by_hash, op->call.callee);
        if (op->opcode == PL_OP_CALL && leaf && !pl_map_get(&listed, op->call.callee)) {
            PL_PUSH(&leaves, leaf);
            pl_map_put(&listed, op->call.callee, moment);
        }
    }
    PL_SORT(&leaves, by_program_id);
    pl_map_release(&listed);
    return leaves;
}

static pl_status add_leaves(const pl_moment_files *moment, pl_graph *graph, bool *from_text,
                            pl_error *err)
{
    enum { WORTH_THREADS = 8 };
    pl_part_list leaves = leaves_of(moment, graph->root);
    pl_snapshot *snapshots = PL_NEW(pl_snapshot, leaves.count + 1);
#pragma omp parallel for schedule(dynamic) if (leaves.count >= WORTH_THREADS)
    for (size_t i = 0; i < leaves.count; i++)
        (void)pl_loader_read(moment->loader, leaves.at[i], moment->ours, &snapshots[i], NULL);
    pl_status status = PL_OK;
    for (size_t i = 0; i < leaves.count; i++) {
        /* Reading a bad file again here names the first one, whichever thread met it. */
        if (status == PL_OK && !snapshots[i].functions.count)
            status = pl_loader_read(moment->loader, leaves.at[i], moment->ours, &snapshots[i], err);
        if (snapshots[i].functions.count)
            pl_graph_add_leaf(graph, pl_function_share(snapshots[i].functions.at[0]));
        *from_text |= snapshots[i].notation != PL_NOTATION_JSON;
        pl_snapshot_release(&snapshots[i]);
    }
    free(snapshots);
    PL_VEC_FREE(&leaves);
    return status;
}

bool pl_loader_is_ours(const pl_moment_files *moment)
{
    if (moment->ours)
        return true;
    pl_snapshot snapshot;
    pl_part_files *entry = moment->root ? moment->root : moment->main;
    if (pl_loader_read(moment->loader, entry, false, &snapshot, NULL) != PL_OK)
        return false;
    const bool ours = !snapshot.from_vendor;
    pl_snapshot_release(&snapshot);
    return ours;
}

pl_status pl_loader_load(const pl_moment_files *moment, const char *function, pl_graph **out,
                         pl_error *err)
{
    *out = NULL;
    pl_part_files *entry = moment->root ? moment->root : moment->main;
    pl_snapshot snapshot;
    PL_TRY(pl_loader_read(moment->loader, entry, moment->ours, &snapshot, err));
    pl_graph *graph;
    pl_status status = pl_graph_of_snapshot(pl_part_path(entry), &snapshot, function, &graph, err);
    bool from_text = snapshot.notation != PL_NOTATION_JSON;
    pl_snapshot_release(&snapshot);
    PL_TRY(status);
    if (graph->root && !graph->leaves.count &&
        add_leaves(moment, graph, &from_text, err) != PL_OK) {
        pl_graph_free(graph);
        return PL_BAD_INPUT;
    }
    if (snapshot.from_vendor)
        pl_stage_apply(moment->stage, from_text, graph);
    *out = graph;
    return PL_OK;
}

static bool same_part(const pl_moment_files *const moments[2], pl_part_files *const parts[2])
{
    for (pl_notation notation = PL_NOTATION_JSON; notation <= PL_NOTATION_LONG; notation++) {
        bool counted = counts(parts[0], notation, moments[0]->ours);
        if (counted != counts(parts[1], notation, moments[1]->ours))
            return false;
        if (!counted)
            continue;
        pl_dump_file *files[] = {&parts[0]->files[notation], &parts[1]->files[notation]};
        struct stat facts[2];
        uint64_t hashes[2];
        if (!examine(files[0], &facts[0]) || !examine(files[1], &facts[1]) ||
            facts[0].st_size != facts[1].st_size)
            return false;
        if (inode_of(&facts[0]) != inode_of(&facts[1]) &&
            (!hash_of(moments[0]->loader, files[0], &hashes[0]) ||
             !hash_of(moments[1]->loader, files[1], &hashes[1]) || hashes[0] != hashes[1]))
            return false;
    }
    return true;
}

bool pl_loader_same(const pl_moment_files *a, const pl_moment_files *b)
{
    const pl_moment_files *moments[] = {a, b};
    pl_part_files *entries[] = {a->root ? a->root : a->main, b->root ? b->root : b->main};
    if (!a->root != !b->root || !same_part(moments, entries))
        return false;
    if (!a->root)
        return true;
    pl_snapshot root = {0};
    if ((has_neighbours(a) || has_neighbours(b)) &&
        pl_loader_read(a->loader, a->root, a->ours, &root, NULL) != PL_OK)
        return false;
    const pl_function *calls = root.functions.count ? root.functions.at[0] : NULL;
    pl_part_list leaves[] = {leaves_of(a, calls), leaves_of(b, calls)};
    bool same = leaves[0].count == leaves[1].count;
    for (size_t i = 0; same && i < leaves[0].count; i++)
        same = same_part(moments, (pl_part_files *[]){leaves[0].at[i], leaves[1].at[i]});
    PL_VEC_FREE(&leaves[0]);
    PL_VEC_FREE(&leaves[1]);
    pl_snapshot_release(&root);
    return same;
}
