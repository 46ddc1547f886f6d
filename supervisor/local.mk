noinst_LIBRARIES += libproject.a
libproject_a_SOURCES = supervisor/config/project.c supervisor/config/project.h \
	supervisor/config/host_command.c supervisor/config/host_command.h \
	supervisor/config/git_layout.c supervisor/config/git_layout.h \
	supervisor/config/git_rules.c \
	supervisor/worktree/worktree.c supervisor/worktree/worktree.h

pkglibexec_PROGRAMS += agentsup-worktree
agentsup_worktree_SOURCES = supervisor/worktree/helper.c \
	supervisor/worktree/confine.c supervisor/worktree/confine.h
agentsup_worktree_LDADD = libutil.a $(GIT2_LIBS) $(SECCOMP_LIBS)

noinst_LIBRARIES += librun.a
librun_a_SOURCES = \
	supervisor/cli/cmd_check.c \
	supervisor/cli/cli.h \
	supervisor/tuning/past_policy.c supervisor/tuning/past_policy.h \
	supervisor/cli/cmd_export.c \
	supervisor/config/load_policy.c supervisor/config/load_policy.h \
	supervisor/config/options.c supervisor/config/options.h \
	supervisor/cli/cmd_policy.c \
	supervisor/config/profiles.c supervisor/config/profiles.h \
	supervisor/tuning/candidates.c supervisor/tuning/candidates.h \
	supervisor/cli/cmd_prune.c supervisor/log/prune.h \
	supervisor/cli/cmd_replay.c \
	supervisor/cli/cmd_run.c \
	supervisor/cli/cmd_suggest.c \
	supervisor/cli/cmd_trust.c \
	supervisor/tuning/what_if.c \
	supervisor/session/rehide.c supervisor/session/rehide.h \
	supervisor/session/frontend.c supervisor/session/frontend.h \
	supervisor/session/jobs.c supervisor/session/jobs.h \
	supervisor/session/notify.c supervisor/session/notify.h \
	supervisor/session/streams.c supervisor/session/streams.h \
	supervisor/session/lifetime.c supervisor/session/lifetime.h

bin_PROGRAMS += agentsup
agentsup_SOURCES = supervisor/cli/main.c
agentsup_LDADD = librun.a libsecrets.a libcli_undo.a libcli_store.a libgate.a libundo.a libgitfacts.a libapprovals.a libsandbox.a libnet.a \
	libproject.a libtui.a libdb.a libpolicy.a libutil.a \
	$(NCURSES_LIBS) $(VTERM_LIBS) $(CAP_LIBS) $(SQLITE_LIBS) $(EVENT_LIBS) \
	$(JANSSON_LIBS)
