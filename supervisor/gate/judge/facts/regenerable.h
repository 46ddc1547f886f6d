/* supervisor/gate/judge/facts/regenerable.h - tell the only files that may go without a copy.
 * Such a file is named in the regenerable tables, or is no older than a CACHEDIR.TAG above it that
 * came with its folder, before the run. git does not track it, and the same holds for every name
 * that it had in this run. Gate thread only. */
#pragma once

#include "supervisor/gate/judge/facts/facts.h"

#define REGENERABLE_NEVER UINT64_MAX

/* What has been found out about folders. Make it when the run begins. */
struct regenerable;

/* Each thread needs its own. `other` is one of the same run, or NULL when the run begins. */
struct regenerable *regenerable_new(const struct regenerable *other);
void regenerable_free(struct regenerable *known);

/* From what birth time on a file at `path`, or in a folder there, is output as far as names and
 * tags tell: 0 by a name, the time of a tag, or REGENERABLE_NEVER. */
uint64_t regenerable_since(struct regenerable *known, const struct context *context,
                           const char *path, bool is_folder);
/* Sets *result when it returns JUDGE_ALLOW. */
MUST_USE enum judgement regenerable_test(struct regenerable *known,
                                         const struct fact_source *source,
                                         const struct change *change, bool *result);
/* The same as a later run would see it, which knows no former name. */
MUST_USE enum judgement regenerable_test_as_named(struct regenerable *known,
                                                  const struct fact_source *source,
                                                  const struct change *change, bool *result);
