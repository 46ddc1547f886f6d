# One non-recursive build. Each folder lists its own sources and tests in its local.mk.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) \
	-DPKGLIBEXECDIR='"$(pkglibexecdir)"' -DPKGDATADIR='"$(pkgdatadir)"' \
	$(NCURSES_CFLAGS) $(VTERM_CFLAGS) $(SECCOMP_CFLAGS) $(CAP_CFLAGS) $(SQLITE_CFLAGS) \
	$(EVENT_CFLAGS) $(JANSSON_CFLAGS) $(GIT2_CFLAGS) $(CURL_CFLAGS) $(MHD_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARN_CFLAGS) $(HARDEN_CFLAGS) $(FORTIFY_CFLAGS) $(SANITIZE_FLAGS)
AM_LDFLAGS = -pie $(HARDEN_LDFLAGS)
ARFLAGS = cr

bin_PROGRAMS =
pkglibexec_PROGRAMS =
noinst_LIBRARIES =
check_PROGRAMS =
TESTS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = autogen.sh contrib docs tests .clang-format .clang-tidy .flake8

include util/local.mk
include policy/local.mk
include db/local.mk
include tui/local.mk
include supervisor/sandbox/local.mk
include supervisor/net/local.mk
include supervisor/approvals/local.mk
include supervisor/git/local.mk
include supervisor/undo/local.mk
include supervisor/undo/changes/local.mk
include supervisor/undo/restore/local.mk
include supervisor/review/local.mk
include supervisor/gate/local.mk
include supervisor/secrets/local.mk
include supervisor/services/local.mk
include supervisor/config/local.mk
include supervisor/log/local.mk
include supervisor/worktree/local.mk
include supervisor/live/local.mk
include supervisor/session/local.mk
include supervisor/tuning/local.mk
include supervisor/verify/local.mk
include supervisor/remote/local.mk
include supervisor/cli/local.mk
include contrib/local.mk
include tests/local.mk
include tests/fuzz/local.mk
