package flow

import (
	"errors"
	"flag"
	"os"

	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/internal/shared/resources"
)

// Flags defines the usual flags of a workflow program in set, and returns an option that applies them once set has
// been parsed:
//
//	-j N, -memory SIZE, -resource NAME=N    as Jobs, Memory and Resource
//	-retries N, -keep-going, -dir FOLDER    as Retries, KeepGoing and Dir
//	-dry-run                                as DryRun, to standard output
//	-graph FILE, -timeline FILE             as Graph and Timeline
//	-quiet                                  no Progress, which otherwise goes to standard error
//
// A flag that is not given changes nothing, so the options that precede this one are the program's defaults.
func Flags(set *flag.FlagSet) Option {
	var given config
	var dryRun, quiet bool
	set.IntVar(&given.Jobs, "j", 0, "use at most `N` cores at once (default all)")
	set.Var((*resources.MemoryFlag)(&given.Memory), "memory", "reserve at most `SIZE` of this machine's memory, such as 16G (default all)")
	set.Var((*resources.NamedFlag)(&given.Resources), "resource", "this machine has the resource `NAME=N`, such as gpu=2; may be repeated")
	set.IntVar(&given.Retries, "retries", defaultRetries, "try a failed app `N` more times")
	set.BoolVar(&given.keepGoing, "keep-going", false, "after a failure, still run all that does not depend on it")
	set.StringVar(&given.dir, "dir", naming.DefaultDir, "the `FOLDER` of the journal and the logs")
	set.BoolVar(&dryRun, "dry-run", false, "say what would run and why, and run nothing")
	set.StringVar(&given.graph, "graph", "", "write the apps and their files to `FILE`, for Graphviz")
	set.StringVar(&given.timeline, "timeline", "", "write an HTML page with each app's time and memory to `FILE`")
	set.BoolVar(&quiet, "quiet", false, "show no progress bar and no summary")
	return func(c *config) {
		if !set.Parsed() { // or a run with -dry-run would be a real one
			c.err = errors.New("flow: the flags have not been parsed: call flag.Parse after flow.Flags and before flow.Run")
		}
		if quiet {
			c.progress = nil
		} else if c.progress == nil {
			c.progress = os.Stderr
		}
		for name, n := range given.Resources {
			Resource(name, n)(c)
		}
		set.Visit(func(f *flag.Flag) {
			switch f.Name {
			case "j":
				c.Jobs = given.Jobs
			case "memory":
				c.Memory = given.Memory
			case "retries":
				c.Retries = given.Retries
			case "keep-going":
				c.keepGoing = given.keepGoing
			case "dir":
				c.dir = given.dir
			case "graph":
				c.graph = given.graph
			case "timeline":
				c.timeline = given.timeline
			}
		})
		if dryRun {
			c.dryRun = os.Stdout
		}
		FlagNames("-j", "-memory", "-resource")(c)
	}
}
