package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

var (
	outcomeNames = [outcomeCount]string{"passed", "failed", "unsupported", "left out"}
	needNames    = [needCount]string{"neither a container nor the network", "a container", "the network"}
)

// A report prints the results of tests as they end, and then a summary. It is safe for concurrent use.
type report struct {
	out     io.Writer
	verbose bool

	mu  sync.Mutex
	ids [needCount][outcomeCount][]string
}

func (r *report) add(t test, res result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ids[t.needs][res.outcome] = append(r.ids[t.needs][res.outcome], t.ID)
	if res.cause == nil && !r.verbose {
		return
	}
	r.printf("%s %s (%.2f s)\n", strings.ToUpper(outcomeNames[res.outcome]), t.ID, res.elapsed.Seconds())
	if res.cause == nil {
		return
	}
	r.printDetail("test", strings.Join(strings.Fields(t.Doc), " "))
	if t.needs != needsNothing {
		r.printDetail("needs", needNames[t.needs])
	}
	r.printDetail("cause", res.cause.Error())
	r.printDetail("command", quoteCommand(res.command))
	r.printDetail("stderr", shorten(res.stderr))
	r.printf("\n")
}

func (r *report) printf(format string, args ...any) { _, _ = fmt.Fprintf(r.out, format, args...) }

func (r *report) printDetail(label, text string) {
	if text != "" {
		r.printf("  %-8s %s\n", label+":", strings.ReplaceAll(text, "\n", "\n           "))
	}
}

// shorten returns the first and the last lines of a long text.
func shorten(text string) string {
	const kept = 10
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if len(lines) > 2*kept {
		lines = slices.Replace(lines, kept, len(lines)-kept, "...")
	}
	return strings.Join(lines, "\n")
}

func quoteCommand(command []string) string {
	words := make([]string, len(command))
	for i, word := range command {
		var err error
		if words[i], err = syntax.Quote(word, syntax.LangBash); err != nil {
			words[i] = strconv.Quote(word)
		}
	}
	return strings.Join(words, " ")
}

// finish prints the summary. It returns an error if the runner does not conform.
func (r *report) finish() (err error) {
	for needs, ids := range r.ids {
		var counts []string
		for o, name := range outcomeNames {
			counts = append(counts, fmt.Sprintf("%d %s", len(ids[o]), name))
		}
		r.printf("Tests that need %s: %s\n", needNames[needs], strings.Join(counts, ", "))
		for _, o := range []outcome{failed, unsupported} {
			r.printDetail(outcomeNames[o], strings.Join(slices.Sorted(slices.Values(ids[o])), ","))
		}
		if len(ids[failed]) > 0 || len(ids[unsupported]) > 0 && need(needs) != needsContainer {
			err = errors.New("not all tests passed")
		}
	}
	return err
}
