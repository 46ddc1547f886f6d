/* supervisor/undo/changes/databases.h - treat an SQLite file and its -wal, -shm and -journal as one
 * object. Putting back only some of them, or doing so under a program that has them open, would
 * leave a database that is neither the old one nor the new. */
#pragma once

#include "supervisor/undo/changes/undo_plan.h"

/* Whether the two paths name parts of one database, if they name a database at all. */
bool databases_same(const char *a, const char *b);
/* Skip all parts of each database that cannot be put back whole. `ended_ms` is the time of the
 * journal's last entry. */
void databases_keep_whole(struct undo_plan *plan, bool force, uint64_t ended_ms);
