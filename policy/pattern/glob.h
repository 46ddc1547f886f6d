/* policy/pattern/glob.h - wildcard patterns, in which a backslash makes the next byte literal.
 * Matching allocates nothing and takes polynomial time. */
#pragma once

#include "util/buf.h"
#include "util/err.h"
#include "util/strv.h"

#define GLOB_SPECIALS "*?{},|!\\"
#define GLOB_CHOICES_MAX 256

/* Append the byte so that it matches only itself. */
void glob_add_literal(struct buf *pattern, char byte);
char *glob_escape(const char *text);
char *glob_unescape(const char *pattern);
bool glob_has_wildcard(const char *pattern);

/* Split the pattern at each |, and add one pattern for each choice in {a,b}. */
MUST_USE bool glob_alternatives(const char *pattern, struct strv *choices, struct err *e);

/* These take patterns from glob_alternatives. In a path only ** crosses a slash; in a word * does
 * too. */
bool glob_match_path(const char *pattern, const char *path);
bool glob_match_word(const char *pattern, const char *word);
bool glob_match_any(const struct strv *choices, const char *word);
