package recipe

import (
	"fmt"
	"io"
	"path"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A shell is the program that runs a recipe's commands, with its options.
type shell []string

var defaultShell = shell{"/bin/sh"}

// extendedShells are the shells that have more syntax than POSIX requires, and have "set -o pipefail".
var extendedShells = map[string]syntax.LangVariant{
	"bash": syntax.LangBash, "ksh": syntax.LangBash, "ksh93": syntax.LangBash, "mksh": syntax.LangMirBSDKorn, "zsh": syntax.LangZsh,
}

// foreignShells have other quoting rules, under which a name could be read as code. Recipes may not use them.
var foreignShells = []string{"csh", "tcsh", "fish", "nu", "pwsh", "powershell", "cmd", "python", "python3", "perl", "ruby", "node"}

func isShell(program string) bool {
	_, extended := extendedShells[program]
	return extended || program == "sh" || program == "dash" || program == "ash"
}

// language returns the shell's syntax. Any word may name the shell, as in "/usr/bin/env bash".
func (sh shell) language() syntax.LangVariant {
	for _, word := range slices.Backward(sh) {
		if language, known := extendedShells[path.Base(word)]; known {
			return language
		}
	}
	return syntax.LangPOSIX
}

// command returns the arguments that run a script. Linux limits one argument to 128 KiB, which the join of a
// few thousand chunks exceeds. So a long script is passed in several arguments, which the shell joins and
// evaluates.
func (sh shell) command(script string) []string {
	const piece = 100 << 10
	if len(script) <= piece {
		return slices.Concat(sh, []string{"-c", "--", script})
	}
	var parts []string
	var whole strings.Builder
	for part := range slices.Chunk([]byte(script), piece) {
		parts = append(parts, string(part))
		fmt.Fprintf(&whole, "${%d}", len(parts))
	}
	return slices.Concat(sh, []string{"-c", `eval "set --; ` + whole.String() + `"`, "sh"}, parts)
}

// The parser and every walk of its tree are recursive, so these limits keep them within a small stack.
const (
	maxParserFrames = 10_000  // enough for 500 levels of any kind of nesting
	maxTreeDepth    = 25_000  // each "&&", "||" or "|" of a list adds two
	maxOperators    = 300_000 // which bounds the size of the tree
	maxPipeline     = 1000
)

var (
	errTooDeep      = fmt.Errorf("it is nested too deeply, or has more than %d commands in one list", maxTreeDepth/2)
	errTooLong      = fmt.Errorf(`it has more than %d of "|", "&", ";" and line ends`, maxOperators)
	errLongPipeline = fmt.Errorf("it has more than %d commands in one pipeline", maxPipeline)
)

// parse returns the syntax tree of a script, or an error if it is malformed or beyond the limits.
func (sh shell) parse(script string) (*syntax.File, error) {
	if strings.Count(script, "|")+strings.Count(script, "&")+strings.Count(script, ";")+strings.Count(script, "\n") > maxOperators {
		return nil, errTooLong
	}
	parseAs := func(language syntax.LangVariant) (*syntax.File, error) {
		return syntax.NewParser(syntax.Variant(language), syntax.KeepComments(true)).Parse(&shallowReader{Reader: strings.NewReader(script)}, "")
	}
	tree, err := parseAs(sh.language())
	if err != nil && sh.language() == syntax.LangPOSIX { // /bin/sh may be bash
		tree, err = parseAs(syntax.LangBash)
	}
	if err != nil {
		return nil, err
	}
	depth := 0
	syntax.Walk(tree, func(n syntax.Node) bool {
		switch {
		case n == nil:
			depth--
		case err != nil:
			return false
		case depth == maxTreeDepth:
			err = errTooDeep
			return false
		case len(pipesOf(n)) == maxPipeline:
			err = errLongPipeline
			return false
		default:
			depth++
		}
		return true
	})
	return tree, err
}

// A shallowReader returns an error when it is called from too deep a stack. The parser has no depth limit of
// its own, but it reads a kilobyte at a time, so this reader limits every kind of nesting.
type shallowReader struct {
	io.Reader
	reads int
}

func (r *shallowReader) Read(p []byte) (int, error) {
	const interval = 16 // counting the frames of a deep stack takes far longer than parsing a kilobyte
	var caller [1]uintptr
	if r.reads++; r.reads%interval == 0 && runtime.Callers(maxParserFrames, caller[:]) > 0 {
		return 0, errTooDeep
	}
	return r.Reader.Read(p)
}
