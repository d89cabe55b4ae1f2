package flow

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/tarai/tarai/flow/internal/executor"
)

// A File is a variable whose value is a file's content. [Input], [Named] and [Temp] map one
// to a place on disk, and an [App] assigns it.
type File struct {
	path    string // empty if its name is to be made up
	input   bool
	temp    bool
	pattern *filePattern // of the set that it is a member of, or nil
	content Var[*content]
	madeAt  place // of the Start that is to assign it; guarded by flow.mu
}

// content is a file that is known, and may be on disk.
type content struct {
	path, digest string
	maker        *execution          // nil for an input
	name         string              // in the maker's folder
	key          string              // of the maker's success
	file         *executor.KnownFile // nil unless it has been seen on disk
}

// Input maps a file that exists already.
func Input(path string) *File {
	return &File{path: path, input: true, content: Var[*content]{name: path}}
}

// Named maps a file that an app is to make. It appears whole, and only if that succeeds.
func Named(path string) *File { return &File{path: path, content: Var[*content]{name: path}} }

// Temp maps an intermediate file, whose name is made up: the one given is for messages. If
// it is deleted, a later run makes it again only if something needs it.
func Temp(name string) *File { return &File{temp: true, content: Var[*content]{name: name}} }

// String returns the file's name.
func (f *File) String() string { return f.content.name }

// Path waits until the file is assigned and on disk, and returns where.
func (f *File) Path(ctx context.Context) (string, error) {
	c, err := f.onDisk(ctx, here())
	if err != nil {
		return "", err
	}
	return c.path, nil
}

// Read waits for the file, and returns its content.
func (f *File) Read(ctx context.Context) ([]byte, error) {
	c, err := f.onDisk(ctx, here())
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(c.path)
	if err == nil {
		err = c.checkUnchanged()
	}
	if err != nil {
		return nil, err
	}
	return data, nil
}

func (f *File) onDisk(ctx context.Context, where place) (*content, error) {
	c, err := f.get(ctx, where)
	if err != nil {
		return nil, err
	}
	return c.onDisk(ctx)
}

func (f *File) get(ctx context.Context, where place) (*content, error) {
	if !f.input {
		return f.content.get(ctx, phrase(f.awaited), where)
	}
	t := taskOf(ctx, "File.Path")
	t.flow.mu.Lock()
	t.withdrawOffers()
	t.flow.mu.Unlock()
	return t.flow.store.input(ctx, f.path)
}

// awaited describes the file in a deadlock.
func (f *File) awaited() string {
	if f.madeAt == 0 {
		return fmt.Sprintf("the file %s, which is no app's output", f)
	}
	return fmt.Sprintf("the file %s, from the app started at %s", f, f.madeAt)
}

// A FileSet is a collection of files, by name.
type FileSet struct {
	*Collection[string, *File]
}

// Temps maps intermediate files, as [Temp] does one.
func Temps(name string) *FileSet { return &FileSet{Collection: NewCollection[string, *File](name)} }

// Add puts a file in the set, and returns it for an app to assign. The task must be one
// that may write the set; if not, or if the key is taken, the flow fails.
func (s *FileSet) Add(ctx context.Context, key string) *File {
	f := s.file(key)
	_ = s.put(ctx, key, f, here()) // which has failed the flow
	return f
}

func (s *FileSet) file(key string) *File {
	if s.pattern == nil {
		return Temp(s.nameOf(key))
	}
	member := Named(s.pattern.path(key))
	member.pattern = s.pattern
	return member
}

// madeUpName returns where an intermediate goes. It is the same in every run that makes it in the same way.
func (s *store) madeUpName(key, name string) string {
	const longestName = 255
	base := executor.Key(key, name)
	if ext := path.Ext(name); len(base)+len(ext) <= longestName {
		base += ext
	}
	return filepath.Join(s.entry("files"), base)
}
