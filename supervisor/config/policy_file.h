/* supervisor/config/policy_file.h - the size limit for every file of policy lines. */
#pragma once

#include <errno.h>

#include "util/err.h"

#define POLICY_FILE_MAX ((size_t)1 << 20)

/* Explain, from errno, why the file could not be read. Returns false. */
static inline bool policy_file_error(const char *path, struct err *e)
{
    if (errno == EFBIG)
        return err_set(e, 0, "the policy file %s is larger than the limit of %zu MiB", path,
                       POLICY_FILE_MAX >> 20);
    return err_set(e, errno, "read the policy file %s", path);
}
