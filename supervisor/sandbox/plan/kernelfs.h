/* supervisor/sandbox/plan/kernelfs.h - recognise file systems whose files are the host's
 * processes, devices and settings, such as proc and sysfs. A chroot, or an image that is being
 * built, has them mounted inside an ordinary folder, which may be in the workspace. */
#pragma once

#include <sys/statfs.h>

#include "util/base.h"

/* False for devtmpfs, which statfs cannot tell from tmpfs. */
bool kernelfs_is(const struct statfs *fs);
