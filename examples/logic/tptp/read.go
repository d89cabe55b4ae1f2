package tptp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tarai/tarai/examples/logic/term"
)

// ReadFile reads the problem at path. It looks for an included file beside the file that includes it, then
// beside the problem, and then under the folder library, if library is not empty. The text must be UTF-8, or
// UTF-16 with a byte-order mark.
//
// An error in the text is an [*Error]. If ctx ends, ReadFile returns the context's cause.
func ReadFile(ctx context.Context, path, library string) (*Problem, error) {
	r := newReader(path, library)
	return r.problem(r.file(ctx, path))
}

// Parse reads a problem from text, as if text were the content of a file named "input" in the current folder.
func Parse(ctx context.Context, text string) (*Problem, error) {
	const path = "input"
	r := newReader(path, "")
	return r.problem(r.parse(ctx, path, strings.NewReader(text)))
}

// A reader holds the state that is shared by all the files of one problem.
type reader struct {
	library, home string // folders in the form that folderOf returns; library may be empty
	signature     *term.Signature
	open          []fs.FileInfo // the files being read, outermost first
	bytes         int64
	includes      int
}

var errCycle = errors.New("it includes itself, directly or through other files")

func newReader(path, library string) *reader {
	if library != "" && !os.IsPathSeparator(library[len(library)-1]) {
		library += string(filepath.Separator)
	}
	return &reader{library: library, home: folderOf(path), signature: new(term.Signature)}
}

// folderOf returns the folder part of path, ready for a file name to be appended. Unlike filepath.Dir and Join,
// it does not clean the path, because cleaning ".." after a symbolic link would lead to a different folder.
func folderOf(path string) string {
	folder, _ := filepath.Split(path)
	return folder
}

func (r *reader) problem(statements []Statement, err error) (*Problem, error) {
	if err != nil {
		return nil, err
	}
	return &Problem{Statements: statements, Signature: r.signature}, nil
}

func (r *reader) file(ctx context.Context, path string) ([]Statement, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // nothing was written, so closing cannot lose anything
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(r.open, func(outer fs.FileInfo) bool { return os.SameFile(outer, info) }) {
		return nil, errCycle
	}
	r.open = append(r.open, info)
	defer func() { r.open = r.open[:len(r.open)-1] }()
	return r.parse(ctx, path, f)
}

func (r *reader) parse(ctx context.Context, path string, source io.Reader) ([]Statement, error) {
	decoded := transform.NewReader(source, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	var text strings.Builder
	n, err := io.Copy(&text, io.LimitReader(decoded, MaxBytes-r.bytes+1))
	if err != nil {
		return nil, err
	}
	if r.bytes += n; r.bytes > MaxBytes {
		return nil, fmt.Errorf("%s: %w: the problem has more than %d MiB of text", path, ErrTooLarge, MaxBytes>>20)
	}
	p := parser{scanner: scanner{ctx: ctx, file: path, text: text.String()}, reader: r}
	return p.statements()
}

// follow reads the file that the include directive at offset names.
func (p *parser) follow(name string, offset int) []Statement {
	if p.reader.includes++; p.reader.includes > MaxIncludes {
		p.fail(offset, ErrTooLarge, "more than %d includes", MaxIncludes)
		return nil
	}
	paths := p.reader.candidates(name, p.file)
	for _, path := range paths {
		statements, err := p.reader.file(p.ctx, path)
		_, unreadable := errors.AsType[*fs.PathError](err)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case errors.Is(err, errCycle):
			p.fail(offset, ErrInclude, "cycle at %q: %v", path, err)
		case unreadable:
			p.fail(offset, ErrInclude, "%v", err)
		case err != nil:
			p.stop(err)
		}
		return statements
	}
	p.fail(offset, ErrInclude, "cannot find %q (tried %s); set TPTP to the folder that it is relative to",
		name, strings.Join(paths, ", "))
	return nil
}

// candidates lists the paths to try when the file includer includes name.
func (r *reader) candidates(name, includer string) []string {
	if filepath.IsAbs(name) {
		return []string{name}
	}
	paths := []string{folderOf(includer) + name, r.home + name}
	if r.library != "" {
		paths = append(paths, r.library+name)
	}
	return slices.Compact(paths)
}
