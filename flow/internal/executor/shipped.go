package executor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tarai/tarai/blob"
)

// shipped is the files that a submitter has in the cluster. They are removed with the run.
type shipped struct {
	mu      sync.Mutex
	handles map[string]func() (blob.Handle, error) // by digest
}

// handleOf returns that of the file with a digest, and calls get if it has none yet.
func (s *shipped) handleOf(digest string, get func() (blob.Handle, error)) (blob.Handle, error) {
	s.mu.Lock()
	if s.handles == nil {
		s.handles = map[string]func() (blob.Handle, error){}
	}
	if s.handles[digest] == nil {
		s.handles[digest] = sync.OnceValues(get)
	}
	handle := s.handles[digest]
	s.mu.Unlock()
	return handle()
}

// freeManifest frees the blobs that are listed in [Config.Manifest], and removes that.
func freeManifest(ctx context.Context, manifest string) error {
	listed, err := os.ReadFile(manifest)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(16)
	for id := range strings.FieldsSeq(string(listed)) {
		g.Go(func() error {
			if err := blob.Free(ctx, blob.Handle{ID: id}); !errors.Is(err, blob.ErrNotFound) {
				return err
			}
			return nil
		})
	}
	if err := g.Wait(); err != nil {
		return err
	}
	return os.Remove(manifest)
}
