// Package executor runs the commands of workflows: on this machine, or through a pool on others.
package executor

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"time"
)

// A Job is one command. Its names are relative to the folder in which it runs.
type Job struct {
	// ID, unless it is empty, is the same for this job in every run, and differs from that of any other job.
	// What a successful attempt in Dir has left running is killed when a job with its ID next starts.
	ID      string
	Command []string
	// Env and EnvDefaults are NAME=value pairs, and the only variables that travel to a worker.
	// Env overrides the site's own environment. EnvDefaults apply only where that lacks the name.
	Env, EnvDefaults []string
	// Dir is a folder that all sites share. If it is empty the job has a fresh one, with its Inputs.
	Dir           string
	Stdin, Stdout string // names, or empty
	Inputs        []Input
	InFolders     []string // that it finds, even if no input is in them
	Outputs       []string // files that it must leave
	Folders       []string // in which it may leave any others
	// ProgramDigest, unless it is empty, is that of the file Command[0], which workers are to be sent.
	ProgramDigest string
	Capture       bool    // its standard output goes to Result.Stdout
	Lock          jobLock // set by the dispatcher
}

// An Input is a file that a job finds in its folder.
type Input struct {
	Name, Digest string
	Path         string `cbor:"-"` // at the site that has the job in hand
	Executable   bool   // set when it is sent to a worker
}

// A Result is what came of a job.
type Result struct {
	Site       string
	Began      time.Time
	Took       time.Duration
	Failure    string // empty if it succeeded
	ExitStatus int    // -1 if it has none
	Stderr     string // the end of it
	Stdout     string
	Outputs    []Output
	Folder     string `cbor:"-"` // which has the outputs, and is for the caller to remove
}

// An Output is a file that a job has left.
type Output struct {
	Name, Digest string
	Executable   bool
}

func isExecutable(info os.FileInfo) bool { return info.Mode()&0o100 != 0 }

// Digest returns the SHA-256 of a file.
func Digest(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// Key returns a short name for some strings, which no others have.
func Key(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}

// A tail keeps the end of what is written to it.
type tail struct {
	limit int
	kept  []byte
}

func (t *tail) Write(p []byte) (int, error) {
	if t.kept = append(t.kept, p[max(len(p)-t.limit, 0):]...); len(t.kept) > 2*t.limit {
		t.kept = append(t.kept[:0], t.String()...)
	}
	return len(p), nil
}

func (t *tail) String() string { return string(t.kept[max(len(t.kept)-t.limit, 0):]) }
