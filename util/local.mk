noinst_LIBRARIES += libutil.a
libutil_a_SOURCES = \
	util/base.c util/base.h \
	util/buf.c util/buf.h \
	util/clock.h \
	util/err.c util/err.h \
	util/fd.c util/fd.h \
	util/folders.c util/folders.h \
	util/helper.c util/helper.h \
	util/landlock.c util/landlock.h \
	util/mailbox.c util/mailbox.h \
	util/path.c util/path.h \
	util/strv.c util/strv.h \
	util/table.h \
	util/text.c util/text.h \
	util/thread.c util/thread.h

check_PROGRAMS += tests/unit/test_util
TESTS += tests/unit/test_util
tests_unit_test_util_LDADD = libutil.a $(CMOCKA_LIBS)
