noinst_LIBRARIES += libreview.a
libreview_a_SOURCES = \
	supervisor/review/build_output.c supervisor/review/build_output.h \
	supervisor/review/diff.c supervisor/review/diff.h \
	supervisor/review/screen_text.c supervisor/review/screen_text.h
