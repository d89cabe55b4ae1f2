package recipe

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarai/tarai/internal/shared/naming"
)

// Stages delete and rewrite their intermediates. So a step that is to run may need a file that
// is no longer as it was made, and then the step that made it must run again first.

// pending returns the steps that would run if all that do were to succeed.
func (r *review) pending() (steps []step) {
	retried, succeeds := r.retries(r.commands.stages), map[step]bool{}
	for _, s := range r.steps {
		m, known := r.marks[s.key()]
		if succeeds[s] = known && !m.Failed; succeeds[s] || known && !retried[s] {
			continue
		}
		succeeds[s] = true
		for wanted := range s.wants(func() int { return r.chunks }) {
			succeeds[s] = succeeds[s] && slices.ContainsFunc(s.givers[wanted.token], func(giver *stage) bool { return succeeds[step{giver, wanted.chunk}] })
		}
		if succeeds[s] {
			steps = append(steps, s)
		}
	}
	return steps
}

// finalsToRun returns the labels of the final steps that have no success standing, or failing that, of all that are to run.
func (r *review) finalsToRun() (labels []string) {
	pending := r.pending()
	if slices.ContainsFunc(pending, step.final) {
		pending = slices.DeleteFunc(pending, func(s step) bool { return !s.final() })
	}
	for _, s := range pending {
		labels = append(labels, s.label(s.chunk))
	}
	return labels
}

// dropMakers drops steps until each that is to run will find what it needs, or that proves impossible.
func (r *review) dropMakers() {
	examined, paths := map[step]bool{}, slices.Sorted(maps.Keys(r.events))
	r.dropSpoiled(paths)
	for standing := -1; standing != len(r.marks) && r.refusal == ""; {
		standing = len(r.marks)
		for _, s := range r.pending() {
			if !examined[s] {
				examined[s] = true
				(&needs{review: r, step: s}).meet(paths)
			}
		}
	}
}

// dropSpoiled drops the makers of files that a step had altered which has left the recipe.
func (r *review) dropSpoiled(paths []string) {
	for _, path := range paths {
		events := r.events[path]
		if !slices.ContainsFunc(events, func(e event) bool { return e.Fate == altered && e.step.stage == nil }) {
			continue
		}
		for _, e := range events {
			if e.Fate == made && e.step.stage != nil {
				r.drop(e.step, naming.Quote(path)+" has changes by a stage that was removed")
			}
		}
	}
}

// needs are those of one step that is to run.
type needs struct {
	*review
	step      step
	ancestors map[step]bool // made when first asked for
}

// follows reports whether the step comes after another.
func (n *needs) follows(other step) bool {
	if n.ancestors == nil {
		n.ancestors = map[step]bool{}
		n.addAncestors(n.step)
	}
	return n.ancestors[other]
}

func (n *needs) addAncestors(s step) {
	for _, givers := range s.givers {
		for _, giver := range givers {
			for _, earlier := range n.linked(s, giver) {
				if !n.ancestors[earlier] {
					n.ancestors[earlier] = true
					n.addAncestors(earlier)
				}
			}
		}
	}
}

// dropAncestors is for when it is not known which of them made a file.
func (n *needs) dropAncestors(reason string) {
	n.follows(n.step)
	for earlier := range n.ancestors {
		if m, ended := n.old[earlier]; ended && !m.Failed {
			n.drop(earlier, reason)
		}
	}
}

// meet drops the steps that must run again for this one's sake. paths are all that have events, in order.
func (n *needs) meet(paths []string) {
	c := n.commands.of(n.step, n.chunks)
	accesses, seesIntermediate := n.accessesWithLost(c.footprint, paths), false
	for _, path := range slices.Sorted(maps.Keys(accesses)) {
		a := accesses[path]
		if !a.has(reads|appends) && (!a.has(prints) || !a.has(matches)) || len(n.events[path]) == 0 {
			continue
		}
		now, exists := n.commands.stamp(path)
		writer, found := n.lastWriter(path)
		seesIntermediate = seesIntermediate || a.has(reads) && !a.has(runs) && (found || n.had(path, used, altered, deleted))
		reason := fmt.Sprintf("%s needs %s as it was made", naming.Quote(n.step.label(n.step.chunk)), naming.Quote(path))
		switch {
		case !a.has(reads | prints): // a log that no step starts afresh cannot be put back
			if found && (!exists || now.Size != writer.Stamp.Size || n.isSpoiled(path)) && n.isMadeEarlier(path) {
				n.drop(writer.step, reason)
			}
		case exists && !n.isSpoiled(path) && (!found || !hasLostWrites(path, writer.Stamp, now)):
		case found && writer.Fate.isAny(deleted, consumed): // so it is not meant to be there
		case found:
			n.drop(writer.step, reason)
		case !exists && n.isOriginal(path, accesses):
			n.refuseUnlessOptional(path, a)
		case !n.isOutputOfOthers(path):
			n.dropAncestors(reason)
		}
	}
	if c.opaque && !seesIntermediate && n.mayHaveDeleted {
		n.dropAncestors(fmt.Sprintf("%s may need files that were deleted", naming.Quote(n.step.label(n.step.chunk))))
	}
}

