package publish

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/internal/shared/durable"
)

// Place makes targets that have been prepared, and returns their records. The caller must sync the folders that it
// returns, before it stores the records.
func Place(ctx context.Context, targets []*Target) (records []Record, folders []string, err error) {
	parents := map[string]bool{}
	for _, t := range targets {
		if parent := filepath.Dir(t.Path); !parents[parent] {
			parents[parent], folders, err = true, append(folders, parent), durable.MkdirAll(parent)
		}
		if err = cmp.Or(err, t.makeRoom()); err != nil {
			return nil, nil, err
		}
	}
	// All the files are placed before any is synced, so that they share one of the file system's commits.
	var linked sync.Map
	if err := eachNewFile(ctx, targets, func(t *Target, it *item) error { return t.place(it, &linked) }); err != nil {
		return nil, nil, err
	}
	finish := func(t *Target, it *item) error { return it.finish(ctx, t.pathOf(it)) }
	if err := eachNewFile(ctx, targets, finish); err != nil {
		return nil, nil, err
	}
	for _, t := range targets {
		r := Record{Sum: t.Sum, InPlace: t.InPlace, Boot: currentBoot(), Entries: make([]Entry, len(t.items))}
		for i := range t.items {
			if r.Entries[i] = t.items[i].Entry; r.Entries[i].isFolder() {
				folders = append(folders, t.pathOf(&t.items[i]))
			}
		}
		r.describeFolders()
		records = append(records, r)
	}
	return records, folders, nil
}

func (t *Target) pathOf(it *item) string { return filepath.Join(t.Path, string(it.Name)) }

// eachNewFile calls fn for the files that are not right yet, a few at a time.
func eachNewFile(ctx context.Context, targets []*Target, fn func(*Target, *item) error) error {
	g, running := errgroup.WithContext(ctx)
	type file struct {
		target *Target
		item   *item
	}
	var files []file
	for _, t := range targets {
		for i := range t.items {
			if it := &t.items[i]; !it.done && !it.isFolder() {
				files = append(files, file{t, it})
			}
		}
	}
	const atOnce, perWorker = 16, 4
	var taken atomic.Int64
	for range min(atOnce, perWorker*runtime.GOMAXPROCS(0), len(files)) {
		g.Go(func() (err error) {
			for i := taken.Add(1); i <= int64(len(files)) && err == nil && running.Err() == nil; i = taken.Add(1) {
				err = fn(files[i-1].target, files[i-1].item)
			}
			return err
		})
	}
	return cmp.Or(g.Wait(), context.Cause(ctx))
}

// makeRoom removes what is no longer wanted, and makes the missing folders.
func (t *Target) makeRoom() error {
	for _, path := range t.unwanted {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	for i := range t.items {
		if it := &t.items[i]; it.isFolder() && !it.exists {
			if err := os.Mkdir(t.pathOf(it), 0o777); err != nil {
				return err
			}
		}
	}
	return nil
}

// place puts a file at its path. linked is the set of the sources that have been given to another item.
func (t *Target) place(it *item, linked *sync.Map) error {
	path, link := t.pathOf(it), false
	if it.mayLink {
		// A write to the published file must change no other file of the user's.
		info, err := os.Lstat(it.from)
		_, taken := linked.LoadOrStore(it.from, nil)
		link = err == nil && info.Mode().IsRegular() && executor.HasOneName(info) && !taken
	}
	if link && !it.exists && os.Link(it.from, path) == nil {
		return nil
	}
	// The name is the same each time, so that the next attempt removes what a killed one has left.
	draft := filepath.Join(filepath.Dir(t.Path), ".tarai-"+executor.Key(path))
	_ = os.Remove(draft)
	var err error
	if !link || os.Link(it.from, draft) != nil { // it may be on another file system
		err = it.write(draft)
	}
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft) // it may not exist
	}
	return err
}

// write makes a new file with the item's content.
func (it *item) write(path string) error {
	if it.from == "" {
		return os.WriteFile(path, []byte(it.text), 0o666)
	}
	info, errStat := os.Stat(it.from)
	if err := errors.Join(errStat, executor.CopyFile(it.from, path)); err != nil {
		return err
	}
	// Programs compare the times of a file and its index. Not every file system lets the time be set.
	_ = os.Chtimes(path, time.Time{}, info.ModTime())
	return nil
}

// finish syncs a placed file if necessary, and takes its stamp. A file that was written a moment ago gets none, so the
// next run reads it once. If it is large, finish waits instead.
func (it *item) finish(ctx context.Context, path string) error {
	stamp, err := executor.StampOf(path)
	if err == nil && it.needsSync() {
		err = durable.SyncWritten(path)
	}
	if err == nil && it.IsLarge() {
		err = lastWrite(stamp).Settle(ctx)
	}
	it.Stamp = ifSettled(stamp)
	return err
}
