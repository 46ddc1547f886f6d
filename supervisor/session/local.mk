noinst_LIBRARIES += libsession.a
libsession_a_SOURCES = \
	supervisor/session/frontend.c supervisor/session/frontend.h \
	supervisor/session/jobs.c supervisor/session/jobs.h \
	supervisor/session/lifetime.c supervisor/session/lifetime.h \
	supervisor/session/left_behind.c supervisor/session/left_behind.h \
	supervisor/session/notices.c supervisor/session/notices.h \
	supervisor/session/notify.c supervisor/session/notify.h \
	supervisor/session/pty_master.c supervisor/session/pty_master.h \
	supervisor/session/rehide.c supervisor/session/rehide.h \
	supervisor/session/session.c supervisor/session/session.h \
	supervisor/session/shells.c supervisor/session/shells.h \
	supervisor/session/streams.c supervisor/session/streams.h \
	supervisor/session/watchers.c supervisor/session/watchers.h

check_PROGRAMS += tests/unit/test_pty_master
TESTS += tests/unit/test_pty_master
tests_unit_test_pty_master_LDADD = libsession.a libtui.a libpolicy.a libutil.a \
	$(VTERM_LIBS) $(EVENT_LIBS) $(CMOCKA_LIBS)
