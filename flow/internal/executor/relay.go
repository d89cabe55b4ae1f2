package executor

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"
)

// A relay copies what a command prints from a pipe to some writers.
type relay struct {
	readEnd, writeEnd *os.File
	to                []io.Writer
	done              chan struct{}
	err               error // from a writer; that writer and the later ones get no more output
	stillOpen         bool  // the pipe was still open at the deadline
}

// newRelay starts a relay. The command must write to its writeEnd.
func newRelay(to ...io.Writer) (r *relay, err error) {
	r = &relay{to: to, done: make(chan struct{})}
	if r.readEnd, r.writeEnd, err = os.Pipe(); err != nil {
		return nil, err
	}
	go r.run()
	return r, nil
}

// run copies until the pipe closes or its deadline passes. It does not use io.Copy, which would allocate 32
// KiB even for a command that prints nothing.
func (r *relay) run() {
	defer close(r.done)
	defer func() {
		if !r.stillOpen {
			_ = r.readEnd.Close() // so that the command gets SIGPIPE if the writers have failed
		}
	}()
	buffer := make([]byte, 512)
	for {
		n, err := r.readEnd.Read(buffer)
		r.pass(buffer[:n])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			// A slow writer may have used up the time. One more large read gets everything that the command
			// itself left in the pipe.
			const largestPipe = 1 << 20
			buffer = make([]byte, largestPipe)
			_ = r.readEnd.SetReadDeadline(time.Now().Add(gracePeriod / 4))
			n, _ = r.readEnd.Read(buffer)
			r.pass(buffer[:n])
			r.stillOpen = true
		}
		if err != nil || len(r.to) == 0 {
			return
		}
		if n == len(buffer) && n < 32<<10 {
			buffer = make([]byte, 32<<10)
		}
	}
}

func (r *relay) pass(p []byte) {
	for i := 0; i < len(r.to) && len(p) > 0; i++ {
		if _, err := r.to[i].Write(p); err != nil {
			r.to, r.err = r.to[:i], err
		}
	}
}

// finish waits until the command's output has been copied. Processes that the command left in the background
// may keep the pipe open, so finish waits only until the deadline. If the pipe is still open then, finish
// returns it, and the caller must close it.
func (r *relay) finish(deadline time.Time) (open *os.File) {
	_ = r.writeEnd.Close()
	_ = r.readEnd.SetReadDeadline(deadline)
	if <-r.done; r.stillOpen {
		return r.readEnd
	}
	return nil
}

// backgroundOutput reads what processes print after their command has ended. Without a reader they would die of SIGPIPE.
type backgroundOutput struct {
	pipes   sync.Map // a set of the open *os.File
	reading sync.WaitGroup
}

// adopt copies from pipe to w in the background. It does nothing if pipe is nil, and discards the data if w
// is nil.
func (b *backgroundOutput) adopt(pipe *os.File, w io.Writer) {
	if pipe == nil {
		return
	} else if w == nil {
		w = io.Discard
	}
	b.pipes.Store(pipe, nil)
	_ = pipe.SetReadDeadline(time.Time{})
	b.reading.Go(func() {
		_, _ = io.Copy(w, pipe) // the command has ended, so there is nobody to report an error to
		b.pipes.Delete(pipe)
		_ = pipe.Close()
	})
}

func (b *backgroundOutput) close() {
	for pipe := range b.pipes.Range {
		_ = pipe.(*os.File).Close() // adopt's goroutine may have closed it already
	}
	b.reading.Wait()
}

// A tailBuffer is a writer that keeps the last limit bytes written to it.
type tailBuffer struct {
	limit int
	kept  []byte
}

func (t *tailBuffer) Write(p []byte) (int, error) {
	if t.kept = append(t.kept, p[max(len(p)-t.limit, 0):]...); len(t.kept) > 2*t.limit {
		t.kept = append(t.kept[:0], t.String()...)
	}
	return len(p), nil
}

func (t *tailBuffer) String() string { return string(t.kept[max(len(t.kept)-t.limit, 0):]) }

// synchronized wraps two writers so that all commands can write to them at once. An *os.File is left as it
// is, because it is already safe, and a command can inherit it directly.
func synchronized(stdout, stderr io.Writer) (io.Writer, io.Writer) {
	mu := new(sync.Mutex)
	wrap := func(w io.Writer) io.Writer {
		if _, isFile := w.(*os.File); isFile || w == nil {
			return w
		}
		return lockedWriter{mu, w}
	}
	return wrap(stdout), wrap(stderr)
}

type lockedWriter struct {
	mu *sync.Mutex
	w  io.Writer
}

func (l lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}
