package flow

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/flow/internal/monitor"
	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/sched"
)

// An execution is an app together with its actual inputs. Its outputs come either from running the app or
// from the journal.
//
// Files are identified by digest. So the apps that read a skipped app's outputs can be skipped too, even if
// those outputs are not on disk. A file must be on disk only if it is a named output, or if an app that does
// run, or Go code, reads it.
type execution struct {
	flow       *flow
	app        *startedApp
	job        executor.Job
	program    *content            // nil unless the program is named by a path
	inputs     map[string]*content // by name in the app's folder
	layout     layout
	namedPaths map[string]string // the canonical paths of the named outputs, by name in the app's folder
	emptySets  []string          // the keys of InSets whose sets are empty
	imageID    string            // empty without a container, or if this machine need not or cannot identify the image

	// These are set only in a dry run.
	inputFiles  Files    // as inputs
	unknownSets []string // the keys of InSets whose sets are incomplete
	depth       int      // the most apps on a path that leads to it

	// mu guards the next fields, and is held while the app runs. While holding it, an execution may lock
	// the makers of its inputs, but never the readers of its outputs. This order prevents deadlock.
	mu         sync.Mutex
	outputs    map[string]*content            // nil until the execution is resolved
	intact     map[string]*executor.KnownFile // the outputs that have been seen on disk
	skipped    bool                           // it is counted as skipped, because it has not run in this run
	stopped    bool                           // with KeepGoing, it has failed or been blocked, and must not be tried again
	prediction *prediction                    // in a dry run, why it would run; or nil
	pending    bool                           // in a dry run, its outputs are pending

	usedVersions map[version]struct{} // the outputs that others are known to have used; guarded by store.mu
}

// key returns a hash that is the same for executions that must produce the same outputs at the same paths.
// Journals store it, so the way it is computed must not change. The journal must be open.
func (e *execution) key() string {
	job, app, root := &e.job, e.app, e.flow.store.root()
	parts := []string{fmt.Sprintf("%q %q %q %q", root.StoredTexts(job.Command), root.StoredTexts(job.Env), job.Stdin, job.Stdout)}
	if e.program != nil {
		parts = append(parts, e.program.digest)
	}
	for _, name := range sortedKeys(e.inputs) {
		parts = append(parts, "in", name, e.inputs[name].digest)
	}
	for _, name := range e.emptySets {
		parts = append(parts, "empty", name)
	}
	for _, name := range job.Outputs {
		parts = append(parts, "out", name, root.StoredText(app.Out[name].String()), root.StoredPath(e.namedPaths[name]))
	}
	for _, name := range job.Trees {
		parts = append(parts, "tree", name, root.StoredText(app.Out[name].String()), root.StoredPath(e.namedPaths[name]))
	}
	for _, name := range job.Folders {
		parts = append(parts, "folder", name, root.StoredText(app.OutSets[name].name), root.StoredText(app.OutSets[name].pattern.String()))
	}
	return executor.Key(append(parts, e.optionalKeyParts()...)...)
}

// optionalKeyParts returns the parts of the key for the settings that most apps lack. Each adds nothing by default.
func (e *execution) optionalKeyParts() (parts []string) {
	job, root := &e.job, e.flow.store.root()
	if name := job.WorkFolder; name != "" {
		parts = append(parts, "work", name, root.StoredText(e.app.Out[name].String()))
	}
	if job.Subdir != "" {
		parts = append(parts, "dir", job.Subdir)
	}
	if job.Stderr != "" {
		parts = append(parts, "stderr", job.Stderr)
	}
	if job.CleanEnv {
		parts = append(parts, "clean")
	}
	for _, status := range job.SuccessStatuses {
		parts = append(parts, "status", strconv.Itoa(status))
	}
	for _, name := range sortedKeys(e.layout.literals) {
		parts = append(parts, "literal", name, root.StoredText(e.layout.literals[name]))
	}
	for _, name := range sortedKeys(e.layout.folders) {
		parts = append(parts, "assembled", name)
	}
	for _, name := range sortedKeys(e.layout.writable) {
		parts = append(parts, "writable", name)
	}
	return append(parts, e.containerKeyParts()...)
}

