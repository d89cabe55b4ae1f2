package flow

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/flow/internal/publish"
	"github.com/tarai/tarai/internal/shared/localpath"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/sched"
)

// Publish waits for files and folders of any kind, and puts each at the path that is its key. It is for results whose
// names are known only after their apps have run. For each key it returns the files and folders that are there now,
// beginning with "." for the path itself. A folder comes before its entries. Links are replaced by their targets.
//
// An intermediate is given a hard link where that is safe, and anything else is copied. A file that is right already
// is left alone. If a published file is edited or removed, the next run restores it.
//
// Publish replaces a regular file of the same name, and removes from a folder what it has put there before. If anything
// else is in the way, it returns an error before it changes anything. The paths count as outputs of the run.
//
// In a dry run it changes nothing, and returns [ErrBlocked] unless everything is in place.
func Publish(ctx context.Context, files Files) (map[string][]Entry, error) {
	t := taskOf(ctx, "flow.Publish")
	p := &publisher{flow: t.flow, where: userCallSite(ctx), parents: map[string]string{}}
	entries := make(map[string][]Entry, len(files))
	p.mu.Lock()
	blocked := t.blocked
	p.mu.Unlock()
	if blocked { // what it has chosen to publish may be wrong
		return nil, ErrBlocked
	} else if len(files) == 0 {
		return entries, nil
	} else if _, err := p.store.open(); err != nil {
		return nil, endsRun(err)
	}
	for _, key := range sortedKeys(files) {
		if err := p.add(ctx, key, files[key]); err != nil {
			return nil, fmt.Errorf("publishing %s: %w", key, err)
		}
	}
	if err := p.publishAll(ctx); err != nil {
		return nil, err
	}
	for _, pub := range p.publications {
		for _, e := range pub.record.Entries {
			entries[pub.key] = append(entries[pub.key], newEntry(e.Entry))
		}
	}
	return entries, nil
}

// A publisher is the state of one call of Publish.
type publisher struct {
	*flow
	where        callSite
	parents      map[string]string // caches the canonical paths of folders
	publications []*publication
}

// A publication is what is to be at one path. Its names are relative to that path.
type publication struct {
	key, path string
	layout    layout
	sources   map[string]*content
	inPlace   bool            // its only source is at the path already
	record    *publish.Record // of what was last published there, or nil
	intact    bool            // record describes both the sources and the disk
}

// A publishedFile is an edge of the graph, from an app to a path at which something of it was published.
type publishedFile struct {
	maker       *startedApp
	path, shown string
}

// add waits for the parts of a file, and reserves the path at which it is to be published.
func (p *publisher) add(ctx context.Context, key string, file *File) (err error) {
	if key == "" || file == nil || file.hasEmptyPath() {
		return fmt.Errorf("the path %q is empty, or its file is nil or has no path", key)
	}
	pub, files := &publication{key: key, sources: map[string]*content{}}, Files{}
	if pub.path, err = p.canonicalPath(key); err != nil {
		return err
	} else if err := pub.layout.add(files, ".", file, false); err != nil {
		return err
	}
	for _, name := range sortedKeys(files) {
		if pub.sources[name], err = files[name].get(ctx, p.where); err != nil {
			return err
		}
		if maker := files[name].maker; maker != nil && p.graphPath != "" {
			p.mu.Lock()
			p.published = append(p.published, publishedFile{maker, pub.path, filepath.Base(pub.path)})
			p.mu.Unlock()
		}
	}
	p.publications = append(p.publications, pub)
	if c := pub.sources["."]; c != nil && !c.isStored() && localpath.SameFile(c.path, pub.path) {
		pub.inPlace = true
		return nil
	} else if s := &p.store; s.overlapsState(pub.path) || journal.Owns(s.dir, pub.path) {
		return fmt.Errorf("it overlaps %s, which holds the journal", s.dir)
	}
	return p.claim(pub.path, p.where)
}

func (p *publisher) canonicalPath(path string) (_ string, err error) {
	dir, base := filepath.Split(withoutFinalSlash(path))
	if p.parents[dir] == "" {
		p.parents[dir], err = naming.CanonicalPath(dir + "./")
	}
	return filepath.Join(p.parents[dir], base), err
}

// isStored reports whether c is an intermediate, or a part of one.
func (c *content) isStored() bool {
	return c.maker != nil && c.maker.flow.store.isIntermediate(intermediateAround(c.path))
}

// publishAll brings all the paths up to date, and records that in one write.
func (p *publisher) publishAll(ctx context.Context) error {
	changes := map[string]any{}
	outdated, err := p.findOutdated(ctx, changes)
	switch {
	case err != nil:
		return err
	case len(outdated) == 0:
		return p.store.opened.PutLater(storedRecords(p.store.opened, changes)) // a crash would lose only stamps
	case p.plan != nil:
		return p.pretend(ctx, outdated)
	}
	var folders []string
	if sched.Blocking(ctx, func() { folders, err = p.place(ctx, outdated, changes) }); err != nil {
		return err
	}
	sched.Blocking(ctx, func() { err = putRecords(p.store.opened, changes, folders...) })
	return endsRun(err)
}

