package container

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

// RuntimeVariable is the environment variable that chooses a machine's runtime by its name, or is "none".
const RuntimeVariable = "TARAI_CONTAINER_RUNTIME"

// ErrUnavailable is in the error for a machine that has no runtime, or cannot get an image.
var ErrUnavailable = errors.New("the container is not available")

// A Host is the runtime and the images of this machine, for one run. It looks for each only once, so the run sees one
// version of an image. The zero Host is valid, and is safe for concurrent use.
type Host struct {
	runtime once[driver]
	mu      sync.Mutex
	images  map[imageKey]*once[*Image]
	cleaner cleaner
}

type imageKey struct {
	name     string
	source   Source
	mayFetch bool
}

// An Image is an image that is on this machine.
type Image struct {
	ID      string // changes with its content
	handle  string // what the runtime is given to run it
	runtime driver
	host    *Host
}

// A driver knows the command lines of one kind of runtime.
type driver interface {
	// find returns the image if it is on this machine, and otherwise nil.
	find(ctx context.Context, name string, from Source) (*Image, error)
	// fetch pulls or makes an image that find has not found.
	fetch(ctx context.Context, name string, from Source) (*Image, error)
	wrap(image *Image, c *Command, mounts []mount) (*Process, error)
}

// CheckRuntime returns an error if no runtime works on this machine.
func (h *Host) CheckRuntime(ctx context.Context) error {
	_, err := h.runtime.get(ctx, detect)
	return err
}

// Get returns an image, which it fetches if this machine lacks it.
func (h *Host) Get(ctx context.Context, s *Spec) (*Image, error) { return h.image(ctx, s, true) }

// Find is like Get, but returns nil for an image that would have to be fetched.
func (h *Host) Find(ctx context.Context, s *Spec) (*Image, error) { return h.image(ctx, s, false) }

func (h *Host) image(ctx context.Context, s *Spec, mayFetch bool) (*Image, error) {
	d, err := h.runtime.get(ctx, detect)
	if err != nil {
		return nil, err
	}
	key := imageKey{s.Image, s.Source, mayFetch}
	h.mu.Lock()
	if h.images == nil {
		h.images = map[imageKey]*once[*Image]{}
	}
	if h.images[key] == nil {
		h.images[key] = new(once[*Image])
	}
	entry := h.images[key]
	h.mu.Unlock()
	return entry.get(ctx, func(ctx context.Context) (*Image, error) {
		image, err := key.obtain(ctx, d)
		if err != nil {
			return nil, fmt.Errorf("%w: the image %s cannot be had: %w", ErrUnavailable, s.Name(), err)
		} else if image != nil {
			image.runtime, image.host = d, h
		}
		return image, nil
	})
}

func (k imageKey) obtain(ctx context.Context, d driver) (*Image, error) {
	if k.source == (Source{}) {
		k.source.Pull = k.name
	}
	switch image, err := d.find(ctx, k.name, k.source); {
	case image != nil || err != nil:
		return image, err
	case k.source.Installed:
		return nil, errors.New("it is not on this machine, and has no source")
	case !k.mayFetch:
		return nil, nil
	}
	return d.fetch(ctx, k.name, k.source)
}

// Close must be called when all the processes that use the host's images have ended.
func (h *Host) Close() { h.cleaner.stop() }

// detect returns the first runtime that is installed and answers.
func detect(ctx context.Context) (driver, error) {
	names, chosen := []string{"docker", "podman", "apptainer", "singularity"}, os.Getenv(RuntimeVariable)
	switch {
	case runtime.GOOS == "windows":
		return nil, fmt.Errorf("%w: Tarai does not run containers on Windows", ErrUnavailable)
	case chosen == "none":
		return nil, fmt.Errorf("%w: %s is none", ErrUnavailable, RuntimeVariable)
	case slices.Contains(names, chosen):
		names = []string{chosen}
	case chosen != "":
		return nil, fmt.Errorf("%s is %q, but must be one of %s and none", RuntimeVariable, chosen, strings.Join(names, ", "))
	}
	var reasons []string
	for _, name := range names {
		path, err := exec.LookPath(name)
		if err != nil {
			reasons = append(reasons, name+" is not installed")
			continue
		}
		d, err := probe(ctx, program{name, path})
		if err == nil {
			return d, nil
		}
		reasons = append(reasons, err.Error())
	}
	return nil, fmt.Errorf("%w: no container runtime works here: %s", ErrUnavailable, strings.Join(reasons, "; "))
}

// answerLimit is how long a runtime may take over anything but an image or a job's command.
const answerLimit = time.Minute

func probe(ctx context.Context, p program) (driver, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerLimit, errors.New("it does not answer"))
	defer cancel()
	if p.name == "docker" || p.name == "podman" {
		return newEngine(ctx, p)
	}
	_, err := p.run(ctx, nil, "version")
	return apptainer{p}, err
}

// A program is the command of a runtime.
type program struct{ name, path string }

// run runs the program, and returns its standard output. Its error ends with the program's own last words.
func (p program) run(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, p.path, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, &stdout, &stderr
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 2*time.Second
	ownSession(cmd) // or it could die of Ctrl-C before ctx has ended, and the image would count as unavailable
	err := cmd.Run()
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if err == nil || errors.Is(err, exec.ErrWaitDelay) { // a helper of the runtime may keep the pipes
		return strings.TrimSpace(stdout.String()), nil
	} else if text := strings.TrimSpace(stderr.String()); text != "" {
		lines := strings.Split(text, "\n")
		err = fmt.Errorf("%.1000s", strings.Join(lines[max(len(lines)-3, 0):], " "))
	}
	return "", fmt.Errorf("%s %s failed: %w", p.name, args[0], err)
}

// A once computes a value for the first caller, and gives it to all. If that caller's context ends first, the next
// caller starts again.
type once[T any] struct {
	mu      sync.Mutex
	running chan struct{} // closed when the current computation ends; nil if there is none
	done    bool
	value   T
	err     error
}

func (o *once[T]) get(ctx context.Context, compute func(context.Context) (T, error)) (none T, _ error) {
	for ctx.Err() == nil {
		o.mu.Lock()
		done, running := o.done, o.running
		if !done && running == nil {
			o.running = make(chan struct{})
		}
		o.mu.Unlock()
		switch {
		case done:
			return o.value, o.err
		case running == nil:
			value, err := compute(ctx)
			o.mu.Lock()
			close(o.running)
			o.running, o.done, o.value, o.err = nil, ctx.Err() == nil, value, err
			o.mu.Unlock()
		default:
			select {
			case <-running:
			case <-ctx.Done():
			}
		}
	}
	return none, context.Cause(ctx)
}
