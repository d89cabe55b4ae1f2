package recipe

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A shell takes a pipeline's status from its last command alone. In a recipe, a pipeline fails if any of its
// commands fails, except for a writer that gets SIGPIPE because its reader has finished. This file rewrites
// scripts to behave in that way.
//
// "set -o pipefail" is not enough: dash lacks it, and it counts SIGPIPE as a failure. So each writer's
// subshell examines its own status in an EXIT trap. Unlike a command placed after the writer, a trap also
// runs under "set -e". The text that is inserted has no backslash, backquote or double quote, so it means the
// same inside backquotes and here-documents.

// brokenPipe is the shell's exit status for a command that SIGPIPE ended.
const brokenPipe = "141"

// pipefailOrEmulation defines the shell functions that check a pipeline, in a shell that may lack pipefail.
//
// Without pipefail, each writer that fails reports its status to a pipe on the descriptor FD. A here-document
// creates that pipe without starting a process, and Linux allows it to be reopened for writing. If a report
// cannot be written, the shell is killed.
var pipefailOrEmulation = strings.NewReplacer("\n\t", " ", "\n", " ").Replace(`if command set -o pipefail 2>/dev/null; then
	tarai_begin() { return; };
	tarai_report() { case $? in ` + brokenPipe + `) exit 0;; esac; };
	tarai_end() { return; };
else
	tarai_begin() { set -- "$?"; eval 'exec FD<<E'; return "$1"; };
	tarai_report() { set -- "$1" "$?"; case $2 in 0|` + brokenPipe + `) ;; *) echo "$1 $2" >>/dev/fd/FD || kill -s KILL "$$";; esac; };
	tarai_end() { set -- 0 "$?"; [ "$2" = 0 ] || return "$2";
	while IFS=' ' read tarai_writer tarai_status; do [ "$tarai_writer" -lt "$1" ] || set -- "$tarai_writer" "$tarai_status"; done <&FD; return "$2"; };
fi; `)

// checkPipelines rewrites a script, given its syntax tree. In the result, a pipeline fails if any of its
// commands does, and the whole script fails if a "<(...)" does. isProgram reports whether a name is a program
// in $PATH.
func (sh shell) checkPipelines(script string, tree *syntax.File, isProgram func(string) bool) (string, error) {
	found := surveyPipelines(tree)
	if len(found.pipelines)+len(found.substitutions) == 0 {
		return script, nil
	}
	prelude, before, after := "set -o pipefail; ", "", ""
	report := func(int) string { return "case $? in " + brokenPipe + ") exit 0;; esac" }
	if sh.language() == syntax.LangPOSIX && !found.readsPipestatus {
		if len(found.unusedDescriptors) == 0 {
			return "", errors.New(`its pipelines cannot be checked unless it leaves one of the descriptors 3 to 9 unused, or the recipe's "shell" is bash`)
		}
		descriptor := found.unusedDescriptors[0]
		prelude = strings.ReplaceAll(pipefailOrEmulation, "FD", descriptor)
		before, after = " { tarai_begin && :; ", "; tarai_end; } "+descriptor+"</dev/null "
		report = func(writer int) string { return "tarai_report " + strconv.Itoa(writer) }
	}
	trap := func(action string) string { return " trap '" + action + "' EXIT; " }
	if strings.Contains(script, "$?") || strings.Contains(script, "${?") { // setting the trap would reset $?
		trap = func(action string) string {
			return " tarai_status=$?; trap '" + action + "' EXIT; (exit $tarai_status) && :; "
		}
	}
	var edits []edit
	insert := func(at int, text string) {
		// Inside backquotes these characters follow backslashes, which the parser's offsets skip.
		if at < len(script) && strings.IndexByte("`$\"", script[at]) >= 0 {
			at = len(strings.TrimRight(script[:at], `\`))
		}
		edits = append(edits, edit{at, at, text})
	}
	// No shell checks the status of a "<(...)". A trap can do so in time, because the reader does not see the
	// end of the data until the trap has run.
	const stopOnFailure = "case $? in 0|" + brokenPipe + ") ;; *) echo tarai: a process substitution failed >&2; kill -s KILL $$;; esac"
	for _, subst := range found.substitutions {
		insert(offset(subst.OpPos)+len("<("), trap(stopOnFailure)+"( ")
	}
	for _, stmt := range found.pipelines {
		pipes, start := pipesOf(stmt), offset(stmt.Pos())
		if stmt.Negated {
			start += len("!")
		}
		insert(start, before)
		slices.Reverse(pipes)
		writer := pipes[0].X
		for i, pipe := range pipes {
			// Put the writer in a further subshell, unless it is certainly an external program. Any other
			// command could replace the trap or the subshell that has it, or be a builtin that gets SIGPIPE
			// in that subshell.
			open, shut := "( ", " )"
			if name := programOf(writer); !found.mayDefineCommands && name != "" && name != "echo" && name != "printf" && isProgram(name) {
				open, shut = "", ""
			}
			insert(start, " {"+trap(report(i))+open)
			insert(offset(pipe.OpPos), shut+"; } ")
			writer, start = pipe.Y, offset(pipe.Y.Pos())
		}
		insert(endOf(writer), after)
	}
	for _, subst := range found.substitutions {
		insert(offset(subst.Rparen), " )")
	}
	return prelude + apply(script, edits), nil
}

// A pipelineSurvey is what checkPipelines needs to know about a script.
type pipelineSurvey struct {
	pipelines         []*syntax.Stmt      // outer ones first
	substitutions     []*syntax.ProcSubst // of the form "<(...)"
	unusedDescriptors []string
	readsPipestatus   bool // only a script that was written for bash reads PIPESTATUS
	mayDefineCommands bool // as functions or aliases
}

func surveyPipelines(tree *syntax.File) pipelineSurvey {
	found := pipelineSurvey{unusedDescriptors: []string{"9", "8", "7", "6", "5", "4", "3"}}
	partial := map[*syntax.Stmt]bool{} // "a | b" in "a | b | c"
	for n := range syntax.Preorder(tree) {
		switch n := n.(type) {
		case *syntax.Stmt:
			if pipe := pipeOf(n); pipe != nil {
				if partial[pipe.X] = true; !partial[n] {
					found.pipelines = append(found.pipelines, n)
				}
			}
			found.mayDefineCommands = found.mayDefineCommands || slices.Contains([]string{".", "source", "eval", "alias"}, programOf(n))
		case *syntax.FuncDecl:
			found.mayDefineCommands = true
		case *syntax.ProcSubst:
			if n.Op == syntax.CmdIn && len(n.Stmts) > 0 {
				found.substitutions = append(found.substitutions, n)
			}
		case *syntax.Redirect:
			found.unusedDescriptors = slices.DeleteFunc(found.unusedDescriptors, func(d string) bool { return d == n.Word.Lit() || n.N != nil && d == n.N.Value })
		case *syntax.ParamExp:
			found.readsPipestatus = found.readsPipestatus || n.Param != nil && n.Param.Value == "PIPESTATUS"
		}
	}
	return found
}

// programOf returns the first word of a simple command, if that is literal, or else "".
func programOf(stmt *syntax.Stmt) string {
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return call.Args[0].Lit()
	}
	return ""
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

// endOf returns the offset at which a command ends. Unlike stmt.End, it excludes the text of here-documents.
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

// An edit replaces a range of bytes with text.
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
