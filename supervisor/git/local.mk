noinst_LIBRARIES += libgitfacts.a
libgitfacts_a_SOURCES = \
	supervisor/git/channel.c supervisor/git/channel.h \
	supervisor/git/git.c supervisor/git/git.h \
	supervisor/git/journal.c supervisor/git/journal.h \
	supervisor/git/wire.c supervisor/git/wire.h

pkglibexec_PROGRAMS += agentsup-git
agentsup_git_SOURCES = \
	supervisor/git/helper/command.c supervisor/git/helper/command.h \
	supervisor/git/helper/confine.c \
	supervisor/git/helper/facts.c \
	supervisor/git/helper/helper.h \
	supervisor/git/helper/ignore.c \
	supervisor/git/helper/main.c \
	supervisor/git/helper/notes.c \
	supervisor/git/helper/patterns.c \
	supervisor/git/helper/push.c \
	supervisor/git/helper/repo.c \
	supervisor/git/helper/stake.c
agentsup_git_LDADD = libgitfacts.a libutil.a $(GIT2_LIBS) $(SECCOMP_LIBS)
