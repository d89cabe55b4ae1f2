package session

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/cluster/internal/jsblob"
	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/internal/shared/blobstore"
)

// attemptBlobs is the blob store as one attempt sees it. It implements [blobstore.Journal], so that a retry's
// writes count once.
//
// A new object is private until a flushed child mentions it. If the attempt dies before then, its retry creates
// another object, and the first is removed with the run. An update of any other object is visible to others at
// once, so it is flushed like a child: a retry that repeats it changes nothing, and a retry that does not repeat
// it fails the run.
type attemptBlobs struct {
	runlog.RunBlobs
	attempt *attempt

	mu      sync.Mutex
	uploads []string                  // all that the attempt has reserved
	private map[string]*privateObject // by ID
	created int                       // how many objects it has created
	frees   map[string]bool           // the objects to free at the commit, and whether the handler called Free on each
	closed  bool

	// These are used only by the seed.
	seedObjects   map[string]bool // the objects that this seed created, or an earlier seed in its place
	deferredBytes int64           // the size of the objects that it has freed, and that stay until the run ends
}

type privateObject struct {
	order   int             // of creation
	effects []runlog.Effect // its creation and its updates
	uploads []string
}

var blobIDPattern = regexp.MustCompile(`[0-9a-f]{32}`)

// UsesStore reports whether ctx belongs to a handler or a seed whose blobs are in store.
func UsesStore(ctx context.Context, store *jsblob.Store) bool {
	b, ok := blobstore.From(ctx).(*attemptBlobs)
	return ok && b.Store == store
}

func (b *attemptBlobs) log() *runlog.Log { return b.attempt.session.log }

func (b *attemptBlobs) ForRun() blobstore.RunStore { return b.RunBlobs }

func (b *attemptBlobs) IsRetry() bool { return b.attempt.isRetry }

func (b *attemptBlobs) isClosed() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.closed
}

// Reserve reserves nothing once the handler has returned. No commit would keep such an upload, so the sweep would
// delete it.
func (b *attemptBlobs) Reserve(ctx context.Context) (string, error) {
	if b.isClosed() {
		return "", nil
	}
	id, err := b.RunBlobs.Reserve(ctx)
	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil || b.closed {
		return "", err
	}
	b.uploads = append(b.uploads, id)
	return id, nil
}

func (b *attemptBlobs) Recall(ctx context.Context, content blobstore.Digest) (id string, recreate bool, err error) {
	children := &b.attempt.children
	id, flushed := children.repeat(runlog.Effect{Action: runlog.ActionCreateBlob, Key: runlog.Key(content[:])})
	if !flushed {
		if !children.replay.format1 {
			return "", false, nil
		}
		id = children.nextID("blob", content[:]).String() // format 1 derived the ID from the content
	}
	b.recordSeedObject(id)
	if _, err := blob.Size(b.log().WithRunBlobs(ctx), blob.Handle{ID: id}); !errors.Is(err, blob.ErrNotFound) {
		return id, false, err
	} else if !flushed {
		return "", false, nil
	}
	// The object has been freed. If it was updated first, its content is lost, and a read must fail.
	if lost, err := b.log().IsBlobLost(ctx, id); lost || err != nil {
		return id, false, err
	}
	// Otherwise it is recreated for this attempt, and freed again afterwards.
	if err := b.freeLater(ctx, id, false); !errors.Is(err, errHandlerReturned) {
		return id, true, err
	}
	return id, true, nil
}

func (b *attemptBlobs) Created(id string, content blobstore.Digest) {
	b.recordSeedObject(id)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.private == nil {
		b.private = map[string]*privateObject{}
	}
	b.created++
	creation := runlog.Effect{Action: runlog.ActionCreateBlob, Key: runlog.Key(content[:]), Blob: id}
	b.private[id] = &privateObject{b.created, []runlog.Effect{creation}, []string{id}}
}

// addToPrivate adds an upload and its effects to an object. It reports false if the object is not private.
func (b *attemptBlobs) addToPrivate(id, upload string, effects ...runlog.Effect) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	o := b.private[id]
	if o != nil {
		o.effects, o.uploads = append(o.effects, effects...), append(o.uploads, upload)
	}
	return o != nil
}

func (b *attemptBlobs) Updating(ctx context.Context, id string, update blobstore.Digest, upload string) (string, error) {
	a := b.attempt
	e := runlog.Effect{Action: runlog.ActionUpdateBlob, Key: runlog.Key(update[:]), Blob: upload}
	if earlier, repeated := a.children.repeat(e); repeated {
		return earlier, nil
	}
	if b.addToPrivate(id, upload, e) {
		return upload, nil
	}
	err := a.children.flush(noChildren, e)
	if errors.Is(err, errHandlerReturned) && !a.steps.Fenced() {
		// The update comes from a goroutine that outlived its handler. No retry will repeat it, so the upload only
		// has to be kept.
		return upload, b.Compacting(ctx, id, upload)
	} else if err != nil {
		return upload, err
	}
	// This ignores ctx, so that a cancellation cannot leave an update that is flushed but not applied.
	return upload, b.log().CheckNotSweeping(a.session.life.ctx)
}

func (b *attemptBlobs) Compacting(ctx context.Context, id, upload string) error {
	b.mu.Lock()
	unreserved := b.closed && !slices.Contains(b.uploads, upload)
	b.mu.Unlock()
	if unreserved || b.addToPrivate(id, upload) {
		return nil
	}
	if err := b.log().Keep(ctx, []string{upload}); err != nil {
		return err
	}
	return b.log().CheckNotSweeping(ctx)
}

// expose returns the effects on blobs that must be flushed with these children and updates, and the uploads to
// keep. If the children or updates may mention one private object, then all objects cease to be private, because
// one may hold the handle of another.
func (b *attemptBlobs) expose(children []child, updates []runlog.Effect) (effects []runlog.Effect, uploads []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	mentionsPrivate := func(c child) bool {
		return slices.ContainsFunc(blobIDPattern.FindAll(c.Body, -1), func(id []byte) bool { return b.private[string(id)] != nil })
	}
	if len(b.private) > 0 && (len(updates) > 0 || slices.ContainsFunc(children, mentionsPrivate)) {
		for _, o := range slices.SortedFunc(maps.Values(b.private), func(x, y *privateObject) int { return x.order - y.order }) {
			effects, uploads = append(effects, o.effects...), append(uploads, o.uploads...)
		}
		clear(b.private)
	}
	for _, e := range updates {
		effects, uploads = append(effects, e), append(uploads, e.Blob)
	}
	return effects, uploads
}

// exposeAll makes every object cease to be private, and returns all the uploads so far.
func (b *attemptBlobs) exposeAll() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	clear(b.private)
	return slices.Clone(b.uploads)
}

// close returns the uploads to keep and the objects to free if the attempt commits, and the private objects, which
// are garbage if it does not. Later calls return nothing.
func (b *attemptBlobs) close() (keeps, frees, private []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil, nil, nil
	}
	b.closed, private = true, slices.Collect(maps.Keys(b.private))
	clear(b.private)
	return b.uploads, slices.Collect(maps.Keys(b.frees)), private
}
