package site

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarai/tarai/blob"
)

// shipped is the files that a submitter has in the cluster.
type shipped struct {
	mu       sync.Mutex
	handles  map[string]func() (blob.Handle, error) // by digest
	all      []blob.Handle
	manifest *os.File // nil if there is none
}

// takeOver frees what a killed submitter had listed, and begins the list anew.
func (s *shipped) takeOver(ctx context.Context, manifest string) error {
	if s.handles = map[string]func() (blob.Handle, error){}; manifest == "" {
		return nil
	}
	listed, err := os.ReadFile(manifest)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	var left []blob.Handle
	for id := range strings.FieldsSeq(string(listed)) {
		left = append(left, blob.Handle{ID: id})
	}
	if err := freeAll(ctx, left); err != nil {
		return err
	}
	s.manifest, err = os.Create(manifest)
	return err
}

func (s *shipped) note(h blob.Handle) {
	if h == (blob.Handle{}) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.all = append(s.all, h); s.manifest != nil {
		_, _ = fmt.Fprintln(s.manifest, h.ID) // one that is not listed only takes up room, after a kill
	}
}

// handleOf returns that of the file with a digest, and calls get if it has none yet.
func (s *shipped) handleOf(digest string, get func() (blob.Handle, error)) (blob.Handle, error) {
	s.mu.Lock()
	if s.handles[digest] == nil {
		s.handles[digest] = sync.OnceValues(get)
	}
	handle := s.handles[digest]
	s.mu.Unlock()
	return handle()
}

// free removes everything from the cluster, once no job is running. What it cannot stays in the manifest.
func (s *shipped) free(ctx context.Context) {
	const each = 20 * time.Millisecond
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*grace+time.Duration(len(s.all))*each)
	defer cancel()
	if err := freeAll(ctx, s.all); s.manifest != nil && errors.Join(err, s.manifest.Close()) == nil {
		_ = os.Remove(s.manifest.Name()) // or the next run finds nothing to free
	}
}

func freeAll(ctx context.Context, handles []blob.Handle) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(16)
	for _, h := range handles {
		g.Go(func() error {
			if err := blob.Free(ctx, h); !errors.Is(err, blob.ErrNotFound) {
				return err
			}
			return nil
		})
	}
	return g.Wait()
}
