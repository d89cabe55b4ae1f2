package container

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tarai/tarai/internal/shared/resources"
)

// An engine is the driver of Docker and of Podman. Both keep their own store of images, and run a container apart
// from the process that asks for it.
type engine struct {
	program
	options []string // of every "run"
}

func newEngine(ctx context.Context, p program) (driver, error) {
	e := engine{p, []string{
		"--rm", "--stop-timeout=0",
		"--log-driver=none",            // or the engine would keep a copy of all the output
		"--security-opt=label=disable", // or SELinux would refuse the mounts, unless the user's files were relabelled
	}}
	if _, err := p.run(ctx, nil, "version"); err != nil { // without an engine it fails, which "info" need not do
		return nil, err
	}
	asUser := e.dockerUser
	if e.isPodman() {
		asUser, e.options = e.podmanUser, append(e.options, "--http-proxy=false")
	}
	options, err := asUser(ctx)
	e.options = append(e.options, options...)
	return e, err
}

// asRoot is the option for an engine without privileges, in whose containers root is the user who runs the engine.
const asRoot = "--user=0:0"

func asThisUser() string { return fmt.Sprintf("--user=%d:%d", os.Geteuid(), os.Getegid()) }

// dockerUser returns the options with which a container's files belong to this user.
func (e engine) dockerUser(ctx context.Context) ([]string, error) {
	// This fails for a "docker" that is really Podman, whose answer lacks the field.
	security, err := e.run(ctx, nil, "info", "--format={{.SecurityOptions}}")
	if strings.Contains(security, "name=rootless") {
		return []string{asRoot}, err
	} else if strings.Contains(security, "name=userns") {
		return []string{asThisUser(), "--userns=host"}, err
	}
	return []string{asThisUser()}, err
}

// podmanUser is dockerUser for Podman.
func (e engine) podmanUser(ctx context.Context) ([]string, error) {
	if os.Geteuid() == 0 {
		return []string{asThisUser()}, nil // "info" is slow
	}
	mode, err := e.run(ctx, nil, "info", "--format={{.Host.Security.Rootless}} {{len .Host.IDMappings.UIDMap}}")
	if mode == "true 1" { // the user has no subordinate IDs, as on many clusters, so the container has only root
		return []string{asRoot}, err
	} else if strings.HasPrefix(mode, "true") {
		return []string{asThisUser(), "--userns=keep-id"}, err
	}
	return []string{asThisUser()}, err
}

func (e engine) isPodman() bool { return e.name == "podman" }

// storedName returns the name under which the engine keeps the image from a source.
func storedName(from Source) string {
	if from.isMade() {
		return "localhost/tarai:" + from.hash()
	} else if from.Pull != "" {
		return withRegistry(from.Pull)
	}
	return ""
}

func (e engine) find(ctx context.Context, name string, from Source) (*Image, error) {
	if isSIF(name) {
		return nil, fmt.Errorf("%s cannot run a SIF file: set %s=apptainer", e.name, RuntimeVariable)
	} else if from.Dockerfile != "" {
		name = "" // an image with that name may come from an older text
	}
	for _, candidate := range slices.Compact([]string{name, from.Pull, storedName(from)}) {
		if candidate == "" {
			continue
		} else if image, err := e.inspect(ctx, candidate); err == nil { // the engines have no status for "not found"
			return image, nil
		}
	}
	return nil, nil
}

func (e engine) inspect(ctx context.Context, name string) (*Image, error) {
	id, err := e.run(ctx, nil, "image", "inspect", "--format={{.Id}}", "--", name)
	if err != nil {
		return nil, err
	} else if id == "" {
		return nil, fmt.Errorf("%s gives no ID for %s", e.name, name)
	}
	return &Image{ID: "sha256:" + strings.TrimPrefix(id, "sha256:"), handle: id}, nil
}

