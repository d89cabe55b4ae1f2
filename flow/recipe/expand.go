package recipe

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// script returns a stage's command for one name, with "{}", "##" and "@(...)" expanded. n is the chunk's
// number, or for a join, the number of chunks.
func (s *stage) script(sh shell, name string, n int) (string, error) {
	var command strings.Builder
	for _, part := range s.parts {
		switch {
		case !part.repeated:
			command.WriteString(strings.Join(part.texts, strconv.Itoa(n)))
		default:
			for i := 0; i < n && command.Len() <= maxJoinBytes; i++ {
				if i > 0 {
					command.WriteByte(' ')
				}
				command.WriteString(strings.Join(part.texts, strconv.Itoa(i)))
			}
		}
	}
	if command.Len() > maxJoinBytes {
		return "", fmt.Errorf("the command would be longer than %d MiB", maxJoinBytes>>20)
	}
	return sh.fill(command.String(), name)
}

// A part is a section of a command, split at each "##" that stands for a chunk's number.
type part struct {
	texts    []string
	repeated bool // it is the text of a join's "@(...)", and is repeated for each chunk
}

// A span is a range of byte offsets.
type span struct{ from, to int }

// compile checks a stage's command, and finds its parts.
func (s *stage) compile(sh shell) error {
	var repeats []span
	var err error
	// probe is the command with the recipe's own syntax blanked out, so that it can be parsed and has the
	// same offsets.
	probe := []byte(s.command)
	if s.role == roleJoin {
		if repeats, err = repeatsIn(s.command); err != nil {
			return err
		}
	}
	numbered := repeats
	if s.role == roleChunk {
		numbered = []span{{0, len(s.command)}}
	}
	for _, r := range numbered {
		for _, run := range hashRuns(s.command, r) {
			copy(probe[run.from:], strings.Repeat("0", run.to-run.from))
		}
	}
	for _, r := range repeats {
		probe[r.from-2], probe[r.from-1], probe[r.to] = ' ', ' ', ' '
	}
	tree, err := sh.parse(withoutNames(string(probe)))
	if err != nil {
		return fmt.Errorf("cannot be parsed: %w", err)
	}
	s.variables = variablesIn(s.command, tree)
	quotings := quotingsOf(s.command, tree)
	for at, r := range s.command { // these characters often come with text pasted from a web page
		if (r == '\u00a0' || r == '\u200b' || r == '\ufeff') && quotings[at] == bare {
			return fmt.Errorf("has the invisible character %U outside quotes, where the shell does not take it for a space", r)
		}
	}
	if s.role != roleChunk && s.role != roleJoin {
		s.parts = []part{{texts: []string{s.command}}}
		return nil
	}
	if s.role == roleChunk {
		texts, err := cutAtNumbers(s.command, numbered[0], quotings)
		s.parts = []part{{texts: texts}}
		return err
	}
	done := 0
	keepUntil := func(to int) {
		s.parts = append(s.parts, part{texts: []string{strings.ReplaceAll(s.command[done:to], `\@(`, "@(")}})
	}
	for _, r := range repeats {
		texts, err := cutAtNumbers(s.command, r, quotings)
		if err != nil {
			return err
		}
		if len(texts) == 1 && (quotings[r.from].isQuoted() || strings.Contains(texts[0], "|")) {
			return fmt.Errorf(`has %.40q, which has no "##" and so may not be meant to repeat: write \@( for the two characters`, "@("+texts[0]+")")
		}
		keepUntil(r.from - len("@("))
		s.parts, done = append(s.parts, part{texts, true}), r.to+len(")")
	}
	keepUntil(len(s.command))
	return nil
}

// repeatsIn returns the span of the text in each "@(text)".
func repeatsIn(command string) (repeats []span, err error) {
	from, depth := 0, 0
	for at := range len(command) {
		switch before := command[:at]; {
		case command[at] == '(' && depth > 0:
			depth++
		case command[at] == '(' && strings.HasSuffix(before, "@") && !strings.HasSuffix(before, `\@`):
			from, depth = at+1, 1
		case command[at] == ')' && depth > 0:
			if depth--; depth == 0 {
				repeats = append(repeats, span{from, at})
			}
		}
	}
	if depth > 0 {
		return nil, errors.New(`has a "@(" with no ")"`)
	}
	return repeats, nil
}

