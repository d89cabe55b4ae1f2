package cwl

import (
	"cmp"
	"context"
	"errors"
	"path"
	"path/filepath"
	"strings"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/cwl/internal/document"
	"github.com/tarai/tarai/flow/internal/container"
)

// images is what checkContainer has found, before any tool runs.
type images struct {
	firstRequired *document.Docker // nil if no tool requires a container
}

// checkContainer returns an error if a tool with a DockerRequirement, which may be nil, is sure to be refused.
func (r *run) checkContainer(docker *document.Docker) error {
	if docker == nil || !docker.Required {
		return nil
	} else if r.NoContainer {
		return docker.At.Errorf("%w: the tool requires a container, and containers are turned off", ErrUnsupported)
	} else if _, err := newContainer(docker); err != nil {
		return docker.At.Errorf("%w", err)
	}
	r.images.firstRequired = cmp.Or(r.images.firstRequired, docker)
	return nil
}

// checkRuntime returns an error if a tool requires a container, and no machine of the run has a runtime.
func (r *run) checkRuntime(ctx context.Context) error {
	if docker := r.images.firstRequired; docker != nil {
		if err := flow.PrepareContainer(ctx, nil); err != nil {
			return docker.At.Errorf("%w", err)
		}
	}
	return nil
}

// containerFor returns a new Container for one run of a tool, or nil if the tool is to run without one.
func (r *run) containerFor(ctx context.Context, docker *document.Docker) (*flow.Container, error) {
	if docker == nil || r.NoContainer {
		return nil, nil
	}
	c, err := newContainer(docker)
	if err != nil { // it is a hint, or checkContainer would have refused it
		r.warnf("%v", docker.At.Errorf("the hint is ignored: %w", err))
		return nil, nil
	}
	switch err := flow.PrepareContainer(ctx, c); {
	case err == nil:
		return c, nil
	case docker.Required || !errors.Is(err, flow.ErrNoContainer):
		return nil, docker.At.Errorf("%w", err)
	default: // with no position, so that all the tools with one problem share a warning
		r.warnf("tools run on this machine in place of the container that they hint at, because %v", err)
		return nil, nil
	}
}

// newContainer translates a DockerRequirement. If that gives several sources, the one that every runtime can use wins.
func newContainer(docker *document.Docker) (c *flow.Container, err error) {
	c = &flow.Container{Image: strings.TrimSpace(docker.ImageID), Optional: !docker.Required}
	switch pull := strings.TrimPrefix(strings.TrimSpace(docker.Pull), "docker://"); {
	case pull != "" && cmp.Or(c.Image, pull) == pull:
		c.Image = pull
	case pull != "":
		c.Source.Pull = pull
	case docker.Load != "":
		c.Source.Load, err = archiveLocation(docker.Load)
	case docker.File != "":
		c.Source.Dockerfile = docker.File
	case docker.Import != "":
		c.Source.Import, err = archiveLocation(docker.Import)
	default:
		c.Source.Installed = true // an image with that name in a registry could be anyone's
	}
	if dir := docker.OutputDirectory; dir != "" && (!path.IsAbs(dir) || path.Clean(dir) == "/") {
		return nil, errors.New("dockerOutputDirectory must be an absolute path below /")
	}
	return c, cmp.Or(err, c.Check())
}

// archiveLocation returns a URL as it is, and makes a path absolute.
func archiveLocation(location string) (string, error) {
	if container.IsURL(location) {
		return location, nil
	}
	return filepath.Abs(strings.TrimPrefix(location, "file://"))
}

// An unsupportedError has the text of its error, and also counts as ErrUnsupported.
type unsupportedError struct{ error }

func (e unsupportedError) Unwrap() []error { return []error{e.error, ErrUnsupported} }

// markUnsupported adds ErrUnsupported to the error of a run in which a machine could not provide a container.
func markUnsupported(err error) error {
	if errors.Is(err, flow.ErrNoContainer) {
		return unsupportedError{err}
	}
	return err
}
