package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A shell judges a pipeline by its last command alone. Here it fails if any of its commands
// does, except a writer that ends by SIGPIPE because its reader has had enough.
//
// "set -o pipefail" cannot do that by itself: dash lacks it, and it counts SIGPIPE as a failure.
// So each command is put in a subshell, whose parent looks at its status in an EXIT trap. Unlike a
// command that follows, a trap also runs under "set -e". What is added has no backslash, backquote
// or double quote, so it reads the same inside backquotes and here-documents.

// brokenPipe matches the status of a command that SIGPIPE ended.
const brokenPipe = "141"

// A wrapping is the text that goes around a pipeline, around each writer in it, and around its last command.
type wrapping struct{ whole, writer, last [2]string }

// withPipefail is for a shell that has that option. It leaves the last command alone, because
// some such shells run it without a subshell.
func withPipefail(trap func(action string) string) wrapping {
	return wrapping{writer: [2]string{" { " + trap("case $? in "+brokenPipe+") exit 0;; esac") + "( ", " ); } "}}
}

// withStatusPipe is for any other shell. Each command's status is written to the descriptor
// statuses, and read by a subshell that exits with the pipeline's. The descriptor stdout leads around that.
// Both are opened on subshells, because BusyBox undoes the redirections of braces before it runs a trap.
func withStatusPipe(trap func(action string) string, commands, statuses, stdout int) wrapping {
	closed := fmt.Sprintf(" %d>&- %d>&-", statuses, stdout)
	judge := "( tarai_status=0; for tarai_end in" + strings.Repeat(" 1", commands) + "; do IFS= read tarai_end || exit 1; " +
		"case $tarai_end in (0|last0|" + brokenPipe + ") ;; (last*) exit ${tarai_end#last};; (*) tarai_status=$tarai_end;; esac; " +
		"done; exit $tarai_status )"
	return wrapping{
		whole:  [2]string{" ( ( " + trap(fmt.Sprintf("echo last$? >&%d; exit 0", statuses)), fmt.Sprintf(" ) %d>&1 | %s ) %d>&1 ", statuses, judge, stdout)},
		writer: [2]string{" { " + trap(fmt.Sprintf("echo $? >&%d; exit 0", statuses)) + "( ", " )" + closed + "; } "},
		last:   [2]string{" ( ", fmt.Sprintf(" ) >&%d", stdout) + closed},
	}
}

// checkPipelines returns a script that does as the given one, whose tree that is, but in which a pipeline fails with any of its commands.
func (sh shell) checkPipelines(script string, tree *syntax.File) (string, error) {
	pipelines, descriptors, readsPipestatus := surveyPipelines(tree)
	if len(pipelines) == 0 {
		return script, nil
	}
	hasPipefail := sh.language() != syntax.LangPOSIX || readsPipestatus
	if !hasPipefail && len(descriptors) < 2 {
		return "", errors.New(`its pipelines cannot be checked unless it leaves two of the descriptors 3 to 9 unused, or the recipe's "shell" is bash`)
	}
	trap := func(action string) string { return "trap '" + action + "' EXIT; " }
	if strings.Contains(script, "$?") || strings.Contains(script, "${?") { // which setting the trap would reset
		trap = func(action string) string {
			return "tarai_status=$?; trap '" + action + "' EXIT; (exit $tarai_status) && :; "
		}
	}
	var edits []edit
	insert := func(at int, text string) {
		if at < len(script) && strings.IndexByte("`$\"", script[at]) >= 0 { // in backquotes these have backslashes, which the parser's offsets omit
			at = len(strings.TrimRight(script[:at], `\`))
		}
		edits = append(edits, edit{at, at, text})
	}
	for _, stmt := range pipelines {
		pipes, w := pipesOf(stmt), withPipefail(trap)
		if !hasPipefail {
			w = withStatusPipe(trap, len(pipes)+1, descriptors[0], descriptors[1])
		}
		start := offset(stmt.Pos())
		if stmt.Negated {
			start += len("!")
		}
		insert(start, w.whole[0]+w.writer[0])
		for i, pipe := range slices.Backward(pipes) {
			next := w.writer[0]
			if i == 0 {
				next = w.last[0]
			}
			insert(offset(pipe.OpPos), w.writer[1])
			insert(offset(pipe.Y.Pos()), next)
		}
		insert(endOf(pipes[0].Y), w.last[1]+w.whole[1])
	}
	if script = apply(script, edits); hasPipefail {
		script = "set -o pipefail; " + script
	}
	return script, nil
}

// surveyPipelines returns a script's pipelines, outer ones first, and the descriptors that it leaves unused.
// Only a script that was written for bash reads PIPESTATUS.
func surveyPipelines(tree *syntax.File) (pipelines []*syntax.Stmt, descriptors []int, readsPipestatus bool) {
	descriptors = []int{9, 8, 7, 6, 5, 4, 3}
	use := func(number string) {
		descriptors = slices.DeleteFunc(descriptors, func(d int) bool { return strconv.Itoa(d) == number })
	}
	partial := map[*syntax.Stmt]bool{} // "a | b" in "a | b | c"
	for n := range syntax.Preorder(tree) {
		switch n := n.(type) {
		case *syntax.Stmt:
			if pipe := pipeOf(n); pipe != nil {
				if partial[pipe.X] = true; !partial[n] {
					pipelines = append(pipelines, n)
				}
			}
		case *syntax.Redirect:
			if use(n.Word.Lit()); n.N != nil {
				use(n.N.Value)
			}
		case *syntax.ParamExp:
			readsPipestatus = readsPipestatus || n.Param != nil && n.Param.Value == "PIPESTATUS"
		}
	}
	return pipelines, descriptors, readsPipestatus
}

// pipeOf returns the last "|" of a statement that is a pipeline, or nil.
func pipeOf(n syntax.Node) *syntax.BinaryCmd {
	if stmt, ok := n.(*syntax.Stmt); ok {
		if b, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && (b.Op == syntax.Pipe || b.Op == syntax.PipeAll) {
			return b
		}
	}
	return nil
}

// pipesOf returns each "|" of a pipeline, from the last to the first, but no more than maxPipeline.
func pipesOf(n syntax.Node) (pipes []*syntax.BinaryCmd) {
	for pipe := pipeOf(n); pipe != nil && len(pipes) < maxPipeline; pipe = pipeOf(pipe.X) {
		pipes = append(pipes, pipe)
	}
	return pipes
}

// endOf returns where a command ends. Unlike its End, that is before the text of its here-documents.
func endOf(stmt *syntax.Stmt) (end int) {
	if stmt.Cmd != nil {
		end = offset(stmt.Cmd.End())
	}
	for _, r := range stmt.Redirs {
		end = max(end, offset(r.Word.End()))
	}
	return end
}

func offset(p syntax.Pos) int { return int(p.Offset()) }

// An edit replaces the bytes from one offset to another.
type edit struct {
	from, to int
	text     string
}

// apply makes edits that do not overlap. Those at one offset are made in the order given.
func apply(text string, edits []edit) string {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := 0
	for _, e := range edits {
		out.WriteString(text[done:e.from])
		out.WriteString(e.text)
		done = e.to
	}
	return out.String() + text[done:]
}
