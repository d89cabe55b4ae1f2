package container

import (
	"os"
	"slices"
	"strings"
)

// A Command is a job's command, on the machine that runs it. All its paths are absolute.
type Command struct {
	*Spec
	Args  []string // follow the image's ENTRYPOINT; if there are none, its CMD does
	Env   []string // NAME=value pairs
	Stdin bool     // it reads its standard input
	GPUs  []string // the numbers or UUIDs of the devices that it may use

	Folder         string   // the job's folder, as the command knows it
	ResolvedFolder string   // the same without symbolic links
	Subdir         string   // where it starts, by its name in the folder
	Inputs         []string // the files and folders that the links in the folder lead to, without symbolic links
	OuterLinks     []string // the links in those folders that lead out of them
}

// A Process is a command line that runs a [Command] in its container.
type Process struct {
	Args []string
	Env  []string // the whole environment
	// Temporary, if it is not empty, is a folder beside the job's, which the caller must remove afterwards.
	Temporary string

	runtime   string
	ownStatus int          // the exit status with which the runtime reports its own failure
	remove    func() error // removes the container; nil if that ends with the process
}

// Wrap returns the process that runs a command in the image. The job's folder must have been filled.
func (image *Image) Wrap(c *Command) (*Process, error) {
	mounts, err := c.mounts()
	if err != nil {
		return nil, err
	}
	return image.runtime.wrap(image, c, mounts)
}

// RemoveContainer must be called after a process has failed or been killed, since its container may still be running.
func (p *Process) RemoveContainer() error {
	if p.remove == nil {
		return nil
	}
	return p.remove()
}

// Explain returns words to add to the message about an exit status, or "".
func (p *Process) Explain(status int) string {
	if status != p.ownStatus {
		return ""
	}
	return ", by which " + p.runtime + " usually means that it could not run the container"
}

// variables returns c.Env without entries that lack a name or a value. Docker would take the value from the machine.
func (c *Command) variables() []string {
	return slices.DeleteFunc(slices.Clone(c.Env), func(variable string) bool { return strings.Index(variable, "=") < 1 })
}

// environWithout returns this process's environment, without PWD and the variables that have one of the prefixes.
func environWithout(prefixes ...string) []string {
	prefixes = append(prefixes, "PWD=")
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
}
