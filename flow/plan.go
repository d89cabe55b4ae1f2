package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize/english"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/internal/shared/resources"
	"github.com/tarai/tarai/internal/shared/terminal"
)

// A plan collects what a dry run finds. A nil plan, as in a real run, ignores what it is told.
type plan struct {
	successes func() (*successIndex, error) // reads the journal on the first call
	whyUnfit  func(resources.Amount) string // why this machine is too small for an app, or ""

	mu          sync.Mutex
	predicted   []*execution // those with a prediction
	started     int          // apps
	resolved    int          // apps that are predicted or up to date
	failed      int          // apps that a real run would fail before it attempted them
	unknown     []string     // for each task that is blocked, what it needs
	unpublished []string     // the paths that Publish would write
	patternSets []*writers   // the sets of patterns that have had a writer
}

// A prediction says why an execution would run, or if it is not certain, why it may.
type prediction struct {
	certain bool
	reasons []string
}

func (p *plan) update(change func()) {
	if p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		change()
	}
}

// add gives e its prediction, or a new one. The caller must hold e.mu.
func (p *plan) add(e *execution, found *prediction) {
	if e.prediction == nil {
		p.update(func() { p.predicted = append(p.predicted, e) })
	}
	e.prediction = found
}

// runDry runs the tasks of a dry run, and writes its plan.
func (f *flow) runDry(ctx context.Context, main func(context.Context) error, where callSite, w io.Writer) error {
	err := f.runTasks(ctx, main, where)
	if err != nil {
		return f.withFailures(err) // the plan would be a part that depends on timing
	}
	var stale []string
	if len(f.failures) == 0 && len(f.plan.unknown) == 0 {
		stale, err = f.store.wouldRemove(f.plan.patternSets)
	}
	return f.withFailures(errors.Join(err, f.plan.write(w, stale)))
}

// wouldRemove returns the paths of the stale members that a successful run would remove, from those sets whose
// members are known. The paths are spelled as in the patterns.
func (s *store) wouldRemove(sets []*writers) (paths []string, err error) {
	j, err := s.open()
	if err != nil {
		return nil, err
	}
	patterns, written, unknown := map[string]filePattern{}, map[string]*filePattern{}, map[string]bool{}
	for _, set := range sets {
		p, err := set.pattern.canonical()
		if err != nil {
			return nil, err
		}
		id := p.id(j.Root())
		patterns[id], written[id], unknown[id] = p, set.pattern, unknown[id] || set.incomplete
	}
	if maps.DeleteFunc(patterns, func(id string, _ filePattern) bool { return unknown[id] }); len(patterns) == 0 {
		return nil, nil
	}
	stale, err := s.staleMembers(j, patterns)
	inUse := s.stampsInUse()
	for _, path := range sortedKeys(stale) {
		if stamp, err := executor.StampOf(path); err == nil && !inUse[stamp] && s.currentDigest(path) == stale[path].Digest {
			id := stale[path].Pattern
			paths = append(paths, written[id].before+strings.TrimPrefix(path, patterns[id].before))
		}
	}
	return paths, err
}

// write prints the plan, in an order that follows the data and does not depend on timing. It is called when every
// task has ended.
func (p *plan) write(w io.Writer, stale []string) error {
	type entry struct {
		depth      int
		name, text string
	}
	entries, certain := make([]entry, len(p.predicted)), 0
	for i, e := range p.predicted {
		if entries[i] = (entry{e.depth, e.app.String(), e.describePrediction()}); e.prediction.certain {
			certain++
		}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.depth, b.depth), cmp.Compare(a.name, b.name), cmp.Compare(a.text, b.text))
	})
	var text strings.Builder
	for _, e := range entries {
		text.WriteString(e.text)
	}
	for _, path := range slices.Sorted(slices.Values(p.unpublished)) {
		fmt.Fprintf(&text, "would publish %s\n", path)
	}
	for _, path := range stale {
		fmt.Fprintf(&text, "would remove %s, which only an earlier run made\n", path)
	}
	for _, need := range slices.Sorted(slices.Values(p.unknown)) {
		fmt.Fprintf(&text, "unknown: %s\n", need)
	}
	fmt.Fprintf(&text, "%s: %d would run, %d may run, %d up to date", english.Plural(p.started, "app", ""), certain, len(entries)-certain, p.resolved-len(entries))
	if p.failed > 0 {
		fmt.Fprintf(&text, ", %d would fail", p.failed)
	}
	if n := p.started - p.resolved - p.failed; n > 0 {
		fmt.Fprintf(&text, ", %d unknown", n)
	}
	if len(p.unknown) > 0 {
		text.WriteString("; more may be started")
	}
	_, err := io.WriteString(w, terminal.Escape(text.String())+"\n")
	return err
}

func (e *execution) describePrediction() string {
	verdict := "may run"
	if e.prediction.certain {
		verdict = "would run"
	}
	text := fmt.Sprintf("%s %s: %s\n  command: %s\n", verdict, e.app, firstFew(e.prediction.reasons, "; "), e.command())
	var outputs []string
	for _, name := range sortedKeys(e.app.Out) {
		outputs = append(outputs, e.app.Out[name].String())
	}
	for _, name := range e.job.Folders {
		outputs = append(outputs, e.app.OutSets[name].name)
	}
	if len(outputs) > 0 {
		text += "  outputs: " + firstFew(outputs, ", ") + "\n"
	}
	// This is no failure, because the plan may be for a run on a larger machine.
	if why := e.flow.plan.whyUnfit(e.app.leastNeeds()); why != "" {
		text += "  it cannot run here: " + why + "\n"
	}
	return text
}

// firstFew joins the first items of a list, and says how many more there are.
func firstFew(items []string, separator string) string {
	const few = 3
	if len(items) > few+1 {
		items = append(items[:few:few], fmt.Sprintf("and %d more", len(items)-few))
	}
	return strings.Join(items, separator)
}
