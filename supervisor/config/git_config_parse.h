/* supervisor/config/git_config_parse.h - split the text of a git config file into its settings.
 * Trusts:   no byte of the text. It does no I/O, so following an include is up to the caller.
 * Promises: of a text that git accepts, the settings that `git config --list` gives, in order.
 *           Of any other text, at least one line is reported as invalid. */
#pragma once

#include <stdbool.h>

/* One setting, or one invalid line. The strings last until the callback returns. */
struct git_setting {
    const char *text; /* as it was written, from the key to the end of its last line */
    /* "section.subsection.key", as git lists it. NULL for a line that git rejects, and for the
     * lines under a header that git rejects. The members below are then NULL or false. */
    const char *name;
    const char *section;    /* in lower case; "" before the first header */
    const char *subsection; /* or NULL. It keeps its case, except in the old [a.b] form */
    const char *key;        /* in lower case */
    const char *value;      /* decoded; NULL for a key without "=", which means true */
    /* Whether the setting is written the way git itself writes one: `key = value` on a single line,
     * under a [section] or [section "subsection"] that has no escapes and a line to itself.
     * Programs and versions of git differ in how they read the other forms, so a caller that judges
     * an untrusted file should count those as risks. */
    bool plain;
};

typedef void git_setting_callback(const struct git_setting *setting, void *arg);

/* Calls `each` for every setting and every invalid line. Unlike git, it goes on after an invalid
 * line. git reads past a NUL byte, so the caller must refuse an untrusted file that holds one. */
void git_config_parse(const char *text, git_setting_callback *each, void *arg);
