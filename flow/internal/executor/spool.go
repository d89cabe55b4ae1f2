package executor

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"github.com/tarai/tarai/blob"
)

// A streamOutput is all that a command wrote to one of its standard streams on a worker. The field names are
// a wire format.
type streamOutput struct {
	Start []byte
	Rest  blob.Handle // zero if Start holds everything
}

// A spool collects what a command prints on a worker. It keeps the start in memory, and the rest in a file.
type spool struct {
	dir   string
	start []byte
	rest  *os.File
	err   error // the first error
}

const spooledInMemory = 32 << 10

func (s *spool) Write(p []byte) (int, error) {
	n := min(len(p), spooledInMemory-len(s.start))
	s.start = append(s.start, p[:n]...)
	if n < len(p) && s.rest == nil && s.err == nil {
		s.rest, s.err = os.CreateTemp(s.dir, "printed-")
	}
	if n < len(p) && s.err == nil {
		_, s.err = s.rest.Write(p[n:])
	}
	return len(p), s.err
}

// writer returns s if the submitter wants this stream, and otherwise nil.
func (s *spool) writer(wanted bool) io.Writer {
	if !wanted {
		return nil
	}
	return s
}

// send returns what the spool has collected. If part of it is in a file, send uploads and removes the file.
func (s *spool) send(ctx context.Context) (p streamOutput, err error) {
	if p.Start = s.start; s.rest == nil {
		return p, s.err
	}
	if err = errors.Join(s.err, s.rest.Close()); err == nil {
		p.Rest, err = upload(ctx, s.rest.Name(), "")
	}
	return p, errors.Join(err, os.Remove(s.rest.Name()))
}

// writeTo writes the output to w, and frees its blob.
func (p streamOutput) writeTo(ctx context.Context, w io.Writer) error {
	if w == nil {
		return nil
	}
	if _, err := bytes.NewReader(p.Start).WriteTo(w); err != nil || p.Rest == (blob.Handle{}) {
		return err
	}
	rest, err := blob.Get(ctx, p.Rest)
	if err == nil {
		_, err = io.Copy(w, rest)
	}
	_ = blob.Free(ctx, p.Rest) // if this fails, the blob is removed with the run
	return err
}
