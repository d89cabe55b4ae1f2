package recipe

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	nameVariable = "tarai_name"
	reference    = "${" + nameVariable + "}"
)

var (
	plainName   = regexp.MustCompile(`^\w[\w.,/:@%+-]*$`)
	wholeNumber = regexp.MustCompile(`^-?\d+$`)
	// awkward matches commands into which even a plain name cannot be pasted. The name could become part of a
	// variable's name, be escaped, or be read as a file descriptor or as the end of a here-document.
	awkward = regexp.MustCompile(`(\$\w*|\\)\{\}|\{\}\d*[<>]|<<`)
)

// fill substitutes a name for each "{}" in a command, so that the shell treats the name as text and never as
// code.
//
// A plain name is pasted in. Any other name is assigned to a shell variable at the start of the script, and
// each "{}" becomes a reference to that variable. The command is parsed only to find out which quotes each
// reference needs.
func (sh shell) fill(command, name string) (string, error) {
	if !strings.Contains(command, "{}") || plainName.MatchString(name) && !awkward.MatchString(command) {
		return strings.ReplaceAll(command, "{}", name), nil
	}
	tree, err := sh.parse(withoutNames(command))
	if err != nil {
		return "", fmt.Errorf("the command cannot be parsed, to quote the name in it: %w", err)
	}
	if !isInert(name) && passesNameAsCode(command, tree) {
		return "", errors.New(`the command gives the name to "eval" or "sh -c", which would read it as code: write sh -c '... "$1"' sh {}`)
	}
	quotings := quotingsOf(command, tree)
	var out strings.Builder
	fmt.Fprintf(&out, "%s='%s'; ", nameVariable, strings.ReplaceAll(name, "'", `'\''`))
	for at := 0; at < len(command); {
		q, rest := quotings[at], command[at:]
		text, taken := rest[:1], 1
		switch {
		case strings.HasPrefix(rest, "{}"):
			if text, err = q.nameReference(name); err != nil {
				return "", err
			}
			taken = 2
		case q == delimiter:
			text = strings.Trim(text, quotes)
		case q == verbatim && strings.ContainsAny(text, "\\$`"):
			text = `\` + text
		case q == singleQuoted || q == verbatim || q == sealed:
		case text == `\` && len(rest) > 1 || strings.HasPrefix(rest, "$$"): // so that `\{}` is left alone
			text, taken = rest[:2], 2
		case strings.HasPrefix(rest, "${}"):
			text = `\$`
		}
		out.WriteString(text)
		at += taken
	}
	return out.String(), nil
}

// A quoting is how the shell reads a byte of a command.
type quoting uint8

const (
	bare         quoting = iota
	doubleQuoted         // or in a here-document
	singleQuoted
	arithmetic
	comment
	// The shell does not expand variables in a quoted here-document. So fill removes the quotes from its
	// delimiter, and escapes its verbatim text instead. A here-document for which that is impossible is
	// sealed, and cannot hold a name.
	delimiter
	verbatim
	sealed
)

const quotes = `'"\`

func (q quoting) isQuoted() bool { return q != bare && q != arithmetic && q != comment }

// nameReference returns the text that expands to the name, as one word, under this quoting.
func (q quoting) nameReference(name string) (string, error) {
	switch q {
	case bare, comment:
		return `"` + reference + `"`, nil
	case doubleQuoted, verbatim:
		return reference, nil
	case singleQuoted:
		return `'"` + reference + `"'`, nil
	case arithmetic:
		if wholeNumber.MatchString(name) {
			return name, nil
		}
		return "", errors.New("only a name that is a whole number can be put in arithmetic")
	default:
		return "", errors.New("a name can be put in a quoted here-document only outside backquotes, and if its delimiter is a plain word")
	}
}

// withoutNames replaces each "{}" with "__", so that the command can be parsed and keeps its offsets.
func withoutNames(command string) string { return strings.ReplaceAll(command, "{}", "__") }

// isInert reports whether a name is harmless when a shell reads it as code: it is one word, and stands for
// itself.
func isInert(name string) bool { return !strings.ContainsAny(name, " \t\n'\"\\`$&|;<>()*?[") }

var codeOption = regexp.MustCompile(`^-[a-z]*c$`)

// passesNameAsCode reports whether a command has "{}" in an argument of eval, or in the script of another shell.
func passesNameAsCode(command string, tree *syntax.File) bool {
	for n := range syntax.Preorder(tree) {
		call, ok := n.(*syntax.CallExpr)
		if !ok {
			continue
		}
		afterShell := false
		for i := 1; i < len(call.Args); i++ {
			previous := path.Base(call.Args[i-1].Lit())
			afterShell = afterShell || isShell(previous)
			if call.Args[0].Lit() == "eval" || afterShell && codeOption.MatchString(previous) {
				code := command[offset(call.Args[i].Pos()):offset(call.Args[i].End())]
				if strings.Count(code, "{}") > strings.Count(code, `\{}`) {
					return true
				}
			}
			afterShell = afterShell && (isShell(previous) || !codeOption.MatchString(previous))
		}
	}
	return false
}

// quotingsOf returns the quoting of each byte of a command, given the command's syntax tree.
func quotingsOf(command string, tree *syntax.File) []quoting {
	quotings := make([]quoting, len(command)+1)
	extent := func(n syntax.Node) (from, to int) {
		to = min(int(n.End().Offset()), len(command))
		return min(int(n.Pos().Offset()), to), to
	}
	set := func(n syntax.Node, q quoting) {
		from, to := extent(n)
		if from < to {
			quotings[from] = q
		}
		for done := from + 1; done < to; { // fill by doubling, since a byte is set once for each enclosing node
			done += copy(quotings[done:to], quotings[from:done])
		}
	}
	backquotedUntil := 0
	syntax.Walk(tree, func(n syntax.Node) bool {
		switch n := n.(type) { // outer nodes come first, so inner ones override them
		case *syntax.Redirect:
			if n.Hdoc == nil {
				break
			}
			from, to := extent(n.Word)
			if !strings.ContainsAny(command[from:to], quotes) {
				set(n.Hdoc, doubleQuoted)
				break
			}
			if from < backquotedUntil || !plainName.MatchString(strings.Trim(command[from:to], quotes)) {
				set(n.Hdoc, sealed)
			} else {
				set(n.Word, delimiter)
				set(n.Hdoc, verbatim)
			}
			return false
		case *syntax.DblQuoted:
			set(n, doubleQuoted)
		case *syntax.SglQuoted:
			if from, _ := extent(n); quotings[from] != doubleQuoted { // in "${x:-'{}'}" the single quotes are ordinary text
				set(n, singleQuoted)
			}
		case *syntax.ParamExp: // the quotes around "${x#pattern}" do not quote the pattern
			if n.Exp != nil && n.Exp.Word != nil && strings.ContainsAny(n.Exp.Op.String(), "#%") {
				set(n.Exp.Word, bare)
			}
		case *syntax.CmdSubst:
			if set(n, bare); n.Backquotes {
				_, to := extent(n)
				backquotedUntil = max(backquotedUntil, to)
			}
		case *syntax.Comment:
			set(n, comment)
		case *syntax.ProcSubst:
			set(n, bare)
		case *syntax.ArithmExp, *syntax.ArithmCmd:
			set(n, arithmetic)
		}
		return true
	})
	return quotings
}
