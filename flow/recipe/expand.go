package recipe

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// script returns what the shell is given for a stage. n is its chunk, or for a join, how many there are.
func (s *stage) script(name string, n int) (command string, err error) {
	switch command = s.command; s.role {
	case chunk:
		command = number(command, n)
	case joins:
		command, err = repeat(command, n)
	}
	if err != nil {
		return "", err
	}
	return fill(command, name)
}

var chunkMark = regexp.MustCompile(`\$\{\w+##|##`)

// number puts n for each "##" but the shell's own, in ${x##pattern}.
func number(command string, n int) string {
	return chunkMark.ReplaceAllStringFunc(command, func(found string) string {
		if found != "##" {
			return found
		}
		return strconv.Itoa(n)
	})
}

// repeat puts n numbered copies of the text for each "@(text)", with spaces between.
func repeat(command string, n int) (string, error) {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(command, "@(")
		if out.WriteString(before); !found {
			return out.String(), nil
		}
		depth := 1
		end := strings.IndexFunc(rest, func(r rune) bool {
			depth += map[rune]int{'(': 1, ')': -1}[r]
			return depth == 0
		})
		if end < 0 {
			return "", errors.New(`the command of the join has a "@(" with no ")"`)
		}
		copies := make([]string, n)
		for i := range copies {
			copies[i] = number(rest[:end], i)
		}
		out.WriteString(strings.Join(copies, " "))
		command = rest[end+1:]
	}
}

const nameVariable = "tarai_name"

var (
	plainName = regexp.MustCompile(`^\w[\w.,/:@%+-]*$`)
	// Here even a plain name would join a variable's name, or be taken for a descriptor, or be escaped.
	awkward = regexp.MustCompile(`(\$\w*|\\)\{\}|\{\}[<>]`)
)

// fill puts a name for each "{}", as text.
//
// A plain name is just written in. Any other is never part of the command: it is assigned to
// a variable first, so that the shell does not read it as code, and the command is parsed only
// to see which quotes that variable needs.
func fill(command, name string) (string, error) {
	if !strings.Contains(command, "{}") || plainName.MatchString(name) && !awkward.MatchString(command) {
		return strings.ReplaceAll(command, "{}", name), nil
	}
	// A mark of the same length that the parser takes for part of a word.
	tree, err := syntax.NewParser().Parse(strings.NewReader(strings.ReplaceAll(command, "{}", "%%")), "")
	if err != nil {
		return "", fmt.Errorf("the command cannot be parsed, to quote the name in it: %w", err)
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%s='%s'; ", nameVariable, strings.ReplaceAll(name, "'", `'\''`))
	for at := 0; ; at += len("{}") {
		before, _, found := strings.Cut(command[at:], "{}")
		if out.WriteString(before); !found {
			return out.String(), nil
		}
		at += len(before)
		reference, err := referenceAt(tree, uint(at))
		if err != nil {
			return "", err
		}
		if escapes := len(before) - len(strings.TrimRight(before, `\`)); escapes%2 == 1 && reference[0] != '\'' {
			reference = "{}"
		}
		out.WriteString(reference)
	}
}

// referenceAt returns how to say the name's variable, as one word, at an offset of a command.
func referenceAt(tree *syntax.File, offset uint) (reference string, err error) {
	const bare = "${" + nameVariable + "}"
	reference = `"` + bare + `"`
	within := func(n syntax.Node) bool { return n.Pos().Offset() <= offset && offset < n.End().Offset() }
	syntax.Walk(tree, func(n syntax.Node) bool {
		switch n := n.(type) { // outer ones come first
		case *syntax.Redirect:
			if n.Hdoc != nil && within(n.Hdoc) {
				if reference = bare; n.Word.Lit() == "" || strings.Contains(n.Word.Lit(), `\`) {
					err = errors.New("this name cannot be put in a quoted here-document")
				}
			}
		case *syntax.DblQuoted:
			if within(n) {
				reference = bare
			}
		case *syntax.SglQuoted:
			if within(n) && reference != bare { // in "${x:-'{}'}" they are no quotes
				reference = `'"` + bare + `"'`
			}
		case *syntax.CmdSubst, *syntax.ProcSubst:
			if within(n) {
				reference = `"` + bare + `"`
			}
		case *syntax.ArithmExp, *syntax.ArithmCmd:
			if within(n) {
				err = errors.New("this name cannot be put in arithmetic")
			}
		}
		return true
	})
	return reference, err
}
