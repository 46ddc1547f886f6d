/* supervisor/log/prune.h - the clean-up that runs by itself. */
#pragma once

/* For the end of a run: prune unless that was done within a day. `session` is spared. */
void prune_daily(const char *state_dir, const char *session);
