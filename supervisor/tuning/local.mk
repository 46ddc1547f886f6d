noinst_LIBRARIES += libtuning.a
libtuning_a_SOURCES = \
	supervisor/tuning/candidates.c supervisor/tuning/candidates.h \
	supervisor/tuning/past_policy.c supervisor/tuning/past_policy.h \
	supervisor/tuning/what_if.c
