package executor

import (
	"os/exec"
	"path/filepath"
	"strings"
)

// LookPath returns the file that a job with the variables env would run for a program. That is the first
// match on the PATH in env, or failing that, on this process's PATH. LookPath skips relative entries of the
// job's PATH, because the job's folder does not exist yet.
func LookPath(program string, env []string) (string, error) { return lookPathFrom("", program, env) }

// lookPathFrom is LookPath for a job that runs in dir. A program that is named by a path is returned as it is.
func lookPathFrom(dir, program string, env []string) (string, error) {
	if filepath.Base(program) != program {
		return program, nil
	}
	var path string
	for _, variable := range env {
		if value, found := strings.CutPrefix(variable, "PATH="); found {
			path = value
		}
	}
	for _, folder := range filepath.SplitList(path) {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(dir, folder)
		}
		if filepath.IsAbs(folder) {
			if found, err := exec.LookPath(filepath.Join(folder, program)); err == nil {
				return found, nil
			}
		}
	}
	return exec.LookPath(program)
}
