/* supervisor/sandbox/settings/credentials.h - recognise a credential in a setting.
 * policy/tables/secrets.table says what counts as one. */
#pragma once

#include "policy/tables/table.h"
#include "util/buf.h"

#define CREDENTIAL_MASK "left-out-by-agentsup"
#define CREDENTIAL_URL_ENDS " \t\r\n\"'<>"

/* Like table_matches() with FNM_EXTMATCH, but without !(...), and in a time that no text can
 * stretch. Of a long text only the start and the end count. `flags` is 0 or FNM_CASEFOLD. */
bool credential_matches(const struct table_row *table, const char *text, int flags);
/* The same for one pattern and `length` bytes. */
bool credential_fits(const char *pattern, const char *text, size_t length, int flags);

/* Whether the whole value is one: by its shape, or by its name unless it only names a variable. */
bool credential_is_setting(const char *name, const char *value);
/* Whether the name is a credential's; with `or_vague`, also if it only has such a word in it. Some
 * names are so only with a value that looks random. */
bool credential_is_named(const char *name, const char *value, bool or_vague);
/* Whether the value is empty, a choice such as "true", or says where a credential is. */
bool credential_is_plain(const char *value);
/* How many letters, digits, _ and - the text begins with. strspn() is slow with so many. */
size_t credential_name_length(const char *text);
/* Whether the text begins with a token of a known issuer. */
bool credential_starts_token(const char *text);
bool credential_looks_random(const char *word);
/* Whether the text could be a word of a sentence, or the name of a branch. */
bool credential_is_word(const char *text);
/* Whether the line, without its indentation, is a YAML key for a credential on the next lines. */
bool credential_starts_block(const char *line);
/* Whether the text of a script holds a private key, or a word that can only be a credential. */
bool credential_is_in_script(const char *text);
/* Whether a script gives a literal value to a variable or a member with a credential's name. */
bool credential_is_assigned(const char *text);
/* Take the user, the password, a token in the path and any query out of every URL in the text. True
 * if it had any. */
bool credential_strip_urls(struct buf *text);
/* Whether a parameter in the text, after a ? or an &, has a value that could be a token. */
bool credential_is_in_query(const char *text);
/* Put `mask` in place of the password of every URL, and with `in_paths` of a token in its path. */
void credential_mask_urls(struct buf *text, const char *mask, bool in_paths);
/* Mask the credentials within the value of the setting `key`: in a command, a header, a URL or a
 * connection string. The rest stays as it is. True if it had any. */
bool credential_mask(const char *key, struct buf *text);
/* Whether credential_mask() would find any. */
bool credential_is_within(const char *key, const char *text);
