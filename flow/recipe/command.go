package recipe

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A command is a stage's, made ready for one name and chunk.
type command struct {
	script string   // as the user is shown it
	args   []string // which run it
	piped  bool     // it has a pipeline that can fail it
	footprint
	err error // why it cannot be run
}

// prepare returns the command of a stage. n is its chunk, or for a join, how many there are.
func (b *batch) prepare(s *stage, name string, n int) *command {
	c := new(command)
	if c.script, c.err = s.script(b.shell, name, n); c.err != nil {
		return c
	}
	tree, err := b.shell.parse(asUTF8(c.script))
	if err != nil {
		c.err = fmt.Errorf("its command cannot be parsed: %w", err)
		return c
	}
	checked := c.script
	if s.role != counts { // which is judged by what it prints
		checked, c.err = b.shell.checkPipelines(c.script, tree)
	}
	c.args, c.piped, c.footprint = b.shell.command(checked), checked != c.script, b.trace(tree, name)
	return c
}

// asUTF8 returns a script that the parser accepts, with everything at the same offsets. A name may have any bytes.
func asUTF8(script string) string {
	if utf8.ValidString(script) {
		return script
	}
	valid := []byte(script)
	for at, r := range script {
		if r == utf8.RuneError && !strings.HasPrefix(script[at:], string(r)) {
			valid[at] = '_'
		}
	}
	return string(valid)
}

// findShared notes the paths that do not depend on the name, by trying two names that no recipe mentions.
func (b *batch) findShared() {
	b.shared = map[string]bool{}
	for _, s := range b.stages {
		first := map[string]bool{}
		for _, m := range b.prepare(s, "918273645", 1).mentions {
			first[m.path] = true
		}
		for _, m := range b.prepare(s, "546372819", 1).mentions {
			if first[m.path] && m.access.has(matches) {
				for _, path := range b.glob(m.path) {
					b.shared[path] = true
				}
			}
			b.shared[m.path] = b.shared[m.path] || first[m.path]
		}
	}
}

// A commandList makes the commands of one name's steps, and keeps those that are not a chunk's.
type commandList struct {
	*batch
	name string
	kept map[step]*command
}

// of returns a step's command. It is not safe for concurrent use.
func (l *commandList) of(s step, chunks int) *command {
	if s.role == chunk {
		return l.prepare(s.stage, l.name, s.chunk)
	}
	if s.role == joins {
		s.chunk = chunks
	}
	if l.kept[s] == nil {
		l.kept[s] = l.prepare(s.stage, l.name, s.chunk)
	}
	return l.kept[s]
}

// steps returns those of a run with so many chunks, each after all that give its tokens.
func (r *Recipe) steps(chunks int) (steps []step) {
	for _, s := range r.stages {
		if s.role != chunk {
			steps = append(steps, step{s, 0})
			continue
		}
		for n := range chunks {
			steps = append(steps, step{s, n})
		}
	}
	return steps
}

func (s *stage) isSplit() bool { return slices.Contains(s.out, splitDone) }
