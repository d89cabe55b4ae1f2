package executor

import (
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/internal/shared/remote"
)

// uploads records the files and trees that a submitter has in the cluster's blob store, so that each is uploaded
// once. The blobs are removed with the run.
type uploads struct {
	link    remote.Link
	ctx     context.Context // an upload may serve several jobs, so it does not end with any one of them
	running sync.WaitGroup

	mu          sync.Mutex
	byDigest    map[string]*pendingUpload
	queue       []Input // to upload before a worker needs them
	prefetchers int     // the goroutines that work through the queue
}

type pendingUpload struct {
	done   chan struct{} // closed once the other fields are set
	handle blob.Handle
	err    error
}

// worthRecording is the size from which a file is entered in filesTable, so that a resumed run need not send it again.
const worthRecording = 1 << 20

// prefetch uploads inputs in the background, a few at a time, so that a worker does not stand idle during the upload.
func (u *uploads) prefetch(inputs []Input) {
	const maxPrefetchers = 4
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, in := range inputs {
		if u.byDigest[in.Digest] == nil {
			u.queue = append(u.queue, in)
		}
	}
	for ; u.prefetchers < min(maxPrefetchers, len(u.queue)); u.prefetchers++ {
		u.running.Go(func() {
			for in, ok := u.dequeue(); ok; in, ok = u.dequeue() {
				<-u.start(in).done // an error comes again when a job needs the file
			}
		})
	}
}

func (u *uploads) dequeue() (in Input, ok bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.queue) == 0 || u.ctx.Err() != nil {
		u.prefetchers--
		return in, false
	}
	in, u.queue = u.queue[0], u.queue[1:]
	return in, true
}

// handleOf returns the blob with an input's content, which it uploads if necessary.
func (u *uploads) handleOf(ctx context.Context, in Input) (blob.Handle, error) {
	p := u.start(in)
	select {
	case <-p.done:
		return p.handle, p.err
	case <-ctx.Done():
		return blob.Handle{}, context.Cause(ctx)
	}
}

// start returns the upload of an input's content, which it starts unless one is in progress or has succeeded.
func (u *uploads) start(in Input) *pendingUpload {
	u.mu.Lock()
	defer u.mu.Unlock()
	if p := u.byDigest[in.Digest]; p != nil {
		return p
	}
	p := &pendingUpload{done: make(chan struct{})}
	u.byDigest[in.Digest] = p
	u.running.Go(func() {
		defer close(p.done)
		if p.handle, p.err = u.upload(in); p.err != nil {
			u.mu.Lock()
			defer u.mu.Unlock()
			delete(u.byDigest, in.Digest)
		}
	})
	return p
}

func (u *uploads) upload(in Input) (h blob.Handle, err error) {
	large := isWorthRecording(in.Path)
	if large && u.link.Settings().Resumed {
		if sent, err := getRecord[blob.Handle](u.ctx, u.link, filesTable, in.Digest); err != nil {
			return h, err
		} else if sent != nil {
			return *sent, nil
		}
	}
	if !in.Tree {
		h, err = upload(u.ctx, in.Path, in.Digest)
	} else if h, err = uploadTree(u.ctx, in.Path); err == nil {
		var now string
		if now, err = DigestTree(in.Path, Digest); err == nil && now != in.Digest {
			err = fmt.Errorf("%s changed during the run", in.Path)
		}
	}
	if err == nil && large {
		err = putRecord(u.ctx, u.link, filesTable, in.Digest, h)
	}
	return h, err
}

// add records that a blob has the content of the file or tree at path, which a worker has made.
func (u *uploads) add(ctx context.Context, path, digest string, h blob.Handle) error {
	u.mu.Lock()
	if u.byDigest[digest] == nil {
		p := &pendingUpload{done: make(chan struct{}), handle: h}
		close(p.done)
		u.byDigest[digest] = p
	}
	u.mu.Unlock()
	if !isWorthRecording(path) {
		return nil
	}
	return putRecord(ctx, u.link, filesTable, digest, h)
}

func isWorthRecording(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (info.IsDir() || info.Size() >= worthRecording)
}
