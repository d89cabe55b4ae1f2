package executor

import (
	"crypto/sha1" //nolint:gosec // it is reported to users, and nothing is trusted for it
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"strconv"
	"sync"
)

// Digest returns the SHA-256 of a file's content, in hex.
func Digest(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	hash := sha256.New()
	if _, err := copyWithSpareBuffer(hash, f); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// ReadContent describes a regular file, which it reads once.
func ReadContent(path string) (Content, error) {
	f, err := os.Open(path)
	if err != nil {
		return Content{}, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return Content{}, err
	}
	c, err := ContentOf(f)
	c.Executable = isExecutable(info)
	return c, err
}

// ContentOf describes a file that holds what r yields, and is not executable.
func ContentOf(r io.Reader) (Content, error) {
	digest, checksum := sha256.New(), sha1.New() //nolint:gosec // as above
	size, err := copyWithSpareBuffer(io.MultiWriter(digest, checksum), r)
	return Content{
		Size: size, Digest: hex.EncodeToString(digest.Sum(nil)), SHA1: hex.EncodeToString(checksum.Sum(nil)),
	}, err
}

func copyWithSpareBuffer(w io.Writer, r io.Reader) (int64, error) {
	buffer := spareBuffers.Get().(*[64 << 10]byte)
	defer spareBuffers.Put(buffer)
	return io.CopyBuffer(w, struct{ io.Reader }{r}, buffer[:]) // hide File.WriteTo, which allocates a buffer
}

var spareBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// Key returns a 128-bit hash of a list of strings, in hex. Journals store these keys, so the hash must not
// change.
func Key(parts ...string) string {
	sum := sha256.Sum256(appendQuoted(make([]byte, 0, 512), parts))
	return hex.EncodeToString(sum[:16])
}

// appendQuoted appends what the verb %q prints for a list, several times as fast.
func appendQuoted(text []byte, list []string) []byte {
	text = append(text, '[')
	for i, s := range list {
		if i > 0 {
			text = append(text, ' ')
		}
		if needsEscapes(s) {
			text = strconv.AppendQuote(text, s)
		} else {
			text = append(append(append(text, '"'), s...), '"')
		}
	}
	return append(text, ']')
}

func needsEscapes(s string) bool {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return true
		}
	}
	return false
}
