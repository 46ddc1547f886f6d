/* What each key after the prefix does. The table also feeds the pane and the help. */
#include "tui/live/ui.h"

static const char gone[] = "Not answered: it is no longer open";

void command_answer(struct tui *tui, struct answer answer)
{
    view_open(tui, NULL);
    if (!queue_find(&tui->queue, tui->aim.id)) {
        frame_flash(tui, gone);
        return;
    }
    answer.by = BY_PERSON;
    queue_answering(&tui->queue, tui->aim.id);
    tui->flash_until_ms = 0;
    tui->hooks.answer(tui->hooks.arg, tui->aim.id, &answer);
}

static struct answer drafted(const struct tui *tui, enum decision_result result,
                             enum remember remember)
{
    const struct question *question = queue_find(&tui->queue, tui->aim.id);
    return (struct answer){
        .result = result, .remember = remember, .suggestion = question->default_suggestion};
}

static void allow_once(struct tui *tui)
{
    command_answer(tui, drafted(tui, DECISION_ALLOW, REMEMBER_NOT));
}

static void allow_for_session(struct tui *tui)
{
    command_answer(tui, drafted(tui, DECISION_ALLOW, REMEMBER_SESSION));
}

static void allow_always(struct tui *tui)
{
    tui->draft = drafted(tui, DECISION_ALLOW, REMEMBER_PROJECT);
    view_open(tui, &view_rule);
}

static void deny_once(struct tui *tui)
{
    command_answer(tui, drafted(tui, DECISION_DENY, REMEMBER_NOT));
}

static void deny_with_message(struct tui *tui)
{
    tui->draft = drafted(tui, DECISION_DENY, REMEMBER_NOT);
    buf_truncate(&tui->message, 0);
    view_open(tui, &view_message);
}

static void deny_always(struct tui *tui)
{
    tui->draft = drafted(tui, DECISION_DENY, REMEMBER_PROJECT);
    view_open(tui, &view_rule);
}

static void deny_and_kill(struct tui *tui)
{
    command_answer(tui, (struct answer){.result = DECISION_DENY, .kill = true});
}

static void toggle(struct tui *tui, const struct view *view)
{
    view_open(tui, tui->view == view ? NULL : view);
}

static void show_details(struct tui *tui)
{
    if (tui->queue.count)
        toggle(tui, &view_details);
    else
        frame_flash(tui, "No question is waiting");
}

static void next_question(struct tui *tui)
{
    queue_next(&tui->queue);
}

static void show_decisions(struct tui *tui)
{
    decisions_clear(tui);
    tui->selected = 0;
    toggle(tui, &view_decisions);
    if (tui->view)
        tui->hooks.list_decisions(tui->hooks.arg);
}

static void show_scrollback(struct tui *tui)
{
    if (tui->view == &view_scrollback)
        view_open(tui, NULL);
    else
        scrollback_open(tui, &view_scrollback);
}

static void show_search(struct tui *tui)
{
    scrollback_open(tui, &view_search);
}

static void show_help(struct tui *tui)
{
    toggle(tui, &view_help);
}

const struct command commands[] = {
    {'y', true, RANK_VITAL, "y", "allow", "allow, for this command", allow_once},
    {'s', true, RANK_COMMON, "s", "session", "allow for this session, in the scope shown",
     allow_for_session},
    {'a', true, RANK_COMMON, "a", "always", "always allow in this project: choose the rule",
     allow_always},
    {'n', true, RANK_VITAL, "n", "deny", "deny, for this command", deny_once},
    {'m', true, RANK_HELP_ONLY, "m", NULL, "deny with a message to the agent", deny_with_message},
    {'d', true, RANK_HELP_ONLY, "d", NULL, "always deny in this project: choose the rule",
     deny_always},
    {'k', true, RANK_HELP_ONLY, "k", NULL, "deny and kill the command", deny_and_kill},
    {'i', false, RANK_USEFUL, "i", "details", "details: full command, process chain, files",
     show_details},
    {KEYS_TAB, false, RANK_HELP_ONLY, "Tab", NULL, "next question", next_question},
    {'h', false, RANK_HELP_ONLY, "h", NULL, "decisions so far; forget one", show_decisions},
    {'p', false, RANK_HELP_ONLY, "p", NULL, "ports: publish one on this machine", ports_open},
    {'[', false, RANK_HELP_ONLY, "[", NULL, "scrollback", show_scrollback},
    {'/', false, RANK_HELP_ONLY, "/", NULL, "search the scrollback", show_search},
    {'u', false, RANK_HELP_ONLY, "u", NULL, "show the last link whole, to copy it", links_open},
    {'?', false, RANK_VITAL, "?", "help", "this help", show_help},
};
const size_t command_count = COUNT(commands);

static const char *obstacle(const struct tui *tui)
{
    if (!tui->aim.id)
        return "No question was on screen to answer";
    if (!queue_find(&tui->queue, tui->aim.id))
        return gone;
    return tui->aim.too_soon ? "Ignored: the question had just changed" : NULL;
}

void command_run(struct tui *tui, uint32_t key)
{
    for (const struct command *c = commands; c < commands + command_count; c++) {
        if (c->key != key)
            continue;
        if (c->answers && obstacle(tui))
            frame_flash(tui, obstacle(tui));
        else
            c->run(tui);
        return;
    }
    if (key != KEYS_ESCAPE) {
        OWNED char *text = xasprintf("No such command; try %s ?", tui->prefix_name);
        frame_flash(tui, text);
    }
}
