package site

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"
)

// A cache has the files that have passed through a worker.
//
// Commands get links to them, with the modes that they would find on the submitter. So a command can
// write to one, as root could in any case. That is noticed, and the file is fetched again.
type cache struct {
	dir func() (string, error)

	mu    sync.Mutex
	slots map[cacheKey]*slot
}

type cacheKey struct {
	digest     string
	executable bool
}

type slot struct {
	sync.Mutex // held while the file is fetched
	file       *cachedFile
	fetches    int
}

// A cachedFile's path is never used again, so whoever read a spoilt one cannot be misled by its replacement.
type cachedFile struct {
	path, digest string
	seen         os.FileInfo
}

func (f *cachedFile) intact() bool { return Unchanged(f.path, f.digest, f.seen) }

var digestForm = regexp.MustCompile(`^[0-9a-f]{64}$`)

// keep returns a file. If it is not there, it has fetch put it there.
func (c *cache) keep(key cacheKey, fetch func(path string) error) (*cachedFile, error) {
	dir, err := c.dir()
	if err != nil || !digestForm.MatchString(key.digest) {
		return nil, errors.Join(err, errors.New("a file cannot be cached"))
	}
	c.mu.Lock()
	if c.slots[key] == nil {
		c.slots[key] = new(slot)
	}
	s := c.slots[key]
	c.mu.Unlock()

	s.Lock()
	defer s.Unlock()
	if s.file != nil {
		if s.file.intact() {
			return s.file, nil
		}
		_ = os.Remove(s.file.path) // or it goes with the folder
	}
	s.file, s.fetches = nil, s.fetches+1
	f := &cachedFile{path: filepath.Join(dir, fmt.Sprintf("%s-%t-%d", key.digest, key.executable, s.fetches)), digest: key.digest}
	if err = fetch(f.path); err == nil {
		// A write then changes its time, however coarse the file system's clock is.
		err = os.Chtimes(f.path, time.Time{}, time.Now().Add(-time.Minute))
	}
	if err == nil {
		f.seen, err = os.Stat(f.path)
	}
	if err != nil {
		_ = os.Remove(f.path) // it may not have been begun
		return nil, err
	}
	s.file = f
	return f, nil
}
