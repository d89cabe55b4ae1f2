package container

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarai/tarai/internal/shared/durable"
)

// ImagesVariable is the environment variable that names the folder for the images of Apptainer and Singularity.
const ImagesVariable = "TARAI_IMAGES"

// An apptainer is the driver of Apptainer and of Singularity. Their images are SIF files, and their containers are
// descendants of the process that asks for them.
type apptainer struct{ program }

// sifPath returns where an image is kept. One that is pulled has a name that people can give to a file of their own.
func sifPath(name string, from Source) (string, error) {
	if isSIF(name) {
		return name, nil
	}
	folder := os.Getenv(ImagesVariable)
	if folder == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("%w; set %s", err, ImagesVariable)
		}
		folder = filepath.Join(cache, "tarai", "images")
	}
	if name == "" {
		name = from.hash()
	}
	return filepath.Abs(filepath.Join(folder, strings.ReplaceAll(name, "/", "+")+".sif")) // no image's name has a "+"
}

func (a apptainer) find(_ context.Context, name string, from Source) (*Image, error) {
	for _, name := range []string{name, from.Pull} {
		path, err := sifPath(name, from)
		if err != nil {
			return nil, err
		} else if image, err := readSIF(path); !errors.Is(err, fs.ErrNotExist) || isSIF(name) {
			return image, err
		}
	}
	return nil, nil
}

// readSIF identifies an image by the start of its file, which has a UUID, and the times and sizes of its parts. To read
// all of it in every run would take too long.
func readSIF(path string) (*Image, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	hash := sha256.New()
	if _, err := io.Copy(hash, io.LimitReader(f, 64<<10)); err != nil {
		return nil, err
	}
	return &Image{ID: fmt.Sprintf("sif:%x", hash.Sum(nil)), handle: path}, nil
}

func (a apptainer) fetch(ctx context.Context, name string, from Source) (_ *Image, err error) {
	if from.Pull != "" {
		name = from.Pull
	}
	path, err := sifPath(name, from)
	if err != nil {
		return nil, err
	} else if from.Pull == "" && from.Load == "" {
		return nil, fmt.Errorf("%s cannot build a Dockerfile or import a root file system: put the image at %s", a.name, path)
	} else if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	partial, err := os.MkdirTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(partial)) }()
	made, source := filepath.Join(partial, "image.sif"), "docker://"+withoutTagIfPinned(from.Pull)
	if from.Load != "" {
		archive := filepath.Join(partial, "image.tar")
		if err := saveArchive(ctx, from.Load, archive); err != nil {
			return nil, err
		}
		source = "docker-archive:" + archive
	}
	if _, err := a.run(ctx, nil, "build", "--", made, source); err != nil {
		return nil, err
	}
	// Machines that share the folder may fetch at once. The first image stays, because its machine may be using it.
	if _, err := os.Stat(path); err != nil {
		if err := durable.Move(made, path); err != nil {
			return nil, err
		}
	}
	return readSIF(path)
}

// withoutTagIfPinned turns "name:tag@digest", which Apptainer refuses, into "name@digest".
func withoutTagIfPinned(name string) string {
	before, digest, pinned := strings.Cut(name, "@")
	if colon := strings.LastIndex(before, ":"); pinned && colon > strings.LastIndex(before, "/") {
		return before[:colon] + "@" + digest
	}
	return name
}

func saveArchive(ctx context.Context, location, path string) error {
	archive, err := openArchive(ctx, location)
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, archive)
	return errors.Join(err, f.Close())
}

func (a apptainer) wrap(image *Image, c *Command, mounts []mount) (*Process, error) {
	// Without --no-eval, a shell would expand the arguments and the variables.
	args := []string{a.path, "--silent", "run", "--containall", "--no-eval", "--no-home", "--pwd=" + c.workDir()}
	if os.Geteuid() == 0 {
		args = append(args, "--no-privs") // or the command would have every capability, and could undo a read-only mount
	}
	if !c.Network {
		args = append(args, "--net", "--network=none")
	}
	if len(c.GPUs) > 0 {
		args = append(args, "--nv")
	}
	for _, m := range mounts {
		args = append(args, m.option())
	}
	// Variables go through the environment, because --env splits a value at its commas. Only --home can set HOME.
	env := environWithout("APPTAINERENV_", "SINGULARITYENV_")
	for _, variable := range c.variables() {
		if home, isHome := strings.CutPrefix(variable, "HOME="); !isHome {
			env = append(env, strings.ToUpper(a.name)+"ENV_"+variable)
		} else if strings.Contains(home, ":") {
			return nil, fmt.Errorf("%s cannot set HOME to %q, which has a colon", a.name, home)
		} else {
			args = append(args, "--home="+home)
		}
	}
	temporary := c.ResolvedFolder + ".tmp" // for /tmp and /var/tmp, which would otherwise hold only a few megabytes
	return &Process{
		Args: slices.Concat(args, []string{"--workdir=" + temporary, "--", image.handle}, c.Args), Env: env,
		Temporary: temporary, runtime: a.name, ownStatus: 255,
	}, os.Mkdir(temporary, 0o700)
}
