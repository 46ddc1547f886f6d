#include "tui/tty/tty.h"

#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <termios.h>

#include "tui/tty/fatal_signals.h"
#include "tui/tty/terminfo.h"
#include "util/fd.h"

static struct {
    SCREEN *screen;
    /* The settings to restore. */
    struct termios cooked;
    struct term_modes modes; /* the modes that the terminal has been given */
    /* Differs from `modes` during tty_mirror, when a fatal signal has to undo both. */
    struct term_modes sending;
    volatile sig_atomic_t entered;
    char leave_screen[128]; /* what endwin would send, which a signal handler cannot call */
} tty;

void tty_send(const char *text)
{
    fd_write_all(STDOUT_FILENO, text, strlen(text));
}

/* Turn off every mode that tty_enter, tty_mirror or a frame may have turned on. Safe in a signal
 * handler. */
static void undo_modes(void)
{
    if (tty.modes.kitty_flags || tty.sending.kitty_flags)
        tty_send("\033[<u");
    if (tty.modes.modify_other_keys || tty.sending.modify_other_keys)
        tty_send("\033[>4m");
    if (tty.modes.cursor_shape || tty.sending.cursor_shape)
        tty_send("\033[0 q");
    if (tty.modes.title[0] || tty.sending.title[0])
        tty_send("\033[23;2t");
    tty_send("\033[?1l\033>\033[?1000l\033[?1002l\033[?1003l\033[?1006l\033[?1004l"
             "\033[?1007h\033[?1007r\033[?2004l\033[?2026l\033[?7h\033[?25h\033[m");
}

/* Runs in a signal handler, which may have interrupted a frame: curses may have left a scroll
 * region or insert mode on. The settings come first, since a write can block. */
static void restore_on_fatal_signal(void)
{
    if (!tty.entered)
        return;
    tty.entered = false;
    tcsetattr(STDIN_FILENO, TCSANOW, &tty.cooked);
    undo_modes();
    tty_send("\033[r\033[4l");
    tty_send(tty.leave_screen);
}

/* Curses installs signal handlers that know nothing of our modes or the event loop, so put the
 * earlier handlers back. */
static bool start_curses(struct err *e)
{
    static const int taken[] = {SIGTSTP, SIGINT, SIGTERM, SIGWINCH};
    struct sigaction before[COUNT(taken)];
    if (!setlocale(LC_CTYPE, "") || !streq(nl_langinfo(CODESET), "UTF-8"))
        setlocale(LC_CTYPE, "C.UTF-8");
    for (size_t i = 0; i < COUNT(taken); i++)
        sigaction(taken[i], NULL, &before[i]);
    bool ok = terminfo_start_curses(&tty.screen, e);
    for (size_t i = 0; i < COUNT(taken); i++)
        sigaction(taken[i], &before[i], NULL);
    return ok;
}

bool tty_open(struct err *e)
{
    /* In a background job, tcdrain stops the process until `fg`. Settings read before then would be
     * those of the shell's line editor. */
    tcdrain(STDIN_FILENO);
    if (tcgetattr(STDIN_FILENO, &tty.cooked) < 0)
        return err_set(e, errno, "read the terminal's settings");
    if (!start_curses(e))
        return false;
    const char *leave = tigetstr("rmcup");
    snprintf(tty.leave_screen, sizeof tty.leave_screen, "%s", leave ? leave : "\033[999H\r\n");
    typeahead(-1);
    idlok(stdscr, TRUE);
    fatal_signals_catch(restore_on_fatal_signal);
    tty_enter();
    return true;
}

bool tty_agent_size(struct winsize *size, struct err *e)
{
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, size) < 0)
        return err_set(e, errno, "read the terminal's size");
    int rows = size->ws_row ? size->ws_row : 24, cols = size->ws_col ? size->ws_col : 80;
    size->ws_row = (unsigned short)term_clamp_size(rows - 1);
    size->ws_col = (unsigned short)term_clamp_size(cols);
    size->ws_ypixel = (unsigned short)(size->ws_ypixel / rows * size->ws_row);
    return true;
}

bool tty_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

bool tty_was_taken(void)
{
    struct termios now;
    return tty_in_background() || (tcgetattr(STDIN_FILENO, &now) == 0 && (now.c_lflag & ISIG));
}

