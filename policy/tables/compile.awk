# Turns the *.table files of this folder into the C arrays that policy/tables/table.h describes.
function end_table() {
    if (open)
        print "    {{NULL}},\n};"
    open = 0
}

function fail(cause) {
    printf "%s:%d: %s\n", FILENAME, FNR, cause >"/dev/stderr"
    exit 1
}

function add_row(text,    cells, count, row, i, cell) {
    count = split(" " text " ", cells, /[ \t]\|/)
    if (count > 5)
        fail("a row has at most 5 cells")
    for (i = 1; i <= 5; i++) {
        cell = i <= count ? cells[i] : ""
        gsub(/^[ \t]+|[ \t]+$/, "", cell)
        row = row "\"" cell "\", "
    }
    print "    {{" row "}},"
}

BEGIN { print "#include \"policy/tables/table.h\"" }
FNR == 1 { end_table() }
/^[ \t]*(#|$)/ { next }
/^\[[a-z_]+(: words)?\]$/ {
    end_table()
    words = sub(/: words/, "")
    printf "const struct table_row table_%s[] = {\n", substr($0, 2, length($0) - 2)
    open = 1
    next
}
{
    if (!open)
        fail("a row must follow a [name] line")
    gsub(/[\\"?]/, "\\\\&")
    if (!words)
        add_row($0)
    for (word = 1; words && word <= NF; word++)
        add_row($word)
}
END { end_table() }
