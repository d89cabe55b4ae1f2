package executor

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"
)

// A relay copies what a command prints from a pipe to a writer, and keeps the end of it.
type relay struct {
	pipe idlePipe      // the read end, until start is called
	from *os.File      // the read end from then on
	to   io.Writer     // nil discards the output
	done chan struct{} // nil until start is called, and closed when run returns

	// These fields belong to run until done is closed.
	tail      tailBuffer
	err       error // from the writer, which gets no more output
	stillOpen bool  // the pipe was still open at the deadline
}

// newRelay returns a relay that keeps the last kept bytes, and the file that the command must write to. The
// caller must close that file, and then call finish.
func newRelay(to io.Writer, kept int) (*relay, *os.File, error) {
	pipe, writeEnd, err := newPipe()
	if err != nil {
		return nil, nil, err
	}
	return &relay{pipe: pipe, to: to, tail: tailBuffer{limit: kept}}, writeEnd, nil
}

// start begins to copy, unless r is nil or has started.
func (r *relay) start() {
	if r != nil && r.done == nil {
		r.from, r.done = r.pipe.file(), make(chan struct{})
		go r.run()
	}
}

// run copies until the pipe closes or its deadline passes. It does not use io.Copy, which would allocate 32
// KiB even for a command that prints nothing.
func (r *relay) run() {
	defer close(r.done)
	defer func() {
		if !r.stillOpen {
			_ = r.from.Close() // so that the command gets SIGPIPE if the writer has failed
		}
	}()
	buffer := make([]byte, 512)
	for {
		n, err := r.from.Read(buffer)
		r.pass(buffer[:n])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			// A slow writer may have used up the time. One more large read gets everything that the command
			// itself left in the pipe.
			const largestPipe = 1 << 20
			buffer = make([]byte, largestPipe)
			_ = r.from.SetReadDeadline(time.Now().Add(gracePeriod / 4))
			n, _ = r.from.Read(buffer)
			r.pass(buffer[:n])
			r.stillOpen = true
		}
		if err != nil || r.err != nil && r.tail.limit == 0 {
			return
		}
		if n == len(buffer) && n < 64<<10 {
			buffer = make([]byte, 64<<10)
		}
	}
}

func (r *relay) pass(p []byte) {
	r.tail.add(p)
	if r.to != nil && r.err == nil && len(p) > 0 {
		_, r.err = r.to.Write(p)
	}
}

// finish waits until the output of a command that has exited has been copied. Processes that the command left
// in the background may keep the pipe open, so finish waits only until the deadline, and then hands the pipe
// to background.
func (r *relay) finish(deadline time.Time, background *backgroundOutput) {
	if r.done == nil && r.pipe.closeIfFinished() {
		return
	}
	r.start()
	_ = r.from.SetReadDeadline(deadline)
	if <-r.done; r.stillOpen {
		background.adopt(r.from, r.to)
	}
}

// backgroundOutput reads what processes print after their command has ended. Without a reader they would die of SIGPIPE.
type backgroundOutput struct {
	pipes   sync.Map // a set of the open *os.File
	reading sync.WaitGroup
}

// adopt copies from pipe to w in the background, and then flushes w if it can be flushed. It discards the data
// if w is nil.
func (b *backgroundOutput) adopt(pipe *os.File, w io.Writer) {
	if w == nil {
		w = io.Discard
	}
	b.pipes.Store(pipe, nil)
	_ = pipe.SetReadDeadline(time.Time{})
	b.reading.Go(func() {
		_, _ = io.Copy(w, pipe) // the command has ended, so there is nobody to report an error to
		if buffered, ok := w.(interface{ Flush() error }); ok {
			_ = buffered.Flush()
		}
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

// A tailBuffer keeps the last limit bytes that are added to it.
type tailBuffer struct {
	limit int
	kept  []byte
}

func (t *tailBuffer) add(p []byte) {
	if t.kept = append(t.kept, p[max(len(p)-t.limit, 0):]...); len(t.kept) > 2*t.limit {
		t.kept = append(t.kept[:0], t.String()...)
	}
}

func (t *tailBuffer) String() string { return string(t.kept[max(len(t.kept)-t.limit, 0):]) }
