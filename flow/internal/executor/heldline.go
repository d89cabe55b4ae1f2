package executor

import (
	"io"
	"os"
)

const (
	heldInMemory = 64 << 10
	heldAtMost   = 1 << 30 // a stream that never ends its line must not fill the disk
)

// A heldLine is the start of a line. A long one is kept in a temporary file.
type heldLine struct {
	dir    string   // for the file; empty for the system's temporary folder
	file   *os.File // nil unless the line is long
	inFile int64    // how many of the line's first bytes are in the file
	rest   []byte
}

func (h *heldLine) isEmpty() bool { return h.file == nil && len(h.rest) == 0 }

// add appends p to the line. It reports false, and leaves the line as it is, if there is no room for p.
func (h *heldLine) add(p []byte) bool {
	if len(h.rest)+len(p) > heldInMemory && !h.spill() {
		return false
	}
	h.rest = append(h.rest, p...)
	return true
}

// spill moves the bytes in memory to the file, and reports whether it could.
func (h *heldLine) spill() bool {
	var err error
	if h.file == nil {
		if h.file, err = os.CreateTemp(h.dir, "tarai-line-"); err != nil {
			return false
		}
		_ = os.Remove(h.file.Name()) // so that nothing remains if this process is killed; Windows refuses
	}
	if h.inFile >= heldAtMost {
		return false
	} else if _, err = h.file.WriteAt(h.rest, h.inFile); err != nil {
		return false
	}
	h.inFile, h.rest = h.inFile+int64(len(h.rest)), h.rest[:0]
	return true
}

// take returns the line with a copy of p appended, and leaves h empty.
func (h *heldLine) take(p []byte) heldLine {
	line := *h
	line.rest, *h = append(line.rest, p...), heldLine{dir: h.dir}
	return line
}

// writeTo writes the line to w, and removes its file.
func (h *heldLine) writeTo(w io.Writer) (err error) {
	if h.file != nil {
		_, err = io.Copy(w, io.NewSectionReader(h.file, 0, h.inFile))
		_ = h.file.Close() // its content is no longer needed
		_ = os.Remove(h.file.Name())
	}
	if err == nil && len(h.rest) > 0 {
		_, err = w.Write(h.rest)
	}
	return err
}
