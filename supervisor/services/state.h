/* supervisor/services/state.h - what the files of this folder share. */
#pragma once

#include <pthread.h>

#include "supervisor/git/git.h"
#include "supervisor/secrets/from_command.h"
#include "supervisor/secrets/wire.h"
#include "supervisor/services/remotes.h"
#include "supervisor/services/services.h"
#include "util/os/packet.h"

enum {
    CALLS_MAX = 48,           /* at once */
    PERSON_SECONDS_MAX = 120, /* for a host program that may wait for a touch or a passphrase */
};

/* A process, told apart from any later one with its number. */
struct process {
    pid_t pid;
    uint64_t started;
};

struct services {
    /* These do not change once the command has started. */
    struct services_config config;
    const struct sandbox *sandbox;
    struct approvals *approvals;
    struct git_settings
        settings; /* the person's, then what remotes_read takes of the repository's */
    struct remotes remotes;
    struct strv gh_hosts;
    bool serves_ssh, serves_https, serves_local, serves_signing;
    struct git *git;

    /* These belong to the main thread. */
    struct event_base *loop;
    struct keys_sockets sockets;
    struct event *first_need[3], *calls;
    struct service_call *running[CALLS_MAX];

    pthread_mutex_t lock;
    struct service_call *waiting; /* asking.c */
    struct held_verdict *held;    /* asking.c */
    struct taken_question *taken; /* taken_questions.c */
    struct kept_login *logins;    /* logins.c */
    struct process *shells;       /* callers.c: their leaders */
    size_t shell_count;
};

/* One call of wire.h, on its own thread. */
struct service_call {
    struct services *services;
    int socket; /* readable if the call has been cancelled */
    struct packet packet;
    pthread_t thread;
    _Atomic bool ended;

    pid_t pid;              /* that wants it, or 0 */
    struct process command; /* the outermost git or gh above that process, or else the process */
    struct strv argv;       /* of the command */
    unsigned side;          /* FACT_SHELL, FACT_STRAY, or 0 if it descends from the agent */
    bool lists_for_push;    /* it is a `git ls-remote` below a `git push`, as git-lfs runs one */

    struct strv results;
    char *refusal; /* a line for the agent */

    /* asking.c, under the lock */
    ticket_t ticket;
    int woken;
    struct answer answer;
    struct service_call *next;
};

static inline const char *call_word(const struct service_call *call, size_t index)
{
    return packet_word(&call->packet, CALL_FIRST + index);
}

/* Sets the refusal, and returns false. */
bool call_refuse(struct service_call *call, const char *format, ...) PRINTF_LIKE(2, 3);

/* asking.c */

/* How long an answer also counts for the same thing. */
enum holding {
    HOLD_NOT,
    HOLD_FOR_COMMAND,
    HOLD_FOR_RUN, /* if a built-in rule asked; a denial holds only for the command */
};

struct asking {
    struct request request;
    struct wording wording;
    bool always; /* ask although a rule allows */
    enum holding holding;
    const char *thing;      /* what a held answer is about; by default the request's target */
    const char *wider;      /* another thing whose approval also counts, or NULL */
    const char *suggestion; /* the rule to remember, if not the usual one */
    struct request *parts;  /* if any, rules judge and remember each in the request's place */
    size_t part_count;
};

void asking_add_part(struct asking *asking, const struct request *part);
void asking_free(struct asking *asking);
#define OWNED_ASKING __attribute__((cleanup(asking_free))) struct asking

enum verdict asking_verdict(struct services *services, const struct request *request);
/* Decide, asking the person if need be, and log. On false the call has its refusal. */
MUST_USE bool asking_judge(struct service_call *call, struct asking *asking);
/* False if a rule denies connecting there. *open says whether one allows it; it may be NULL. */
MUST_USE bool asking_may_connect(struct service_call *call, const char *host, uint16_t port,
                                 bool *open);
void asking_forget(struct services *services);

/* callers.c */

/* Fill in `pid`, `command`, `argv` and `side`. */
void callers_identify(struct service_call *call);
struct process callers_process(pid_t pid);
bool callers_is_alive(struct process process);
bool callers_is_below(pid_t pid, struct process above);

/* programs.c */

#define AGENT_CAN_CHANGE                                                                           \
    "the agent can change %.500s; the user can keep that outside the workspace and every rw tree"

/* Why a shell may not run this line of the person's settings, or NULL. The caller frees it. */
char *programs_objection(const struct services *services, const char *line,
                         const char *search_path);
/* Find a program of the host. `configured` is a command line from the person's settings, which a
 * shell reads, or NULL to run argv[0] itself. Call host_command_free after a failure too. */
MUST_USE bool programs_find(struct service_call *call, struct host_command *command,
                            const char *configured, const struct strv *argv);
/* What keeps a program from asking on the terminal, and git from using the workspace. */
void programs_add_variables(struct strv *variables);
/* Run it to its end. `input` and `extra` become its descriptors 0 and 3. */
struct program_run {
    const char *input, *extra;
    struct strv variables;
    struct buf output, errors;
};
MUST_USE bool programs_run(struct service_call *call, const struct host_command *command,
                           struct program_run *run, struct err *e);
void programs_run_free(struct program_run *run);
#define OWNED_RUN __attribute__((cleanup(programs_run_free))) struct program_run
#define OWNED_COMMAND __attribute__((cleanup(host_command_free))) struct host_command
void programs_say_slow(void *arg);

/* git_access.c */

/* Judge a use of the remote for a PURPOSE of wire.h. */
MUST_USE bool git_access_judge(struct service_call *call, const char *url, const char *purpose,
                               const char *files);

/* taken_questions.c */

/* Whether the question about the call's command was left to the services. */
bool taken_questions_has(const struct service_call *call);
void taken_questions_forget(struct services *services);

/* logins.c */

/* Whether the person has a credential helper for this https address. */
bool logins_has_helper(const struct services *services, const struct remote_address *address);
void logins_forget(struct services *services);
/* gh's token for the host becomes a result of the call. */
MUST_USE bool logins_add_gh_token(struct service_call *call, const char *host);

/* setup.c */

/* Add what agentsup-keys needs to know of the services to its configuration. */
void services_describe(const struct services *services, json_t *config);

/* signing.c */

/* The program for this format of signature, by the name that git's default has. */
const char *signing_program(const struct services *services);
/* "NAME <ADDRESS>" for each way in which the person's settings name them. */
void signing_list_identities(const struct services *services, struct strv *identities);

/* The handlers of the calls of wire.h. On false the call has its refusal. */
typedef bool call_handler(struct service_call *call);
call_handler serve_key, serve_login;               /* logins.c */
call_handler serve_request;                        /* requests.c */
call_handler serve_reach, serve_route, serve_push; /* git_access.c */
call_handler serve_direct;                         /* taken_questions.c */
call_handler serve_stream, serve_lfs;              /* streams.c */
call_handler serve_sign;                           /* signing.c */
