noinst_LIBRARIES += libproject.a
libproject_a_SOURCES = supervisor/project.c supervisor/project.h
