package cluster

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/internal/shared/blobstore"
)

// A journal is the blob store as one attempt sees it.
//
// A new object is private until a released child mentions it. If the attempt dies before that, its retry makes
// another, and the first goes with the run. An update to any other object is visible at once, and so is released
// like a child: a retry that repeats it changes nothing, and one that does not fails the run.
type journal struct {
	runStore
	a *attempt

	mu      sync.Mutex
	uploads []string                  // all that it has reserved
	private map[string]*privateObject // by id
	created int
	frees   map[string]bool // the objects to free when it commits, and whether it asked for that itself
	closed  bool

	made     map[string]bool // the objects that the seed made, or that an earlier one did in its place
	deferred int64           // the bytes that the seed has freed, and that stay until the run ends
}

type privateObject struct {
	order   int
	effects []effect // its creation and its updates
	uploads []string
}

var blobID = regexp.MustCompile(`[0-9a-f]{32}`)

func (j *journal) ForRun() blobstore.RunStore { return j.runStore }

func (j *journal) IsRetry() bool { return j.a.retried }

func (j *journal) isClosed() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.closed
}

// Reserve leaves alone the objects that are made after the handler has returned, since nothing would keep them.
func (j *journal) Reserve(ctx context.Context) (string, error) {
	if j.isClosed() {
		return "", nil
	}
	id, err := j.runStore.Reserve(ctx)
	j.mu.Lock()
	defer j.mu.Unlock()
	if err != nil || j.closed {
		return "", err
	}
	j.uploads = append(j.uploads, id)
	return id, nil
}

func (j *journal) Recall(ctx context.Context, content blobstore.Digest) (id string, recreate bool, err error) {
	id, released := j.a.children.repeat(effect{Role: createdRole, Key: key(content[:])})
	if !released && j.a.children.earlier.format1 { // which derived the id from the content
		id = j.a.nameFor("blob", content[:]).String()
	} else if !released {
		return "", false, nil
	}
	j.noteMade(id)
	if _, err := blob.Size(j.log.withBlobs(ctx), blob.Handle{ID: id}); !errors.Is(err, blob.ErrNotFound) {
		return id, false, err
	} else if !released {
		return "", false, nil
	}
	// It has been freed. If it was updated before that, its content is lost, and a read must fail.
	if updated, err := j.log.last(ctx, lostSubject(id)); updated != nil || err != nil {
		return id, false, err
	}
	if err := j.freeLater(ctx, id, false); !errors.Is(err, errReturned) {
		return id, true, err
	}
	return id, true, nil
}

func (j *journal) Created(id string, content blobstore.Digest) {
	j.noteMade(id)
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.private == nil {
		j.private = map[string]*privateObject{}
	}
	j.created++
	j.private[id] = &privateObject{j.created, []effect{{Role: createdRole, Key: key(content[:]), Blob: id}}, []string{id}}
}

// addToPrivate gives an upload, and its effects, to an object. It reports false if that is not private.
func (j *journal) addToPrivate(id, upload string, effects ...effect) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	o := j.private[id]
	if o != nil {
		o.effects, o.uploads = append(o.effects, effects...), append(o.uploads, upload)
	}
	return o != nil
}

func (j *journal) Updating(ctx context.Context, id string, update blobstore.Digest, upload string) (string, error) {
	e := effect{Role: updatedRole, Key: key(update[:]), Blob: upload}
	if earlier, repeated := j.a.children.repeat(e); repeated {
		return earlier, nil
	}
	if j.addToPrivate(id, upload, e) {
		return upload, nil
	}
	err := j.a.release(noChild, e)
	if errors.Is(err, errReturned) && !j.a.chain.superseded.Load() { // no retry will repeat what a handler leaves running
		return upload, j.Compacting(ctx, id, upload)
	} else if err != nil {
		return upload, err
	}
	return upload, j.log.checkUnswept(j.a.s.ctx) // a cancellation must not leave a released update undone
}

func (j *journal) Compacting(ctx context.Context, id, upload string) error {
	j.mu.Lock()
	unreserved := j.closed && !slices.Contains(j.uploads, upload)
	j.mu.Unlock()
	if unreserved || j.addToPrivate(id, upload) {
		return nil
	}
	if err := j.log.keep(ctx, []string{upload}); err != nil {
		return err
	}
	return j.log.checkUnswept(ctx)
}

// expose returns the effects to release with these children and updates, and the uploads to keep. If they may
// mention one private object then all cease to be private, since one may hold the handle of another.
func (j *journal) expose(children []child, updates []effect) (effects []effect, uploads []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	mentionsPrivate := func(c child) bool {
		return slices.ContainsFunc(blobID.FindAll(c.Body, -1), func(id []byte) bool { return j.private[string(id)] != nil })
	}
	if len(j.private) > 0 && (len(updates) > 0 || slices.ContainsFunc(children, mentionsPrivate)) {
		for _, o := range slices.SortedFunc(maps.Values(j.private), func(a, b *privateObject) int { return a.order - b.order }) {
			effects, uploads = append(effects, o.effects...), append(uploads, o.uploads...)
		}
		clear(j.private)
	}
	for _, e := range updates {
		effects, uploads = append(effects, e), append(uploads, e.Blob)
	}
	return effects, uploads
}

// close returns the uploads to keep and the objects to free if the attempt commits, and those to free if it does not.
func (j *journal) close() (keeps, frees, private []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return nil, nil, nil
	}
	j.closed, private = true, slices.Collect(maps.Keys(j.private))
	clear(j.private)
	return j.uploads, slices.Collect(maps.Keys(j.frees)), private
}

// share returns every upload so far, which are then no longer private.
func (j *journal) share() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	clear(j.private)
	return slices.Clone(j.uploads)
}
