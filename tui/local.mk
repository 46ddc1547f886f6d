noinst_LIBRARIES += libtui.a
libtui_a_SOURCES = \
	tui/tty/canvas.c \
	tui/tty/canvas.h \
	tui/tty/fatal_signals.c \
	tui/tty/fatal_signals.h \
	tui/tty/keys.c \
	tui/tty/keys.h \
	tui/tty/tty.c \
	tui/tty/tty.h \
	tui/record/format.h \
	tui/record/playhead.c \
	tui/record/playhead.h \
	tui/record/recorder.c \
	tui/record/recorder.h \
	tui/record/recording.c \
	tui/record/recording.h \
	tui/record/disk_writer.c \
	tui/record/disk_writer.h \
	tui/term/cell.h \
	tui/term/drawing.c \
	tui/term/drawing.h \
	tui/term/vterm_adapter.c \
	tui/term/grid.c \
	tui/term/grid.h \
	tui/term/modes.c \
	tui/term/parser.c \
	tui/term/parser.h \
	tui/term/pen.c \
	tui/term/reflow.c \
	tui/term/requests.c \
	tui/term/ring.c \
	tui/term/ring.h \
	tui/term/sequences.c \
	tui/term/snapshot.c \
	tui/term/state.h \
	tui/term/term.c \
	tui/term/term.h \
	tui/term/transcript.c \
	tui/tty/terminfo.c \
	tui/tty/terminfo.h \
	tui/tty/viewer.c \
	tui/tty/viewer.h

libtui_a_SOURCES += \
	tui/live/commands.c tui/live/commands.h \
	tui/live/frame.c tui/live/frame.h \
	tui/live/keyboard.c tui/live/keyboard.h \
	tui/live/mouse.c tui/live/mouse.h \
	tui/live/paste.c tui/live/paste.h \
	tui/live/pty.h \
	tui/live/views/changes.c \
	tui/live/views/diff.c \
	tui/live/views/going_back.c \
	tui/live/views/requests.c \
	tui/live/views/share.c \
	tui/live/views/timeline.c \
	tui/live/views/written.c \
	tui/live/tui.c tui/live/tui.h \
	tui/live/views/decisions.c \
	tui/live/views/details.c \
	tui/live/views/hooks.h \
	tui/live/views/links.c \
	tui/live/views/ports.c \
	tui/live/views/prompts.c \
	tui/live/views/screen.c tui/live/views/screen.h \
	tui/live/views/scrollback.c \
	tui/live/views/views.h \
	tui/inbox/inbox.c tui/inbox/inbox.h \
	tui/pane/pane.c tui/pane/pane.h \
	tui/pane/queue.c tui/pane/queue.h \
	tui/history/draw.c tui/history/draw.h \
	tui/history/history.c tui/history/history.h \
	tui/history/list.c tui/history/list.h \
	tui/history/player.c tui/history/player.h \
	tui/history/steps.c tui/history/steps.h \
	tui/widgets/diff_view.c tui/widgets/diff_view.h \
	tui/widgets/timeline.c tui/widgets/timeline.h \
	tui/widgets/line_edit.c tui/widgets/line_edit.h \
	tui/widgets/pager.c tui/widgets/pager.h

check_PROGRAMS += tests/unit/test_term tests/unit/test_keys
TESTS += tests/unit/test_term tests/unit/test_keys
tests_unit_test_term_LDADD = libtui.a libutil.a $(VTERM_LIBS) $(CMOCKA_LIBS)
tests_unit_test_keys_LDADD = libtui.a libutil.a $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_keyboard
TESTS += tests/unit/test_keyboard
tests_unit_test_keyboard_LDADD = libtui.a libpolicy.a libutil.a \
	$(NCURSES_LIBS) $(VTERM_LIBS) $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/test_record
TESTS += tests/unit/test_record
tests_unit_test_record_LDADD = libtui.a libpolicy.a libutil.a $(VTERM_LIBS) $(CMOCKA_LIBS)

check_PROGRAMS += tests/bench/replay
tests_bench_replay_LDADD = libtui.a libpolicy.a libutil.a $(VTERM_LIBS)
bench-replay: tests/bench/replay
	tests/bench/replay
.PHONY: bench-replay
