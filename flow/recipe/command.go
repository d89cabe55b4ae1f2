package recipe

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tarai/tarai/internal/shared/localpath"
)

// A command is a stage's command line, prepared for one name and chunk.
type command struct {
	script string   // the text that the user sees, without the pipeline checks
	args   []string // the shell and its arguments
	direct []string // the same without the shell, or nil
	piped  bool     // pipeline checks were added
	footprint
	err error // why it cannot be run
}

// prepare returns a stage's command for one name. n is the chunk's number, or for a join, the number of
// chunks.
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
	if s.role != roleCount { // a count is judged by what it prints, not by its status
		checked, c.err = b.shell.checkPipelines(c.script, tree, func(name string) bool { return b.lookPath(name) != "" })
	}
	c.args, c.piped, c.footprint = b.shell.command(checked), checked != c.script, b.trace(tree, name)
	c.direct = b.shell.direct(c.script, tree)
	return c
}

// asUTF8 replaces each invalid byte in a script with "_", which keeps all offsets the same. A name may have
// any bytes, but the parser accepts only UTF-8.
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

// findShared finds the paths that do not depend on the name. They are the paths that a command mentions for
// both of two arbitrary names.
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

// A commandList prepares the commands of one name's steps, and caches those that are not for a chunk.
type commandList struct {
	*batch
	name       string
	prefix     string // begins the keys of the name's records
	kept       map[step]*command
	unnumbered []mention // the mentions that are the same for every chunk; nil until needed
}

func (b *batch) commandsOf(name string) *commandList {
	return &commandList{batch: b, name: name, prefix: b.prefixOf(name), kept: map[step]*command{}}
}

// of returns a step's command, in a run with the given number of chunks. It is not safe for concurrent use.
func (l *commandList) of(s step, chunks int) *command {
	switch s.role {
	case roleChunk:
		c, folders := l.prepare(s.stage, l.name, s.chunk), l.chunksFolders()
		c.mentions = slices.DeleteFunc(c.mentions, func(m mention) bool { return slices.Contains(folders, m) })
		return c
	case roleCount:
		c := l.prepare(s.stage, l.name, 0)
		c.mentions = append(c.mentions, l.chunksFolders()...)
		return c
	case roleJoin:
		s.chunk = chunks
	}
	if l.kept[s] == nil {
		l.kept[s] = l.prepare(s.stage, l.name, s.chunk)
	}
	return l.kept[s]
}

// chunksFolders returns the name's folders that every chunk mentions. Examining such a folder for each chunk
// would take quadratic time. So it is attributed to the count instead, which all chunks depend on.
func (l *commandList) chunksFolders() (folders []mention) {
	if l.unnumbered == nil {
		l.unnumbered = []mention{}
		for _, s := range l.stages {
			if s.role == roleChunk {
				l.unnumbered = append(l.unnumbered, common(l.prepare(s, l.name, 0), l.prepare(s, l.name, 1))...)
			}
		}
	}
	for _, m := range l.unnumbered {
		if !l.shared[m.path] && localpath.IsFolder(m.path) {
			folders = append(folders, m)
		}
	}
	return folders
}
