/* supervisor/gate/judge/judge.h - all that the broker may know of the judge.
 * The judge combines the policy, what is known about a file, and the person's answers. It opens
 * questions and writes the log. It never answers a call or acts on one, so a mistake in
 * it can allow or deny the wrong thing in a gated tree, but cannot open a way around the broker.
 * Caller: the gate's thread. */
#pragma once

#include "supervisor/gate/call/resolve.h"
#include "supervisor/gate/judge/facts/judgement.h"
#include "supervisor/undo/journal.h"

struct judge;
/* The judge's work on one call. It lasts while the call waits and is run again. */
struct review;

struct judge *judge_new(struct context *context);
/* On the gate's thread, before the first call. */
void judge_begin(struct judge *judge);
void judge_tick(struct judge *judge);
/* A rule has been remembered elsewhere, and may settle open questions. */
void judge_rules_changed(void *judge);
/* After the gate's thread has ended. Calls that wait for an answer are run once more, to be freed.
 */
void judge_stop(struct judge *judge);
void judge_free(struct judge *judge);

struct review *review_new(struct judge *judge, struct call *call);
void review_free(struct review *review);

const struct review_status *review_status(const struct review *review);

/* ---- May the broker go on? Outside the gated trees, changes to files are always allowed. ---- */

/* To write to, overwrite or delete the file, or with KIND_WRITE to create it. */
MUST_USE enum judgement judge_file(struct review *review, enum kind kind,
                                   const struct resolved_path *file);
/* To delete a file in ZONE_STATE, which is the exception. */
MUST_USE enum judgement judge_state_delete(struct review *review, const struct resolved_path *file);
MUST_USE enum judgement judge_link(struct review *review, const struct resolved_path *from,
                                   const struct resolved_path *to);
MUST_USE enum judgement judge_rename(struct review *review, const struct resolved_path *from,
                                     const struct resolved_path *to);
/* To make an allowed change although no copy can be kept. The question shows `why`. */
MUST_USE enum judgement judge_without_backup(struct review *review, enum kind kind,
                                             const struct resolved_path *file, const char *why);
/* The request's argv may be changed to say more plainly what it means. */
MUST_USE enum judgement judge_exec(struct review *review, struct request *request);

/* How an allowed connection is to be made: the arguments for net_connect. */
struct connect_terms {
    bool local_ok;
    struct net_observer *observer;
};

MUST_USE enum judgement judge_connect(struct review *review, const struct net_route *route,
                                      struct connect_terms *terms);
/* Reports what net_connect gave. True when the call has to be judged again, because the name turned
 * out to lead to this machine. */
bool judge_connect_ended(struct review *review, int result);

/* ---- What the broker has done in a gated tree, so that the judge knows whose each file is. ----
 */

/* `path` is "" for a file that has no name yet. */
void judge_note_created(struct review *review, const char *path, const struct statx *st);
void judge_note_state_created(struct review *review, const struct statx *st); /* in ZONE_STATE */
void judge_note_opened(struct review *review, const struct resolved_path *file);
void judge_note_emptied(struct review *review, const struct resolved_path *file);
void judge_note_tree(struct judge *judge, const char *path); /* that is gated from now on */
void judge_note_closed(struct judge *judge, const struct file_state *file);
void judge_note_removed(struct review *review, const struct resolved_path *file);
void judge_note_linked(struct review *review, const struct resolved_path *from,
                       const struct resolved_path *to);
void judge_note_renamed(struct review *review, const struct resolved_path *from,
                        const struct resolved_path *to);

/* ---- What the broker needs to know to keep copies for undo. ---- */

/* Whether the agent made the file, and it holds nothing of the person's. */
bool judge_is_own(const struct review *review, const struct statx *st);
/* The ENTRY_WHOSE flags of a file, and the reverse for a file that has just been put back. */
uint64_t judge_whose(const struct judge *judge, const struct statx *st);
void judge_note_restored(struct judge *judge, const struct statx *st, uint64_t whose);
/* Whether the caller is git, keeping house in its own folder. */
bool judge_git_writes_own_dir(const struct review *review, const char *path);
/* What a rename does to the file that is at `to`: a write, an overwrite or a delete. */
enum kind judge_replacement_kind(const struct review *review, const struct resolved_path *from,
                                 const struct resolved_path *to);
/* Whether the file is output that can mean nothing else. *regenerable is set on JUDGE_ALLOW. */
MUST_USE enum judgement judge_is_regenerable(struct review *review,
                                             const struct resolved_path *file, bool *regenerable);
/* The same for a file of the agent's. That is worth asking git only in a folder of output. */
MUST_USE enum judgement judge_is_own_output(struct review *review, const struct resolved_path *file,
                                            bool *output);
/* Whether a rename makes a file or folder pass for such output in later runs, which do not know its
 * former name. *becomes is set on JUDGE_ALLOW. */
MUST_USE enum judgement judge_becomes_output(struct review *review,
                                             const struct resolved_path *from,
                                             const struct resolved_path *to, bool *becomes);
