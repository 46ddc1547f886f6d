noinst_LIBRARIES += libtuning.a
libtuning_a_SOURCES = \
	supervisor/tuning/candidates.c supervisor/tuning/candidates.h \
	supervisor/tuning/check.c supervisor/tuning/check.h \
	supervisor/tuning/check_files.c \
	supervisor/tuning/past_policy.c supervisor/tuning/past_policy.h \
	supervisor/tuning/past_requests.c supervisor/tuning/past_requests.h \
	supervisor/tuning/suggest.c supervisor/tuning/suggest.h \
	supervisor/tuning/what_if.c supervisor/tuning/what_if.h