// command returns the command as a line for a shell.
func (e *execution) command() string { return naming.Quote(e.commandIn(executor.ShownFolder)...) }

// commandIn returns the command for an attempt in the given folder.
func (e *execution) commandIn(folder string) []string {
	return executor.Expand(e.job.Command, strconv.Itoa(e.job.Needs.Cores), folder)
}

func (e *execution) lock(ctx context.Context) { sched.Blocking(ctx, e.mu.Lock) }

// resolve returns the app's outputs, from the journal if possible and otherwise by running the app. The named
// outputs are on disk when it returns.
func (e *execution) resolve(ctx context.Context) (_ map[string]*content, err error) {
	if _, err := e.flow.store.open(); err != nil {
		return nil, endsRun(err)
	}
	f, key, always := e.flow, "", e.app.Always
	if f.plan == nil || !e.hasPendingInput() {
		key = e.key()
		e = f.store.share(key, e)
	}
	e.lock(ctx)
	defer e.mu.Unlock()
	if e.app.inStream {
		defer f.store.forget(key, e)
	}
	if e.outputs == nil && key != "" && !always {
		e.skipped, err = e.reuseFromJournal(ctx, key)
	}
	outcome := monitor.Skipped
	switch {
	case err == nil && always && e.skipped: // for an identical app that need not always run
		if f.plan != nil {
			err = e.predict(ctx, true, []string{alwaysRuns})
		} else {
			e.skipped, outcome, err = false, monitor.Finished, e.run(ctx)
		}
	case err != nil || e.outputs != nil:
	case f.plan != nil:
		err = e.pretend(ctx, always)
	default:
		outcome, err = monitor.Finished, e.run(ctx)
	}
	if err != nil {
		return nil, err
	} else if e.pending {
		leaveSetsIncomplete(ctx)
	}
	f.monitor.Count(outcome)
	f.plan.update(func() { f.plan.resolved++ })
	return e.outputs, nil
}

// share returns the run's execution with the given key, which is e unless an identical app came first. Otherwise
// the two would race to write the same intermediate files.
func (s *store) share(key string, e *execution) *execution {
	s.mu.Lock()
	defer s.mu.Unlock()
	if identical := s.executions[key]; identical != nil && !e.hasPattern() {
		e = identical
	}
	s.executions[key] = e
	if e.hasPattern() || slices.ContainsFunc(e.job.Outputs, func(name string) bool { return e.patternOf(name) != nil }) {
		s.memberMakers[programOf(e.job.Command)] = true
	}
	return e
}

func (e *execution) hasPattern() bool {
	for _, set := range e.app.OutSets {
		if set.pattern != nil {
			return true
		}
	}
	return false
}

// reuseFromJournal takes the outputs from the journal's record of an earlier success. It reports false if
// there is no such record, or if an implicit input or a named output has changed since.
func (e *execution) reuseFromJournal(ctx context.Context, key string) (bool, error) {
	success, err := readSuccess(e.flow.store.opened, key)
	if success == nil {
		return false, endsRun(err)
	}
	outputs, changes := map[string]*content{}, map[string]any{}
	for _, out := range success.Outputs {
		if outputs[out.Name], err = e.newOutput(key, out.Name, out.Digest); err != nil {
			return false, err
		}
	}
	if folder := outputs[e.job.WorkFolder]; folder != nil {
		stored, err := journal.Get[executor.Listing](e.flow.store.opened, listingKey+key)
		if stored == nil {
			return false, endsRun(err)
		}
		folder.setListing(stored)
	}
	e.intact = map[string]*executor.KnownFile{}
	valid := false
	if err := e.flow.store.withDisk(ctx, func() error {
		valid = !e.implicitInputsChanged(success) && !slices.ContainsFunc(success.Outputs, func(out Mention) bool {
			return e.isNamed(out.Name) && (core.Ended(ctx) || !e.isIntact(outputs[out.Name]))
		})
		// A record may lack implicit inputs. Record them as they are, and watch them from here on.
		if valid && success.Implicit == nil {
			success.Implicit, changes[successKey+key] = e.flow.store.mentionImplicitInputs(e.stampImplicitInputs()), success
		}
		return nil
	}); err != nil || !valid {
		return false, context.Cause(ctx)
	}
	if err := e.reserveMembers(outputs); err != nil {
		return false, err
	}
	e.outputs = outputs
	e.noteLaterMakers(key, success, changes)
	return true, endsRun(e.record(ctx, changes, nil, false))
}

