#include "judge/echoes.h"

static bool is_one_of(const char *kind, const char *const *kinds)
{
    while (*kinds && strcmp(kind, *kinds) != 0)
        kinds++;
    return *kinds != NULL;
}

/* The interpreter ignores what these are about. */
static const char *const harmless_to_values[] = {PL_KIND_RACE, PL_KIND_FLAG, PL_KIND_WORKSPACE,
                                                 PL_KIND_ALIGNMENT, NULL};
/* A correct pass gets these right whatever graph it is given. */
static const char *const self_contained[] = {PL_KIND_RACE,      PL_KIND_FLAG,    PL_KIND_WORKSPACE,
                                             PL_KIND_ALIGNMENT, PL_KIND_OVERLAP, NULL};

static uint64_t place_of(const pl_finding *fault)
{
    if (!fault->suspect_count)
        return PL_KEY(fault->message);
    const pl_suspect *suspect = &fault->suspects[0];
    return pl_hash_mix(PL_KEY(fault->kind), (uint64_t)suspect->op);
}

pl_novelty pl_echoes_classify(const pl_echoes *echoes, const pl_finding *fault, bool damaged)
{
    if (pl_map_get_index(&echoes->places, place_of(fault)) >= 0)
        return PL_FAULT_IS_KEPT;
    if (pl_map_get_index(&echoes->kinds, PL_KEY(fault->kind)) >= 0)
        return PL_FAULT_MAY_FOLLOW;
    return (damaged || echoes->spoils_values) && !is_one_of(fault->kind, self_contained)
               ? PL_FAULT_MAY_FOLLOW
               : PL_FAULT_IS_NEW;
}

void pl_echoes_remember(pl_echoes *echoes, const pl_finding_list *faults)
{
    pl_echoes_release(echoes);
    for (size_t i = 0; i < faults->count; i++) {
        const pl_finding *fault = &faults->at[i];
        pl_map_put_index(&echoes->kinds, PL_KEY(fault->kind), 0);
        pl_map_put_index(&echoes->places, place_of(fault), 0);
        echoes->any = true;
        echoes->spoils_values |= !is_one_of(fault->kind, harmless_to_values);
    }
}

void pl_echoes_release(pl_echoes *echoes)
{
    pl_map_release(&echoes->kinds);
    pl_map_release(&echoes->places);
    *echoes = (pl_echoes){0};
}
