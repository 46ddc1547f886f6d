noinst_LIBRARIES += libservices.a
libservices_a_SOURCES = \
	supervisor/services/asking.c \
	supervisor/services/callers.c \
	supervisor/services/git_access.c \
	supervisor/services/logins.c \
	supervisor/services/programs.c \
	supervisor/services/remotes.c supervisor/services/remotes.h \
	supervisor/services/requests.c \
	supervisor/services/services.c supervisor/services/services.h \
	supervisor/services/setup.c \
	supervisor/services/signing.c \
	supervisor/services/state.h \
	supervisor/services/streams.c \
	supervisor/services/taken_questions.c

pkglibexec_PROGRAMS += agentsup-client agentsup-local
agentsup_client_SOURCES = supervisor/services/programs/client.c $(packet_sources)
agentsup_client_CFLAGS = $(agentsup_probe_CFLAGS)
agentsup_local_SOURCES = supervisor/services/programs/local.c supervisor/services/local_status.h
agentsup_local_LDADD = $(agentsup_LDADD)
