/* supervisor/sandbox/plan/kernelfs.h - file systems whose files are the host's processes, devices
 * and settings. A chroot or an image being built has them mounted inside an ordinary folder. */
#pragma once

#include <sys/statfs.h>

#include "util/base.h"

/* Not devtmpfs, which only the table of mounts tells from tmpfs. */
bool kernelfs_is(const struct statfs *fs);
