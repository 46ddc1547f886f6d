/* policy/texts.h - the policy files that embed.sh compiles into the program. */
#pragma once

#include <stddef.h>

struct policy_text {
    const char *name; /* "builtin/files.policy"; NULL ends the table */
    const char *text;
    size_t length;
};

extern const struct policy_text policy_texts[];

/* The text with this name, or NULL. */
const struct policy_text *policy_text_find(const char *name);
