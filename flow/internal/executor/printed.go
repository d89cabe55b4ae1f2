package executor

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"github.com/tarai/tarai/blob"
)

// printed is all that a command has written to one of its streams on a worker.
type printed struct {
	Start []byte
	Rest  blob.Handle // zero if Start is all
}

// A spool collects what a command prints: the start in memory, and any more in a file.
type spool struct {
	dir   string
	start []byte
	rest  *os.File
	err   error // the first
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

// writer returns the spool if its stream is wanted, or else nil.
func (s *spool) writer(wanted bool) io.Writer {
	if !wanted {
		return nil
	}
	return s
}

// send uploads the file, if there is one, and removes it.
func (s *spool) send(ctx context.Context) (p printed, err error) {
	if p.Start = s.start; s.rest == nil {
		return p, s.err
	}
	if err = errors.Join(s.err, s.rest.Close()); err == nil {
		p.Rest, err = upload(ctx, s.rest.Name(), "")
	}
	return p, errors.Join(err, os.Remove(s.rest.Name()))
}

// writeTo passes the text on, and frees it.
func (p printed) writeTo(ctx context.Context, w io.Writer) error {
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
	_ = blob.Free(ctx, p.Rest) // or it goes when the run ends
	return err
}