// findOutdated returns the publications that are not intact. Unless it is a dry run, it brings their sources to the
// disk. That may run an app again and change its other outputs, in which case findOutdated starts over.
func (p *publisher) findOutdated(ctx context.Context, changes map[string]any) (outdated []*publication, err error) {
	for remakes := -1; remakes != p.store.remakes(); {
		remakes, outdated = p.store.remakes(), nil
		clear(changes)
		for _, pub := range p.publications {
			if err := pub.updateSources(ctx, (*content).latest); err != nil {
				return nil, err
			}
		}
		if sched.Blocking(ctx, func() { err = p.verify(ctx, changes) }); err != nil {
			return nil, err
		}
		for _, pub := range p.publications {
			if pub.intact {
				continue
			} else if outdated = append(outdated, pub); p.plan != nil {
				continue
			} else if err := pub.updateSources(ctx, (*content).onDisk); err != nil {
				return nil, err
			}
		}
	}
	return outdated, nil
}

// A contentUpdate is a method that returns a later description of a content.
type contentUpdate func(*content, context.Context) (*content, error)

func (pub *publication) updateSources(ctx context.Context, update contentUpdate) (err error) {
	for _, name := range sortedKeys(pub.sources) {
		if c := pub.sources[name]; !c.isPending() {
			if pub.sources[name], err = update(c, ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// verify finds out which publications are intact, and adds their newer stamps to changes.
func (p *publisher) verify(ctx context.Context, changes map[string]any) (err error) {
	for _, pub := range p.publications {
		if pub.record, err = getByPath[publish.Record](p.store.opened, publishedKey, pub.path); err != nil {
			return endsRun(err)
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		// A source that is in place has been compared with its digest already.
		if pub.intact = pub.record != nil && pub.record.Sum == pub.sum(); pub.intact && !pub.inPlace {
			var updated bool
			if pub.intact, updated = pub.record.Verify(pub.path); pub.intact && updated {
				changes[publishedKey+pub.path] = pub.record
			}
		}
	}
	return nil
}

// sum returns a hash of all that goes into the publication's record.
func (pub *publication) sum() string {
	var parts []string
	for _, name := range sortedKeys(pub.sources) {
		c := pub.sources[name]
		parts = append(parts, "file", name, c.digest, c.key)
	}
	for _, name := range sortedKeys(pub.layout.literals) {
		parts = append(parts, "literal", name, pub.layout.literals[name])
	}
	for _, name := range sortedKeys(pub.layout.folders) {
		parts = append(parts, "folder", name)
	}
	if pub.inPlace {
		parts = append(parts, "in place")
	}
	return executor.Key(parts...)
}

// pretend stands in for place, in a dry run.
func (p *publisher) pretend(ctx context.Context, outdated []*publication) error {
	for _, pub := range outdated {
		if !pub.inPlace {
			p.plan.update(func() { p.plan.unpublished = append(p.plan.unpublished, pub.key) })
		}
		for _, name := range sortedKeys(pub.sources) {
			if _, err := pub.sources[name].require(ctx, true, "publishing "+pub.key); err != nil {
				return err
			}
		}
	}
	return blockCaller(ctx, lazyString(func() string { return "what it publishes" }))
}

// place writes publications whose sources are on disk, and adds their records to changes. It returns the folders
// to sync.
func (p *publisher) place(ctx context.Context, outdated []*publication, changes map[string]any) ([]string, error) {
	targets := make([]*publish.Target, len(outdated))
	for i, pub := range outdated {
		targets[i] = pub.target()
		if err := cmp.Or(context.Cause(ctx), pub.checkSources(true), publish.Prepare(targets[i])); err != nil {
			return nil, fmt.Errorf("publishing %s: %w", pub.key, err)
		}
	}
	records, folders, err := publish.Place(ctx, targets)
	if err != nil {
		return nil, fmt.Errorf("publishing: %w", err)
	}
	for i, pub := range outdated {
		if err := pub.checkSources(false); err != nil {
			return nil, fmt.Errorf("publishing %s: %w", pub.key, err)
		}
		pub.record, changes[publishedKey+pub.path] = &records[i], &records[i]
		if maker, err := getByPath[string](p.store.opened, makerKey, pub.path); err != nil {
			return nil, endsRun(err)
		} else if maker != nil && !pub.inPlace { // it was a named output
			changes[makerKey+pub.path], changes[outputKey+pub.path], changes[folderKey+pub.path] = nil, nil, nil
		}
	}
	return folders, nil
}

// checkSources returns an error if one of the stored sources, or of the others, has changed. The stored ones are
// checked before they are placed, because a new hard link changes a file's stamp, and it would have to be read again.
func (pub *publication) checkSources(stored bool) error {
	for _, c := range pub.sources {
		if c.isStored() == stored {
			if err := c.checkUnchanged(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (pub *publication) target() *publish.Target {
	t := &publish.Target{Path: pub.path, Sum: pub.sum(), Last: pub.record, InPlace: pub.inPlace}
	for name, c := range pub.sources {
		source := publish.Source{Name: name, Path: c.path, Folder: c.folder, Maker: c.key, Stored: c.isStored()}
		if l := c.listing; l != nil {
			entry := "." + strings.TrimPrefix(c.name, l.whole.name)
			source.Known = func(name string) (executor.Entry, bool) { return l.Find(path.Join(entry, name)) }
		}
		t.Sources = append(t.Sources, source)
	}
	for name, text := range pub.layout.literals {
		t.Sources = append(t.Sources, publish.Source{Name: name, Text: text})
	}
	for name := range pub.layout.folders {
		t.Sources = append(t.Sources, publish.Source{Name: name, Folder: true})
	}
	return t
}
