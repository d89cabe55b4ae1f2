package flow

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/pool"
)

// Option configures how a [Run] runs its apps.
type Option func(*config)

type config struct {
	executor.Config
	dir            string
	keepGoing      bool
	waitForJournal bool
	dryRun         io.Writer // nil unless it is a dry run
	progress       io.Writer
	graph          string
	timeline       string
	err            error // a mistake in the use of an option
}

func newConfig(opts []Option) (c config, err error) {
	c.Retries, c.Stdout, c.dir = defaultRetries, os.Stdout, naming.DefaultDir
	c.Option = byResource("flow.Jobs", "flow.Memory", "flow.Resource")
	for _, opt := range opts {
		opt(&c)
	}
	c.dir, err = naming.CanonicalPath(cmp.Or(c.dir, ".") + "/")
	return c, cmp.Or(c.err, err)
}

// reportPaths returns the canonical paths of the graph and the timeline, if they are wanted.
func (c *config) reportPaths() (paths []string, err error) {
	for _, path := range []string{c.graph, c.timeline} {
		if path == "" {
			continue
		} else if path, err = naming.CanonicalPath(path); err != nil {
			return nil, err
		} else if slices.Contains(paths, path) {
			return nil, fmt.Errorf("flow: the graph and the timeline cannot both be written to %s", c.timeline)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

const defaultRetries = 2

// byResource returns a function that names the setting for a resource, for the message about an app that does not
// fit.
func byResource(cores, memory, named string) func(resource string) string {
	settings := map[string]string{"cores": cores, "memory": memory}
	return func(resource string) string { return cmp.Or(settings[resource], named) }
}

// Dir sets the folder that holds the journal, the logs, the intermediate files, and the folders in which apps
// run. The default is ".tarai". The folder is created when the first app starts, or at the start of the run
// with [On].
func Dir(path string) Option { return func(c *config) { c.dir = path } }

// WaitForJournal makes the run wait, with a warning, while another run is using its journal. By default it is refused
// after a second.
func WaitForJournal() Option { return func(c *config) { c.waitForJournal = true } }

// FlagNames gives the names of the program's flags for [Jobs], [Memory] and [Resource], so that the message about an
// app that is too large for this machine can name them. [Flags] does this for its own.
func FlagNames(jobs, memory, resource string) Option {
	return func(c *config) { c.Option = byResource(jobs, memory, resource) }
}

// Jobs sets how many cores the apps may use at once. An app uses one, unless it asks for more. The default is
// all that this process may use of its machine, or with [On], all that the workers have.
func Jobs(n int) Option { return func(c *config) { c.Jobs = n } }

// Memory sets how many bytes of memory the apps on this machine may reserve at once. The default is all that this
// process may use.
func Memory(bytes int64) Option { return func(c *config) { c.Memory = bytes } }

// Resource says that this machine has n of a named resource, such as "gpu", for apps to reserve.
func Resource(name string, n int) Option {
	return func(c *config) {
		if c.Resources == nil {
			c.Resources = map[string]int{}
		}
		c.Resources[name] = n
	}
}

// KeepGoing makes a task's failure stop only what depends on that task; see [ErrBlocked]. The run does all the
// rest, and then returns all the failures, joined as by [errors.Join] in the order of their messages.
//
// A panic, a mistake such as a second assignment, or a journal that cannot be written still ends the run at once.
func KeepGoing() Option { return func(c *config) { c.keepGoing = true } }

// Retries sets how many more attempts a failed app gets, on whichever machines they run. The default is 2.
func Retries(n int) Option { return func(c *config) { c.Retries = n } }

// Output sets the writers that receive what apps print. By default, their standard output goes to this
// process's. Their standard error goes only to their logs, which have both streams.
func Output(stdout, stderr io.Writer) Option {
	return func(c *config) { c.Stdout, c.Stderr = stdout, stderr }
}

// On sends apps to a cluster, to be run by processes that call [Work], such as "tarai worker". The workers
// need no shared file system. The argument comes from package cluster, usually with SubmitOnly. While there
// is no worker, the run waits, and warns through [Progress] or log/slog.
func On(cluster pool.Option) Option { return func(c *config) { c.Pool = cluster } }

// WorkerWait sets how long an app that is too large for all the workers waits for a larger worker, before it
// fails. The default is 30 seconds.
func WorkerWait(d time.Duration) Option { return func(c *config) { c.WorkerWait = d } }

// Replicate lets this machine run an app too, once the app has waited the given time for a worker.
func Replicate(after time.Duration) Option { return func(c *config) { c.Replicate = after } }

// Progress writes warnings and a final summary to w, which is usually os.Stderr. If w is a terminal, it also
// shows a progress bar.
func Progress(w io.Writer) Option { return func(c *config) { c.progress = w } }

// Graph writes the apps, and the files that connect them, to a file in the language of Graphviz. It does so
// when the run ends, even if that is a dry run or has failed. It replaces only an earlier graph.
func Graph(path string) Option { return func(c *config) { c.graph = path } }

// Timeline writes an HTML page that shows when and where each app ran, with its time, its peak memory and its
// log. It replaces only an earlier timeline.
func Timeline(path string) Option { return func(c *config) { c.timeline = path } }
