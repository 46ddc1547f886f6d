noinst_LIBRARIES += libdb.a
libdb_a_SOURCES = \
	db/damage.c \
	db/db.h \
	db/decisions.c \
	db/digest.c \
	db/holder.c \
	db/open.c \
	db/rules.c \
	db/schema.c \
	db/sessions.c \
	db/sql.c db/sql.h \
	db/trust.c
