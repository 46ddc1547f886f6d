noinst_LIBRARIES += libapprovals.a
libapprovals_a_SOURCES = \
	supervisor/approvals/approvals.c supervisor/approvals/approvals.h \
	supervisor/approvals/control.c supervisor/approvals/control.h \
	supervisor/approvals/control_client.c \
	supervisor/approvals/internal.h \
	supervisor/approvals/remembered.c \
	supervisor/approvals/queue.c \
	supervisor/approvals/recent.c \
	supervisor/approvals/rows.c \
	supervisor/approvals/wire.h \
	supervisor/log/writer.c supervisor/log/writer.h

noinst_LIBRARIES += libcli_store.a
libcli_store_a_SOURCES = \
	supervisor/cli/cmd_answer.c \
	supervisor/cli/cmd_history.c \
	supervisor/cli/listing.c supervisor/cli/listing.h \
	supervisor/cli/cmd_log.c \
	supervisor/cli/cmd_pending.c \
	supervisor/cli/cmd_rules.c \
	supervisor/cli/cmd_sessions.c

check_PROGRAMS += tests/unit/test_approvals
TESTS += tests/unit/test_approvals
tests_unit_test_approvals_LDADD = libcli_store.a libapprovals.a libproject.a libdb.a libpolicy.a \
	libutil.a $(SQLITE_LIBS) $(EVENT_LIBS) $(JANSSON_LIBS) $(CMOCKA_LIBS)
