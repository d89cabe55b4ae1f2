// Package recipe runs the JSON recipes of precipes on package flow: shell commands, once
// for each of some names, in the order that their tokens impose.
package recipe

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A step is one stage of one name's run, or of one chunk. Three things keep its results up to date:
//
//   - Its footprint is the files that its command names, which a tracer works out from the text.
//   - A ledger looks at those files before and after the step runs, and puts what became of each in
//     the step's mark, which is its record in the journal.
//   - On the next run a review compares the marks with the recipe, the variables and the files,
//     and drops the marks of the steps that must run again.

// A Recipe is a file that has been read and checked.
type Recipe struct {
	path       string
	shell      shell
	stages     []*stage // each after all that give its tokens
	giverCount map[token]int
}

// A stage is a command, and the tokens that it takes and gives.
type stage struct {
	name    string
	line    int
	role    role
	command string
	in, out []token
	inLine  map[token]int // where each of in is mentioned

	parts     []part   // of the command
	variables []string // that the command mentions

	givers map[token][]*stage // for each of in
	takers []*stage
	id     string // of its name, in the journal
	sum    string // of it and all that it follows
	depth  int    // of the longest chain that ends with it
}

// A splitjoin becomes stages like the others, joined by tokens of its own.
type role uint8

const (
	plain  role = iota
	counts      // prints the number of chunks
	chunk       // runs for each
	joins       // takes its chunk tokens from each
)

type token struct {
	name    string
	private bool // each chunk has its own
}

// final reports whether s is one whose tokens nobody takes.
func (s *stage) final() bool { return len(s.takers) == 0 }

// An Error is a fault in a recipe.
type Error struct {
	Path    string
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.Path, e.Line, e.Message) }

// Limits on input.
const (
	MaxRecipeBytes = 4 << 20
	MaxNamesBytes  = 256 << 20
	MaxChunks      = 100_000
	maxBrackets    = 200_000
	maxLinks       = 200_000 // pairs of a giver and a taker
	maxJoinBytes   = 16 << 20
	maxNameBytes   = 4096
)

// readText returns text in UTF-8, or in UTF-16 with a byte-order mark, with its lines ended by "\n".
func readText(r io.Reader, path string, limit int64) (string, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), limit+1))
	if err != nil {
		return "", err
	}
	if int64(len(data)) > limit {
		return "", fmt.Errorf("%s is larger than %d MiB", path, limit>>20)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}

// Read reads and checks a recipe. The path is for messages, and tells its runs from other recipes'.
func Read(r io.Reader, path string) (*Recipe, error) {
	text, err := readText(r, path, MaxRecipeBytes)
	if err != nil {
		return nil, err
	}
	p := &parser{path: path, text: text, shell: defaultShell}
	stages := p.parse()
	if len(p.faults) == 0 {
		stages = p.link(stages)
	}
	if err := p.err(); err != nil {
		return nil, err
	}
	recipe := &Recipe{path: filepath.Clean(path), shell: p.shell, stages: stages, giverCount: map[token]int{}}
	for _, s := range stages {
		for _, t := range s.out {
			recipe.giverCount[t]++
		}
	}
	return recipe, nil
}
