package flow

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tarai/tarai/flow/internal/executor"
)

// A File is a single-assignment variable whose value is the content of a file, or of a whole folder. [Input] and
// [InputFolder] return one that is already assigned. [Named], [Temp], [NamedFolder] and [TempFolder] return one
// for an [App] to assign, and so does [WorkFolder]. [Literal] and [FolderOf] return one that is made where it is used.
type File struct {
	path    string // empty for a Temp, whose path is generated
	input   bool
	temp    bool
	folder  bool
	listed  bool         // it is a WorkFolder
	derived *derivation  // nil unless it is made from a text or from other files
	pattern *filePattern // of the set that it is a member of, or nil
	outSet  *FileSet     // the output set in which an app wrote it, or nil

	// These are guarded by flow.mu.
	content Var[*content]
	maker   *startedApp // the app that will assign it, or nil
	vertex  vertex
}

// A content describes a file whose digest is known. The file is not necessarily on disk.
type content struct {
	path, digest string
	folder       bool
	maker        *execution          // the execution that produced it; nil for an input
	name         string              // its name in the maker's folder
	key          string              // the key of the maker's record in the journal
	file         *executor.KnownFile // nil unless it has been seen on disk
	listing      *listing            // nil unless it is a work folder, or is in one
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

// InputFolder returns a File for a folder that already exists at path. A change to anything in the folder is a
// change to the input.
func InputFolder(path string) *File { return Input(path).asFolder() }

// NamedFolder returns a File for a folder that an app fills, which appears at path only if the app succeeds. The
// app finds an empty folder to fill. The result replaces the whole folder that an earlier run made. If the old
// folder holds anything that no app put there, it is left alone and the app fails.
func NamedFolder(path string) *File { return Named(path).asFolder() }

// TempFolder is like [Temp], for a folder that an app fills.
func TempFolder(name string) *File { return Temp(name).asFolder() }

func (f *File) asFolder() *File {
	f.folder = true
	if f.path != "" {
		f.path = withoutFinalSlash(f.path)
	}
	return f
}

// withoutFinalSlash makes "out/" and "out" the same path. Unlike filepath.Clean it keeps ".." elements, whose
// meaning depends on symbolic links.
func withoutFinalSlash(path string) string {
	return cmp.Or(strings.TrimRightFunc(path, func(r rune) bool { return r == '/' || r == filepath.Separator }), path)
}

// isFolder reports whether f, which may be nil, is a folder.
func (f *File) isFolder() bool { return f != nil && f.folder }

func (f *File) hasEmptyPath() bool { return f.path == "" && !f.temp && f.derived == nil }

// String returns the file's name.
func (f *File) String() string { return f.content.name }

// Path waits until the file is assigned and on disk, and returns its path.
func (f *File) Path(ctx context.Context) (string, error) {
	c, err := f.onDisk(ctx, userCallSite(ctx))
	if err != nil {
		return "", err
	}
	return c.path, nil
}

// Read waits for the file, and returns its content. For a folder, use [File.Path].
func (f *File) Read(ctx context.Context) ([]byte, error) {
	if f.folder {
		return nil, fmt.Errorf("flow: %s is a folder, so it cannot be read: use its Path", f)
	} else if d := f.derived; d != nil && d.kind == literalFile {
		return []byte(d.text), nil
	}
	c, err := f.onDisk(ctx, userCallSite(ctx))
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
	t := taskOf(ctx, "File.Path")
	if t.flow.plan != nil {
		if intact, err := c.require(ctx, true, t.name); err != nil {
			return nil, err
		} else if !intact {
			return nil, blockCaller(ctx, f)
		}
	}
	t.noteRead(c)
	return c.onDisk(ctx)
}

// noteRead records that the apps which t starts from now on may follow from c.
func (t *task) noteRead(c *content) {
	if c.maker != nil {
		t.flow.mu.Lock()
		t.lastRead = c.maker
		t.flow.mu.Unlock()
	}
}

// get waits until the file's digest is known. The file need not be on disk.
func (f *File) get(ctx context.Context, where callSite) (*content, error) {
	if d := f.derived; d != nil {
		return d.get(ctx, f, where)
	} else if !f.input {
		return f.content.get(ctx, lazyString(f.describeWait), where)
	}
	t := taskOf(ctx, "File.Path")
	t.flow.mu.Lock()
	t.releaseOpened()
	t.flow.mu.Unlock()
	return t.flow.store.input(ctx, f.path, f.folder)
}

// describeWait describes a wait for the file, for the report of a deadlock.
func (f *File) describeWait() string {
	if f.maker == nil {
		return fmt.Sprintf("the file %s, which is no app's output", f)
	}
	return fmt.Sprintf("the file %s, from the app started at %s", f, f.maker.where)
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
	t, f := taskOf(ctx, "FileSet.Add"), s.file(key)
	t.flow.mu.Lock()
	t.flow.addEdge(&f.vertex, &s.vertex)
	t.flow.mu.Unlock()
	_ = s.put(ctx, key, f, userCallSite(ctx)) // an error has already failed the flow or blocked the task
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
	return filepath.Join(s.dir, filesFolder, intermediateName(key, name))
}

func intermediateName(key, name string) string {
	const longestName = 255
	base := executor.Key(key, name)
	if ext := path.Ext(name); len(base)+len(ext) <= longestName {
		base += ext
	}
	return base
}
