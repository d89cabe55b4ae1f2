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
		checked, c.err = b.shell.checkPipelines(c.script, tree, func(name string) bool { return b.lookPath(name) != "" })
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
		for _, m := range common(b.prepare(s, "918273645", 1), b.prepare(s, "546372819", 1)) {
			if b.shared[m.path] = true; m.access.has(matches) {
				for _, path := range b.glob(m.path) {
					b.shared[path] = true
				}
			}
		}
	}
}

// common returns the mentions that two commands both have.
func common(a, b *command) []mention {
	inA := map[mention]bool{}
	for _, m := range a.mentions {
		inA[m] = true
	}
	return slices.DeleteFunc(b.mentions, func(m mention) bool { return !inA[m] })
}

// A commandList makes the commands of one name's steps, and keeps some for the next call.
type commandList struct {
	*batch
	name       string
	kept       map[step]*command
	unnumbered []mention // that are the same for every chunk; nil until asked for
}

// of returns a step's command. It is not safe for concurrent use.
func (l *commandList) of(s step, chunks int) *command {
	switch s.role {
	case chunk:
		c, folders := l.prepare(s.stage, l.name, s.chunk), l.chunksFolders()
		c.mentions = slices.DeleteFunc(c.mentions, func(m mention) bool { return slices.Contains(folders, m) })
		return c
	case counts:
		c := l.prepare(s.stage, l.name, 0)
		c.mentions = append(c.mentions, l.chunksFolders()...)
		return c
	case joins:
		s.chunk = chunks
	}
	if l.kept[s] == nil {
		l.kept[s] = l.prepare(s.stage, l.name, s.chunk)
	}
	return l.kept[s]
}

// chunksFolders returns the folders that every chunk mentions. They count as the count's, which all
// chunks follow, because looking through them for each chunk would take quadratic time.
func (l *commandList) chunksFolders() (folders []mention) {
	if l.unnumbered == nil {
		l.unnumbered = []mention{}
		for _, s := range l.stages {
			if s.role == chunk {
				l.unnumbered = append(l.unnumbered, common(l.prepare(s, l.name, 0), l.prepare(s, l.name, 1))...)
			}
		}
	}
	for _, m := range l.unnumbered {
		if !l.shared[m.path] && isFolder(m.path) {
			folders = append(folders, m)
		}
	}
	return folders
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
