package recipe

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/tarai/tarai/flow/internal/executor"
)

var (
	// Quotes are ignored, because what is text to this shell may be code to "sh -c" or to awk.
	variableUse = regexp.MustCompile(`(?:\$\{?[#!]?|\$ENV\{['"]?|(?i:environ|getenv)[[(]\\?['"])([A-Za-z_]\w*)`)
	// These describe the machine or the login session, and not the work.
	machineVariable = regexp.MustCompile(`^(PATH|LD_\w+|DYLD_\w+|HOME|USER|LOGNAME|SHELL|HOSTNAME|TMPDIR|TMP|TEMP|DISPLAY|TERM|PWD|OLDPWD|SHLVL|_|` +
		`\w+_VISIBLE_DEVICES|\w+_NUM_THREADS|(SLURM|PBS|LSB|SGE|SSH|XDG)_\w+)$`)
)

// variablesIn returns the names of the variables that a command mentions.
func variablesIn(command string, tree *syntax.File) []string {
	var names []string
	for _, use := range variableUse.FindAllStringSubmatch(command, -1) {
		names = append(names, use[1])
	}
	arithmeticUntil := 0 // where a variable needs no "$"
	for n := range syntax.Preorder(tree) {
		switch n := n.(type) {
		case *syntax.ArithmExp, *syntax.ArithmCmd:
			arithmeticUntil = max(arithmeticUntil, offset(n.End()))
		case *syntax.Lit:
			if offset(n.Pos()) < arithmeticUntil && syntax.ValidName(n.Value) {
				names = append(names, n.Value)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// An environment is the variables that a run's commands get from this process, wherever they run.
type environment struct {
	named     map[string]string // by the user
	overrides []string          // of a worker's own, as NAME=value
	defaults  []string          // for a worker that lacks them
}

// newEnvironment takes the variables that the user names, each as NAME or NAME=value, and those that the stages mention.
func newEnvironment(named []string, stages []*stage) (*environment, error) {
	e := &environment{named: map[string]string{}}
	for _, entry := range named {
		name, value, given := strings.Cut(entry, "=")
		if !given {
			value, given = os.LookupEnv(name)
		}
		if !given || name == "" {
			return nil, fmt.Errorf("the variable %q is to be given to commands, but is not set", name)
		}
		e.named[name] = value
	}
	wanted := maps.Clone(e.named)
	for _, s := range stages {
		for _, name := range s.variables {
			if value, set := e.lookup(name); set {
				wanted[name] = value
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if _, named := e.named[name]; named || !machineVariable.MatchString(name) {
			e.overrides = append(e.overrides, name+"="+wanted[name])
		} else {
			e.defaults = append(e.defaults, name+"="+wanted[name])
		}
	}
	return e, nil
}

func (e *environment) lookup(name string) (value string, set bool) {
	if value, set = e.named[name]; set {
		return value, true
	}
	return os.LookupEnv(name)
}

// digest stands for a variable's value in the journal, which is no place for a secret.
func digest(value string, set bool) string {
	if !set {
		return ""
	}
	return executor.Key(value)
}

// parameters returns the digests of the variables on which a stage's result may depend.
func (e *environment) parameters(s *stage) map[string]string {
	digests := map[string]string{}
	for _, name := range slices.AppendSeq(slices.Clone(s.variables), maps.Keys(e.named)) {
		if !machineVariable.MatchString(name) {
			digests[name] = digest(e.lookup(name))
		}
	}
	return digests
}

// changed returns a variable that is not as it was when a stage ran with these parameters, or "".
// One that was not recorded is taken to have been inherited, with the value that this process has.
func (e *environment) changed(s *stage, recorded map[string]string) string {
	was := e.parameters(s)
	for name := range was {
		was[name] = digest(os.LookupEnv(name))
	}
	maps.Copy(was, recorded)
	for _, name := range slices.Sorted(maps.Keys(was)) {
		if was[name] != digest(e.lookup(name)) {
			return name
		}
	}
	return ""
}
