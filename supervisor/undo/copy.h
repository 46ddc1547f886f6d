/* supervisor/undo/copy.h - the stored copies of files' earlier content.
 * A copy lies in a session's undo folder, and is named by a number that a journal entry gives.
 * Runs in:  the supervisor, on the host. Any thread.
 * Failure:  false or -1, with the cause in errno. No partial copy is left in the folder. */
#pragma once

#include "supervisor/undo/file_state.h"

/* Store the content of the open file `from`. */
MUST_USE bool copy_make(int folder, uint64_t number, int from);
/* Store the file at `path` by making a hard link to it. Fails with ESTALE unless the file is still
 * `id`. The copy is the file itself, so use this only when nothing else can write to the file. */
MUST_USE bool copy_link(int folder, uint64_t number, const char *path, const struct file_id *id);
/* Store a copy that another session has already, by a hard link. */
MUST_USE bool copy_share(int folder, uint64_t number, int from_folder, uint64_t from_number);
/* Open a copy for reading. */
int copy_open(int folder, uint64_t number);
void copy_drop(int folder, uint64_t number);

/* Fill the empty file `to` with the content of `from`, by a reflink if the file system can.
 * Holes stay holes. */
MUST_USE bool copy_content(int from, int to);
/* Whether two open files hold the same bytes. False if either cannot be read. */
bool copy_is_same(int a, int b);
