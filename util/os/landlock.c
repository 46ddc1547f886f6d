#include "util/os/landlock.h"

#include <linux/landlock.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

int landlock_abi(void)
{
    static atomic_int known;
    if (known <= 0)
        known = (int)syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    return known;
}