// patternOf returns the pattern of the set that an output belongs to, or nil.
func (e *execution) patternOf(name string) *filePattern {
	if set, _ := e.app.setOf(name); set != nil {
		return set.pattern
	} else if file := e.app.Out[name]; file != nil {
		return file.pattern
	}
	return nil
}

// isNamed reports whether the user chose an output's path, with Named or Pattern.
func (e *execution) isNamed(name string) bool {
	return e.namedPaths[name] != "" || e.patternOf(name) != nil
}

// newOutput describes an output, including the path at which it belongs.
func (e *execution) newOutput(key, name, digest string) (c *content, err error) {
	c = &content{path: e.namedPaths[name], digest: digest, folder: e.app.Out[name].isFolder(), maker: e, name: name, key: key}
	if set, member := e.app.setOf(name); set != nil && set.pattern != nil {
		c.path, err = naming.CanonicalPath(set.pattern.path(member))
	} else if c.path == "" {
		c.path = e.flow.store.intermediatePath(key, name)
	}
	return c, err
}

// reserveMembers reserves the paths of the outputs that belong to a Pattern, which were not known when the
// app was started.
func (e *execution) reserveMembers(outputs map[string]*content) error {
	for name, c := range outputs {
		if e.namedPaths[name] == "" && e.isNamed(name) {
			if err := e.flow.reserve(c.path, false, e.app.where); err != nil {
				return err
			}
			e.namedPaths[name] = c.path
		}
	}
	return nil
}

// isIntact reports whether an output is on disk with the right digest. It may read the file, so it must be
// called within withDisk.
func (e *execution) isIntact(c *content) bool {
	if e.intact[c.name] == nil {
		if file, err := e.flow.store.read(c); err == nil && file.Digest == c.digest {
			e.intact[c.name] = file
		}
	}
	return e.intact[c.name] != nil
}

// onDisk makes sure that c is on disk, running its maker again if necessary. It returns the file's current
// description, whose digest may differ from c's after such a run.
func (c *content) onDisk(ctx context.Context) (*content, error) {
	e := c.maker
	if e == nil {
		return c, nil
	}
	e.lock(ctx)
	defer e.mu.Unlock()
	found := e.output(c.name)
	if found != nil && e.intact[c.name] == nil {
		intact := false
		err := e.flow.store.withDisk(ctx, func() error { intact = e.isIntact(found); return nil })
		if err == nil && !intact {
			err = e.remake(ctx)
			found = e.output(c.name)
		}
		if err != nil {
			return nil, err
		}
	}
	if found == nil {
		return nil, c.errNotRemade()
	} else if e.intact[c.name] == nil { // it is a small part of a work folder that has just been made
		e.intact[c.name] = &executor.KnownFile{Path: found.path, Digest: found.digest, Tree: found.folder}
	}
	now := *found
	now.file = e.intact[c.name]
	return &now, nil
}

func (c *content) errNotRemade() error {
	return fmt.Errorf("%s was lost, and %s did not make it again: "+
		"run once more to follow what it made instead", c.path, c.maker.command())
}
