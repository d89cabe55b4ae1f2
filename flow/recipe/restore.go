package recipe

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarai/tarai/internal/shared/naming"
)

// Stages may delete and rewrite intermediate files. So a step that is going to run may need a file that is
// gone or has been altered, and then the step that made the file must run again first. This file is the part
// of a review that finds such steps.

// pending returns the steps that will run, assuming that each of them succeeds.
func (r *review) pending() (steps []step) {
	retried, succeeds := r.retries(r.commands.stages), map[step]bool{}
	for _, s := range r.steps {
		m, known := r.records[s.key()]
		if succeeds[s] = known && !m.Failed; succeeds[s] || known && !retried[s] {
			continue
		}
		succeeds[s] = true
		for wanted := range s.wants(func() int { return r.chunks }) {
			succeeds[s] = succeeds[s] && slices.ContainsFunc(s.producers[wanted.token], func(producer *stage) bool { return succeeds[step{producer, wanted.chunk}] })
		}
		if succeeds[s] {
			steps = append(steps, s)
		}
	}
	return steps
}

// finalsToRun returns the labels of the pending final steps. If there are none, it returns those of all
// pending steps.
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

// dropMakers drops steps until every pending step will find the files that it needs. If that is impossible,
// it sets r.refusal.
func (r *review) dropMakers() {
	examined, paths := map[step]bool{}, slices.Sorted(maps.Keys(r.events))
	r.dropSpoiled(paths)
	for valid := -1; valid != len(r.records) && r.refusal == ""; {
		valid = len(r.records)
		for _, s := range r.pending() {
			if !examined[s] {
				examined[s] = true
				(&needsCheck{review: r, step: s}).dropNeeded(paths)
			}
		}
	}
}

// dropSpoiled drops the makers of files that were altered by a stage that has since been removed from the
// recipe.
func (r *review) dropSpoiled(paths []string) {
	for _, path := range paths {
		events := r.events[path]
		if !slices.ContainsFunc(events, func(e fileEvent) bool { return e.Fate == altered && e.step.stage == nil }) {
			continue
		}
		for _, e := range events {
			if e.Fate == made && e.step.stage != nil {
				r.drop(e.step, naming.Quote(path)+" has changes by a stage that was removed")
			}
		}
	}
}

// A needsCheck examines the files that one pending step needs.
type needsCheck struct {
	*review
	step      step
	ancestors map[step]bool // nil until follows is first called
	inOrder   []step        // the same steps, each after its own ancestors
}

// follows reports whether n.step depends on other, directly or indirectly.
func (n *needsCheck) follows(other step) bool {
	if n.ancestors == nil {
		n.ancestors = map[step]bool{}
		n.addAncestors(n.step)
	}
	return n.ancestors[other]
}

func (n *needsCheck) addAncestors(s step) {
	for _, t := range s.in {
		for _, producer := range s.producers[t] {
			for _, earlier := range n.linked(s, producer) {
				if !n.ancestors[earlier] {
					n.ancestors[earlier] = true
					n.addAncestors(earlier)
					n.inOrder = append(n.inOrder, earlier)
				}
			}
		}
	}
}

// dropAncestors drops all the successful steps that n.step depends on. It is used when it is unknown which of
// them made a file.
func (n *needsCheck) dropAncestors(reason string) {
	n.follows(n.step)
	for _, earlier := range n.inOrder {
		if m, ended := n.old[earlier]; ended && !m.Failed {
			n.drop(earlier, reason)
		}
	}
}

