/* supervisor/cli/print/paging.h - long output on a terminal: the person's pager, and colour.
 * Promises: the pager starts in /, and is not looked for in the workspace. */
#pragma once

#include "supervisor/config/project.h"

/* If stdout is a terminal, send it through $PAGER, or else through less, until paging_end. Returns
 * whether the output is to have colour. With `paged` false, it does nothing but that. */
bool paging_begin(const struct project *project, bool paged);
/* Wait until the person has left the pager. */
void paging_end(void);
