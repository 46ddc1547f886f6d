/* policy/types/request.h - what the agent wants to do, as plain data.
 * Every string is raw bytes from the sandbox: escape it before showing it. */
#pragma once

#include "util/strv.h"

/* The three kinds that are about a file come first, so `kind < KIND_EXEC` tests for those. */
enum kind {
    KIND_DELETE,
    KIND_OVERWRITE,
    KIND_WRITE,
    KIND_EXEC,
    KIND_CONNECT,
    KIND_FETCH, /* this and the later kinds are about the services that use the person's keys */
    KIND_PUSH,
    KIND_SIGN,
    KIND_REQUEST,
    KIND_COUNT,
    KIND_GRANT /* only in the log, and in no rule: the person shared a path with a running sandbox
                */
};

/* In rising strictness. */
enum verdict {
    VERDICT_ALLOW,
    VERDICT_ASK,
    VERDICT_DENY
};

/* What is known about a request. The values are stored in the log. Those in condition_words are
 * `if` words of the same name; `if saved` is the opposite of `if unsaved`. */
enum fact {
    FACT_NEW = 1 << 0,        /* nothing has this name yet */
    FACT_FOLDER = 1 << 1,     /* the name is a folder */
    FACT_EMPTY = 1 << 2,      /* an empty file, a socket or a FIFO */
    FACT_EXECUTABLE = 1 << 3, /* a regular file with an execute bit */
    FACT_OWN = 1 << 4,        /* this run created the file, and replaced nothing with it */
    FACT_YOUNG = 1 << 5,      /* own, and created within the grace time */
    FACT_BACKUP = 1 << 6,     /* renamed aside, and its old name holds a file that this run wrote */
    FACT_UNVERSIONED = 1 << 7, /* in no git repository */
    FACT_IGNORED = 1 << 8,     /* untracked, and ignored by rules that the agent did not write */
    FACT_UNSAVED = 1 << 9,     /* git cannot give this content back */
    FACT_LOCAL = 1 << 10,      /* the name resolves to a loopback or link-local address, so only an
                                * allow rule with exactly this name and port allows it */
    FACT_CHAIN = 1 << 11,      /* only in `known`: `chain` is filled in. Cheaper than git's facts */
    FACT_UNTRACKED =
        1 << 12,         /* git is known to track neither it nor, for a folder, anything in it */
    FACT_TOOL = 1 << 13, /* the caller is an installed development tool */
    FACT_REWRITTEN = 1 << 14, /* all that the file holds was written by this run */
    FACT_FORCED = 1 << 15,    /* a push deletes a ref, or is not proved to keep its commits */
    FACT_LOGIN = 1 << 16, /* a request carries the person's login, and not the key of a `secret` */
    FACT_SHELL = 1 << 17, /* only for the log, so not in FACTS_ALL: it came from `agentsup shell` */
    /* Only an untrusted project file asks about it. policy_decide finds this out for itself, so it
     * is always known, and not in FACTS_ALL. */
    FACT_TIGHTENED = 1 << 18,
    FACT_STRAY = 1 << 19, /* like FACT_SHELL: a service's caller may be a shell's or the agent's */
};

#define FACTS_FROM_GIT (FACT_UNVERSIONED | FACT_IGNORED | FACT_UNSAVED | FACT_UNTRACKED)
/* For a command, FACT_OWN is about the repository or the stash entries that git would work on, and
 * FACT_UNSAVED says that git may lose something. */
#define FACTS_OF_COMMANDS (FACT_OWN | FACT_UNSAVED | FACT_TOOL)
#define FACTS_ALL ((FACT_LOGIN << 1) - 1)

/* An `if` word: the fact that it tests, and whether that fact must hold. */
struct condition {
    const char *name;
    unsigned fact;
    bool holds;
};

extern const struct condition condition_words[16];

/* What the gate found by looking into a file or its folder, which no pattern can tell. Marks are
 * not stored in the log. */
enum mark {
    MARK_HARMLESS = 1 << 0,     /* harmless by its content: built-in protection does not apply */
    MARK_RUNS_ON_HOST = 1 << 1, /* the host would obey the file, though no built-in rule names it */
    MARK_RENAMED = 1 << 2,      /* the change is one half of a rename or a link */
};

/* For a fetch or a push, `path` is the remote's name, or its URL if it has none, `host` is the URL,
 * and `argv` holds the refs: none for an upload of LFS files. To sign, `path` is "commit" or "tag".
 * An HTTP request has `host`, `port`, `path`, and its method as `argv`. */
struct request {
    enum kind kind;
    char *path;        /* files: absolute and resolved. exec: the real program, symlinks resolved */
    char *invoked;     /* exec: the path as it was given to execve */
    struct strv argv;  /* exec */
    char *host;        /* connect: a name in lower case without a last dot, or an address */
    uint16_t port;     /* connect */
    struct strv chain; /* program names: the caller first, the supervised command last */
    unsigned known;    /* the FACT_ bits that were looked up */
    unsigned facts;    /* the known FACT_ bits that hold */
    unsigned marks;
};

extern const char *const kind_names[KIND_COUNT];
const char *kind_name(enum kind kind);
MUST_USE bool kind_from_log(const char *name, enum kind *kind);
extern const char *const verdict_names[];

/* A deep copy, for request_free to release. */
void request_copy(struct request *to, const struct request *from);
void request_free(struct request *request);
/* The absolute path, "host:port" ("[v6]:port") the quoted command line, or the words
 * that a rule would have after its kind. The caller frees it. */
char *request_target(const struct request *request);
