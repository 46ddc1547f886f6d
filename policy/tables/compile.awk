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

BEGIN { print "#include \"policy/tables/table.h\"" }
FNR == 1 { end_table() }
/^[ \t]*(#|$)/ { next }
/^\[[a-z_]+\]$/ {
    end_table()
    printf "const struct table_row table_%s[] = {\n", substr($0, 2, length($0) - 2)
    open = 1
    next
}
{
    if (!open)
        fail("a row must follow a [name] line")
    gsub(/[\\"?]/, "\\\\&")
    count = split(" " $0 " ", cells, /[ \t]\|/)
    if (count > 5)
        fail("a row has at most 5 cells")
    row = ""
    for (i = 1; i <= 5; i++) {
        cell = i <= count ? cells[i] : ""
        gsub(/^[ \t]+|[ \t]+$/, "", cell)
        row = row "\"" cell "\", "
    }
    print "    {{" row "}},"
}
END { end_table() }
