package executor

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tarai/tarai/blob"
)

// sentFiles records the files that a submitter has in the cluster's blob store, so that each is uploaded
// once. The blobs are removed with the run.
type sentFiles struct {
	mu      sync.Mutex
	handles map[string]func() (blob.Handle, error) // by digest
}

// handleOf returns the handle of the file with a digest. The first call for a digest calls get to obtain it.
func (s *sentFiles) handleOf(digest string, get func() (blob.Handle, error)) (blob.Handle, error) {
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

// freeManifest frees the blobs that are listed in [Config.Manifest], and removes the manifest.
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

// upload stores a file as a blob. If digest is not empty, upload fails unless the content has that digest.
func upload(ctx context.Context, path, digest string) (blob.Handle, error) {
	f, err := os.Open(path)
	if err != nil {
		return blob.Handle{}, err
	}
	defer func() { _ = f.Close() }()
	hash := sha256.New()
	h, err := blob.Put(ctx, io.TeeReader(f, hash))
	if err == nil && digest != "" && hex.EncodeToString(hash.Sum(nil)) != digest {
		err = fmt.Errorf("%s changed during the run", path)
	}
	return h, err
}

// download writes a blob to a new file.
func download(ctx context.Context, h blob.Handle, path string, executable bool) error {
	r, err := blob.Get(ctx, h)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o777)
	}
	if err != nil {
		return err
	}
	mode := os.FileMode(0o666)
	if executable {
		mode = 0o777
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, r)
	return errors.Join(err, f.Close())
}
