package executor

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarai/tarai/flow/internal/container"
	"github.com/tarai/tarai/internal/shared/resources"
)

// Containers returns this machine's runtime and images.
func (e *Executor) Containers() *container.Host { return &e.local.containers }

// MayLackContainer reports whether the job can run without its container, on a machine where that is not available.
func (job *Job) MayLackContainer() bool {
	return job.Container.Optional && len(job.Container.Mounts) == 0 && len(job.Command) > 0
}

// findImage returns the image in which a job runs, or nil if it runs in none. If the job cannot run, it sets r.Failure.
func (l *Local) findImage(ctx context.Context, job *Job, r *Result) (*container.Image, error) {
	if job.Container == nil {
		return nil, nil
	}
	image, err := l.containers.Get(ctx, job.Container)
	if err == nil {
		r.ImageID = image.ID
		return image, nil
	} else if ctx.Err() != nil {
		return nil, err
	}
	if r.NoContainer = err.Error(); !errors.Is(err, container.ErrUnavailable) || !job.MayLackContainer() {
		r.Failure = err.Error()
	}
	return nil, nil
}

// runInContainer fills a fresh folder, runs the job in an image, and collects its outputs. It changes job.Inputs.
func (l *Local) runInContainer(
	ctx context.Context, image *container.Image, job *Job, folder folderPaths, stdout, stderr io.Writer, r *Result,
) error {
	c, err := containerCommand(job, folder)
	if err != nil {
		return err
	} else if err := fillFolder(job, r.Folder); err != nil {
		return err
	}
	process, err := image.Wrap(c)
	if err != nil {
		r.Failure = err.Error()
		return nil
	}
	wrapped := *job
	wrapped.Command, wrapped.Direct, wrapped.Subdir = process.Args, nil, ""
	wrapped.Env, wrapped.EnvDefaults, wrapped.CleanEnv = process.Env, nil, true
	err = l.execute(ctx, &wrapped, folder.plain, stdout, stderr, r)
	r.PeakMemory = 0 // that of the runtime's process says nothing of the command
	if err != nil || r.Failure != "" {
		r.Failure += process.Explain(r.ExitStatus)
		err = errors.Join(err, process.RemoveContainer())
	}
	if process.Temporary != "" {
		err = cmp.Or(err, RemoveFolder(process.Temporary))
	}
	if err != nil || r.Failure != "" {
		return err
	} else if err := c.RepairLinks(); err != nil {
		r.Failure = "one of its links leads to a path that only the container has: " + err.Error()
		return nil
	}
	return collectOutputs(job, folder, r)
}

// containerCommand describes a job for package container. It first resolves the paths of job.Inputs, so that each link
// in the folder leads straight to what is mounted.
func containerCommand(job *Job, folder folderPaths) (_ *container.Command, err error) {
	c := &container.Command{
		Spec: job.Container, Args: job.Command, Env: job.Env, Stdin: job.Stdin != "",
		Folder: folder.plain, ResolvedFolder: folder.resolved, Subdir: job.Subdir,
	}
	for _, variable := range job.Env { // the last list is the one that Allot added
		list, found := strings.CutPrefix(variable, resources.GPUVariable+"=")
		if found && job.Needs.Named[resources.GPU] > 0 {
			c.GPUs = strings.Split(list, ",")
		}
	}
	job.Inputs = slices.Clone(job.Inputs)
	for i := range job.Inputs {
		in := &job.Inputs[i]
		if in.Writable {
			continue
		} else if in.Path, err = filepath.EvalSymlinks(in.Path); err != nil {
			return nil, err
		}
		if c.Inputs = append(c.Inputs, in.Path); !in.Tree {
			continue
		}
		entries, err := listTree(in.Path)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if e.followed {
				c.OuterLinks = append(c.OuterLinks, e.path)
			}
		}
	}
	return c, nil
}