// accessesWithLost is like accesses, but also has the files that a pattern used to match,
// and those that begin with a word which is no file itself, as with "--prefix {}".
func (n *needs) accessesWithLost(f footprint, paths []string) map[string]access {
	var all footprint
	for _, m := range f.mentions {
		all.mentions = append(all.mentions, m)
		a := m.access &^ matches
		if a.has(prints) {
			a |= reads
		}
		switch {
		case m.access.has(matches):
			if len(n.commands.glob(m.path)) > 0 { // it can do with fewer files
				a |= tests
			}
			for _, path := range withPrefix(paths, m.path[:max(strings.IndexAny(m.path, wildcards+`\`), 0)]) {
				if matched, _ := filepath.Match(goPattern(m.path), path); matched || path == m.path {
					all.mentions = append(all.mentions, mention{path, a})
				}
			}
		case m.access == reads|writes && n.step.chunk == 0 && !n.commands.shared[m.path] && len(n.events[m.path]) == 0:
			for _, path := range withPrefix(paths, m.path) {
				if n.had(path, deleted) && !n.had(path, input) {
					all.mentions = append(all.mentions, mention{path, reads})
				}
			}
		}
	}
	return n.commands.accesses(all)
}

// withPrefix returns those of some sorted paths that begin with a prefix.
func withPrefix(paths []string, prefix string) []string {
	first, _ := slices.BinarySearch(paths, prefix)
	end := first
	for end < len(paths) && strings.HasPrefix(paths[end], prefix) {
		end++
	}
	return paths[first:end]
}

// lastWriter returns the event of the last step before this one that wrote or deleted a file.
func (n *needs) lastWriter(path string) (event, bool) {
	for _, e := range slices.Backward(n.events[path]) {
		if !e.Fate.isAny(input, used) && e.step.stage != nil && !n.old[e.step].Failed && n.follows(e.step) {
			return e, true
		}
	}
	return event{}, false
}

func (n *needs) had(path string, fates ...fate) bool {
	return slices.ContainsFunc(n.events[path], func(e event) bool { return e.Fate.isAny(fates...) })
}

func (n *needs) isMadeEarlier(path string) bool {
	return slices.ContainsFunc(n.events[path], func(e event) bool { return e.Fate == made && n.follows(e.step) })
}

// isOutputOfOthers reports whether this step makes a file itself, or one does that it does not wait for.
func (n *needs) isOutputOfOthers(path string) bool {
	return slices.ContainsFunc(n.events[path], func(e event) bool { return e.Fate.isAny(made, logged) && e.step.stage != nil })
}

// isSpoiled reports whether a file has changes in it by a step that has failed or is to run again.
func (n *needs) isSpoiled(path string) bool {
	return slices.ContainsFunc(n.events[path], func(e event) bool {
		undone := e.step.stage == nil || n.dropped[e.step] || e.step == n.step
		return undone && (e.Fate == altered || e.Fate == logged && n.isMadeEarlier(path))
	})
}

// isOriginal reports whether a missing file came from the user, so that no step can make it.
func (n *needs) isOriginal(path string, accesses map[string]access) bool {
	if !n.had(path, adopted) {
		return n.had(path, input, consumed) && !n.had(path, made, used, altered, logged)
	}
	// It is not known. But a first stage with no other file to read would only empty its output.
	hasOutput := false
	for other, a := range accesses {
		now, exists := n.commands.stamp(other)
		if exists && a.has(reads) && !n.commands.shared[other] {
			return false
		}
		hasOutput = hasOutput || a.has(replaces) && now.Size > 0
	}
	return hasOutput && len(n.step.in) == 0
}

// refuseUnlessOptional stops the name from running without an input, since that could destroy its results.
func (n *needs) refuseUnlessOptional(path string, a access) {
	label := naming.Quote(n.step.label(n.step.chunk))
	const remedy = "nothing was run: put it back, leave this name out, or use --fresh to run without it"
	switch {
	case a.has(removes) && !a.has(writes) && !a.has(tests) && !n.had(path, input):
	case n.had(path, consumed, deleted):
		n.refusal = fmt.Sprintf("%s must run again, but an earlier run deleted its input %s; %s", label, naming.Quote(path), remedy)
	case !a.has(tests) && !slices.ContainsFunc(n.events[path], func(e event) bool { return e.Tested }):
		n.refusal = fmt.Sprintf("the input %s of %s is gone; %s", naming.Quote(path), label, remedy)
	}
}
