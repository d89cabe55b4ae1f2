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

	"golang.org/x/sync/errgroup"

	"github.com/tarai/tarai/blob"
)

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

// uploadArchive stores what write writes as a blob.
func uploadArchive(ctx context.Context, write func(io.Writer) error) (blob.Handle, error) {
	r, w := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		w.CloseWithError(write(w))
	}()
	h, err := blob.Put(ctx, r)
	_ = r.Close() // so that write stops if Put has failed
	<-written
	return h, err
}

func uploadTree(ctx context.Context, path string) (blob.Handle, error) {
	return uploadArchive(ctx, func(w io.Writer) error { return PackTree(w, path) })
}

// downloadTree unpacks a blob in the folder path.
func downloadTree(ctx context.Context, h blob.Handle, path string) error {
	r, err := blob.Get(ctx, h)
	if err != nil {
		return err
	}
	return UnpackTree(r, path)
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
