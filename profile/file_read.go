package profile

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/flate"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Read reads r to its end, and returns the profile that [Profile.Write] wrote there.
//
// It refuses a profile that does not pass [Profile.Check]. It also refuses a file that decompresses to more
// than 512 MiB, to more than 1 MiB plus 32 times its size, or to more than 8 MiB on one line. It stops reading
// as soon as a limit is exceeded.
func Read(r io.Reader) (*Profile, error) {
	packed := &countingReader{r: r}
	in := bufio.NewReader(packed)
	if err := readFirstLine(in); err != nil {
		return nil, err
	}
	zip, err := gzip.NewReader(in)
	if err != nil {
		return nil, streamError(err)
	}
	zip.Multistream(false) // so that what follows the stream stays in the buffer
	lines := lineReader{scanner: bufio.NewScanner(zip), packed: packed}
	lines.scanner.Buffer(make([]byte, 64<<10), maxLineBytes)
	p, err := lines.profile()
	if err != nil {
		return nil, err
	}
	if _, err := in.ReadByte(); !errors.Is(err, io.EOF) {
		return nil, cmp.Or(err, ErrTrailing)
	}
	if err := p.firstFault(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return p, nil
}

// ReadFile is [Read] from a file. Its errors name the path.
func ReadFile(path string) (*Profile, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // it was only read
	p, err := Read(f)
	if _, named := errors.AsType[*fs.PathError](err); err != nil && !named {
		return nil, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return p, err
}

func readFirstLine(in *bufio.Reader) error {
	start, err := in.Peek(64)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	line, _, whole := strings.Cut(string(start), "\n")
	number, ours := strings.CutPrefix(line, fileMagic)
	version, badNumber := strconv.ParseUint(number, 10, 64)
	switch {
	case len(start) > 0 && !whole && (strings.HasPrefix(fileMagic, line) || ours && badNumber == nil):
		return ErrTruncated
	case !ours:
		return fmt.Errorf("%w: %s", ErrNotProfile, guessFormat(start))
	case strings.HasSuffix(number, "\r"):
		return fmt.Errorf("%w: its line endings were changed, as if it were text", ErrDamaged)
	case badNumber != nil || version == 0:
		return fmt.Errorf("%w: its version is %q", ErrDamaged, number)
	case version > fileVersion:
		return fmt.Errorf("%w: its format is version %d, and this release reads up to version %d", ErrNewer, version, fileVersion)
	}
	_, err = in.Discard(len(line) + 1)
	return err
}

// guessFormat recognises the kinds of file that a user is likely to mistake for a profile.
func guessFormat(start []byte) string {
	switch text := strings.ToLower(strings.TrimSpace(string(start))); {
	case len(start) == 0:
		return "it is empty"
	case bytes.HasPrefix(start, []byte{0x1f, 0x8b}):
		return `it is gzip data, perhaps a pprof profile, which "go tool pprof" opens`
	case strings.HasPrefix(text, "{"), strings.HasPrefix(text, "["):
		return "it looks like JSON, perhaps a trace, which Perfetto opens"
	case strings.HasPrefix(text, "<!doctype html"):
		return "it is an HTML page, which a browser opens"
	}
	return fmt.Sprintf("it does not begin with %q", strings.TrimSpace(fileMagic))
}

// streamError explains a failure to decompress or to find the end of a line.
func streamError(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return ErrTruncated
	case errors.Is(err, bufio.ErrTooLong):
		return errLongLine
	case corrupt, errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader):
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return err
}

type lineReader struct {
	scanner *bufio.Scanner
	packed  *countingReader
	bytes   int
	size    profileSize
}

func (l *lineReader) profile() (*Profile, error) {
	var h wireHeader
	if err := l.decode(&h); err != nil {
		return nil, l.explain("the header", err)
	}
	if min(h.Sites, h.Strands, h.Allocations) < 0 {
		return nil, fmt.Errorf("%w: the header has a negative count", ErrDamaged)
	}
	l.size = profileSize{sites: h.Sites, strands: h.Strands, allocations: h.Allocations}
	err := l.size.check()
	if err != nil {
		return nil, err
	}
	p := &Profile{Shallow: h.Shallow}
	if p.Sites, err = readLines(l, "site", int(h.Sites), siteFromWire, l.size.addSite); err != nil {
		return nil, err
	}
	if p.Strands, err = readLines(l, "strand", int(h.Strands), strandFromWire, l.size.addStrand); err != nil {
		return nil, err
	}
	if p.Heap, err = readLines(l, "allocation", int(h.Allocations), allocationFromWire, l.size.addAllocation); err != nil {
		return nil, err
	}
	if l.scanner.Scan() { // this also reads and verifies the checksum
		return nil, fmt.Errorf("%w: it has more lines than its header says", ErrDamaged)
	}
	if err := l.scanner.Err(); err != nil {
		return nil, streamError(err)
	}
	return p, nil
}

func readLines[T, W any](l *lineReader, name string, count int, fromWire func(*W) T, measure func(*T)) ([]T, error) {
	var items []T
	var wire, zero W
	for i := range count {
		wire = zero
		if err := l.decode(&wire); err != nil {
			return nil, l.explain(fmt.Sprintf("%s %d", name, i), err)
		}
		if i == cap(items) { // grow gradually, because the header's count may be false
			items = slices.Grow(items, min(count-i, 7*i+1024))
		}
		items = append(items, fromWire(&wire))
		measure(&items[i])
		if err := l.size.check(); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (l *lineReader) decode(wire any) error {
	if !l.scanner.Scan() {
		return errors.New("its line is missing")
	}
	if l.bytes += len(l.scanner.Bytes()) + 1; l.bytes > maxFileBytes {
		return errLongFile
	}
	if expandsTooFar(l.packed.bytes, l.bytes) {
		return errExpands
	}
	return json.Unmarshal(l.scanner.Bytes(), wire)
}

// explain says why a line could not be decoded. An error of the stream takes precedence, because a broken
// stream ends in half a line.
func (l *lineReader) explain(line string, err error) error {
	switch {
	case l.scanner.Err() != nil:
		return streamError(l.scanner.Err())
	case errors.Is(err, ErrTooLarge):
		return err
	}
	return fmt.Errorf("%w: %s: %.160s", ErrDamaged, line, err.Error()) // err may quote a number of any length
}

type countingReader struct {
	r     io.Reader
	bytes int
}

func (c *countingReader) Read(b []byte) (int, error) {
	n, err := c.r.Read(b)
	c.bytes += n
	return n, err
}
