/* util/status.h - the exit statuses that are agentsup's own. A run normally exits with its
 * command's status instead. */
#pragma once

enum status {
    STATUS_OK = 0,
    STATUS_NEGATIVE = 1, /* the subcommand failed, or what it was asked about is not so */
    STATUS_USAGE = 2,
    STATUS_FAILURE = 125, /* agentsup itself failed in a run */
};
