package terminal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"reflect"
	"sync"
)

// A Console is a writer that messages, commands' output and a status line share. On a terminal, the status line
// stays below everything else that is written. A Console is safe for concurrent use. It ignores write errors,
// because a run must not fail for lack of a reader.
type Console struct {
	out   io.Writer
	width func() int // returns the terminal's present width; nil if out cannot show a status line

	mu      sync.Mutex
	status  string // the status line, which is on the screen unless midLine is set
	midLine bool   // the last line is unfinished output, which must not be erased
}

// NewConsole returns a Console that writes to w. If w is a Console already, NewConsole returns it, so that a
// program and the packages that it calls can share one status line.
func NewConsole(w io.Writer) *Console {
	if c, ok := w.(*Console); ok {
		return c
	} else if Width(w) > 0 && os.Getenv("TERM") != "dumb" {
		return NewScreen(w, func() int { return Width(w) })
	}
	return &Console{out: w}
}

// NewScreen returns a Console that takes w for a terminal, whose number of columns width returns.
func NewScreen(w io.Writer, width func() int) *Console { return &Console{out: w, width: width} }

// ShowsStatus reports whether [Console.SetStatus] has any effect.
func (c *Console) ShowsStatus() bool { return c.width != nil }

// Share returns the writer to use in place of w while c is in use. That is c if writing to w directly would
// overwrite the status line or race with c. It is a [SharedFile] if w is c's file and has no status line, and
// otherwise w.
func (c *Console) Share(w io.Writer) io.Writer {
	if file, ok := w.(*os.File); ok {
		if same := c.writesTo(file); same && c.ShowsStatus() {
			return c
		} else if same {
			return SharedFile{file, c}
		}
	} else if w != nil && reflect.ValueOf(w).Comparable() && w == c.out {
		return c
	}
	return w
}

// A SharedFile writes to the same file as a [Console], and tells it of an unfinished line, so that no message
// continues that line. Unlike the Console, it returns write errors.
type SharedFile struct {
	File    *os.File
	console *Console
}

// Write writes data to f.File.
func (f SharedFile) Write(data []byte) (int, error) {
	f.console.mu.Lock()
	defer f.console.mu.Unlock()
	n, err := f.File.Write(data)
	if n > 0 {
		f.console.midLine = data[n-1] != '\n'
	}
	return n, err
}

// Stat describes f.File.
func (f SharedFile) Stat() (fs.FileInfo, error) { return f.File.Stat() }

func (c *Console) writesTo(file *os.File) bool {
	own, errOwn := c.Stat()
	other, errOther := file.Stat()
	return errOwn == nil && errOther == nil && os.SameFile(own, other)
}

// Stat describes the file that c writes to, so that a caller can tell whether another writer leads there too.
func (c *Console) Stat() (fs.FileInfo, error) {
	if file, ok := c.out.(*os.File); ok {
		return file.Stat()
	}
	return nil, errors.ErrUnsupported
}

const eraseLine = "\r\x1b[K"

// SetStatus replaces the status line. An empty text removes it.
func (c *Console) SetStatus(text string) {
	if !c.ShowsStatus() {
		return
	}
	text = Line(text, c.width()-1) // a line that wrapped could not be erased
	c.mu.Lock()
	defer c.mu.Unlock()
	if text != c.status && !c.midLine {
		_, _ = io.WriteString(c.out, eraseLine+text)
	}
	c.status = text
}

// Write writes data unchanged, above the status line.
func (c *Console) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.write(data)
	return len(data), nil
}

// Printf prints a message on lines of its own, above the status line, with its control characters escaped. It
// adds the final newline.
func (c *Console) Printf(format string, args ...any) {
	text := Escape(fmt.Sprintf(format, args...)) + "\n"
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.midLine {
		text = "\n" + text
	}
	c.write([]byte(text))
}

// write makes a single call of out.Write, so that the status line does not flicker. The caller must hold mu.
func (c *Console) write(data []byte) {
	if len(data) == 0 {
		return
	}
	wasMidLine := c.midLine
	c.midLine = data[len(data)-1] != '\n'
	if c.status != "" {
		var framed []byte
		if !wasMidLine {
			framed = append(framed, eraseLine...)
		}
		if data = append(framed, data...); !c.midLine {
			data = append(data, c.status...)
		}
	}
	_, _ = c.out.Write(data)
}
