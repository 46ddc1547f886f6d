/* tui/live/commands.h - what each key after the prefix does. One table drives the keys, the line
 * that lists them in the pane, and the help. */
#pragma once

#include "tui/live/views/screen.h"

/* Run the command for a key that followed the prefix. */
void commands_run(struct screen *s, uint32_t key);
/* The pane's list of keys: as many of them as fit in `width` columns. */
char *commands_summary(const struct screen *s, int width);
