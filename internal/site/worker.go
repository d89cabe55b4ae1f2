package site

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/pool"
)

// A worker fills orders. It keeps the files that pass through it until the run ends.
type worker struct {
	local *Local
	cache func() (string, error)

	mu     sync.Mutex
	cached map[string]*sync.Mutex // by digest; held while the file is fetched
}

func newWorker(l *Local) *worker {
	return &worker{local: l, cache: sync.OnceValues(l.NewFolder), cached: map[string]*sync.Mutex{}}
}

// Work runs the jobs of one run, as the site with this name, in a folder that it makes in dir.
func Work(ctx context.Context, name, dir string, opts ...pool.Option) (err error) {
	l := &Local{Name: name}
	if dir, err = filepath.Abs(dir); err == nil {
		l.Scratch, err = os.MkdirTemp(dir, "tarai-worker-")
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, Remove(l.Scratch)) }()
	defer l.Close()
	p := pool.New[struct{}](opts...)
	pool.Answer(p, orders, newWorker(l).fill)
	return p.Work(ctx)
}

func (w *worker) fill(ctx context.Context, o order) (d delivery, err error) {
	if o.Claim != "" {
		if _, first, err := claim(ctx, o.Claim, byWorker); !first || err != nil {
			return d, errors.Join(err, errors.New("a replica has started"))
		}
	}
	if d, err = w.run(ctx, o); err != nil && ctx.Err() == nil {
		// A full disk here is a failed attempt, which another worker may do better.
		return delivery{Result: Result{Site: w.local.Name, Failure: err.Error(), ExitStatus: -1}}, nil
	}
	return d, err
}

func (w *worker) run(ctx context.Context, o order) (d delivery, err error) {
	for i, in := range o.Inputs {
		if o.Inputs[i].Path, err = w.keep(in.Digest, func(path string) error {
			return download(ctx, o.Files[in.Digest], path, 0o555) // a command cannot then spoil it for the next
		}); err != nil {
			return d, err
		}
	}
	o.Capture = true
	if d.Result, err = w.runJob(ctx, &o.Job); err != nil || d.Folder == "" {
		return d, err
	}
	defer func() { err = errors.Join(err, Remove(d.Folder)) }()
	d.Files = map[string]blob.Handle{}
	for _, out := range d.Outputs {
		if _, sent := d.Files[out.Digest]; sent {
			continue
		}
		made := filepath.Join(d.Folder, out.Name)
		if d.Files[out.Digest], err = upload(ctx, made); err == nil {
			_, err = w.keep(out.Digest, func(path string) error { return errors.Join(os.Chmod(made, 0o555), os.Rename(made, path)) })
		}
		if err != nil {
			return d, err
		}
	}
	return d, nil
}

// runJob waits out a program that has just been fetched, and cannot be run while a command
// that was being started meanwhile still has it open for writing.
func (w *worker) runJob(ctx context.Context, job *Job) (Result, error) {
	for pause := time.Millisecond; ; pause *= 2 {
		r, err := w.local.Run(ctx, job)
		if pause > time.Second || !strings.HasSuffix(r.Failure, syscall.ETXTBSY.Error()) {
			return r, err
		}
		time.Sleep(pause)
	}
}

var digestForm = regexp.MustCompile(`^[0-9a-f]{64}$`)

// keep returns the path of a file in the cache. If it is not there, it has fetch put it there.
func (w *worker) keep(digest string, fetch func(path string) error) (string, error) {
	dir, err := w.cache()
	if err != nil || !digestForm.MatchString(digest) {
		return "", errors.Join(err, errors.New("a file cannot be cached"))
	}
	w.mu.Lock()
	if w.cached[digest] == nil {
		w.cached[digest] = new(sync.Mutex)
	}
	fetching := w.cached[digest]
	w.mu.Unlock()

	fetching.Lock()
	defer fetching.Unlock()
	path := filepath.Join(dir, digest)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if err := fetch(path); err != nil {
		_ = os.Remove(path) // it may not have been begun
		return "", err
	}
	return path, nil
}
