noinst_LIBRARIES += libpolicy.a
libpolicy_a_SOURCES = \
	policy/decision.c policy/decision.h \
	policy/request.c policy/request.h
