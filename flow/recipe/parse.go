package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
	"mvdan.cc/sh/v3/syntax"
)

// A parser reads a recipe's JSON. It continues after an error, so that it can report them all.
type parser struct {
	path, text string
	shell      shell
	lineStarts []int
	errs       []*Error
}

func (p *parser) errorf(line int, format string, args ...any) {
	p.errs = append(p.errs, &Error{p.path, line, fmt.Sprintf(format, args...)})
}

func (p *parser) err() error {
	const listed = 20
	slices.SortStableFunc(p.errs, func(a, b *Error) int { return cmp.Compare(a.Line, b.Line) })
	var errs []error
	for _, e := range p.errs[:min(len(p.errs), listed)] {
		errs = append(errs, e)
	}
	if len(p.errs) > listed {
		errs = append(errs, fmt.Errorf("%s has more faults than these", p.path))
	}
	return errors.Join(errs...)
}

func (p *parser) lineOf(v *hujson.Value) int {
	line, _ := slices.BinarySearch(p.lineStarts, v.StartOffset+1)
	return line
}

var syntaxError = regexp.MustCompile(`(?s)^hujson: line (\d+), (.*)`)

func (p *parser) parse() []*stage {
	if strings.Count(p.text, "{")+strings.Count(p.text, "[") > maxBrackets {
		p.errorf(1, "it has more than %d brackets", maxBrackets)
		return nil
	}
	offset := 0
	for line := range strings.Lines(p.text) {
		p.lineStarts, offset = append(p.lineStarts, offset), offset+len(line)
		if !utf8.ValidString(line) { // decoding would silently change the command
			p.errorf(len(p.lineStarts), "it is not UTF-8: save it in that encoding")
			return nil
		}
	}
	root, err := hujson.Parse([]byte(p.text + "\n")) // a final comment must end with a newline
	if err != nil {
		where := syntaxError.FindStringSubmatch(err.Error())
		if where == nil {
			where = []string{"", "1", err.Error()}
		}
		line, _ := strconv.Atoi(where[1])
		p.errorf(min(line, max(len(p.lineStarts), 1)), "it is not JSON: %.200s", where[2])
		return nil
	}
	var stages []*stage
	// precipes lets a recipe declare its tokens under "data-collections", which has no effect.
	fields := p.fields(&root, "the recipe", []string{"stages"}, "shell", "data-collections")
	if v := fields["shell"]; v != nil {
		p.readShell(v)
	}
	for _, m := range p.members(fields["stages"], `"stages"`) {
		switch {
		case m.name == "splitjoin":
			stages = append(stages, p.splitJoin(m.value)...)
		case strings.HasPrefix(m.name, "splitjoin/"): // its label in the journal could collide with theirs
			p.errorf(m.line, `names that begin with "splitjoin/" are kept for the parts of a splitjoin`)
		default:
			stages = append(stages, p.stage(m.name, m.value, "in", "out"))
		}
	}
	if len(stages) == 0 && len(p.errs) == 0 {
		p.errorf(p.lineOf(&root), "it has no stages")
	}
	for _, s := range stages {
		if err := s.compile(p.shell); err != nil {
			p.errorf(s.line, "the command of the stage %q %.400v", s.name, err)
		}
	}
	return stages
}

// readShell reads the value of "shell": a list of words, or a string of words separated by spaces.
func (p *parser) readShell(v *hujson.Value) {
	p.shell = nil
	if array, ok := v.Value.(*hujson.Array); ok {
		for i := range array.Elements {
			p.shell = append(p.shell, p.string(&array.Elements[i], `each word of "shell"`))
		}
	} else {
		p.shell = strings.Fields(p.string(v, `"shell"`))
	}
	if last := len(p.shell) - 1; last > 0 && p.shell[last] == "-c" { // shell.command adds it
		p.shell = p.shell[:last]
	}
	foreign := slices.ContainsFunc(p.shell, func(word string) bool { return slices.Contains(foreignShells, path.Base(word)) })
	if len(p.errs) == 0 && (len(p.shell) == 0 || p.shell[0] == "" || foreign && p.shell.language() == syntax.LangPOSIX) {
		p.errorf(p.lineOf(v), `"shell" must name a shell with the syntax of POSIX, such as sh, bash or zsh`)
	}
}

type member struct {
	name  string
	line  int
	value *hujson.Value
}

// members returns the members of an object, in order. v may be nil, if its absence has already been reported.
func (p *parser) members(v *hujson.Value, what string) (members []member) {
	if v == nil {
		return nil
	}
	object, ok := v.Value.(*hujson.Object)
	if !ok {
		p.errorf(p.lineOf(v), "%s must be an object", what)
		return nil
	}
	lines := map[string]int{}
	for i := range object.Members {
		m := &object.Members[i]
		name, line := m.Name.Value.(hujson.Literal).String(), p.lineOf(&m.Name)
		if first := lines[name]; first != 0 {
			p.errorf(line, "%s has %q twice: also on line %d", what, name, first)
			continue
		}
		lines[name], members = line, append(members, member{name, line, &m.Value})
	}
	return members
}