void tty_enter(void)
{
    if (isendwin()) /* the person may have run stty meanwhile */
        tcgetattr(STDIN_FILENO, &tty.cooked);
    struct termios mode = tty.cooked;
    cfmakeraw(&mode);
    tty.modes = tty.sending = (struct term_modes){0};
    tty.entered = true;
    tcsetattr(STDIN_FILENO, TCSANOW, &mode);
    def_prog_mode();
    clearok(curscr, TRUE);
    refresh();
    /* Turn autowrap off, so that a character wider than expected cannot spill into our own rows.
     * Turn bracketed paste on, so that pasted text is never taken for keys. Save and turn off
     * alternate scroll, with which the wheel would type arrow keys at an agent that draws
     * inline. */
    tty_send("\033[?7l\033[?2004h\033[?1007s\033[?1007l");
}

void tty_leave(void)
{
    if (!tty.entered)
        return;
    undo_modes();
    endwin();
    tcsetattr(STDIN_FILENO, TCSANOW, &tty.cooked);
    tty.entered = false;
}

void tty_close(void)
{
    tty_leave();
    fatal_signals_release();
    delscreen(TAKE(tty.screen));
}

static void add_private_mode(struct buf *out, int number, bool was, bool is)
{
    if (was != is)
        buf_printf(out, "\033[?%d%c", number, is ? 'h' : 'l');
}

static void add_keyboard(struct buf *out, const struct term_modes *was, const struct term_modes *is)
{
    add_private_mode(out, 1, was->app_cursor, is->app_cursor);
    if (was->app_keypad != is->app_keypad)
        buf_puts(out, is->app_keypad ? "\033=" : "\033>");
    if (was->modify_other_keys != is->modify_other_keys)
        buf_printf(out, "\033[>4;%dm", is->modify_other_keys);
    if (was->kitty_flags != is->kitty_flags && was->kitty_flags)
        buf_puts(out, "\033[<u");
    if (was->kitty_flags != is->kitty_flags && is->kitty_flags)
        buf_printf(out, "\033[>%du", is->kitty_flags);
}

void tty_mirror(const struct term_modes *modes)
{
    const struct term_modes *was = &tty.modes;
    OWNED_BUF out = {0};
    add_keyboard(&out, was, modes);
    if (was->mouse != modes->mouse) {
        add_private_mode(&out, was->mouse, was->mouse, false);
        add_private_mode(&out, modes->mouse, false, modes->mouse);
        add_private_mode(&out, 1006, was->mouse, modes->mouse);
    }
    add_private_mode(&out, 1004, was->focus, modes->focus);
    add_private_mode(&out, 1007, was->alt_scroll, modes->alt_scroll);
    if (was->cursor_shape != modes->cursor_shape)
        buf_printf(&out, "\033[%d q", modes->cursor_shape);
    if (!streq(was->title, modes->title)) {
        if (!was->title[0])
            buf_puts(&out, "\033[22;2t");
        if (modes->title[0])
            buf_printf(&out, "\033]2;%s\a", modes->title);
        else
            buf_puts(&out, "\033[23;2t");
    }
    tty.sending = *modes;
    tty_send(buf_str(&out));
    tty.modes = *modes;
}

void tty_mark_waiting(struct term_modes *modes)
{
    OWNED char *title = xasprintf("[waiting] %s", *modes->title ? modes->title : "agentsup");
    size_t length = strnlen(title, sizeof modes->title - 1);
    while ((title[length] & 0xc0) == 0x80) /* cut between two characters */
        length--;
    *(char *)mempcpy(modes->title, title, length) = '\0';
}

void tty_probe(void)
{
    /* Every terminal answers the last query (DA1), and replies come in order. */
    tty_send("\033]10;?\033\\\033]11;?\033\\\033[?u\033[c");
}

/* Parse "RRRR/GGGG/BBBB", with one to four digits in each part. Returns 0 for anything else. */
static uint32_t parse_colour(const char *text)
{
    uint32_t colour = 0;
    for (int i = 0; i < 3; i++) {
        size_t digits = strspn(text, "0123456789abcdefABCDEF");
        if (digits < 1 || digits > 4 || (i < 2 && text[digits] != '/'))
            return 0;
        unsigned long value = strtoul(text, NULL, 16) * 255 / ((1UL << 4 * digits) - 1);
        colour = colour << 8 | (value & 255);
        text += digits + 1;
    }
    return COLOUR_RGB | colour;
}

bool tty_take_reply(const char *bytes, size_t count, struct term_host *host)
{
    OWNED char *text = xstrndup(bytes, count);
    if (starts_with(text, "\033]10;rgb:"))
        host->fg = parse_colour(strchr(text, ':') + 1);
    else if (starts_with(text, "\033]11;rgb:"))
        host->bg = parse_colour(strchr(text, ':') + 1);
    else if (starts_with(text, "\033[?") && ends_with(text, "u"))
        host->kitty_keyboard = true;
    return starts_with(text, "\033[?") && ends_with(text, "c");
}
