package flow

import (
	"context"
	"errors"
	"maps"
	"path"
	"sync"

	"github.com/tarai/tarai/flow/internal/container"
	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/sched"
)

// A Container makes an app run in an image, through Docker, Podman, Apptainer or Singularity. The first of those that
// works on the app's machine is used, unless the environment variable TARAI_CONTAINER_RUNTIME there names one.
//
// The app sees the image's files, its own folder at the usual path, and its inputs, which are read-only. It has the
// image's environment and [App.Env]. Its Command follows the image's ENTRYPOINT, and if it is empty, the image's CMD
// does. The app runs again if the image changes.
type Container struct {
	// Image is a name such as "debian:12", or the absolute path of a SIF file. It may be empty if Source is set.
	Image string
	// Source says how to get the image on a machine that lacks it. By default it is pulled.
	Source ImageSource
	// Mounts maps names in the app's folder to absolute paths at which they also appear in the container.
	Mounts map[string]string
	// Network lets the app use the network.
	Network bool
	// Optional lets the app run without the container, with a warning, on a machine where that is not available. It has
	// no effect if there are Mounts, or if the app has no Command.
	Optional bool
}

// An ImageSource says how to get an image. At most one of its fields may be set.
type ImageSource struct {
	Pull       string // the name under which to pull it
	Load       string // the HTTP URL or the absolute path of an archive that "docker save" wrote
	Import     string // the HTTP URL or the absolute path of a tar archive of a root file system
	Dockerfile string // the text of a Dockerfile, which is built in an empty folder
	Installed  bool   // it is never fetched
}

// ErrNoContainer is in the error for an app whose machine has no container runtime, or cannot get its image.
var ErrNoContainer = container.ErrUnavailable

// Check returns an error if c is not valid.
func (c *Container) Check() error { return c.spec().Check() }

// clone returns a copy of c that shares nothing with it, or nil if c is nil.
func (c *Container) clone() *Container {
	if c == nil {
		return nil
	}
	own := *c
	own.Mounts = maps.Clone(c.Mounts)
	return &own
}

// spec returns c as the executor knows it, or nil if c is nil.
func (c *Container) spec() *container.Spec {
	if c == nil {
		return nil
	}
	return &container.Spec{
		Image: c.Image, Source: container.Source(c.Source),
		Mounts: c.Mounts, Network: c.Network, Optional: c.Optional,
	}
}

// PrepareContainer gets a container's image, as the first app that uses it would. If c is nil, it only looks for a
// runtime. Its error has [ErrNoContainer] if such an app is sure to fail, which cannot be known on a cluster. It must be
// called from a task.
func PrepareContainer(ctx context.Context, c *Container) (err error) {
	f := taskOf(ctx, "flow.PrepareContainer").flow
	if c != nil {
		if err := c.Check(); err != nil {
			return err
		}
	}
	if !f.onCluster {
		_, err = f.findImage(ctx, c.spec())
	}
	return err
}

// containers is a flow's state for apps in containers.
type containers struct {
	inDryRun container.Host // other runs share the executor's
	warned   sync.Map       // its keys are the reasons for which an optional container was not used
}

// findImage returns this machine's copy of an image. It is nil if spec is, or if a dry run would have to fetch it.
func (f *flow) findImage(ctx context.Context, spec *container.Spec) (image *container.Image, err error) {
	host, get := &f.containers.inDryRun, (*container.Host).Find
	if f.plan == nil {
		host, get = f.executor.Containers(), (*container.Host).Get
	}
	sched.Blocking(ctx, func() {
		if spec == nil {
			err = host.CheckRuntime(ctx)
		} else {
			image, err = get(host, ctx, spec)
		}
	})
	return image, err
}

// prepareContainer identifies the app's image, if this machine can. Like a program, an image is checked here even if
// the app runs on a worker.
func (e *execution) prepareContainer(ctx context.Context) error {
	f, spec := e.flow, e.app.Container.spec()
	if e.job.Container = spec; spec == nil || spec.IsPinned() && (f.onCluster || !spec.Optional) {
		return nil
	}
	image, err := f.findImage(ctx, spec)
	switch {
	case image != nil && !spec.IsPinned():
		e.imageID = image.ID
	case !errors.Is(err, ErrNoContainer):
		return err
	case f.onCluster: // a worker may have it
	case e.job.MayLackContainer():
		e.job.Container = nil
		f.warnOfNoContainer(err.Error())
	default:
		return err
	}
	return nil
}

func (f *flow) warnOfNoContainer(reason string) {
	if _, repeated := f.containers.warned.LoadOrStore(reason, true); !repeated && f.plan == nil {
		f.monitor.Warnf("apps run without their optional container, because %s", reason)
	}
}

// containerKeyParts returns the container's part of the key.
func (e *execution) containerKeyParts() []string {
	if e.job.Container == nil {
		return nil
	}
	return append([]string{"container", e.imageID}, e.flow.store.root().StoredTexts(e.job.Container.KeyParts())...)
}

// noteImage records in a success the image that an attempt ran in, or warns that it ran in none.
func (e *execution) noteImage(r executor.Result, success *Success) {
	if r.NoContainer != "" {
		e.flow.warnOfNoContainer(r.NoContainer)
	} else if e.job.Container != nil {
		success.Image, success.ImageID = e.job.Container.Name(), r.ImageID
	}
}

// imageChanged reports whether the app is known to have another image than a success had.
func (e *execution) imageChanged(last *Success) bool {
	if e.job.Container == nil {
		return last.Image != ""
	}
	return e.job.Container.Name() != last.Image || e.imageID != "" && e.imageID != last.ImageID
}

// programOf returns the first word of a command, which is empty if the command is its image's own.
func programOf(command []string) string {
	if len(command) == 0 {
		return ""
	}
	return command[0]
}

func (app *App) checkCommand() error {
	if app.Container != nil {
		return app.Container.Check()
	} else if programOf(app.Command) == "" {
		return errors.New("it has no command")
	}
	return nil
}

// defaultName returns the name of an app that was given none.
func (app *App) defaultName() string {
	if len(app.Command) == 0 {
		return path.Base(app.Container.spec().Name())
	}
	return path.Base(app.Command[0])
}

// Is reports whether target is [ErrNoContainer], and the app failed for that reason.
func (e *AppError) Is(target error) bool { return e.noContainer && target == ErrNoContainer }
