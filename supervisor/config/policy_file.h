/* supervisor/config/policy_file.h - the size limit for every file of policy lines. */
#pragma once

#include <errno.h>

#include "util/err.h"

#define POLICY_FILE_MAX_MIB 1
#define POLICY_FILE_MAX ((size_t)POLICY_FILE_MAX_MIB << 20)

/* Explain, from errno, why the file could not be read. Returns false. */
static inline bool policy_file_error(const char *path, struct err *e)
{
    if (errno == EFBIG)
        return err_set(e, 0, "the policy file %s is larger than the limit of %d MiB", path,
                       POLICY_FILE_MAX_MIB);
    return err_set(e, errno, "read the policy file %s", path);
}
