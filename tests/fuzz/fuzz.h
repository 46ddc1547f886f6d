/* tests/fuzz/fuzz.h - what every libFuzzer target includes. */
#pragma once

#undef NDEBUG
#include <assert.h>

#include "util/buf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline bool fuzz_same(const struct buf *a, const struct buf *b)
{
    return a->len == b->len && memcmp(buf_str(a), buf_str(b), a->len) == 0;
}
