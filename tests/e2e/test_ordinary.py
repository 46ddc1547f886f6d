"""Ordinary work asks nothing, and gives the same result as outside."""


def test_git_commit(box):
    box.run("echo more >>notes.txt && git commit -qam More").ok()
    assert box.git("log", "-1", "--format=%s") == "More\n" and not box.asked()


def test_configure_and_make(box):
    box.write("configure.ac", "AC_INIT([a], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\n"
              "AC_CONFIG_HEADERS([config.h])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n")
    box.write("Makefile.am", "bin_PROGRAMS = a\n")
    box.write("a.c", "int main(void) { return 0; }\n")
    box.host("autoreconf -i").ok()
    box.run("./configure && make && ./a").ok()
    assert not box.asked()


def test_vim(box):
    screen = box.screen(["vim", "-u", "NONE", "-N", "notes.txt"])
    screen.wait_for("my notes")
    screen.type("Omore\x1b:wq\r")
    assert screen.wait() == 0
    assert (box.project / "notes.txt").read_text() == "more\nmy notes\n" and not box.asked()
