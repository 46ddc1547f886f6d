/* supervisor/sandbox/settings/merge.h - bring the host's changes to a settings file into a copy
 * that has been edited inside.
 * Trusts:   no byte of the copy. The caller bounds its size. */
#pragma once

#include "util/buf.h"
#include "util/strv.h"

/* `base` is what the host's file was when it last came in, or "". A setting that has been changed
 * inside keeps that value, and is added to `differing` if the host has another. False if the
 * format, which the name of the file gives, cannot be merged or a text cannot be read. */
MUST_USE bool settings_merge(const char *path, const char *base, const char *host,
                             struct buf *inside, struct strv *differing);
