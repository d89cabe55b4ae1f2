package cwl

import (
	"fmt"
	"hash/fnv"
	"path"
	"strconv"
	"strings"

	"github.com/tarai/tarai/flow/cwl/internal/expression"
	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// An identity tells one run of a process from the others in a workflow.
//
// It is part of the key in the journal, so that replicates, which have the same command and inputs, each run. It
// follows from the scattered values and not from their places in their lists, so adding a sample runs only that sample.
type identity struct {
	step  string // the names of the steps that lead to it, with slashes
	label string // for people: a word for each scatter around it, each after a space
	hash  uint64 // of the values of those scatters; zero outside any
}

func (id identity) ofStep(name string) identity {
	id.step = path.Join(id.step, strings.ReplaceAll(name, " ", "_"))
	return id
}

// String returns the name in messages and logs. Its first word is the same for all runs of one step.
func (id identity) String() string { return id.step + id.label }

// key returns the name of the run's result. Journals store it, so the way it is computed must not change.
func (id identity) key() string {
	if id.hash == 0 {
		return id.step
	}
	return fmt.Sprintf("%s-%016x", id.step, id.hash)
}

// siblings counts the items of one scatter that have each hash.
type siblings map[uint64]int

// identify returns the identity of the next item of a scatter, which has the given values and index.
func (s siblings) identify(parent identity, values []any, index int) identity {
	// A file counts by its name alone, so that the project can be moved.
	named, _ := value.MapFiles(values, func(file value.Object) (value.Object, error) { // nothing here fails
		return value.Object{"basename": file["basename"]}, nil
	})
	h := fnv.New64a()
	_, _ = fmt.Fprintf(h, "%d %s", parent.hash, expression.Text(named)) // a hash never fails
	s[h.Sum64()]++
	label, repeats := labelOf(values[0], index), s[h.Sum64()]
	if repeats > 1 {
		_, _ = fmt.Fprintf(h, " %d", repeats)
		label += "#" + strconv.Itoa(repeats)
	}
	return identity{step: parent.step, label: parent.label + " " + label, hash: h.Sum64()}
}

// labelOf returns a file's name, a short string or a number, and for any other value, its place in its list.
func labelOf(v any, index int) string {
	const longest = 60
	if file, ok := value.AsFile(v); ok {
		v = file["basename"]
	}
	switch v.(type) {
	case string, int64, float64:
		if text := expression.Text(v); text != "" && len(text) <= longest && !strings.ContainsAny(text, "\r\n") {
			return text
		}
	}
	return "[" + strconv.Itoa(index) + "]"
}
