package cwl

import (
	"context"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/cwl/internal/document"
)

// images remembers the images that a run has prepared.
type images struct{}

// checkContainer returns an error if a tool with a DockerRequirement, which may be nil, is sure to be refused.
func (r *run) checkContainer(docker *document.Docker) error {
	if docker != nil && docker.Required {
		return docker.At.Errorf("%w: the tool requires a container", ErrUnsupported)
	}
	return nil
}

// containerFor returns a new Container for one run of a tool, or nil if the tool is to run without one.
func (r *run) containerFor(_ context.Context, docker *document.Docker) (*flow.Container, error) {
	return nil, r.checkContainer(docker)
}