func (e engine) fetch(ctx context.Context, name string, from Source) (_ *Image, err error) {
	stored := storedName(from)
	switch {
	case from.Pull != "":
		_, err = e.run(ctx, nil, "pull", "--quiet", "--", stored)
	case from.Dockerfile != "":
		err = e.build(ctx, from.Dockerfile, stored)
	default:
		err = e.unpack(ctx, name, from, stored)
	}
	if err != nil {
		return nil, err
	}
	if name != "" && from.isMade() {
		if _, err := e.inspect(ctx, name); err != nil {
			// Other tools may know the image only by this name. It is no tag if it is an ID, so an error is dropped.
			_, _ = e.run(ctx, nil, "tag", "--", stored, name)
		}
	}
	return e.inspect(ctx, stored)
}

func (e engine) build(ctx context.Context, dockerfile, tag string) error {
	empty, err := os.MkdirTemp("", "tarai-build-")
	if err != nil {
		return err
	}
	_, err = e.run(ctx, strings.NewReader(dockerfile), "build", "--quiet", "--tag="+tag, "--file=-", "--", empty)
	return errors.Join(err, os.RemoveAll(empty))
}

// unpack makes an image from an archive, and tags it. If the archive has several images, name chooses one.
func (e engine) unpack(ctx context.Context, name string, from Source, tag string) error {
	archive, err := openArchive(ctx, from.archive())
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	if from.Import != "" {
		_, err := e.run(ctx, archive, "import", "--", "-", tag)
		return err
	}
	report, err := e.run(ctx, archive, "load", "--quiet")
	if err != nil {
		return err
	}
	loaded := loadedImages(report)
	if len(loaded) == 1 {
		name = loaded[0]
	} else if name == "" {
		return fmt.Errorf("its archive has %d images, and none is named", len(loaded))
	}
	_, err = e.run(ctx, nil, "tag", "--", name, tag)
	return err
}

// loadedImages returns the names or IDs in the output of "load". Its lines begin with "Loaded image: ", "Loaded image
// ID: " or "Loaded image(s): ".
func loadedImages(report string) (names []string) {
	for line := range strings.Lines(report) {
		if words, list, _ := strings.Cut(line, ": "); strings.HasPrefix(words, "Loaded image") {
			names = append(names, strings.Split(strings.TrimSpace(list), ",")...)
		}
	}
	return names
}

func (e engine) wrap(image *Image, c *Command, mounts []mount) (*Process, error) {
	label, err := image.host.cleaner.start(e.path)
	if err != nil {
		return nil, err
	}
	name := "tarai-" + strings.ToLower(rand.Text())
	args := []string{e.path, "run", "--name=" + name, "--label=" + label, "--workdir=" + c.workDir()}
	args = append(args, e.options...)
	if c.Stdin {
		args = append(args, "--interactive")
	}
	if !c.Network {
		args = append(args, "--network=none")
	}
	for _, m := range mounts {
		args = append(args, m.option())
	}
	for _, variable := range c.variables() {
		// The container has only the job's GPUs, and numbers them from 0.
		if len(c.GPUs) == 0 || !strings.HasPrefix(variable, resources.GPUVariable+"=") {
			args = append(args, "--env="+variable)
		}
	}
	return &Process{
		Args: slices.Concat(args, e.gpuOptions(c.GPUs), []string{"--", image.handle}, c.Args), Env: environWithout(),
		runtime: e.name, ownStatus: 125,
		remove: func() error { return e.remove(name) },
	}, nil
}

func (e engine) gpuOptions(devices []string) (options []string) {
	if len(devices) > 0 && !e.isPodman() {
		return []string{"--gpus=" + csvLine("device="+strings.Join(devices, ","))}
	}
	for _, device := range devices {
		options = append(options, "--device=nvidia.com/gpu="+device)
	}
	return options
}

// remove kills and removes a container that may have outlived its process. It fails only if the container still runs.
func (e engine) remove(name string) error {
	ctx, cancel := context.WithTimeout(context.Background(), answerLimit)
	defer cancel()
	var err error
	for range 2 { // Podman fails the first time if the container's monitor process was killed with the job's others
		if _, err = e.run(ctx, nil, "rm", "--force", "--volumes", "--", name); err == nil {
			return nil
		}
	}
	// Some versions fail if the container has gone, or is being removed.
	if running, _ := e.run(ctx, nil, "ps", "--quiet", "--filter=name="+name); running == "" && ctx.Err() == nil {
		return nil
	}
	return fmt.Errorf("the container %s may still be running: %w", name, err)
}
