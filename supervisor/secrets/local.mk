noinst_LIBRARIES += libsecrets.a
libsecrets_a_SOURCES = \
	supervisor/secrets/keys_launch.c supervisor/secrets/keys_launch.h \
	supervisor/secrets/wire.h \
	supervisor/secrets/from_command.c supervisor/secrets/from_command.h \
	supervisor/secrets/secrets.c supervisor/secrets/secrets.h \
	supervisor/secrets/value_source.c supervisor/secrets/value_source.h

pkglibexec_PROGRAMS += agentsup-keys
agentsup_keys_SOURCES = \
	supervisor/secrets/helper/main.c \
	supervisor/secrets/helper/keyring.c supervisor/secrets/helper/keyring.h \
	supervisor/secrets/helper/serve.c supervisor/secrets/helper/serve.h \
	supervisor/secrets/helper/upstream.c supervisor/secrets/helper/upstream.h
agentsup_keys_LDADD = libsecrets.a libconfig.a libpolicy.a libutil.a $(CURL_LIBS) $(MHD_LIBS) $(JANSSON_LIBS)
