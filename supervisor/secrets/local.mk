noinst_LIBRARIES += libsecrets.a
libsecrets_a_SOURCES = \
	supervisor/secrets/mint.c supervisor/secrets/mint.h \
	supervisor/secrets/secrets.c supervisor/secrets/secrets.h \
	supervisor/secrets/source.c supervisor/secrets/source.h
