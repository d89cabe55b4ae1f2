package executor

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/shared/blobstore"
	"github.com/tarai/tarai/internal/shared/delay"
	"github.com/tarai/tarai/internal/shared/remote"
	"github.com/tarai/tarai/pool"
)

// An order is a job on its way to a worker, and a delivery is what comes back.
type order struct {
	Job
	Files   map[string]blob.Handle // by digest
	Attempt int
	Claim   string // if it may be replicated: the id of the blob that whoever starts it makes

	WantStdout, WantStderr bool
}

type delivery struct {
	Result
	Files                map[string]blob.Handle
	AllStdout, AllStderr printed
}

// The name has a version, so that a worker that would misread orders cannot join the run.
var orders = pool.NewQuery[order, delivery]("tarai.site.order2")

// afresh drops the orders of a submitter that was killed: it is the journal that resumes a run.
func afresh(c *remote.Config) { c.DropUnfinished = true }

func (d *Dispatcher) submit(ctx context.Context, fn func(context.Context, *Dispatcher) error) error {
	w := newWorker(&d.local)
	p := pool.New[struct{}](d.config.Pool, afresh)
	pool.Answer(p, orders, w.fill)
	_, err := p.Run(ctx, func(ctx context.Context) error {
		ctx = blobstore.ForRun(ctx)
		if err := freeManifest(ctx, d.config.Manifest); err != nil {
			return err
		}
		stop := d.watchForWorkers(ctx, p)
		defer stop()
		err := fn(ctx, d)
		if err == nil {
			p.Stop(ctx, struct{}{}) // whatever is still queued was withdrawn
		}
		return err
	})
	return err
}

// watchForWorkers calls NoWorker whenever jobs have come to wait with nobody to take them, until stop.
func (d *Dispatcher) watchForWorkers(ctx context.Context, p *pool.Pool[struct{}]) (stop func()) {
	const every = 2 * time.Second // in which a worker that is there is heard from
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for alone := 0; d.config.NoWorker != nil && d.config.Replicate == 0 && delay.For(ctx, every); {
			if stats := p.Stats(); stats.Workers > 0 || stats.Queued == 0 {
				alone = 0
			} else if alone++; alone == 2 {
				d.config.NoWorker()
			}
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}

// upload sends a file. Unless digest is empty, it fails if the content that it read has another.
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

// claim reports whether who is the first to start the order with this claim. The store
// makes an object of one id only once, and that says who.
func claim(ctx context.Context, id, who string) (bool, error) {
	h, err := blob.Put(blobstore.WithNamer(ctx, func([32]byte) string { return id }), strings.NewReader(who))
	if err != nil {
		return false, err
	}
	first, err := blob.GetPart(ctx, h, 0, len(who))
	return string(first) == who, err
}

const byWorker, bySubmitter = "w", "s"

// runRemotely makes one attempt. With final, no more are to follow.
func (d *Dispatcher) runRemotely(ctx context.Context, job *Job, attempt int) (_ Result, final bool, err error) {
	o := order{Job: *job, Files: map[string]blob.Handle{}, Attempt: attempt}
	o.WantStdout, o.WantStderr = d.local.Stdout != nil, d.local.Stderr != nil
	o.Inputs = slices.Clone(job.Inputs)
	if job.ProgramDigest != "" {
		name := ".program/" + filepath.Base(job.Command[0])
		o.Inputs = append(o.Inputs, Input{Name: name, Digest: job.ProgramDigest, Path: job.Command[0]})
		o.Command = append([]string{name}, job.Command[1:]...)
	}
	for i, in := range o.Inputs {
		info, err := os.Stat(in.Path)
		if err != nil {
			return Result{}, true, err
		}
		o.Inputs[i].Executable = isExecutable(info)
		if o.Files[in.Digest], err = d.shipped.handleOf(in.Digest, func() (blob.Handle, error) {
			return upload(ctx, in.Path, in.Digest)
		}); err != nil {
			return Result{}, true, err
		}
	}
	if d.config.Replicate > 0 {
		o.Claim = Key(rand.Text())
	}
	answer := orders.Ask(ctx, o, 0)
	defer answer.Abort()
	if o.Claim != "" {
		if r, ran, err := d.replicate(ctx, job, o.Claim, answer); ran || err != nil {
			return r, false, err
		}
	}
	got, err := answer.Read(ctx)
	if err != nil && ctx.Err() == nil { // the pool has already tried it on several workers
		return Result{Site: "the cluster", Failure: err.Error(), ExitStatus: -1}, true, nil
	} else if err != nil {
		return Result{}, true, context.Cause(ctx)
	}
	r, err := d.receive(ctx, job, got)
	return r, false, err
}

// replicate runs the job here if it is overdue, and has a place here before a worker starts it.
func (d *Dispatcher) replicate(ctx context.Context, job *Job, id string, answer *future.Future[delivery]) (r Result, ran bool, err error) {
	soon, cancel := context.WithTimeout(ctx, d.config.Replicate)
	defer cancel()
	if _, err := answer.Read(soon); err == nil || soon.Err() == nil || ctx.Err() != nil {
		return r, false, nil
	}
	if d.spare.Acquire(ctx, 1) != nil {
		return r, false, context.Cause(ctx)
	}
	defer d.spare.Release(1)
	if first, err := claim(ctx, id, bySubmitter); !first || err != nil {
		return r, false, err
	}
	answer.Abort()
	r, err = d.local.Run(ctx, job)
	return r, true, err
}

// receive brings a delivery's outputs into a fresh folder, and prints what the command did.
func (d *Dispatcher) receive(ctx context.Context, job *Job, got delivery) (r Result, err error) {
	r = got.Result
	d.printing.Lock()
	err = got.AllStdout.writeTo(ctx, d.local.Stdout)
	_ = got.AllStderr.writeTo(ctx, d.local.Stderr) // as on this machine, the command is no less a success
	d.printing.Unlock()
	if err != nil && ctx.Err() != nil {
		return r, context.Cause(ctx)
	} else if err != nil {
		r.Failure = cmp.Or(r.Failure, err.Error())
	}
	if r.Failure != "" || job.Dir != "" {
		return r, nil
	}
	if r.Folder, err = d.local.NewFolder(); err != nil {
		return r, err
	}
	for _, out := range r.Outputs {
		if !filepath.IsLocal(out.Name) {
			return r, errors.New("a worker sent an output from outside its folder")
		}
		h := got.Files[out.Digest]
		_, _ = d.shipped.handleOf(out.Digest, func() (blob.Handle, error) { return h, nil })
		if err := download(ctx, h, filepath.Join(r.Folder, out.Name), out.Executable); err != nil {
			return r, err
		}
	}
	return r, nil
}
