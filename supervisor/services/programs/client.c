/* supervisor/services/programs/client.c - agentsup-client, which git runs in place of ssh, a
 * signer, git-remote-https or a local remote's programs. The name by which it is started says
 * which.
 * Runs in:  the sandbox, with the agent's rights, so nothing depends on what it does. Where the
 *           agent has a login of its own, it runs the real program. */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <netdb.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "supervisor/secrets/client_wire.h"
#include "util/err.h"
#include "util/fd.h"
#include "util/os/packet.h"
#include "util/path.h"
#include "util/text.h"

#define FAILED 128
#define WANTS_LOGIN "agentsup: the server wants a login\n"
#define TEXT_BYTES_MAX (1U << 20)

/* Ends the program unless the service succeeds. Returns its result. */
static char *ask(const char *verb, const struct strv *words)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = CLIENT_SOCKET};
    OWNED_FD sock = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    OWNED char *cwd = getcwd(NULL, 0);
    OWNED_STRV request = {0};
    OWNED_PACKET(reply);
    strv_extend(&request, WORDS(verb, cwd ? cwd : "/"));
    strv_extend(&request, words);
    bool sent = connect(sock, (struct sockaddr *)&address, sizeof address) == 0 &&
                packet_send(sock, &request, (int[]){STDIN_FILENO, STDOUT_FILENO}, 2);
    if (!sent || !packet_receive(sock, &reply)) {
        say("the service that uses the user's keys is busy or has ended");
        _exit(FAILED);
    }
    (void)fputs(packet_word(&reply, 1), stderr);
    int status = (int)strtol(packet_word(&reply, 0), NULL, 10);
    if (status)
        _exit(status);
    return xstrdup(packet_word(&reply, 2));
}

static _Noreturn void become(const char *program, char **argv)
{
    argv[0] = (char *)program;
    execvp(program, argv);
    say("run %s: %s", program, strerror(errno));
    _exit(FAILED);
}

static _Noreturn void go_directly(const char *program, char **argv)
{
    free(ask("direct", &(struct strv){0}));
    become(program, argv);
}

static bool home_has(const char *pattern)
{
    glob_t found = {0};
    bool any = glob(pattern, GLOB_TILDE | GLOB_BRACE, NULL, &found) == 0;
    globfree(&found);
    return any;
}

static int stream(const char *url, const char *service)
{
    const char *protocol = getenv("GIT_PROTOCOL");
    free(ask("stream", WORDS(url, service, protocol ? protocol : "")));
    return 0;
}

static char *take_word(const char **at)
{
    char *word = text_take_word(at);
    *at += **at == ' ';
    return word;
}

static int as_ssh(int argc, char **argv)
{
    const char *own = getenv("GIT_SSH");
    if (own || getenv("SSH_AUTH_SOCK") || home_has("~/.ssh/{config,id_*}"))
        go_directly(own ? own : "ssh", argv);
    const char *port = NULL;
    for (int option; (option = getopt(argc, argv, "+46o:p:")) != -1;)
        port = option == 'p' ? optarg : port;
    const char *host = optind + 1 < argc ? argv[optind] : "", *line = *host ? argv[optind + 1] : "";
    OWNED char *service = take_word(&line);
    OWNED char *path = take_word(&line);
    const char *name = strrchr(host, '@') ? strrchr(host, '@') + 1 : host;
    OWNED char *target =
        xasprintf(strchr(name, ':') ? "%.*s[%s]" : "%.*s%s", (int)(name - host), host, name);
    OWNED char *url =
        port ? xasprintf("ssh://%s:%s%s%s", target, port, *path == '/' ? "" : "/", path)
             : xasprintf("%s:%s", target, path);
    if (!streq(service, "git-lfs-authenticate"))
        return stream(url, *line ? "" : path_base(service));
    OWNED char *operation = take_word(&line);
    OWNED char *reply = ask("lfs", WORDS(url, operation));
    return puts(reply) < 0;
}

/* Run a program with this input, and collect what it prints. Returns its status. */
static int capture(const struct strv *words, const char *input, struct buf *text)
{
    OWNED_STRV argv = {0};
    OWNED_FD in = fd_holding(input);
    OWNED_FD errors = fd_holding("");
    strv_extend(&argv, words);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, in, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);
    pid_t pid;
    int status = -1;
    if (posix_spawnp(&pid, argv.items[0], &files, NULL, argv.items, environ) == 0)
        waitpid(pid, &status, 0);
    posix_spawn_file_actions_destroy(&files);
    return lseek(errors, 0, SEEK_SET) == 0 && fd_read_all(errors, TEXT_BYTES_MAX, text) ? status
                                                                                        : -1;
}

/* An answer about a connection holds for the process that asked, and for its children. So this one
 * asks, and both the trial and the real request have the answer. */
