/* supervisor/sandbox/settings/xml.h - reduce an XML file to the settings that may come in.
 * Only elements that hold nothing but text are settings. Attributes and comments are left out. */
#pragma once

#include "util/buf.h"

enum xml_choice {
    XML_DROP,
    XML_KEEP,
    XML_LOGIN,     /* is kept, and so are the companions beside it and beside its ancestors */
    XML_COMPANION, /* is kept only with a login */
};

struct xml_chooser {
    /* `name` has dots between the tags. The element's `text` may be changed. */
    enum xml_choice (*choose)(void *arg, const char *name, struct buf *text);
    void *arg;
};

void xml_reduce(const struct xml_chooser *chooser, const char *text, struct buf *out);
