/* supervisor/sandbox/enter/shell.h - a second command in a running sandbox, for `agentsup shell`.
 * Runs in:  a child of pid 1, the leader, which starts the command and waits for it. It shares the
 *           agent's namespaces, and its Landlock domain encloses the agent's. It loads the same
 *           filter, with a listener of its own, by which the gate tells its calls apart.
 * Promises: the leader is not dumpable, so nothing inside can use it before it is under the filter,
 *           or take its listener. The command holds nothing but a pty of the sandbox's, or pipes.
 * Protocol: packets of util/os/packet.h.
 *   1. The supervisor, on the channel: the agent's variables, with the filter and the client's
 * socket.
 *   2. The client: the words of enum shell_word, with pipes for the streams that get no pty.
 *   3. The leader, on the channel: the listener, and a socket whose SO_PEERCRED is the leader.
 *   4. The leader, to the client: SHELL_STARTED with the pty's master, and later the exit status.
 * In place of either, a status and an error. Meanwhile the client may send a signal's number. If it
 * goes away, the command is hung up on. */
#pragma once

#define SHELL_STARTED "started"
#define SHELL_LEADER                                                                               \
    "your-shell" /* its name in a chain of processes; no longer than INIT_PROGRAM */

enum shell_word {
    SHELL_WORD_ROWS, /* 0 for no pty */
    SHELL_WORD_COLS,
    SHELL_WORD_FOLDER, /* to start in, if it is there; or else */
    SHELL_WORD_DEFAULT_FOLDER,
    SHELL_WORD_COMMAND, /* NAME=VALUE..., an empty word, and the command's words */
};

_Noreturn void shell_run(int channel);
