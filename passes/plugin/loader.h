/* Loads plugins. What they register lasts as long as the process, as their code does. */
#ifndef PL_PLUGIN_LOADER_H
#define PL_PLUGIN_LOADER_H

#include "dfx/pass.h"

/* Part of the message with which a pass fails if it edits after the gate has said no. */
#define PL_GATE_WAS_IGNORED "although loupe_rewrite gave false"

/* Call it before any graph is read. Loading a file again does nothing. */
pl_status pl_plugin_load(const char *path, pl_error *err);
/* The passes of all plugins, ending in NULL. */
const pl_pass *const *pl_plugin_passes(void);

#endif
