noinst_LIBRARIES += libdb.a
libdb_a_SOURCES = \
	db/corruption.c \
	db/db.h \
	db/decisions.c \
	db/search_filter.c \
	db/lock_owner.c \
	db/open.c \
	db/rules.c \
	db/schema.c \
	db/sessions.c \
	db/sql.c db/sql.h \
	db/trust.c
