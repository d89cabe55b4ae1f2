package recipe

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tarai/tarai/internal/shared/resources"
)

// A guide to the implementation.
//
// Read parses the JSON into stages (parse.go), and connects them by their tokens (link.go). Run creates a batch
// (batch.go), which starts a nameRun for each name (order.go, namerun.go). A step is one stage in one name's run,
// for one chunk if the stage runs for each. To build a step's command, the chunk number (expand.go) and the name
// (fill.go) are substituted, and checks are added to its pipelines (pipeline.go). Package executor runs it
// (execute.go).
//
// Stages do not declare their files, so keeping results up to date takes three parts:
//
//   - A tracer works out from a command's text which files it names. This is its footprint (footprint.go).
//   - A fileTracker looks at those files before and after the step runs (tracker.go). It puts what happened to
//     each in the step's record in the journal (history.go, package steprecord).
//   - On the next run, a review compares the records with the recipe, the variables and the files. It drops the
//     records of the steps that must run again (review.go, restore.go).
//
// A review changes nothing until it is applied, so a dry run is a review that is printed instead (dryrun.go). On
// a cluster, the steps that a killed run left on workers are picked up before the review (pickup.go).

// A Recipe is a recipe that has been read and checked. Use [Read] to get one.
type Recipe struct {
	path          string
	shell         shell
	stages        []*stage      // in dependency order
	producerCount map[token]int // how many stages give each token
}

// A stage is a command, and the tokens that it takes and gives.
type stage struct {
	name    string
	line    int
	role    role
	command string
	in, out []token
	inLine  map[token]int // the line of each token of in

	needs     resources.Amount
	timeLimit time.Duration // zero for none
	mayFail   bool          // its failure can be part of a run that goes well

	parts     []part   // the command, split at each chunk number
	variables []string // the environment variables that the command mentions

	producers map[token][]*stage // the stages that give each token of in
	consumers []*stage           // the stages that take a token of out
	id        string             // a hash of name, for the journal
	sum       string             // a hash of the stage and all that it depends on, to detect changes
	depth     int                // the length of the longest chain of stages before it
}

// A role is a stage's part in a splitjoin. The parser turns a splitjoin into ordinary stages, connected by
// tokens of its own.
type role uint8

const (
	rolePlain role = iota // any other stage, including the split
	roleCount             // prints the number of chunks
	roleChunk             // runs once for each chunk
	roleJoin              // takes its private tokens from every chunk
)

// A token is a dependency between stages: one gives it on success, and another waits for it.
type token struct {
	name    string
	private bool // each chunk has its own
}

// final reports whether s is a final stage: one whose tokens no other stage takes.
func (s *stage) final() bool { return len(s.consumers) == 0 }

// An Error is a mistake at one line of a recipe or of a list of names.
type Error struct {
	Path    string
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.Path, e.Line, e.Message) }

// These are the limits on the size of a recipe, on the size of a list of names, and on the number of chunks.
const (
	MaxRecipeBytes = 4 << 20
	MaxNamesBytes  = 256 << 20
	MaxChunks      = 100_000
	maxBrackets    = 200_000
	maxLinks       = 200_000 // pairs of a token's producer and consumer
	maxJoinBytes   = 16 << 20
	maxNameBytes   = 4096
)

// readText reads UTF-8, or UTF-16 with a byte-order mark. It returns UTF-8 with "\n" as the line ending.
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

// Read reads and checks a recipe. The path appears in error messages, and identifies the recipe in the
// journal.
func Read(r io.Reader, path string) (*Recipe, error) {
	text, err := readText(r, path, MaxRecipeBytes)
	if err != nil {
		return nil, err
	}
	p := &parser{path: path, text: text, shell: defaultShell}
	stages := p.parse()
	if len(p.errs) == 0 {
		stages = p.link(stages)
	}
	if err := p.err(); err != nil {
		return nil, err
	}
	recipe := &Recipe{path: filepath.Clean(path), shell: p.shell, stages: stages, producerCount: map[token]int{}}
	for _, s := range stages {
		for _, t := range s.out {
			recipe.producerCount[t]++
		}
	}
	for _, s := range slices.Backward(stages) {
		// A stage on one of several branches that give a token may be an "if". A count is judged by what it prints.
		s.mayFail = s.role == roleCount ||
			slices.ContainsFunc(s.out, func(t token) bool { return recipe.producerCount[t] > 1 }) ||
			slices.ContainsFunc(s.consumers, func(next *stage) bool { return next.mayFail && next.role != roleCount })
	}
	return recipe, nil
}

// label returns the stage's name for messages, followed by the chunk number n if it runs for each chunk.
func (s *stage) label(n int) string {
	if s.role == roleChunk {
		return fmt.Sprintf("%s/%d", s.name, n)
	}
	return s.name
}

// steps returns the steps of a run with the given number of chunks, in dependency order.
func (r *Recipe) steps(chunks int) (steps []step) {
	for _, s := range r.stages {
		if s.role != roleChunk {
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