var hashRun = regexp.MustCompile(`\$\{(?:\w+(?:\[[^]]*\])?|[@*])##|(##+)`)

// hashRuns returns the runs of two or more "#" in a span, except for the shell's operator in ${x##pattern}.
func hashRuns(command string, in span) (runs []span) {
	for _, found := range hashRun.FindAllStringSubmatchIndex(command[in.from:in.to], -1) {
		if found[2] >= 0 {
			runs = append(runs, span{in.from + found[2], in.from + found[3]})
		}
	}
	return runs
}

// cutAtNumbers splits a span of a command at each "##" that stands for the chunk's number. It returns an
// error for a "##" that is ambiguous.
func cutAtNumbers(command string, in span, quotings []quoting) (texts []string, err error) {
	var text strings.Builder
	done := in.from
	for _, run := range hashRuns(command, in) {
		before, q := command[:run.from], quotings[run.from]
		switch {
		case q == comment:
		case strings.HasSuffix(before, `\`) && !strings.HasSuffix(before, `\\`):
			// Drop the backslash only inside quotes. Outside them the shell removes it, and would see a
			// comment without it.
			if q.isQuoted() {
				text.WriteString(command[done : run.from-1])
				done = run.from
			}
		case isNumber(command, run, q):
			texts, done = append(texts, text.String()+command[done:run.from]), run.to
			if text.Reset(); q == bare && isDescriptor(command, run) {
				text.WriteByte(' ')
			}
		default:
			return nil, fmt.Errorf(`has a "##" that may or may not be the chunk's number, in %q: write \## for the two characters `+
				`(\\## in JSON), and put the number outside quotes, in a variable as in n=##, or after braces as in ${x}##`, strings.Join(wordAround(command, run), "##"))
		}
	}
	return append(texts, text.String()+command[done:in.to]), nil
}

// wordAround returns the text between a span and the nearest blank before it, and the same after it. It looks
// only a short distance.
func wordAround(command string, s span) []string {
	const reach, blanks = 200, " \t\n"
	before, after := command[max(s.from-reach, 0):s.from], command[s.to:min(s.to+reach, len(command))]
	if end := strings.IndexAny(after, blanks); end >= 0 {
		after = after[:end]
	}
	return []string{before[strings.LastIndexAny(before, blanks)+1:], after}
}

var (
	// loneHash matches a single "#", which shows that "#" is being used as a delimiter, as in sed's s#x##.
	loneHash = regexp.MustCompile(`(^|[^#$])#([^#]|$)`)
	// derivedName matches the start of a file name that is built from the run's name or from a variable.
	derivedName = lazyRegexp(`(\{\}|\$\{?\w)[\pL\w./{}#+-]*$`)
	// openVariable matches a variable without braces. A number after it would become part of its name.
	openVariable = regexp.MustCompile(`(^|[^\\$])\$[A-Za-z_]\w*$`)
	// nameFollows matches the rest of a file name that goes on to include the run's name.
	nameFollows = lazyRegexp(`^[\pL\w./+-]*\{\}`)
)

// isNumber reports whether a run of "#" can only mean the chunk's number, and not part of a pattern or of a heading.
func isNumber(command string, run span, q quoting) bool {
	word := wordAround(command, run)
	before, after := word[0], word[1]
	switch {
	case run.to-run.from > len("##") || strings.HasSuffix(before, "^") || strings.HasSuffix(before, `\`):
		return false
	case (q == bare || q == doubleQuoted || q == arithmetic) && openVariable.MatchString(before):
		return false
	case loneHash.MatchString(before) || loneHash.MatchString(after):
		return false
	case q.isQuoted():
		return derivedName().MatchString(before) || nameFollows().MatchString(after) && !strings.HasPrefix(after, "{}")
	default:
		return !sedPattern.MatchString(before)
	}
}

// isDescriptor reports whether the shell would take the number for part of a redirection, as in "echo ##>file".
func isDescriptor(command string, run span) bool {
	word := wordAround(command, run)
	return strings.Trim(word[0], "0123456789") == "" && strings.IndexAny(word[1], "<>") == 0
}

var sedPattern = regexp.MustCompile(`^(s|!)?/$`) // as in s/##// and /##/d
