package flow

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sync/semaphore"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/sched"
)

// A store is the folder of a flow's state, and the way to all its files.
type store struct {
	dir     string
	open    func() (*journal.Journal, error)
	opened  *journal.Journal
	reading *semaphore.Weighted // bounds the files that are open

	mu           sync.Mutex
	inputs       map[string]func() (*content, error) // by path
	targets      map[string]bool                     // of the inputs that are links
	outputs      map[string]place                    // by path, the Start that makes it
	executions   map[string]*execution               // by key
	implicit     map[string]*sharedFile              // by path
	programs     map[programSearch]string            // where each was found
	memberMakers map[string]bool                     // the programs of the apps that make members of patterns
	remade       []*execution                        // that were run again, and gave other outputs
	drifted      []string                            // commands that were run again, and left other files
}

func (s *store) init(dir string) {
	s.dir, s.reading = dir, semaphore.NewWeighted(16)
	s.inputs, s.outputs, s.executions = map[string]func() (*content, error){}, map[string]place{}, map[string]*execution{}
	s.targets, s.implicit, s.programs = map[string]bool{}, map[string]*sharedFile{}, map[programSearch]string{}
	s.memberMakers = map[string]bool{}
	s.open = sync.OnceValues(func() (_ *journal.Journal, err error) {
		if s.opened, err = journal.Open(dir, false); err != nil {
			return nil, err
		}
		// What a killed run left is in nobody's way, so a failure here is none of this run's.
		_ = executor.Remove(s.scratch())
		return s.opened, nil
	})
}

// The folder may be the user's too, so what is made and deleted in it has a name that theirs would not.
const ownPrefix = "tarai-"

func (s *store) entry(name string) string { return filepath.Join(s.dir, ownPrefix+name) }

func (s *store) scratch() string { return s.entry("work") }

// owns reports whether a file is part of the flow's state.
func (s *store) owns(path string) bool {
	path, err := naming.CanonicalPath(path)
	return err == nil && (s.isIntermediate(path) || strings.HasPrefix(path, s.scratch()+string(filepath.Separator)) ||
		strings.HasPrefix(path, s.entry("attempts-")) || path == s.entry("shipped") || path == journal.Path(s.dir))
}

func (s *store) isIntermediate(located string) bool { return filepath.Dir(located) == s.entry("files") }

func (s *store) hasJournal() bool {
	_, err := os.Stat(journal.Path(s.dir))
	return err == nil
}

func (s *store) close() error {
	if s.opened == nil {
		return nil
	}
	_ = executor.Remove(s.scratch()) // or the next run will
	return s.opened.Close()
}

// withDisk calls fn, which opens a file or two, in its turn.
func (s *store) withDisk(ctx context.Context, fn func() error) (err error) {
	sched.Blocking(ctx, func() {
		if s.reading.Acquire(ctx, 1) != nil {
			err = context.Cause(ctx)
			return
		}
		defer s.reading.Release(1)
		err = fn()
	})
	return err
}

// input returns the content that a file had when this run first looked, or an error if that has changed.
func (s *store) input(ctx context.Context, path string) (c *content, err error) {
	if path, err = naming.CanonicalPath(path); err != nil {
		return nil, err
	}
	target := linkTarget(path)
	s.mu.Lock()
	for _, name := range []string{path, target} {
		if where, made := s.outputs[name]; made {
			s.mu.Unlock()
			return nil, errBoth(name, where)
		}
	}
	if target != path {
		s.targets[target] = true
	}
	again := s.inputs[path] != nil
	if !again {
		s.inputs[path] = sync.OnceValues(func() (*content, error) {
			file, err := executor.NewKnownFile(path, s.digest)
			if err != nil {
				return nil, err
			}
			return &content{path: path, digest: file.Digest, file: file}, nil
		})
	}
	look := s.inputs[path]
	s.mu.Unlock()
	err = s.withDisk(ctx, func() (err error) {
		if c, err = look(); err == nil && again {
			err = c.checkUnchanged() // or an app could be skipped for content that is no longer there
		}
		return err
	})
	return c, err
}

// linkTarget returns where path leads, or path if that is nowhere.
func linkTarget(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func errBoth(path string, where place) error {
	return fmt.Errorf("%s is mapped as an input, and is also made at %s: use the one File for both", path, where)
}

// reserve notes that the app started at where makes the file at path, which has been located.
func (f *flow) reserve(path string, where place) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s, the output of the app at %s, exists and is not a regular file", path, where)
	} else if errors.Is(err, syscall.ENAMETOOLONG) || errors.Is(err, syscall.ENOTDIR) {
		return fmt.Errorf("the output of the app at %s cannot be made: %w", where, err)
	}
	s := &f.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if first, taken := s.outputs[path]; taken {
		return f.assignedTwice(path, first, where)
	}
	if s.outputs[path] = where; s.inputs[path] != nil || s.targets[path] {
		return errBoth(path, where)
	}
	return nil
}

// A sighting is the digest that a file had, with its stamp at that time.
type sighting struct {
	executor.Stamp
	Digest string `json:"digest"`
}

// digest reads a small file every time, and a large one only if its stamp has changed.
func (s *store) digest(path string) (string, error) {
	const tiny, large = 16 << 10, 64 << 20
	switch info, err := os.Stat(path); {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file", path)
	case info.Size() < tiny: // which saves the buffer of a copy
		data, err := os.ReadFile(path)
		sum := sha256.Sum256(data)
		return hex.EncodeToString(sum[:]), err
	case info.Size() < large:
		return executor.Digest(path)
	}
	stamp, err := executor.StampOf(path)
	if err != nil {
		return "", err
	} else if !stamp.Settled() {
		return executor.Digest(path)
	}
	j, err := s.open()
	if err != nil {
		return "", err
	}
	now := sighting{Stamp: stamp}
	if seen, err := journal.Get[sighting](j, sightingKey+path); err != nil {
		return "", err
	} else if seen != nil && seen.Stamp == stamp {
		return seen.Digest, nil
	}
	if now.Digest, err = executor.Digest(path); err != nil {
		return "", err
	}
	return now.Digest, j.Put(map[string]any{sightingKey + path: now})
}
