noinst_LIBRARIES += libworktree.a
libworktree_a_SOURCES = \
	supervisor/worktree/bring.c \
	supervisor/worktree/summary.c \
	supervisor/worktree/worktree.c supervisor/worktree/worktree.h

pkglibexec_PROGRAMS += agentsup-worktree
agentsup_worktree_SOURCES = supervisor/worktree/helper.c \
	supervisor/worktree/confine.c supervisor/worktree/confine.h
agentsup_worktree_LDADD = libutil.a $(GIT2_LIBS) $(SECCOMP_LIBS)
