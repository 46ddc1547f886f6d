noinst_LIBRARIES += libapprovals.a
libapprovals_a_SOURCES = \
	supervisor/approvals/approvals.c supervisor/approvals/approvals.h \
	supervisor/approvals/control.c supervisor/approvals/control.h \
	supervisor/approvals/control_client.c \
	supervisor/approvals/internal.h \
	supervisor/approvals/remembered.c \
	supervisor/approvals/run_state.c supervisor/approvals/run_state.h \
	supervisor/approvals/queue.c \
	supervisor/approvals/wire.h

check_PROGRAMS += tests/unit/test_approvals
TESTS += tests/unit/test_approvals
tests_unit_test_approvals_LDADD = libcli.a libundo.a libapprovals.a liblog.a libconfig.a libdb.a libpolicy.a \
	libutil.a $(SQLITE_LIBS) $(EVENT_LIBS) $(JANSSON_LIBS) $(CMOCKA_LIBS)
