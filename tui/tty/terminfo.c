#include "tui/tty/terminfo.h"

#include <term.h>
#include <unistd.h>

#include "util/buf.h"

/* A terminfo string for setaf or setab. Colours below 256 come from the palette, and the rest are
 * RGB. */
#define SET_COLOUR(normal, bright, extended)                                                       \
    "\033[%?%p1%{8}%<%t" normal "%p1%d%e%p1%{16}%<%t" bright "%p1%{8}%-%d%e%p1%{256}%<%t" extended \
    ";5;%p1%d%e" extended                                                                          \
    ";2;%p1%{256}%-%{65536}%/%d;%p1%{256}%-%{256}%/%{255}%&%d;%p1%{255}%&%d%;m"

#define RGB_COLOURS (TERMINFO_RGB_BASE + (1 << 24))

/* An extended section, in hex, that holds just the flag RGB. Without the flag, curses fills in a
 * table of 16 million colours, which takes 450 MB. Its 16-bit words are: one flag, no numbers, no
 * strings, one name, four bytes of names, the flag's value, and the name's offset. "RGB" follows.
 */
static const char rgb_section[] = "010000000000010004000100000052474200";

/* String capabilities to replace, or with NULL to remove, on terminals with at least `from`
 * colours. Curses has no strikethrough, so "prot" (A_PROTECT) is used for it. */
static const struct {
    const char *name, *value;
    int from;
} overrides[] = {
    {"smam", NULL, 0},
    {"rmam", NULL, 0},
    {"rep", NULL, 0},   /* curses would use it on multibyte characters */
    {"initc", NULL, 0}, /* the user's palette is left alone */
    {"oc", NULL, 0},
    {"prot", NULL, 0},
    {"sgr", NULL, 256}, /* sgr would set attributes without using our "prot" */
    {"prot", "\033[9m", 256},
    {"setaf", SET_COLOUR("3", "9", "38"), 256},
    {"setab", SET_COLOUR("4", "10", "48"), 256},
};

/* The number of colours to offer: RGB_COLOURS, 256, or 0 to leave the entry's own few. */
static int colour_depth(void)
{
    const char *claim = getenv("COLORTERM");
    int colours = tigetnum("colors");
    if (colours > 256 ||
        (colours > 0 && claim && (streq(claim, "truecolor") || streq(claim, "24bit"))))
        return RGB_COLOURS;
    return colours == 256 ? 256 : 0;
}

static bool flag_value(const char *name)
{
    return tigetflag(name) > 0 && !streq(name, "am") && !streq(name, "xenl") && !streq(name, "ccc");
}

static int number_value(const char *name, int depth)
{
    if (depth == RGB_COLOURS && streq(name, "colors"))
        return RGB_COLOURS;
    if (depth && streq(name, "pairs"))
        return INT16_MAX;
    return tigetnum(name) < 0 ? -1 : tigetnum(name);
}

static const char *string_value(const char *name, int depth)
{
    const char *value = tigetstr(name);
    for (size_t i = 0; i < COUNT(overrides); i++)
        if (depth >= overrides[i].from && streq(name, overrides[i].name))
            value = overrides[i].value;
    return (intptr_t)value == -1 ? NULL : value;
}

static void add_hex(struct buf *out, int value, int size)
{
    for (unsigned rest = (unsigned)value; size-- > 0; rest >>= 8) {
        buf_putc(out, "0123456789abcdef"[rest >> 4 & 15]);
        buf_putc(out, "0123456789abcdef"[rest & 15]);
    }
}

static void add_hex_string(struct buf *out, const char *text)
{
    do
        add_hex(out, *text, 1);
    while (*text++);
}

/* The loaded entry with our changes, compiled as term(5) describes, in the "hex:" form that the
 * TERMINFO variable accepts. */
static char *private_entry(const char *name)
{
    int depth = colour_depth();
    OWNED_BUF body = {0};
    OWNED_BUF table = {0};
    int flags = 0, numbers = 0, strings = 0;
    add_hex_string(&body, name);
    for (; boolnames[flags]; flags++)
        add_hex(&body, flag_value(boolnames[flags]), 1);
    if (body.len % 4)
        add_hex(&body, 0, 1);
    for (; numnames[numbers]; numbers++)
        add_hex(&body, number_value(numnames[numbers], depth), 4);
    for (; strnames[strings]; strings++) {
        const char *value = string_value(strnames[strings], depth);
        add_hex(&body, value ? (int)table.len / 2 : -1, 2);
        if (value) /* a key's string is left empty, because curses never reads keys */
            add_hex_string(&table, strnames[strings][0] == 'k' ? "" : value);
    }
    const int header[] = {01036,   (int)strlen(name) + 1, flags, numbers,
                          strings, (int)table.len / 2};
    OWNED_BUF head = {0};
    for (size_t i = 0; i < COUNT(header); i++)
        add_hex(&head, header[i], 2);
    if (table.len % 4)
        add_hex(&table, 0, 1);
    if (depth == RGB_COLOURS)
        buf_puts(&table, rgb_section);
    return xasprintf("hex:%s%s%s", buf_str(&head), buf_str(&body), buf_str(&table));
}

static bool load_entry(const char *name)
{
    int status = 0;
    return name && *name && setupterm(name, STDOUT_FILENO, &status) == OK;
}

bool terminfo_start_curses(SCREEN **screen, struct err *e)
{
    static const char private_name[] = "agentsup";
    use_env(FALSE); /* the LINES and COLUMNS variables go stale on a resize */
    use_tioctl(TRUE);
    const char *name = getenv("TERM");
    if (!load_entry(name) && !load_entry(name = "xterm-256color"))
        return err_set(e, 0, "no terminal description for TERM or for %s; install ncurses-base",
                       name);
    bool addressable = tigetstr("cup") != NULL;
    OWNED char *entry = private_entry(private_name);
    del_curterm(cur_term);
    if (!addressable)
        return err_set(e, 0,
                       "a TERM=%s terminal cannot move its cursor; set TERM, or pipe the output "
                       "through cat to run without a screen",
                       name);
    OWNED char *before = xstrdup(getenv("TERMINFO"));
    setenv("TERMINFO", entry, 1);
    *screen = newterm(private_name, stdout, stdin);
    if (before)
        setenv("TERMINFO", before, 1);
    else
        unsetenv("TERMINFO");
    if (!*screen) /* some builds ignore TERMINFO for root */
        *screen = newterm(name, stdout, stdin);
    return *screen || err_set(e, 0, "curses cannot drive a TERM=%s terminal", name);
}