// fields returns the members of an object by key. It reports a required key that is missing, and any key that
// is neither required nor optional.
func (p *parser) fields(v *hujson.Value, what string, required []string, optional ...string) map[string]*hujson.Value {
	fields, known, before := map[string]*hujson.Value{}, slices.Concat(required, optional), len(p.errs)
	for _, m := range p.members(v, what) {
		if fields[m.name] = m.value; !slices.Contains(known, m.name) {
			p.errorf(m.line, "%s has the unknown key %q: it may have %s", what, m.name, strings.Join(known, ", "))
		}
	}
	for _, key := range required {
		if v != nil && fields[key] == nil && len(p.errs) == before {
			p.errorf(p.lineOf(v), "%s has no %q", what, key)
		}
	}
	return fields
}

func (p *parser) string(v *hujson.Value, what string) string {
	if v == nil {
		return ""
	}
	if text, ok := v.Value.(hujson.Literal); ok && text.Kind() == '"' {
		if strings.ContainsRune(text.String(), 0) {
			p.errorf(p.lineOf(v), "%s has a NUL in it", what)
		}
		return text.String()
	}
	p.errorf(p.lineOf(v), "%s must be a string", what)
	return ""
}

// stage reads a stage. keys lists the keys under which it may have tokens.
func (p *parser) stage(name string, v *hujson.Value, keys ...string) *stage {
	s := &stage{name: name, inLine: map[token]int{}}
	if v == nil {
		return s
	}
	what := fmt.Sprintf("the stage %q", name)
	fields := p.fields(v, what, []string{"command"}, slices.Concat(keys, needsKeys)...)
	s.line, s.command = p.lineOf(v), p.string(fields["command"], "the command of "+what)
	p.readNeeds(s, fields)
	for _, key := range keys {
		list := []*hujson.Value{fields[key]}
		if list[0] == nil {
			continue
		}
		if array, ok := list[0].Value.(*hujson.Array); ok {
			list = nil
			for i := range array.Elements {
				list = append(list, &array.Elements[i])
			}
		}
		for _, item := range list {
			t := token{p.string(item, fmt.Sprintf("each %q token of %s", key, what)), strings.HasPrefix(key, "fan")}
			if strings.HasSuffix(key, "out") {
				s.out = append(s.out, t)
			} else if s.inLine[t] == 0 {
				s.in, s.inLine[t] = append(s.in, t), p.lineOf(item)
			}
		}
	}
	return s
}

// These tokens connect the parts of a splitjoin. No recipe can name them, because they contain a NUL.
var (
	splitDone = token{name: "\x00split"}
	counted   = token{name: "\x00count"}
)

func (p *parser) splitJoin(v *hujson.Value) []*stage {
	fields := p.fields(v, "the splitjoin", []string{"split", "count", "stages", "join"})
	split := p.stage("splitjoin/split", fields["split"], "in", "out", "fanout")
	split.out = append(split.out, splitDone)

	count := &stage{name: "splitjoin/count"}
	if v := fields["count"]; v != nil && v.Value.Kind() == '{' {
		count = p.stage(count.name, v)
	} else if v != nil {
		count.line, count.command = p.lineOf(v), p.string(v, `the "count" of the splitjoin`)
	}
	count.role, count.in, count.out = roleCount, []token{splitDone}, []token{counted}

	stages := []*stage{split, count}
	private := map[string]bool{}
	for _, t := range split.out {
		private[t.name] = private[t.name] || t.private
	}
	for _, m := range p.members(fields["stages"], `the "stages" of the splitjoin`) {
		if m.name == "splitjoin" {
			p.errorf(m.line, "a splitjoin cannot be inside another")
			continue
		}
		s := p.stage("splitjoin/stages/"+m.name, m.value, "in", "out")
		for i := range s.out {
			s.out[i].private, private[s.out[i].name] = true, true
		}
		s.role, stages = roleChunk, append(stages, s)
	}
	for _, s := range stages[2:] {
		for i, t := range s.in { // a token that neither "fanout" nor a chunk gives belongs to the whole run
			s.in[i].private = private[t.name]
			s.inLine[s.in[i]] = s.inLine[t]
		}
		s.in = append(s.in, counted)
	}
	join := p.stage("splitjoin/join", fields["join"], "in", "out", "fanin")
	join.role, join.in = roleJoin, append(join.in, counted)
	return append(stages, join)
}
