/* supervisor/sandbox/settings/json.h - read JSON as people save it. */
#pragma once

#include <jansson.h>

/* Takes comments, trailing commas and a byte order mark. NULL if it is no JSON even so. */
json_t *settings_json_read(const char *text);
