noinst_LIBRARIES += libsession.a
libsession_a_SOURCES = \
	supervisor/session/frontend.c supervisor/session/frontend.h \
	supervisor/session/jobs.c supervisor/session/jobs.h \
	supervisor/session/lifetime.c supervisor/session/lifetime.h \
	supervisor/session/notify.c supervisor/session/notify.h \
	supervisor/session/pty_master.c supervisor/session/pty_master.h \
	supervisor/session/rehide.c supervisor/session/rehide.h \
	supervisor/session/session.c supervisor/session/session.h \
	supervisor/session/streams.c supervisor/session/streams.h
