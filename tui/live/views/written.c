/* tui/live/views/written.c - show the content of a file that the person allowed before it
 * existed. */
#include "tui/live/views/views.h"

struct written {
    struct pane_note note;
    char *path;
    uint64_t ticket;
};

static struct written files[8]; /* oldest first */
static size_t count;

static void remove_at(size_t index)
{
    free(files[index].note.summary);
    free(files[index].note.keys);
    free(files[index].note.diff);
    free(files[index].path);
    memmove(files + index, files + index + 1, (--count - index) * sizeof *files);
}

void written_add(const struct screen *s, const char *path, uint64_t ticket, const char *diff)
{
    for (size_t i = count; i-- > 0;)
        if (streq(files[i].path, path) && files[i].ticket == ticket)
            remove_at(i);
    if (count == COUNT(files))
        remove_at(0);
    OWNED char *name = pager_path(path, s->workspace);
    files[count++] = (struct written){
        {" Written, as you allowed ", TAKE(name),
         xasprintf("%s then  r take it back   i details   Esc keep it", s->prefix_name),
         xstrdup(diff)},
        xstrdup(path),
        ticket};
}

const struct pane_note *written_note(void)
{
    return count ? &files[0].note : NULL;
}

bool written_open(struct screen *s)
{
    if (count)
        diff_open(s, "Written, as you allowed", NULL, files[0].note.diff);
    return count;
}

void written_dismiss(struct screen *s)
{
    s->changed |= count > 0;
    if (count)
        remove_at(0);
}

void written_take_back(struct screen *s)
{
    if (!count) {
        screen_flash(s, "No file is shown; go back from the timeline, with t");
        return;
    }
    going_back_open(s, &(struct change_choice){.path = files[0].path, .ticket = files[0].ticket});
    written_dismiss(s);
}
