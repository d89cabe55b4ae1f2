package document

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tarai/tarai/flow/internal/web"
)

var errTooLarge = fmt.Errorf("the files are larger than the limit of %d MiB in all", maxBytes>>20)

// fetch returns the text of the file at a, or reports why it cannot be had. from is the field that names the file.
func (l *loader) fetch(a address, from Position) (text []byte, ok bool) {
	if l.fetched++; l.fetched > maxFiles {
		l.stopf(from, "the document refers to more than the limit of %d files", maxFiles)
	} else if err := l.ctx.Err(); err != nil {
		l.stopf(from, "%w", err)
	}
	if l.stopped {
		return nil, false
	}
	data, err := l.readAddress(a)
	if pathErr, isPathErr := errors.AsType[*fs.PathError](err); isPathErr {
		err = pathErr.Err // the message has the name already
	}
	if errors.Is(err, errTooLarge) {
		l.stopf(from, "cannot read %s: %w", a.name, err)
	} else if err != nil {
		l.failf(from, "cannot read %s: %w", a.name, err)
	} else if text, err = decodeText(a.name, data); err != nil {
		l.failf(Position{}, "%w", err)
	}
	return text, err == nil
}

func (l *loader) readAddress(a address) ([]byte, error) {
	if a.remote != nil {
		return l.download(a)
	} else if a.stdin {
		return l.readAll(os.Stdin, 0)
	}
	f, err := os.Open(a.path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // it was only read
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return l.readAll(f, info.Size())
}

func (l *loader) download(a address) ([]byte, error) {
	ctx, cancel := context.WithTimeout(l.ctx, downloadTimeout)
	defer cancel()
	response, err := web.Get(ctx, a.location(), nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }() // it was only read
	return l.readAll(response.Body, response.ContentLength)
}

// readAll reads r within maxBytes. The expected size may be wrong, or negative if it is unknown.
func (l *loader) readAll(r io.Reader, expected int64) ([]byte, error) {
	left := maxBytes - l.bytesRead
	if expected > left {
		return nil, errTooLarge
	}
	data := bytes.NewBuffer(make([]byte, 0, max(expected, 0)+bytes.MinRead))
	n, err := data.ReadFrom(io.LimitReader(r, left+1))
	if l.bytesRead += n; n > left {
		return nil, errTooLarge
	}
	return data.Bytes(), err
}

// decodeText returns data as UTF-8, without a byte order mark, and with a line feed for each CRLF.
func decodeText(name string, data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, Position{File: name}.Errorf("%w", err)
	}
	at := Position{File: name}
	for line := range bytes.Lines(text) {
		if at.Line++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, at.Errorf("this is not UTF-8 text; save the file as UTF-8")
		}
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), nil
}
