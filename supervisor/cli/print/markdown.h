/* supervisor/cli/print/markdown.h - print the JSON that cmd_report.c has made as Markdown.
 * Promises: every string that the agent or the person chose is escaped, and stands in a code span
 *           within a list item. There no Markdown, HTML, link or mention has any effect. */
#pragma once

#include <jansson.h>

void markdown_print_report(const json_t *report);
