noinst_LIBRARIES += libutil.a
libutil_a_SOURCES = \
	util/base.c util/base.h \
	util/buf.c util/buf.h \
	util/clock.h \
	util/err.c util/err.h \
	util/fd.c util/fd.h \
	util/os/acceptor.c util/os/acceptor.h \
	util/os/folders.c util/os/folders.h \
	util/os/helper.c util/os/helper.h \
	util/os/landlock.c util/os/landlock.h \
	util/os/loop.h \
	util/os/mailbox.c util/os/mailbox.h \
	util/os/namespace.c util/os/namespace.h \
	util/os/packet.c util/os/packet.h \
	util/mask.c util/mask.h \
	util/path.c util/path.h \
	util/status.h \
	util/strv.c util/strv.h \
	util/table.h \
	util/text.c util/text.h \
	util/os/thread.c util/os/thread.h

check_PROGRAMS += tests/unit/test_util
TESTS += tests/unit/test_util
tests_unit_test_util_LDADD = libutil.a $(EVENT_LIBS) $(CMOCKA_LIBS)

# For the programs that run in the sandbox, which are built without sanitizers.
packet_sources = util/base.c util/buf.c util/err.c util/fd.c util/os/packet.c util/path.c util/strv.c \
	util/text.c
