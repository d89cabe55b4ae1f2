//go:build unix

package executor

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// takeOver cleans up after the abandoned registries in r's folder. It kills the attempts that their owners
// were running, removes their folders, and moves their live background attempts into r.
func (r *registry) takeOver() error {
	if r.path == "" {
		return nil
	}
	dir := filepath.Dir(r.path)
	files, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil // no registry can be found there
	}
	for _, file := range files {
		if path := filepath.Join(dir, file.Name()); strings.HasPrefix(file.Name(), registryPrefix) && path != r.path {
			err = errors.Join(err, r.takeOverFile(path))
		}
	}
	return err
}

func (r *registry) takeOverFile(path string) error {
	f := openAbandoned(path)
	if f == nil {
		return nil
	}
	defer func() { _ = unlockAndClose(f) }()
	entries, err := readEntries(f)
	if err != nil {
		return err
	}
	cutShort := family{marks: map[mark]bool{}}
	for _, e := range entries {
		if e.state == running {
			cutShort.marks[e.mark] = true
		}
	}
	if len(cutShort.marks) > 0 {
		if err := cutShort.kill(); err != nil {
			return err
		}
	}
	inUse := marksInUse()
	for _, e := range entries {
		if e.state == folder && strings.HasPrefix(e.name, workerPrefix) && e.name == filepath.Base(e.name) {
			_ = RemoveFolder(filepath.Join(filepath.Dir(path), e.name)) // a leftover folder is harmless
		} else if e.state == background && inUse[e.mark] {
			if _, err := r.add(e); err != nil {
				return err
			}
		}
	}
	return os.Remove(path)
}

// openAbandoned opens and locks the registry at path if it belongs to this user, was created at that path on
// this machine, and has no live owner. Otherwise it returns nil.
func openAbandoned(path string) *os.File {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() || registryName(info) != filepath.Base(path) {
		return nil
	}
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	if lock(f) == nil && isStillAt(f, path) { // another process may have taken it over meanwhile
		return f
	}
	_ = f.Close()
	return nil
}

// readEntries returns a registry's entries. It skips the attempts from which this process itself descends,
// and lines that a power cut has corrupted.
func readEntries(f *os.File) (entries []entry, err error) {
	own := map[mark]bool{}
	for _, m := range marksOf(os.Getpid()) {
		own[m] = true
	}
	lines := bufio.NewScanner(f)
	for lines.Scan() {
		var e entry
		if _, err := fmt.Sscan(lines.Text(), &e.state, &e.mark, &e.leader, &e.name); err == nil && !own[e.mark] {
			entries = append(entries, e)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return entries, nil
	}
	return entries, lines.Err()
}

// marksInUse returns the marks of all live processes.
func marksInUse() map[mark]bool {
	inUse := map[mark]bool{}
	for pid := range candidates(0, time.Time{}) {
		for _, m := range marksOf(pid) {
			inUse[m] = true
		}
	}
	return inUse
}
