package book

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// An input is a file that is being read. A copy can go on independently of its original.
type input struct {
	path   string
	reader lisp.Reader
}

func newInput(path, text string) (input, error) {
	reader, err := lisp.NewReader(text)
	if err != nil {
		return input{}, &ReadError{fmt.Errorf("%s: %w", path, err)}
	}
	return input{path, *reader}, nil
}

// next reads the next form of an input, with the packages and constants of the scope. At the end it returns io.EOF.
func (r *runner) next(s *input) (lisp.Form, error) {
	s.reader.Packages, s.reader.Package = r.packages, r.currentPackage
	s.reader.Portable = r.isTrusted() // otherwise its theorems may have been proved of other definitions
	s.reader.Constant = func(name string) (lisp.Value, bool) {
		if c := r.constants.Get(name); c != nil {
			return c.Value, true
		}
		return lisp.Nil, false
	}
	form, err := s.reader.Next()
	if err != nil && !errors.Is(err, io.EOF) {
		err = &ReadError{fmt.Errorf("%s: %w", s.path, err)}
	}
	return form, err
}

// runFile calls process on each form of a file, until process returns io.EOF or the package is unknown. It
// returns an error if the file cannot be read, or if ctx ends.
func (r *runner) runFile(ctx context.Context, path string, process func(context.Context, lisp.Form) error) error {
	text, err := readFile(ctx, path, r.Timeout)
	if err != nil {
		return err
	}
	s, err := newInput(path, text)
	folder, pkg := r.folder, r.currentPackage
	defer func() { r.folder, r.currentPackage = folder, pkg }()
	r.folder = filepath.Dir(path)
	for err == nil && r.currentPackage != "" {
		var form lisp.Form
		if form, err = r.next(&s); err == nil {
			err = process(ctx, form)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// exists reports whether there may be a file at path. If that is in doubt, reading the file says what is wrong.
func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// readFile returns the text of a file, or enough of it for the reader to see that it is too large. It stops waiting
// at the time-out or when ctx ends, because a pipe may block forever.
func readFile(ctx context.Context, path string, timeout time.Duration) (string, error) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(
			ctx,
			timeout,
			fmt.Errorf("%s: out of time after %v, while reading it", path, timeout),
		)
		defer cancel()
	}
	var text string
	done := make(chan error, 1)
	go func() {
		buffer := buffers.Get().(*bytes.Buffer)
		defer buffers.Put(buffer)
		buffer.Reset()
		err := readInto(buffer, path)
		text = buffer.String()
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return "", &ReadError{err}
		}
		return text, nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func readInto(text *bytes.Buffer, path string) error {
	const limit = 2*lisp.MaxBytes + 4 // UTF-16 takes twice the space
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	_, err = text.ReadFrom(io.LimitReader(file, limit))
	return err
}
