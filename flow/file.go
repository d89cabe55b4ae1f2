package flow

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tarai/tarai/internal/site"
)

// A File is a variable whose value is a file's content. [Input], [Named] and [Temp] map one
// to a place on disk, and an [App] assigns it.
type File struct {
	path    string // empty if its name is to be made up
	input   bool
	temp    bool
	content Var[*content]
	madeAt  place // of the Start that is to assign it; guarded by flow.mu
}

// content is a file that is known, and may be on disk.
type content struct {
	path, digest string
	maker        *execution  // nil for an input
	name         string      // in the maker's folder
	key          string      // of the maker's success
	seen         os.FileInfo // when it was known to have the digest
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
func (f *File) Path(ctx context.Context) (string, error) { return f.realPath(ctx, here()) }

// Read waits for the file, and returns its content.
func (f *File) Read(ctx context.Context) ([]byte, error) {
	path, err := f.realPath(ctx, here())
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func (f *File) realPath(ctx context.Context, where place) (string, error) {
	c, err := f.get(ctx, where)
	if err == nil {
		c, err = c.onDisk(ctx)
	}
	if err != nil {
		return "", err
	}
	return c.path, nil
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
	pattern string
}

// Glob maps the files that match a pattern now, which may have "**" in it. Their keys are
// their paths from the folder at which the pattern's wildcards begin, which must exist.
func Glob(ctx context.Context, pattern string) *FileSet {
	where, set := here(), &FileSet{Collection: NewCollection[string, *File](pattern)}
	base, rest := doublestar.SplitPattern(path.Clean(filepath.ToSlash(pattern)))
	_, err := os.Stat(base)
	var names []string
	if err == nil {
		names, err = doublestar.Glob(os.DirFS(base), rest, doublestar.WithFilesOnly(), doublestar.WithFailOnIOErrors())
	}
	t := taskOf(ctx, "flow.Glob")
	t.spawnSoleWriter("the glob "+pattern, where, set, func(ctx context.Context) error {
		for i := 0; i < len(names) && err == nil; i++ {
			if file := filepath.Join(base, names[i]); !t.flow.store.owns(file) {
				err = set.put(ctx, names[i], Input(file), where)
			}
		}
		return err
	})
	return set
}

// Pattern maps files that apps are to make: each is at the pattern, with its key in place of the "*".
func Pattern(pattern string) *FileSet {
	if strings.Count(pattern, "*") != 1 {
		panic(fmt.Sprintf("tarai: flow.Pattern(%q) needs one \"*\", for the key", pattern))
	}
	return &FileSet{NewCollection[string, *File](pattern), pattern}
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
	if s.pattern == "" {
		return Temp(s.nameOf(key))
	}
	return Named(strings.Replace(s.pattern, "*", key, 1))
}

// madeUpName returns where an intermediate goes. It is the same in every run that makes it in the same way.
func (s *store) madeUpName(key, name string) string {
	return filepath.Join(s.entry("files"), site.Key(key, name)+path.Ext(name))
}
