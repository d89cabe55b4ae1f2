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

// The executor tells each command in these variables what it has been given.
const (
	coresVariable  = "TARAI_CORES"
	memoryVariable = "TARAI_MEMORY"
)

var (
	// variableUse matches a use of an environment variable. It ignores quoting, because text that this shell
	// leaves alone may be code for "sh -c" or for awk.
	variableUse = regexp.MustCompile(`(?:\$\{?[#!]?|\$ENV\{['"]?|(?i:environ|getenv)[[(]\\?['"])([A-Za-z_]\w*)`)
	// machineVariable matches the variables that describe the machine or the login session, and not the work.
	machineVariable = regexp.MustCompile(`^(PATH|LD_\w+|DYLD_\w+|HOME|USER|LOGNAME|SHELL|HOSTNAME|TMPDIR|TMP|TEMP|DISPLAY|TERM|PWD|OLDPWD|SHLVL|_|` +
		coresVariable + `|` + memoryVariable + `|\w+_VISIBLE_DEVICES|\w+_NUM_THREADS|(SLURM|PBS|LSB|SGE|SSH|XDG)_\w+)$`)
)

// variablesIn returns the names of the variables that a command mentions.
func variablesIn(command string, tree *syntax.File) []string {
	var names []string
	for _, use := range variableUse.FindAllStringSubmatch(command, -1) {
		names = append(names, use[1])
	}
	arithmeticUntil := 0 // in arithmetic, a variable needs no "$"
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
	named     map[string]string // the variables of Options.Env
	overrides []string          // NAME=value pairs that override a worker's environment
	defaults  []string          // NAME=value pairs for a worker that lacks the name

	stored func(string) string // spells the paths in a value so that they stay the same when the project moves
}

// newEnvironment collects the variables that the stages mention, and those in named, which are each NAME or
// NAME=value.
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

// digest returns what the journal stores for a variable's value. The value itself may be a secret.
func (e *environment) digest(value string, set bool) string {
	if !set {
		return ""
	}
	return executor.Key(e.stored(value))
}

// parameters returns the digests of the variables on which a stage's result may depend.
func (e *environment) parameters(s *stage) map[string]string {
	digests := map[string]string{}
	for _, name := range slices.AppendSeq(slices.Clone(s.variables), maps.Keys(e.named)) {
		if !machineVariable.MatchString(name) {
			digests[name] = e.digest(e.lookup(name))
		}
	}
	return digests
}

// changed returns the name of a variable that has changed since a stage ran with the recorded parameters, or
// "" if none has. A variable that was not recorded is assumed to have had the value that it has in this
// process's environment.
func (e *environment) changed(s *stage, recorded map[string]string) string {
	was := e.parameters(s)
	for name := range was {
		was[name] = e.digest(os.LookupEnv(name))
	}
	maps.Copy(was, recorded)
	for _, name := range slices.Sorted(maps.Keys(was)) {
		if was[name] != e.digest(e.lookup(name)) {
			return name
		}
	}
	return ""
}
