package executor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"reflect"
	"sync"
	"time"

	"github.com/tarai/tarai/internal/shared/terminal"
)

// A Printer passes on what one attempt prints to a [Local]'s Stdout and Stderr, so that no line is mixed with
// another attempt's.
//
// Each stream holds back its unfinished line, and writes finished lines while it has the destination to itself.
// So only an attempt's last line can reach a destination without a newline. The destination remembers that, and
// gets a newline before another attempt's output. The bytes of one attempt are therefore never changed, and no
// attempt waits for another to finish a line.
//
// A carriage return does not end a line: two progress meters would otherwise overwrite each other.
type Printer struct {
	// Writes to Stdout fail once the destination has failed. Writes to Stderr never fail, because a command
	// must not fail for lack of a reader of its messages.
	Stdout, Stderr *LineWriter
}

// NewPrinter returns a Printer for one attempt. After ctx has ended, it gives up on a destination that is not
// being read.
func (l *Local) NewPrinter(ctx context.Context) *Printer {
	l.console.once.Do(func() { l.console.open(l.Stdout, l.Stderr) })
	p := new(Printer)
	p.Stdout = &LineWriter{ctx: ctx, printer: p, to: l.console.stdout, held: heldLine{dir: l.StateDir}}
	p.Stderr = &LineWriter{ctx: ctx, printer: p, to: l.console.stderr, held: heldLine{dir: l.StateDir}, ignoreErrors: true}
	return p
}

// Flush writes the unfinished lines. It returns the first error from writing the standard output.
func (p *Printer) Flush() error { return cmp.Or(p.Stdout.Flush(), p.Stderr.Flush()) }

// A LineWriter is one stream of a [Printer]. It is safe for concurrent use.
type LineWriter struct {
	ctx          context.Context
	printer      *Printer
	to           *destination // nil discards the stream
	ignoreErrors bool

	mu     sync.Mutex
	held   heldLine
	binary bool  // the stream has had a NUL byte
	err    error // the first error; nothing is written after it
}

// Write writes the lines that p finishes, and holds back the rest.
func (w *LineWriter) Write(p []byte) (int, error) {
	if w.to == nil {
		return len(p), nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.binary = w.binary || bytes.IndexByte(p, 0) >= 0
	end := bytes.LastIndexByte(p, '\n') + 1
	if end > 0 {
		w.print(p[:end])
	}
	if w.err == nil && !w.held.add(p[end:]) {
		w.print(p[end:]) // the line is divided, which is better than to lose it
	}
	return len(p), w.reportedError()
}

// Flush writes the unfinished line, and returns the stream's first error.
func (w *LineWriter) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.held.isEmpty() {
		w.print(nil)
	}
	return w.reportedError()
}

func (w *LineWriter) reportedError() error {
	if w.ignoreErrors {
		return nil
	}
	return w.err
}

var errUnread = errors.New("nothing reads its output")

// print writes the held bytes and then rest.
//
// A write to a full pipe cannot be interrupted. So it is made by another goroutine, which print abandons if the
// run is ending and the write does not return. That goroutine owns all that it uses.
func (w *LineWriter) print(rest []byte) {
	if w.err != nil {
		return
	}
	text, binary, done := w.held.take(rest), w.binary, make(chan error, 1)
	go func() { done <- w.to.write(w.printer, text, binary) }()
	select {
	case w.err = <-done:
		return
	case <-w.ctx.Done():
	}
	select {
	case w.err = <-done:
	case <-time.After(gracePeriod):
		w.err = errUnread
	}
}

// A destination is a writer that all attempts print to.
type destination struct {
	w  io.Writer
	mu *sync.Mutex // held while writing; both destinations may share it
	// unfinished points to the printer whose line of text lacks its newline, or to nil. It is guarded by mu,
	// and both destinations share it if they are one file.
	unfinished **Printer
}

// write writes text for a printer. It never adds a newline after binary data, so that commands which run one
// at a time can write one stream of gzip members, for example.
func (d *destination) write(p *Printer, text heldLine, binary bool) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if *d.unfinished != nil && *d.unfinished != p {
		_, err = d.w.Write([]byte{'\n'})
	}
	if *d.unfinished = nil; !binary && !bytes.HasSuffix(text.rest, []byte{'\n'}) {
		*d.unfinished = p
	}
	return cmp.Or(err, text.writeTo(d.w))
}

// A console is the two destinations of a Local. Either is nil if its writer is.
type console struct {
	once           sync.Once
	stdout, stderr *destination
	duplicates     []*os.File
}

func (c *console) open(stdout, stderr io.Writer) {
	out := &destination{w: c.withoutSIGPIPE(stdout), mu: new(sync.Mutex), unfinished: new(*Printer)}
	errs := &destination{w: c.withoutSIGPIPE(stderr), mu: out.mu, unfinished: out.unfinished}
	if !sameDestination(stdout, stderr) {
		errs.unfinished = new(*Printer)
		// Any other two writers may have state in common. A file has none, and a pager that stops reading
		// it should not hold up the standard error.
		if _, isFile := stdout.(*os.File); isFile {
			errs.mu = new(sync.Mutex)
		}
	}
	if stdout != nil {
		c.stdout = out
	}
	if stderr != nil {
		c.stderr = errs
	}
}

// withoutSIGPIPE returns a writer to the same file as w. Go ends a program that writes to a broken pipe on its
// standard output or error, but returns an error for a duplicate of the descriptor.
func (c *console) withoutSIGPIPE(w io.Writer) io.Writer {
	switch w := w.(type) {
	case *os.File:
		return c.duplicateIfStandard(w)
	case terminal.SharedFile:
		w.File = c.duplicateIfStandard(w.File)
		return w
	}
	return w
}

func (c *console) duplicateIfStandard(f *os.File) *os.File {
	if f == os.Stdout || f == os.Stderr {
		if f, err := duplicate(f); err == nil {
			c.duplicates = append(c.duplicates, f)
			return f
		}
	}
	return f
}

func (c *console) close() {
	for _, f := range c.duplicates {
		_ = f.Close() // the original is still open
	}
}

// sameDestination reports whether two writers are equal, or write to one file, as they do after "2>&1".
func sameDestination(a, b io.Writer) bool {
	stat := func(w io.Writer) (info fs.FileInfo) {
		if f, ok := w.(interface{ Stat() (fs.FileInfo, error) }); ok {
			info, _ = f.Stat()
		}
		return info
	}
	return reflect.ValueOf(a).Comparable() && a == b || os.SameFile(stat(a), stat(b))
}
