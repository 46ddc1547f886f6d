noinst_LIBRARIES += libsecrets.a
libsecrets_a_SOURCES = \
	supervisor/secrets/keys_launch.c supervisor/secrets/keys_launch.h \
	supervisor/secrets/client_wire.h supervisor/secrets/wire.h \
	supervisor/secrets/parse/api_request.c supervisor/secrets/parse/api_request.h \
	supervisor/secrets/parse/push_request.c supervisor/secrets/parse/push_request.h \
	supervisor/secrets/parse/signed_payload.c supervisor/secrets/parse/signed_payload.h \
	supervisor/secrets/from_command.c supervisor/secrets/from_command.h \
	supervisor/secrets/secrets.c supervisor/secrets/secrets.h \
	supervisor/secrets/value_source.c supervisor/secrets/value_source.h

pkglibexec_PROGRAMS += agentsup-keys
agentsup_keys_SOURCES = \
	supervisor/secrets/helper/main.c supervisor/secrets/helper/api_routes.c supervisor/secrets/helper/git_route.c \
	supervisor/secrets/helper/calls.c supervisor/secrets/helper/calls.h \
	supervisor/secrets/helper/clients.c supervisor/secrets/helper/clients.h \
	supervisor/secrets/helper/confine.c supervisor/secrets/helper/confine.h \
	supervisor/secrets/helper/exchange.c supervisor/secrets/helper/exchange.h \
	supervisor/secrets/helper/grants.c supervisor/secrets/helper/grants.h \
	supervisor/secrets/helper/keyring.c supervisor/secrets/helper/keyring.h \
	supervisor/secrets/helper/serve.c supervisor/secrets/helper/serve.h \
	supervisor/secrets/helper/upstream.c supervisor/secrets/helper/upstream.h
agentsup_keys_LDADD = libsecrets.a libpolicy.a libutil.a \
	$(CURL_LIBS) $(MHD_LIBS) $(JANSSON_LIBS) $(SECCOMP_LIBS)
