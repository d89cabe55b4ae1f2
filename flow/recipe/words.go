package recipe

import (
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// This file is the part of a tracer that expands a command's words as the shell would, as far as that is
// possible without running anything.

// Get implements [expand.Environ].
func (t *tracer) Get(name string) expand.Variable {
	value, set := t.env.lookup(name)
	if v, assigned := t.assigned[name]; assigned && !t.unknown[name] {
		return v
	}
	switch {
	case t.unknown[name] || !syntax.ValidName(name) || name == "RANDOM":
		t.unsure = true
	case name == "PWD":
		value, set = t.absolute(t.folder), true
	case name == "IFS":
		set = false // shells do not inherit it
	}
	if !set {
		return expand.Variable{}
	}
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

// Each implements [expand.Environ]. Only ${!prefix*} calls it, and the tracer does not evaluate that.
func (t *tracer) Each(func(string, expand.Variable) bool) { t.unsure = true }

// Set implements [expand.WriteEnviron].
func (t *tracer) Set(name string, v expand.Variable) error {
	const longest = 1 << 16
	t.assigned[name], t.unknown[name] = v, t.unsure || len(v.Str) > longest
	return nil
}

func (t *tracer) assign(name, value string) {
	_ = t.Set(name, expand.Variable{Set: true, Kind: expand.String, Str: value}) // it cannot fail
}

var errNeedsRunning = errors.New("only running it would tell")

// chargeText counts a word, or a part of one, against textLeft, and reports whether it is short enough to
// expand.
func (t *tracer) chargeText(n syntax.Node) bool {
	const longestArgument = 128 << 10 // on Linux
	length := offset(n.End()) - offset(n.Pos())
	if length > longestArgument {
		return false
	}
	t.textLeft -= length
	return t.textLeft >= 0
}

// evaluate calls expansion to expand a word, which may be nil. It sets t.unsure if the result cannot be
// known.
func (t *tracer) evaluate(word *syntax.Word, expansion func(*expand.Config) error) {
	defer func() {
		if recover() != nil { // the expander panics on syntax that it does not know
			t.unsure = true
		}
	}()
	if word != nil && !t.chargeText(word) || expansion(&expand.Config{Env: t, CmdSubst: t.substitute}) != nil {
		t.unsure = true
	}
}

// substitute evaluates $(pwd), $(basename ...) and similar substitutions, with which commands often build
// file names.
func (t *tracer) substitute(out io.Writer, subst *syntax.CmdSubst) error {
	if len(subst.Stmts) != 1 || !t.chargeText(subst) {
		return errNeedsRunning
	}
	program := programOf(subst.Stmts[0])
	if program == "pwd" && !t.lost {
		_, err := io.WriteString(out, t.absolute(t.folder))
		return err
	}
	if !slices.Contains([]string{"basename", "dirname", "realpath", "printf"}, program) {
		return errNeedsRunning
	}
	args, err := t.expand(&expand.Config{Env: t, CmdSubst: t.substitute}, subst.Stmts[0].Cmd.(*syntax.CallExpr).Args[1:]...)
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if err != nil || len(args) == 0 || strings.HasPrefix(args[0], "-") {
		return errNeedsRunning
	}
	result := path.Dir(args[0])
	switch program {
	case "basename":
		result = strings.TrimSuffix(path.Base(args[0]), strings.Join(args[1:], ""))
	case "realpath":
		result, t.unsure = t.absolute(t.locate(args[0])), t.unsure || t.lost
	case "printf":
		used := 0
		if wideField.MatchString(args[0]) {
			return errNeedsRunning
		} else if result, used, err = expand.Format(&expand.Config{}, args[0], args[1:]); err != nil || used < len(args[1:]) {
			return errNeedsRunning
		}
	}
	_, err = io.WriteString(out, result)
	return err
}

var wideField = regexp.MustCompile(`%\W?0*[1-9]\d\d`) // too wide for a file's name

const wildcards = "*?["

// fields expands words as the shell would, but leaves patterns unmatched. A word that cannot be evaluated
// gives one empty field.
func (t *tracer) fields(words ...*syntax.Word) (fields []mention) {
	fields = make([]mention, 0, len(words))
	for _, word := range words {
		// Most words are plain, and the expander is slow.
		if plain := word.Lit(); plain != "" && !strings.ContainsAny(plain, wildcards+`\{~`) {
			fields = append(fields, mention{path: plain})
			continue
		}
		quoted, wild := false, false
		for _, part := range word.Parts {
			switch part := part.(type) {
			case *syntax.SglQuoted, *syntax.DblQuoted:
				quoted = true
			case *syntax.Lit:
				escaped := strings.Contains(part.Value, `\`)
				quoted, wild = quoted || escaped, wild || !escaped && strings.ContainsAny(part.Value, wildcards)
			}
		}
		texts := []string{""}
		t.unsure = false
		t.evaluate(word, func(c *expand.Config) (err error) {
			if quoted && wild {
				texts[0], err = patternOf(c, word)
			} else {
				texts, err = t.expand(c, word)
			}
			return err
		})
		if t.unsure {
			texts, t.opaque = []string{""}, true
		}
		for _, text := range texts {
			field := mention{path: text}
			if (wild || !quoted) && strings.ContainsAny(text, wildcards) && text != "[" {
				field.access = matches
			}
			fields = append(fields, field)
		}
	}
	return fields
}

// expand is like [expand.Fields], but stays within the budget. It refuses words with many braces, which are
// slow to expand.
func (t *tracer) expand(c *expand.Config, words ...*syntax.Word) ([]string, error) {
	const mostBraces = 8
	for _, word := range words {
		braces := 0
		for _, part := range word.Parts {
			if lit, ok := part.(*syntax.Lit); ok {
				braces += strings.Count(lit.Value, "{")
			}
		}
		if braces > mostBraces || t.budget < 0 {
			return nil, errNeedsRunning
		}
	}
	var fields []string
	for field, err := range expand.FieldsSeq(c, words...) {
		if err != nil {
			return nil, err
		}
		if fields = append(fields, field); len(fields) > len(words) {
			t.budget--
		}
	}
	return fields, nil
}

// patternOf is like [expand.Pattern], but keeps bytes that are not UTF-8.
func patternOf(c *expand.Config, word *syntax.Word) (string, error) {
	var pattern strings.Builder
	for _, part := range word.Parts {
		text, err := expand.Literal(c, &syntax.Word{Parts: []syntax.WordPart{part}})
		if err != nil {
			return "", err
		}
		switch part.(type) {
		case *syntax.SglQuoted, *syntax.DblQuoted:
			text = escapeWildcards.Replace(text)
		}
		pattern.WriteString(text)
	}
	return pattern.String(), nil
}

var escapeWildcards = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
