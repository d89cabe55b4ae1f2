package slurm

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// options are the words that the user passes to sbatch.
type options []string

// reservedOptions would hide a worker from the provider, or make it something other than one Slurm job.
var reservedOptions = [][]string{
	{"--job-name", "-J"}, {"--comment"}, {"--output", "-o"}, {"--error", "-e"}, {"--wrap"},
	{"--array", "-a"}, {"--clusters", "-M"}, {"--wait", "-W"}, {"--test-only"}, {"--quiet", "-Q"},
}

// lookup returns the value of the last option that has one of the names, and whether there is such an option.
func (o options) lookup(names ...string) (value string, found bool) {
	for i, word := range o {
		for _, name := range names {
			prefix := name
			if strings.HasPrefix(name, "--") {
				prefix += "="
			}
			if word == name {
				value, found = strings.Join(o[i+1:min(i+2, len(o))], ""), true
			} else if rest, ok := strings.CutPrefix(word, prefix); ok {
				value, found = rest, true
			}
		}
	}
	return value, found
}

func (o options) has(names ...string) bool {
	_, found := o.lookup(names...)
	return found
}

// abbreviates reports whether some option is the beginning of a long name, which sbatch accepts for the whole.
func (o options) abbreviates(name string) bool {
	return slices.ContainsFunc(o, func(word string) bool {
		given, _, _ := strings.Cut(word, "=")
		return len(given) > len("--") && strings.HasPrefix(name, given)
	})
}

// cores returns the number of cores that the options give every worker, or zero if they give none.
func (o options) cores() int {
	value, _ := o.lookup("--cpus-per-task", "-c")
	n, _ := strconv.Atoi(value)
	return n
}

func (o options) setsTime() bool { return o.has("--time", "-t", "--time-min") }

func (o options) check() error {
	if len(o) > 0 && !strings.HasPrefix(o[0], "-") {
		return fmt.Errorf("slurm: %q is not an option of sbatch; for a partition, write \"-p %s\"", o[0], o[0])
	}
	for _, names := range reservedOptions {
		if o.has(names...) || o.abbreviates(names[0]) {
			return fmt.Errorf("slurm: workers cannot be submitted with sbatch's option %s", names[0])
		}
	}
	if o.has("--cpus-per-task", "-c") && o.cores() < 1 {
		return errors.New("slurm: sbatch's option --cpus-per-task needs a positive number")
	}
	return nil
}
