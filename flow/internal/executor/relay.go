package executor

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"
)

// A relay passes on what a command prints.
type relay struct {
	from, inlet *os.File
	to          []io.Writer
	done        chan struct{}
	err         error // of a writer, which is then left out with those after it
	outlasted   bool  // the pipe was still open at the deadline
}

// newRelay starts one. Its inlet is for the command.
func newRelay(to ...io.Writer) (r *relay, err error) {
	r = &relay{to: to, done: make(chan struct{})}
	if r.from, r.inlet, err = os.Pipe(); err != nil {
		return nil, err
	}
	go r.run()
	return r, nil
}

// run is io.Copy, but for the 32 KiB that that would allocate for each silent command.
func (r *relay) run() {
	defer close(r.done)
	defer func() {
		if !r.outlasted {
			_ = r.from.Close() // so that a command whose reader has failed is told
		}
	}()
	buffer := make([]byte, 512)
	for {
		n, err := r.from.Read(buffer)
		r.pass(buffer[:n])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			// The time may have gone in writing. One more read has all that the command itself left.
			const largestPipe = 1 << 20
			buffer = make([]byte, largestPipe)
			_ = r.from.SetReadDeadline(time.Now().Add(grace / 4))
			n, _ = r.from.Read(buffer)
			r.pass(buffer[:n])
			r.outlasted = true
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

// finish waits for what has been printed, but only until a deadline for what the command has left in the background.
// If that may print more, it returns the pipe, which the caller must close.
func (r *relay) finish(deadline time.Time) (open *os.File) {
	_ = r.inlet.Close()
	_ = r.from.SetReadDeadline(deadline)
	if <-r.done; r.outlasted {
		return r.from
	}
	return nil
}

// backgroundOutput reads what processes print after their command has ended. Without a reader they would die of SIGPIPE.
type backgroundOutput struct {
	pipes   sync.Map // its keys are the open *os.File
	reading sync.WaitGroup
}

// adopt passes on to w what comes from a pipe. Either may be nil.
func (b *backgroundOutput) adopt(pipe *os.File, w io.Writer) {
	if pipe == nil {
		return
	} else if w == nil {
		w = io.Discard
	}
	b.pipes.Store(pipe, nil)
	_ = pipe.SetReadDeadline(time.Time{})
	b.reading.Go(func() {
		_, _ = io.Copy(w, pipe) // no command is left to fail
		b.pipes.Delete(pipe)
		_ = pipe.Close()
	})
}

func (b *backgroundOutput) close() {
	for pipe := range b.pipes.Range {
		_ = pipe.(*os.File).Close() // its reader may have closed it too
	}
	b.reading.Wait()
}
