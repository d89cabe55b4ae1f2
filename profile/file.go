package profile

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/tarai/tarai/internal/shared/durable"
)

// A file is the line "tarai profile 2" and then one gzip stream of JSON lines: a header
// with counts, and a line for each site, strand and allocation. file_wire.go has the keys.
//
// Every later release must read all earlier versions. Unknown keys are ignored.
const (
	fileMagic   = "tarai profile "
	fileVersion = 2

	maxLineBytes = 8 << 20
	maxFileBytes = 512 << 20 // after decompression

	// These keep a small file from taking much memory. Real recordings expand less than ten times.
	maxExpansion = 32
	freeBytes    = 1 << 20
)

func expandsTooFar(packed, unpacked int) bool { return (unpacked-freeBytes)/maxExpansion > packed }

// The errors of [Read] wrap one of these or [ErrTooLarge], unless the reader itself failed.
var (
	ErrNotProfile = errors.New("not a Tarai profile")
	ErrNewer      = errors.New("the profile is from a newer Tarai")
	ErrTruncated  = errors.New("the profile is truncated")
	ErrDamaged    = errors.New("the profile is damaged")
	ErrTrailing   = errors.New("there are extra bytes after the end of the profile")
)

var (
	errLongLine = fmt.Errorf("%w: it has a line of more than %d MiB", ErrTooLarge, maxLineBytes>>20)
	errLongFile = fmt.Errorf("%w: it takes more than %d MiB uncompressed", ErrTooLarge, maxFileBytes>>20)
	errExpands  = fmt.Errorf("%w: it expands more than %d times when decompressed", ErrTooLarge, maxExpansion)
)

// Write writes p in a versioned format that [Read] accepts, in this release and all later
// ones. It fails if p does not pass [Profile.Check] or is too large for Read. In names,
// bytes that are not UTF-8 become U+FFFD.
func (p *Profile) Write(w io.Writer) error {
	if err := p.Check(); err != nil {
		return err
	}
	out := bufio.NewWriter(w) // Flush returns the first error of any write
	_, _ = fmt.Fprintf(out, "%s%d\n", fileMagic, fileVersion)
	lines := &lineWriter{packed: countingWriter{w: out}}
	lines.zip, _ = gzip.NewWriterLevel(&lines.packed, gzip.BestSpeed) // only a bad level fails
	header := wireHeader{int64(len(p.Sites)), int64(len(p.Strands)), int64(len(p.Heap)), p.Shallow}
	return cmp.Or(
		lines.encode(header),
		writeLines(lines, p.Sites, siteToWire),
		writeLines(lines, p.Strands, strandToWire),
		writeLines(lines, p.Heap, allocationToWire),
		lines.zip.Close(),
		out.Flush(),
	)
}

// WriteFile is [Profile.Write] to a regular file. It replaces an existing file atomically.
func (p *Profile) WriteFile(path string) error {
	var file bytes.Buffer
	if err := p.Write(&file); err != nil {
		return err
	}
	if err := durable.WriteFile(path, file.Bytes()); err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: err}
	}
	return nil
}

func writeLines[T, W any](l *lineWriter, items []T, toWire func(*T) W) error {
	for i := range items {
		wire := toWire(&items[i])
		if err := l.encode(&wire); err != nil {
			return err
		}
	}
	return nil
}

// A lineWriter writes the lines of a file, and refuses any that Read would refuse.
type lineWriter struct {
	zip    *gzip.Writer
	packed countingWriter
	bytes  int
}

func (l *lineWriter) encode(wire any) error {
	line, err := json.Marshal(wire)
	switch line = append(line, '\n'); {
	case err != nil:
		return err
	case len(line) > maxLineBytes:
		return errLongLine
	case len(line) > maxFileBytes-l.bytes:
		return errLongFile
	}
	// A very uniform profile compresses so well that Read would refuse it. Pad it: each flush adds an empty
	// block.
	for l.bytes += len(line); expandsTooFar(l.packed.bytes, l.bytes); {
		if err := l.zip.Flush(); err != nil {
			return err
		}
	}
	_, err = l.zip.Write(line)
	return err
}

type countingWriter struct {
	w     io.Writer
	bytes int
}

func (c *countingWriter) Write(b []byte) (int, error) {
	n, err := c.w.Write(b)
	c.bytes += n
	return n, err
}
