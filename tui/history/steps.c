#include "tui/history/steps.h"

#include "tui/tty/viewer.h"
#include "tui/widgets/diff_view.h"
#include "tui/widgets/timeline.h"

static int page_rows(void)
{
    return MAX(1, canvas_rows() - 2);
}

/* Finish the frame, and wait for a key. It moves *position if it is one for that. False to leave.
 */
static bool take_key(const char *keys, int *position, uint32_t *key)
{
    canvas_bar(canvas_rows() - 1, STYLE_BAR, keys);
    canvas_end(NULL);
    *key = viewer_key(-1);
    *position = MAX(0, MIN(*position + pager_step(*key, page_rows()), PAGER_FAR));
    return *key != 'q' && *key != KEYS_ESCAPE && *key != (KEYS_CTRL | 'c') && *key != VIEWER_GONE;
}

static void show_diff(const char *title, const char *text)
{
    struct diff_view view = {0};
    uint32_t key = 0;
    diff_view_set(&view, text);
    do {
        canvas_begin();
        diff_view_draw(&view, title, page_rows());
    } while (take_key("q back  ↑↓ scroll  Space page", &view.top, &key));
    diff_view_set(&view, NULL);
}

void steps_browse(const struct steps_source *source)
{
    struct timeline timeline = {.workspace = source->workspace};
    uint32_t key = 0;
    timeline_build(&timeline, source->steps, source->questions, &(struct moments){0});
    timeline_select_last_step(&timeline);
    do {
        struct change_choice choice;
        if (key == KEYS_ENTER && timeline_choice(&timeline, &choice)) {
            OWNED char *title = timeline_title(&timeline);
            OWNED char *text = source->compare(source->arg, &choice);
            show_diff(title, text);
        }
        canvas_begin();
        timeline_draw(&timeline, page_rows());
    } while (take_key("q back  ↑↓ select  Enter diff", &timeline.list.selected, &key));
    timeline_free(&timeline);
}
