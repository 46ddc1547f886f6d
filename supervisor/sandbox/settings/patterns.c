/* supervisor/sandbox/settings/patterns.c - match the patterns of the credential tables in bounded
 * time. fnmatch() tries one way after another, which takes seconds on some short texts. Here all
 * ways are followed at once: bit N is set if the pattern so far can match the first N bytes. */
#include <ctype.h>

#include "supervisor/sandbox/settings/credentials.h"

#define MATCHED_MAX 127 /* bytes, so that each place between them has a bit */
#define ASCII_MAX 127

__extension__ typedef unsigned __int128 places;

struct subject {
    places before[ASCII_MAX + 1]; /* where each byte stands; the last is for all other bytes too */
    places end;
};

static void subject_read(struct subject *subject, const char *text, size_t length, int flags)
{
    *subject = (struct subject){.end = 1};
    for (size_t i = 0; i < length; i++, subject->end <<= 1) {
        if (i == MATCHED_MAX / 2 && length > MATCHED_MAX)
            i += length - MATCHED_MAX;
        int byte = isascii(text[i]) ? text[i] : ASCII_MAX;
        subject->before[byte] |= subject->end;
        if (flags && isalpha(byte))
            subject->before[byte ^ ('a' - 'A')] |= subject->end;
    }
}

/* Where the byte, the ? or the [...] at `*pattern` matches. Moves past it. */
static places places_of(const struct subject *subject, const char **pattern)
{
    const char *at = *pattern;
    bool is_set = *at == '[', negated = is_set && at[1] == '!';
    places found = *at == '?' ? subject->end - 1 : 0;
    at += is_set + negated;
    do {
        at += *at == '\\';
        int byte = (unsigned char)*at;
        at += is_set && at[1] == '-' && at[2] != ']' ? 2 : 0;
        for (; byte <= *at; byte++)
            found |= subject->before[byte & ASCII_MAX];
    } while (*++at && is_set && *at != ']');
    *pattern = at + (*at && is_set);
    return negated ? ~found & (subject->end - 1) : found;
}

/* The places to which `*pattern` leads from those in `from`. Moves to its end, or to the | or the )
 * that ends it. Unless `nested`, it stops as soon as there are none. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as a table's pattern nests */
static places follow(const struct subject *subject, const char **pattern, places from, bool nested)
{
    for (char kind; (from || nested) && (kind = **pattern) && kind != '|' && kind != ')';) {
        if ((*pattern)[1] == '(' && strchr("@?*+", kind)) {
            const char *open = *pattern + 1;
            places reached = kind == '?' || kind == '*' ? from : 0;
            do {
                places next = 0;
                for (*pattern = open; *(*pattern)++ != ')';)
                    next |= follow(subject, pattern, from, true);
                from = next & ~reached;
                reached |= next;
            } while (from && (kind == '*' || kind == '+'));
            from = reached;
        } else if (kind == '*') {
            from = (from | -from) & (subject->end | (subject->end - 1));
            ++*pattern;
        } else {
            from = (from & places_of(subject, pattern)) << 1;
        }
    }
    return from;
}

bool credential_fits(const char *pattern, const char *text, size_t length, int flags)
{
    struct subject subject;
    subject_read(&subject, text, length, flags);
    return follow(&subject, &pattern, 1, false) & subject.end;
}

bool credential_matches(const struct table_row *table, const char *text, int flags)
{
    struct subject subject;
    subject_read(&subject, text, strlen(text), flags);
    TABLE_EACH (row, table) {
        const char *pattern = row->cells[0];
        int first = (unsigned char)pattern[*pattern == '*']; /* for speed: most rows fail on it */
        if ((!isalpha(first) || subject.before[first] & (*pattern == '*' ? ~(places)0 : 1)) &&
            follow(&subject, &pattern, 1, false) & subject.end)
            return true;
    }
    return false;
}