// dropNeeded drops the steps that must run again to restore the files that n.step needs. paths is the sorted
// keys of n.events.
func (n *needsCheck) dropNeeded(paths []string) {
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
		case !a.has(reads | prints): // it only appends; a log can be restored only if an earlier step creates it
			if found && (!exists || now.Size != writer.Stamp.Size || n.isSpoiled(path)) && n.isMadeEarlier(path) {
				n.drop(writer.step, reason)
			}
		case exists && !n.isSpoiled(path) && (!found || !hasLostWrites(path, writer.Stamp, now)):
		case found && writer.Fate.IsAny(deleted, consumed): // an earlier step deletes it, so it is meant to be absent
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

// accessesWithLost is like accesses, but adds files that may be missing from the disk. Those are the recorded
// files that match one of the command's patterns, and the deleted files that begin with a word that is not
// itself a file, as with "--prefix {}".
func (n *needsCheck) accessesWithLost(f footprint, paths []string) map[string]access {
	var all footprint
	for _, m := range f.mentions {
		all.mentions = append(all.mentions, m)
		a := m.access &^ matches
		if a.has(prints) {
			a |= reads
		}
		switch {
		case m.access.has(matches):
			if len(n.commands.glob(m.path)) > 0 { // the pattern still matches, so a missing file is optional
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

// withPrefix returns the paths that begin with prefix. paths must be sorted.
func withPrefix(paths []string, prefix string) []string {
	first, _ := slices.BinarySearch(paths, prefix)
	end := first
	for end < len(paths) && strings.HasPrefix(paths[end], prefix) {
		end++
	}
	return paths[first:end]
}

// lastWriter returns the event of the last step that n.step depends on, and that wrote or deleted the file.
func (n *needsCheck) lastWriter(path string) (fileEvent, bool) {
	for _, e := range slices.Backward(n.events[path]) {
		if !e.Fate.IsAny(input, used) && e.step.stage != nil && !n.old[e.step].Failed && n.follows(e.step) {
			return e, true
		}
	}
	return fileEvent{}, false
}

func (n *needsCheck) had(path string, fates ...fate) bool {
	return slices.ContainsFunc(n.events[path], func(e fileEvent) bool { return e.Fate.IsAny(fates...) })
}

func (n *needsCheck) isMadeEarlier(path string) bool {
	return slices.ContainsFunc(n.events[path], func(e fileEvent) bool { return e.Fate == made && n.follows(e.step) })
}

// isOutputOfOthers reports whether a step of the recipe makes the file. It is called when no ancestor does,
// so the maker is n.step itself or a step that it does not depend on.
func (n *needsCheck) isOutputOfOthers(path string) bool {
	return slices.ContainsFunc(n.events[path], func(e fileEvent) bool { return e.Fate.IsAny(made, logged) && e.step.stage != nil })
}

// isSpoiled reports whether a file holds changes by a step that has failed, has been removed, or is going to
// run again.
func (n *needsCheck) isSpoiled(path string) bool {
	return slices.ContainsFunc(n.events[path], func(e fileEvent) bool {
		undone := e.step.stage == nil || n.dropped[e.step] || e.step == n.step
		return undone && (e.Fate == altered || e.Fate == logged && n.isMadeEarlier(path))
	})
}

// isOriginal reports whether a missing file came from the user, so that no step can make it.
func (n *needsCheck) isOriginal(path string, accesses map[string]access) bool {
	if !n.had(path, adopted) {
		return n.had(path, input, consumed) && !n.had(path, made, used, altered, logged)
	}
	// An adopted record does not say where the file came from. But if this is a first stage with no other
	// file to read, running it could only empty its output.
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

// nothingWasRun is the part of a refusal that a dry run words differently.
const nothingWasRun = "nothing was run"

// refuseUnlessOptional refuses to run the name without a missing input, since that could destroy its results.
// An input is optional if the command tests for it, or only removes it.
func (n *needsCheck) refuseUnlessOptional(path string, a access) {
	label := naming.Quote(n.step.label(n.step.chunk))
	const remedy = nothingWasRun + ": put it back, leave this name out, or use --fresh to run without it"
	switch {
	case a.has(removes) && !a.has(writes) && !a.has(tests) && !n.had(path, input):
	case n.had(path, consumed, deleted):
		n.refusal = fmt.Sprintf("%s must run again, but an earlier run deleted its input %s; %s", label, naming.Quote(path), remedy)
	case !a.has(tests) && !slices.ContainsFunc(n.events[path], func(e fileEvent) bool { return e.Tested }):
		n.refusal = fmt.Sprintf("the input %s of %s is gone; %s", naming.Quote(path), label, remedy)
	}
}
