package executor

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"sync"
)

// A cache holds the files and trees that a worker has downloaded or produced during a run.
//
// Commands get symbolic links to the cached files, which have the modes that they would have on the
// submitter. A command can therefore write to a cached file, as root could whatever the mode. The cache
// notices the change and fetches the file again.
type cache struct {
	dir func() (string, error)

	mu      sync.Mutex
	entries map[cacheKey]*cacheEntry
}

type cacheKey struct {
	digest     string
	executable bool
	tree       bool
}

type cacheEntry struct {
	sync.Mutex // held while the file is fetched
	file       *KnownFile
	// fetches counts the fetches. Each one gets a new path, so a job that read a modified file cannot check
	// the intact replacement by mistake.
	fetches int
}

var digestForm = regexp.MustCompile(`^[0-9a-f]{64}$`)

// get returns the cached file for key. If the file is missing or has been modified, get calls fetch to write
// it at a new path.
func (c *cache) get(ctx context.Context, key cacheKey, fetch func(path string) error) (*KnownFile, error) {
	dir, err := c.dir()
	if err != nil || !digestForm.MatchString(key.digest) {
		return nil, errors.Join(err, errors.New("a file cannot be cached"))
	}
	c.mu.Lock()
	if c.entries[key] == nil {
		c.entries[key] = new(cacheEntry)
	}
	s := c.entries[key]
	c.mu.Unlock()

	s.Lock()
	defer s.Unlock()
	if s.file != nil {
		if s.file.Unchanged() {
			return s.file, nil
		}
		_ = RemoveFolder(s.file.Path) // if this fails, the file is removed with the folder
	}
	s.file, s.fetches = nil, s.fetches+1
	path := filepath.Join(dir, fmt.Sprintf("%s-%t-%d", key.digest, key.executable, s.fetches))
	if err := fetch(path); err != nil {
		_ = RemoveFolder(path) // as above
		return nil, err
	}
	if key.tree {
		s.file = WrittenTree(ctx, path, key.digest)
	} else {
		s.file = WrittenFile(ctx, path, key.digest)
	}
	return s.file, nil
}
