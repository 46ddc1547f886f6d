#include "supervisor/gate/broker/set_id.h"

#include <fcntl.h>

#define SET_ID ((mode_t)(S_ISUID | S_ISGID))

mode_t set_id_drop(struct context *context, const struct resolved_path *file, mode_t mode)
{
    if (file->zone != ZONE_GATED || !(mode & SET_ID))
        return mode;
    if (notice_is_new(context, NOTICE_SET_ID))
        approvals_notify(
            context->approvals,
            "setuid and setgid bits are dropped from the files that the agent changes");
    return mode & ~SET_ID;
}

/* The kernel clears the bits at a write(2), but not at a write through a mapping. */
int set_id_before_write(struct context *context, const struct resolved_path *file, int fd,
                        int flags)
{
    mode_t mode = file->st.stx_mode & ALLPERMS;
    mode_t permitted = resolved_is(file, S_IFREG) ? set_id_drop(context, file, mode) : mode;
    if (permitted == mode || fchmod(fd, permitted) == 0)
        return 0;
    /* The file is another user's. It is harmless if it cannot be mapped, or if it is not
     * executable, which the agent cannot change either. */
    return (flags & O_ACCMODE) == O_WRONLY || !(mode & (S_IXUSR | S_IXGRP | S_IXOTH)) ? 0 : EPERM;
}
