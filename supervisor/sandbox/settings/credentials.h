/* supervisor/sandbox/settings/credentials.h - recognise a credential in a setting.
 * policy/tables/secrets.table says what counts as one. */
#pragma once

#include "util/buf.h"

#define CREDENTIAL_MASK "left-out-by-agentsup"

/* By its value, or by its name unless the value only names a variable. */
bool credential_is_setting(const char *name, const char *value);
/* Whether some setting in a line of any format is one. A flag, or a word before = or :, is taken as
 * the name of the word after it. */
bool credential_is_in_line(const char *line);
/* Whether the line, without its indentation, is a YAML key for a credential on the next lines. */
bool credential_starts_block(const char *line);
/* Whether the text of a script holds a private key, or a word that can only be a credential. */
bool credential_is_in_script(const char *text);
/* Whether a script gives a literal value to a variable or a member with a credential's name. */
bool credential_is_assigned(const char *text);
/* Take the user, the password, a token in the path and any query out of every URL in the text. True
 * if it had any. */
bool credential_strip_urls(struct buf *text);
