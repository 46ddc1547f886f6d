noinst_LIBRARIES += libcli.a
libcli_a_SOURCES = \
	supervisor/cli/parse/args.c supervisor/cli/parse/args.h \
	supervisor/cli/cli.h \
	supervisor/cli/cmd_answer.c \
	supervisor/cli/cmd_check.c \
	supervisor/cli/cmd_diff.c \
	supervisor/cli/cmd_export.c \
	supervisor/cli/cmd_history.c \
	supervisor/cli/cmd_log.c \
	supervisor/cli/cmd_pending.c \
	supervisor/cli/cmd_policy.c \
	supervisor/cli/cmd_prune.c \
	supervisor/cli/cmd_replay.c \
	supervisor/cli/cmd_report.c \
	supervisor/cli/cmd_rules.c \
	supervisor/cli/cmd_run.c \
	supervisor/cli/cmd_running.c \
	supervisor/cli/cmd_sessions.c \
	supervisor/cli/cmd_steps.c \
	supervisor/cli/cmd_suggest.c \
	supervisor/cli/cmd_trust.c \
	supervisor/cli/cmd_undo.c \
	supervisor/cli/cmd_verify.c \
	supervisor/cli/print/markdown.c supervisor/cli/print/markdown.h \
	supervisor/cli/print/output.c supervisor/cli/print/output.h \
	supervisor/cli/print/paging.c supervisor/cli/print/paging.h \
	supervisor/cli/print/secret_values.c supervisor/cli/print/secret_values.h

# A library comes before those that it calls, as in contrib/layers.
bin_PROGRAMS += agentsup
agentsup_SOURCES = supervisor/cli/main.c
agentsup_LDADD = \
	libcli.a libremote.a libverify.a libtuning.a libsession.a liblive.a libgate.a libservices.a libgate.a \
	libsecrets.a libworktree.a libreview.a libundo.a libgitfacts.a libapprovals.a liblog.a libsandbox.a libnet.a libconfig.a \
	libdb.a libtui.a libpolicy.a libutil.a \
	$(NCURSES_LIBS) $(VTERM_LIBS) $(SECCOMP_LIBS) $(CAP_LIBS) $(SQLITE_LIBS) $(EVENT_LIBS) $(JANSSON_LIBS)
