/* supervisor/secrets/parse/signed_payload.h - check that a text to be signed is a commit or a tag.
 * Trusts: no byte. */
#pragma once

#include "util/base.h"

/* Returns "commit" or "tag", and sets *signer to the "NAME <ADDRESS>" of its committer or tagger,
 * for the caller to free. NULL for any other text, also one with a header that git would not write.
 */
const char *signed_payload_parse(const char *text, char **signer);
