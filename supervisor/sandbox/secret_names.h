/* supervisor/sandbox/secret_names.h - files whose names suggest that they hold a secret. */
#pragma once

#include "supervisor/sandbox/sandbox.h"

/* On a project's first run, a notice that names such files in the workspace. Otherwise NULL. */
char *secret_names_notice(const struct project *project, const struct sandbox *sandbox);
