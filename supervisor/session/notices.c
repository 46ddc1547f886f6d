#include "supervisor/session/notices.h"

#include <fcntl.h>
#include <inttypes.h>

#include "supervisor/sandbox/plan/plan.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/path.h"
#include "util/text.h"

#define FILE_BYTES_MAX (256U << 10) /* past this, the record starts again */

void notices_choose_new(const struct project *project, const struct strv *notices,
                        struct strv *fresh)
{
    if (!notices->count)
        return;
    OWNED char *folder = path_join(project->state_dir, "notices");
    OWNED char *path =
        xasprintf("%s/%016" PRIx64, folder, plan_hash(project->key, strlen(project->key)));
    OWNED_BUF given = {0};
    OWNED_BUF added = {0};
    buf_putc(&given, '\n');
    bool known = fd_read_file(AT_FDCWD, path, 0, FILE_BYTES_MAX, &given);
    for (size_t i = 0; i < notices->count; i++) {
        OWNED char *escaped = text_escaped(notices->items[i]);
        OWNED char *line = xasprintf("\n%s\n", escaped);
        if (known && strstr(given.data, line))
            continue;
        strv_add(fresh, notices->items[i]);
        buf_puts(&added, line + 1);
    }
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (known ? O_APPEND : O_TRUNC);
    OWNED_FD fd = added.len && folders_make(folder) ? open(path, flags, 0600) : -1;
    if (fd >= 0)
        fd_write_all(fd, added.data, added.len);
}
