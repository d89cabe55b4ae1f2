package flow

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/tarai/tarai/flow/internal/executor"
)

// A File is a single-assignment variable whose value is the content of a file. [Input] returns one that is
// already assigned. [Named] and [Temp] return one for an [App] to assign.
type File struct {
	path    string // empty for a Temp, whose path is generated
	input   bool
	temp    bool
	pattern *filePattern // of the set that it is a member of, or nil
	content Var[*content]
	madeAt  callSite // the call of Start that will assign it; guarded by flow.mu
}

// A content describes a file whose digest is known. The file is not necessarily on disk.
type content struct {
	path, digest string
	maker        *execution          // the execution that produced it; nil for an input
	name         string              // its name in the maker's folder
	key          string              // the key of the maker's record in the journal
	file         *executor.KnownFile // nil unless it has been seen on disk
}

// Input returns a File for a file that already exists at path.
func Input(path string) *File {
	return &File{path: path, input: true, content: Var[*content]{name: path}}
}

// Named returns a File for an app to write at path. The file appears there atomically, and only if the app
// succeeds.
func Named(path string) *File { return &File{path: path, content: Var[*content]{name: path}} }

// Temp returns a File for an intermediate result, which is stored under a generated name. The given name
// appears in error messages. If the file is deleted, a later run makes it again only if something needs it.
func Temp(name string) *File { return &File{temp: true, content: Var[*content]{name: name}} }

// String returns the file's name.
func (f *File) String() string { return f.content.name }

// Path waits until the file is assigned and on disk, and returns its path.
func (f *File) Path(ctx context.Context) (string, error) {
	c, err := f.onDisk(ctx, userCallSite())
	if err != nil {
		return "", err
	}
	return c.path, nil
}

// Read waits for the file, and returns its content.
func (f *File) Read(ctx context.Context) ([]byte, error) {
	c, err := f.onDisk(ctx, userCallSite())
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

func (f *File) onDisk(ctx context.Context, where callSite) (*content, error) {
	c, err := f.get(ctx, where)
	if err != nil {
		return nil, err
	}
	return c.onDisk(ctx)
}

// get waits until the file's digest is known. The file need not be on disk.
func (f *File) get(ctx context.Context, where callSite) (*content, error) {
	if !f.input {
		return f.content.get(ctx, lazyString(f.describeWait), where)
	}
	t := taskOf(ctx, "File.Path")
	t.flow.mu.Lock()
	t.releaseOpened()
	t.flow.mu.Unlock()
	return t.flow.store.input(ctx, f.path)
}

// describeWait describes a wait for the file, for the report of a deadlock.
func (f *File) describeWait() string {
	if f.madeAt == 0 {
		return fmt.Sprintf("the file %s, which is no app's output", f)
	}
	return fmt.Sprintf("the file %s, from the app started at %s", f, f.madeAt)
}

// A FileSet is a collection of files, by name.
type FileSet struct {
	*Collection[string, *File]
}

// Temps returns a set of intermediate files. See [Temp].
func Temps(name string) *FileSet { return &FileSet{Collection: NewCollection[string, *File](name)} }

// Add puts a new file in the set, and returns it for an app to assign. The flow fails if the calling task may
// not write the set, or if the key is already in use.
func (s *FileSet) Add(ctx context.Context, key string) *File {
	f := s.file(key)
	_ = s.put(ctx, key, f, userCallSite()) // an error has already failed the flow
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

// intermediatePath returns the path of the intermediate file with the given name, from the execution with the
// given key. The path is the same in every run.
func (s *store) intermediatePath(key, name string) string {
	const longestName = 255
	base := executor.Key(key, name)
	if ext := path.Ext(name); len(base)+len(ext) <= longestName {
		base += ext
	}
	return filepath.Join(s.ownPath("files"), base)
}
