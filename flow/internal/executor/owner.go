package executor

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tarai/tarai/internal/shared/durable"
	"github.com/tarai/tarai/internal/shared/remote"
)

// A run on a cluster belongs to the journal with which it began. Only a submitter with that journal picks up its work.
// Another project that uses the same name for its run, or a user who has deleted the journal in order to start
// afresh, must not get the old results.

// ownerFile, in Config.AttemptsDir, holds random bytes that stand for the journal beside it, wherever that is moved.
const ownerFile = "tarai-owner"

// openOwnRun resumes the unfinished run on the cluster if it belongs to the journal in dir. Otherwise it begins a
// run, in place of any unfinished one.
func openOwnRun(ctx context.Context, open remote.LinkOpener, dir string) (remote.Link, error) {
	const table, key = "run", "owner"
	owner, err := ownerOf(dir)
	if err != nil {
		return nil, err
	}
	link, err := open(ctx, protocol, true)
	if err == nil && link.Settings().Resumed {
		var earlier []byte
		if earlier, err = link.Get(ctx, table, key); err == nil && bytes.Equal(earlier, owner) {
			return link, nil
		}
		if link.Close(); err == nil {
			link, err = open(ctx, protocol, true)
		}
		if err == nil && link.Settings().Resumed {
			link.Close()
			err = errors.New("flow: an unfinished run of the same name on the cluster could not be removed")
		}
	}
	if err != nil {
		return nil, err
	}
	if err := link.Put(ctx, table, key, owner); err != nil {
		link.Close()
		return nil, err
	}
	return link, nil
}

// ownerOf returns the content of the ownerFile in dir, which it creates if necessary.
func ownerOf(dir string) ([]byte, error) {
	fresh, path := []byte(rand.Text()+"\n"), filepath.Join(dir, ownerFile)
	if dir == "" {
		return fresh, nil
	}
	if owner, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		return owner, err
	}
	return fresh, durable.WriteFile(path, fresh)
}
