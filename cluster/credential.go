package cluster

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tarai/tarai/internal/shared/durable"
)

const (
	credentialVariable = "TARAI_CREDENTIAL"
	maxCredential      = 1024 // bytes; the server reads at most 4096 in a line of its protocol
	byteOrderMark      = "\uFEFF"
)

// isGenerated reports whether a token has the form of those that makeCredential writes.
func isGenerated(token string) bool {
	return len(token) == 26 && strings.Trim(token, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == ""
}

// defaultToken returns the token in the default credential file, or "" if there is no such file.
func defaultToken() (string, error) {
	path, err := defaultCredentialFile()
	if err != nil {
		return "", nil // without a home there is no such file
	}
	token, err := readCredential(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("cluster: %w", err)
	}
	return token, nil
}

func defaultCredentialFile() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "tarai", "credential"), err
}

func readCredential(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("reading the credential: %w", err)
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return "", fmt.Errorf("reading the credential: %w", err)
	}
	data, err := io.ReadAll(io.LimitReader(f, maxCredential+1))
	token := strings.TrimSpace(strings.TrimPrefix(string(data), byteOrderMark))
	switch {
	case err != nil:
		return "", fmt.Errorf("reading the credential: %w", err)
	case runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0: // Windows has no such bits
		return "", fmt.Errorf("the credential file %s is open to other users: chmod 600 it, or replace it if they may have read it", path)
	case token == "":
		return "", fmt.Errorf("the credential file %s is empty", path)
	case len(data) <= maxCredential && (!utf8.ValidString(token) || strings.ContainsRune(token, 0)):
		return "", fmt.Errorf("the credential file %s is not UTF-8 text", path)
	case len(data) > maxCredential || strings.ContainsFunc(token, unicode.IsSpace):
		return "", fmt.Errorf("the credential file %s must hold one word of at most %d bytes", path, maxCredential)
	}
	return token, nil
}

// ensureCredential returns the token in a file, which it first generates if it does not exist.
func ensureCredential(path string) (string, error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if err := makeCredential(path); err != nil {
			return "", fmt.Errorf("making the credential: %w", err)
		}
	}
	return readCredential(path)
}

// makeCredential generates a credential file. It writes a temporary file and links that into place, so that
// servers which start together agree on one token, and nobody can see an empty file, even after a crash.
func makeCredential(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".credential-") // 0600, with O_EXCL
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	_, err = fmt.Fprintln(f, rand.Text())
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Link(f.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return durable.SyncDir(filepath.Dir(path))
}

// markerOf returns the path of a credential file's marker.
//
// A token that a person chose may be meant for any NATS server, and only Tarai's server can give a proof. So
// a Tarai server that uses such a token writes a marker beside the file, to tell clients to require the
// proof. The marker holds the public key of the proof.
func markerOf(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return path + ".bound"
}

// markBound writes the marker of a credential file, unless the token is already known to be bound.
func markBound(path, token string, key proofKey) error {
	if isBound(path, token) {
		return nil
	}
	return durable.WriteFile(markerOf(path), key.public())
}

// isBound reports whether a token is known to belong to a Tarai server, and so must be sent to no other
// server. The token came from the file path, or was given as text if path is "".
func isBound(path, token string) bool {
	if standard, _ := defaultToken(); token != "" && token == standard { // a default file that is unusable holds no token
		return true
	}
	if path == "" {
		return false
	}
	if isGenerated(token) {
		return true
	}
	marker, err := os.ReadFile(markerOf(path))
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	key, err := newProofKey(token)
	return err != nil || bytes.Equal(marker, key.public())
}
