package executor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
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
	file       *KnownFile
	fetches    int // each has a new path, so whoever read a spoilt file cannot be misled by its replacement
}

var digestForm = regexp.MustCompile(`^[0-9a-f]{64}$`)

// keep returns a file. If it is not there, it has fetch put it there.
func (c *cache) keep(ctx context.Context, key cacheKey, fetch func(path string) error) (*KnownFile, error) {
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
		if s.file.Unchanged() {
			return s.file, nil
		}
		_ = os.Remove(s.file.Path) // or it goes with the folder
	}
	s.file, s.fetches = nil, s.fetches+1
	path := filepath.Join(dir, fmt.Sprintf("%s-%t-%d", key.digest, key.executable, s.fetches))
	if err := fetch(path); err != nil {
		_ = os.Remove(path) // it may not have been begun
		return nil, err
	}
	s.file = WrittenFile(ctx, path, key.digest)
	return s.file, nil
}
