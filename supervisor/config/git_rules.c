#include "supervisor/config/git_rules.h"

#include "policy/pattern/words.h"
#include "policy/tables/table.h"

USE_TABLE(git_rules_always);
USE_TABLE(git_rules_unless_strict);
USE_TABLE(git_rules_linked);
USE_TABLE(git_rules_one_branch);
USE_TABLE(git_rules_any_branch);

/* Paths and branches go in as literals, so a wildcard or a space in one cannot widen a rule. */
static void add_lines(struct buf *out, const struct table_row *table, const struct project *project)
{
    TABLE_EACH (row, table) {
        for (const char *at = row->cells[0]; *at; at++) {
            if (*at != '%') {
                buf_putc(out, *at);
                continue;
            }
            at++;
            OWNED_BUF word = {0};
            word_add_literal(&word, *at == 'C'   ? project->git.common
                                    : *at == 'O' ? project->git.own
                                                 : project->branch);
            buf_puts(out, buf_str(&word));
        }
        buf_putc(out, '\n');
    }
}

bool git_rules_add(struct policy *policy, const struct project *project, bool strict, struct err *e)
{
    if (project->git_error)
        policy_warn(policy, "git will not work inside: %s", project->git_error);
    if (!project->git.common)
        return true;
    OWNED_BUF text = {0};
    add_lines(&text, table_git_rules_always, project);
    if (!strict)
        add_lines(&text, table_git_rules_unless_strict, project);
    if (project_is_linked(project)) {
        add_lines(&text, table_git_rules_linked, project);
        add_lines(&text, project->branch ? table_git_rules_one_branch : table_git_rules_any_branch,
                  project);
    }
    return policy_add_text(policy, LAYER_BUILTIN, "builtin/worktree", text.data, text.len, e);
}
