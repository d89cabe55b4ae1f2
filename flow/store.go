package flow

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/sched"
)

// A store manages a flow's files: its state folder and journal, and the inputs and outputs that the run has
// used.
type store struct {
	dir       string
	readOnly  bool // for a dry run: the journal is a snapshot, and nothing is written
	usage     usage
	open      func() (*journal.Journal, error) // opens the journal on the first call
	opened    *journal.Journal                 // nil until then
	diskLimit *semaphore.Weighted              // limits how many files are open; see withDisk

	mu           sync.Mutex
	inputs       map[string]func() (*content, error) // by canonical path; each reads its file once
	targets      map[string]bool                     // the targets of the inputs that are symbolic links
	outputs      map[string]callSite                 // by canonical path, the call of Start that makes the file
	folders      folderIndex
	executions   map[string]*execution    // by key
	implicit     map[string]*sharedFile   // the implicit inputs, by path
	programs     map[programSearch]string // where each program was found
	memberMakers map[string]bool          // the programs of the apps that make members of patterns
	remade       []*execution             // executions that ran again and produced different outputs
	inconsistent []string                 // commands whose second run contradicts results of this run
}

func (s *store) init(dir string, readOnly bool, openForWriting func() (*journal.Journal, error)) {
	s.dir, s.readOnly, s.diskLimit = dir, readOnly, semaphore.NewWeighted(16)
	s.inputs, s.outputs, s.executions = map[string]func() (*content, error){}, map[string]callSite{}, map[string]*execution{}
	s.targets, s.implicit, s.programs = map[string]bool{}, map[string]*sharedFile{}, map[programSearch]string{}
	s.memberMakers, s.folders = map[string]bool{}, newFolderIndex()
	s.open = sync.OnceValues(func() (_ *journal.Journal, err error) {
		if readOnly {
			s.opened, err = journal.Peek(dir)
			return s.opened, err
		}
		if s.opened, err = openForWriting(); err != nil {
			return nil, err
		}
		// Remove the folders of a killed run's apps. They do no harm, so a failure is ignored.
		_ = executor.RemoveFolder(s.scratch())
		return s.opened, nil
	})
}

// ownPrefix begins the names of the entries that a flow creates and deletes in its state folder. The folder
// may also hold the user's files, which are unlikely to have such names.
const ownPrefix = "tarai-"

const (
	filesFolder = ownPrefix + "files" // holds the intermediates
	workFolder  = ownPrefix + "work"  // holds the folders in which apps run
)

// ownEntries are the entries of the state folder that have fixed names, apart from the journal.
var ownEntries = []string{
	filesFolder, workFolder, executor.LogsFolder, executor.FailedFolder, ownPrefix + "locks", ownPrefix + "owner", ownPrefix + "shipped", ownPrefix + "slurm",
}

// root returns the translation of paths for the journal, which must have been opened.
func (s *store) root() *journal.Root { return s.opened.Root() }

func (s *store) ownPath(name string) string { return filepath.Join(s.dir, ownPrefix+name) }

func (s *store) scratch() string { return filepath.Join(s.dir, workFolder) }

// owns reports whether a file is part of the flow's state.
func (s *store) owns(path string) bool {
	path, err := naming.CanonicalPath(path)
	if err != nil {
		return false
	}
	inside, err := filepath.Rel(s.dir, path)
	top, _, _ := strings.Cut(inside, string(filepath.Separator))
	return err == nil && (slices.Contains(ownEntries, top) || strings.HasPrefix(top, ownPrefix+"attempts-") || journal.Owns(s.dir, path))
}

func (s *store) isIntermediate(located string) bool {
	return filepath.Dir(located) == filepath.Join(s.dir, filesFolder)
}

func (s *store) hasJournal() bool {
	_, err := os.Stat(journal.Path(s.dir))
	return err == nil
}

// finishRun is the last step of a run that has succeeded.
func (s *store) finishRun() error {
	if s.opened == nil || s.readOnly {
		return nil
	}
	if err := s.removeObsolete(); err != nil {
		return err
	}
	return s.usage.end(s.opened, true)
}

func (s *store) close() (err error) {
	if s.opened == nil {
		return nil
	}
	if !s.readOnly {
		_ = executor.RemoveFolder(s.scratch()) // if this fails, the next run removes it
		err = s.usage.end(s.opened, false)
	}
	return errors.Join(err, s.opened.Close())
}

// withDisk calls fn, which may open a file or two. It limits how many such calls run at once.
func (s *store) withDisk(ctx context.Context, fn func() error) (err error) {
	sched.Blocking(ctx, func() {
		if s.diskLimit.Acquire(ctx, 1) != nil {
			err = context.Cause(ctx)
			return
		}
		defer s.diskLimit.Release(1)
		err = fn()
	})
	return err
}

// A cachedDigest is the journal's record of a large file's digest, with the stamp that the file had then.
type cachedDigest struct {
	executor.Stamp
	Digest string `json:"digest"`
}

// digest returns a file's digest. It reads a small file every time, and a large one only if its stamp differs
// from the one in the journal.
func (s *store) digest(path string) (string, error) {
	const tiny, large = 16 << 10, 64 << 20
	switch info, err := os.Stat(path); {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file", path)
	case info.Size() < tiny: // avoid allocating io.Copy's buffer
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
	now := cachedDigest{Stamp: stamp}
	if seen, err := getByPath[cachedDigest](j, digestKey, path); err != nil {
		return "", err
	} else if seen != nil && seen.Stamp == stamp {
		return seen.Digest, nil
	}
	if now.Digest, err = executor.Digest(path); err != nil {
		return "", err
	}
	return now.Digest, putRecords(j, map[string]any{digestKey + path: now})
}
