noinst_LIBRARIES += libproject.a
libproject_a_SOURCES = supervisor/project.c supervisor/project.h \
	supervisor/hostcmd.c supervisor/hostcmd.h \
	supervisor/worktree/layout.c supervisor/worktree/layout.h \
	supervisor/worktree/rules.c \
	supervisor/worktree/worktree.c supervisor/worktree/worktree.h

pkglibexec_PROGRAMS += agentsup-worktree
agentsup_worktree_SOURCES = supervisor/worktree/helper.c \
	supervisor/worktree/confine.c supervisor/worktree/confine.h
agentsup_worktree_LDADD = libutil.a $(GIT2_LIBS) $(SECCOMP_LIBS)

noinst_LIBRARIES += librun.a
librun_a_SOURCES = \
	supervisor/cli/check.c \
	supervisor/cli/cli.h \
	supervisor/cli/hindsight.c supervisor/cli/hindsight.h \
	supervisor/cli/export.c \
	supervisor/cli/layers.c supervisor/cli/layers.h \
	supervisor/cli/options.c supervisor/cli/options.h \
	supervisor/cli/policy.c \
	supervisor/cli/profiles.c supervisor/cli/profiles.h \
	supervisor/cli/proposal.c supervisor/cli/proposal.h \
	supervisor/cli/prune.c supervisor/cli/prune.h \
	supervisor/cli/ruling.c supervisor/cli/ruling.h \
	supervisor/cli/replay.c \
	supervisor/cli/run.c \
	supervisor/cli/suggest.c \
	supervisor/cli/trust.c \
	supervisor/cli/whatif.c \
	supervisor/run/covers.c supervisor/run/covers.h \
	supervisor/run/front.c supervisor/run/front.h \
	supervisor/run/jobs.c supervisor/run/jobs.h \
	supervisor/run/notify.c supervisor/run/notify.h \
	supervisor/run/streams.c supervisor/run/streams.h \
	supervisor/run/vigil.c supervisor/run/vigil.h

bin_PROGRAMS += agentsup
agentsup_SOURCES = supervisor/main.c
agentsup_LDADD = librun.a libsecrets.a libcli_undo.a libcli_store.a libgate.a libundo.a libgitfacts.a libapprovals.a libsandbox.a libnet.a \
	libproject.a libtui.a libdb.a libpolicy.a libutil.a \
	$(NCURSES_LIBS) $(VTERM_LIBS) $(CAP_LIBS) $(SQLITE_LIBS) $(EVENT_LIBS) \
	$(JANSSON_LIBS)
