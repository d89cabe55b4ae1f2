package executor

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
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
	for _, folder := range searchPath(env) {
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

// A programCache spares a series of brief jobs most of their searches of PATH, each of which makes a system call for
// every folder. It remembers only for a moment, and only for jobs of one kind that have fresh folders, so that a job
// finds a program which an earlier step has installed.
type programCache struct {
	found sync.Map // a foundProgram for each programKey
}

type programKey struct{ kind, program, path string }

type foundProgram struct {
	path string
	at   time.Time
}

// find is lookPathFrom for a job's program.
func (c *programCache) find(dir string, job *Job) (string, error) {
	const lifetime = 50 * time.Millisecond
	program := job.Command[0]
	if job.Dir != "" || job.Kind == "" || searchPath(job.Env) != nil || filepath.Base(program) != program {
		return lookPathFrom(dir, program, job.Env)
	}
	key := programKey{job.Kind, program, os.Getenv("PATH")}
	if last, ok := c.found.Load(key); ok && time.Since(last.(foundProgram).at) < lifetime {
		return last.(foundProgram).path, nil
	}
	path, err := exec.LookPath(program)
	if err == nil {
		c.found.Store(key, foundProgram{path, time.Now()})
	}
	return path, err
}

// searchPath returns the folders in the last PATH of env.
func searchPath(env []string) []string {
	for _, variable := range slices.Backward(env) {
		if value, found := strings.CutPrefix(variable, "PATH="); found {
			return filepath.SplitList(value)
		}
	}
	return nil
}

// lookPathAsShell returns the file that a shell with the whole environment env would run for a program. It
// reports false if only the shell can tell: the search meets a relative folder or fails, or bash has exported a
// function of that name.
func lookPathAsShell(program string, env []string) (path string, found bool) {
	if strings.Contains(program, "/") {
		return program, true
	}
	function := "BASH_FUNC_" + program
	if slices.ContainsFunc(env, func(variable string) bool { return strings.HasPrefix(variable, function) }) {
		return "", false
	}
	for _, folder := range searchPath(env) {
		if !filepath.IsAbs(folder) {
			break
		} else if path, err := exec.LookPath(folder + "/" + program); err == nil {
			return path, true
		}
	}
	return "", false
}
