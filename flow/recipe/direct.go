package recipe

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// shellWords are the words that some /bin/sh runs itself, although a program may have the same name: the
// builtins and keywords of dash, bash, BusyBox and ksh. The program may differ, as echo and time do.
var shellWords = strings.Fields(`
	. : [ [[ alias autoload bg bind break builtin caller cd chdir command compgen complete compopt continue coproc
	declare dirs disown echo enable eval exec exit export false fc fg function getopts hash help history jobs kill
	let local logout mapfile newgrp popd print printf pushd pwd read readarray readonly return select set shift
	shopt source suspend test time times trap true type typeset ulimit umask unalias unset wait whence`)

// direct returns the program and arguments that a script amounts to, or nil if it needs its shell. That is so
// unless the script is one simple command whose words are all literal, and the shell is the default one, which
// reads no start-up file.
func (sh shell) direct(script string, tree *syntax.File) []string {
	// The parser and the shells treat a carriage return differently, and escapes are not worth undoing.
	if !slices.Equal(sh, defaultShell) || len(tree.Stmts) != 1 || strings.ContainsAny(script, "\\\r\x00") || asUTF8(script) != script {
		return nil
	}
	stmt := tree.Stmts[0]
	call, simple := stmt.Cmd.(*syntax.CallExpr)
	if !simple || stmt.Negated || stmt.Background || stmt.Coprocess || len(stmt.Redirs)+len(call.Assigns) > 0 {
		return nil
	}
	args := make([]string, len(call.Args))
	for i, word := range call.Args {
		for _, part := range word.Parts {
			text, literal := literalText(part)
			if !literal {
				return nil
			}
			args[i] += text
		}
	}
	// setsid returns at once if it leads its process group, as a command that is started directly does.
	if len(args) == 0 || args[0] == "" || slices.Contains(shellWords, args[0]) ||
		slices.ContainsFunc(args, func(arg string) bool { return strings.HasSuffix(arg, "setsid") }) {
		return nil
	}
	return args
}

// literalText returns the text that a part of a word stands for, and reports whether that is so in every shell
// and every folder.
func literalText(part syntax.WordPart) (text string, literal bool) {
	switch part := part.(type) {
	case *syntax.Lit:
		return part.Value, !strings.ContainsAny(part.Value, "*?[{~$")
	case *syntax.SglQuoted:
		return part.Value, !part.Dollar
	case *syntax.DblQuoted:
		for _, inner := range part.Parts {
			lit, ok := inner.(*syntax.Lit)
			if !ok || strings.Contains(lit.Value, "$") {
				return "", false
			}
			text += lit.Value
		}
		return text, !part.Dollar
	}
	return "", false
}
