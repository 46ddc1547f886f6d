noinst_LIBRARIES += libtui.a
libtui_a_SOURCES = \
	tui/agent.c \
	tui/canvas.c \
	tui/canvas.h \
	tui/commands.c \
	tui/decisions.c \
	tui/frame.c \
	tui/history.c tui/history.h \
	tui/history_list.c tui/history_list.h \
	tui/history_view.c tui/history_view.h \
	tui/input.c \
	tui/keys.c \
	tui/keys.h \
	tui/links.c \
	tui/mouse.c \
	tui/outer.c \
	tui/outer.h \
	tui/pane.c \
	tui/player.c \
	tui/player.h \
	tui/ports.c \
	tui/prompts.c \
	tui/queue.c \
	tui/queue.h \
	tui/record/format.h \
	tui/record/mask.c \
	tui/record/mask.h \
	tui/record/playhead.c \
	tui/record/playhead.h \
	tui/record/recorder.c \
	tui/record/recorder.h \
	tui/record/recording.c \
	tui/record/recording.h \
	tui/record/spool.c \
	tui/record/spool.h \
	tui/scrollback.c \
	tui/term/cell.h \
	tui/term/drawing.c \
	tui/term/drawing.h \
	tui/term/engine.c \
	tui/term/grid.c \
	tui/term/grid.h \
	tui/term/modes.c \
	tui/term/parser.c \
	tui/term/parser.h \
	tui/term/pen.c \
	tui/term/reflow.c \
	tui/term/ring.c \
	tui/term/ring.h \
	tui/term/sequences.c \
	tui/term/snapshot.c \
	tui/term/state.h \
	tui/term/term.c \
	tui/term/term.h \
	tui/term/transcript.c \
	tui/terminfo.c \
	tui/terminfo.h \
	tui/tui.c \
	tui/tui.h \
	tui/ui.h \
	tui/viewer.c \
	tui/viewer.h \
	tui/views.c

check_PROGRAMS += tests/unit/test_term tests/unit/test_keys
TESTS += tests/unit/test_term tests/unit/test_keys
tests_unit_test_term_LDADD = libtui.a libutil.a $(VTERM_LIBS) $(CMOCKA_LIBS)
tests_unit_test_keys_LDADD = libtui.a libutil.a $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_record
TESTS += tests/unit/test_record
tests_unit_test_record_LDADD = libtui.a libpolicy.a libutil.a $(VTERM_LIBS) $(CMOCKA_LIBS)

check_PROGRAMS += tests/bench/replay
tests_bench_replay_LDADD = libtui.a libpolicy.a libutil.a $(VTERM_LIBS)
bench-replay: tests/bench/replay
	tests/bench/replay
.PHONY: bench-replay
