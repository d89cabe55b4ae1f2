// Package ontology decides whether one file format is a kind of another.
//
// It reads RDF/XML and Turtle, and keeps only the statements of rdfs:subClassOf and owl:equivalentClass.
package ontology

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"
)

// An Ontology holds the relations among formats that some RDF files state. It is safe for concurrent use.
type Ontology struct {
	lock    *semaphore.Weighted // guards the other fields; unlike a mutex, it lets a waiter give up
	unread  []string            // locations
	graphs  []graph
	failure error // that of the first file that could not be read
}

// New returns the ontology of the files at the given locations. It reads them only when they are first needed.
func New(locations []string) *Ontology {
	// Local files come first, as they may give the answer with no need of the network.
	remote := func(location string) int {
		if strings.HasPrefix(location, "file:") {
			return 0
		}
		return 1
	}
	unread := slices.SortedStableFunc(slices.Values(locations), func(a, b string) int { return remote(a) - remote(b) })
	return &Ontology{lock: semaphore.NewWeighted(1), unread: unread}
}

// Accepts reports whether format is wanted, or a subclass or an equivalent of it. It returns an error only if the
// answer would be false and one of the files could not be read.
func (o *Ontology) Accepts(ctx context.Context, wanted, format string) (bool, error) {
	if format == wanted {
		return true, nil
	} else if err := o.lock.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer o.lock.Release(1)
	for !o.isKindOf(format, wanted) {
		if len(o.unread) == 0 {
			return false, o.failure
		}
		switch g, err := read(ctx, o.unread[0]); {
		case err == nil:
			o.graphs = append(o.graphs, g)
		case ctx.Err() != nil:
			return false, ctx.Err() // the file is not at fault, so the next call reads it again
		default:
			o.failure = cmp.Or(o.failure, fmt.Errorf("the ontology %s cannot be read: %w", o.unread[0], err))
		}
		o.unread = o.unread[1:]
	}
	return true, nil
}

func (o *Ontology) isKindOf(format, wanted string) bool {
	seen := map[string]bool{format: true}
	for queue := []string{format}; len(queue) > 0 && !seen[wanted]; queue = queue[1:] {
		for _, g := range o.graphs {
			for _, class := range g[queue[0]] {
				if !seen[class] {
					seen[class] = true
					queue = append(queue, class)
				}
			}
		}
	}
	return seen[wanted]
}