static void connect_once(const char *url)
{
    const char *start = url + strcspn(url, "/");
    start += strspn(start, "/");
    OWNED char *authority = xstrndup(start, strcspn(start, "/"));
    char *port = strrchr(authority, '@') ? strrchr(authority, '@') + 1 : authority;
    const char *host = strsep(&port, ":");
    struct addrinfo *found = NULL, wanted = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    if (getaddrinfo(host, port ? port : "443", &wanted, &found) != 0)
        return;
    OWNED_FD sock = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (sock >= 0)
        (void)connect(sock, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
}

/* Whether the server wants a login that the sandbox lacks. Any other failure ends the program. */
static bool needs_login(const char *real, char **argv)
{
    OWNED_BUF errors = {0};
    connect_once(argv[2]);
    setenv("GIT_ASKPASS", "/run/agentsup/askpass", 1);
    OWNED char *prompt = xstrdup(getenv("GIT_TERMINAL_PROMPT"));
    setenv("GIT_TERMINAL_PROMPT", "0", 1);
    int status = capture(WORDS(real, argv[1], argv[2]), "list\n\n", &errors);
    unsetenv("GIT_ASKPASS");
    setenv("GIT_TERMINAL_PROMPT", prompt ? prompt : "1", 1);
    if (status == 0 || strstr(buf_str(&errors), WANTS_LOGIN))
        return status != 0;
    (void)fputs(buf_str(&errors), stderr);
    _exit(FAILED);
}

/* git-remote-http, which lies beside this program's mount, speaks both protocols. */
static int as_https(int argc, char **argv)
{
    OWNED char *self = realpath("/proc/self/exe", NULL);
    OWNED char *real = path_clean(self ? self : "/", "../git-remote-http");
    OWNED_BUF unused = {0};
    if (argc != 3 || getenv("GIT_ASKPASS"))
        go_directly(real, argv);
    char *inside = ask("route", WORDS(argv[2], ""));
    if (!*inside)
        go_directly(real, argv);
    if (streq(inside, "probe") || home_has("~/.netrc") ||
        capture(WORDS("git", "config", "--get-regexp", "^(credential.*helper|http.*extraheader)$"),
                "", &unused) == 0) {
        free(inside);
        if (!needs_login(real, argv))
            go_directly(real, argv);
        inside = ask("route", WORDS(argv[2], "force"));
    }
    OWNED char *protocols =
        getenv("GIT_ALLOW_PROTOCOL") ? xasprintf("%s:http", getenv("GIT_ALLOW_PROTOCOL")) : NULL;
    if (protocols)
        setenv("GIT_ALLOW_PROTOCOL", protocols, 1);
    argv[2] = inside;
    become(real, argv);
}

static char *sign(const char *program, int input)
{
    OWNED_BUF payload = {0};
    if (!fd_read_all(input, PAYLOAD_BYTES_MAX, &payload) ||
        strlen(buf_str(&payload)) != payload.len) {
        say("only a commit or a tag of up to %u KiB is signed", PAYLOAD_BYTES_MAX >> 10);
        _exit(FAILED);
    }
    return ask("sign", WORDS(program, buf_str(&payload)));
}

/* git runs `ssh-keygen -Y sign -n git -f KEY [-U] FILE`, and reads FILE.sig. */
static int as_ssh_keygen(int argc, char **argv)
{
    OWNED_BUF key = {0};
    if (argc < 8 || !streq(argv[2], "sign") || getenv("SSH_AUTH_SOCK") ||
        (fd_read_file(AT_FDCWD, argv[6], 0, TEXT_BYTES_MAX, &key) &&
         strstr(buf_str(&key), "PRIVATE KEY")))
        become("ssh-keygen", argv);
    OWNED_FD input = open(argv[argc - 1], O_RDONLY | O_CLOEXEC);
    OWNED char *signature = sign("ssh-keygen", input);
    OWNED char *path = xasprintf("%s.sig", argv[argc - 1]);
    OWNED_FD output = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return output >= 0 && fd_write_all(output, signature, strlen(signature)) ? 0 : FAILED;
}

/* git runs `gpg --status-fd=2 -bsau KEY`, and looks for a line of status. */
static int as_gpg(const char *name, int argc, char **argv)
{
    if (argc != 4 || !streq(argv[2], "-bsau") || getenv("GNUPGHOME") ||
        home_has("~/.gnupg/private-keys-v1.d/*"))
        become(name, argv);
    OWNED char *signature = sign(name, STDIN_FILENO);
    (void)fputs("[GNUPG:] BEGIN_SIGNING\n[GNUPG:] SIG_CREATED D\n", stderr);
    return fputs(signature, stdout) < 0;
}

int main(int argc, char **argv)
{
    const char *name = argc ? path_base(argv[0]) : "";
    if (streq(name, "ssh"))
        return as_ssh(argc, argv);
    if (streq(name, "git-remote-https"))
        return as_https(argc, argv);
    if (streq(name, "ssh-keygen"))
        return as_ssh_keygen(argc, argv);
    if (starts_with(name, "gpg"))
        return as_gpg(name, argc, argv);
    if (ends_with(name, "-pack") && argc == 2)
        return stream(argv[1], name);
    (void)fputs(streq(name, "askpass") ? WANTS_LOGIN
                                       : CLIENT_PROGRAM " is started by git, not by hand\n",
                stderr);
    return FAILED;
}
