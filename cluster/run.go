package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tarai/tarai/internal/shared/remote"
	"github.com/tarai/tarai/pool"
)

// RunOption configures [Cluster.Pool].
type RunOption func(*runConfig)

type runConfig struct {
	name       string
	lease      time.Duration
	tries      int
	joinWithin time.Duration
	submitOnly bool
}

// Lease sets how long a silent worker keeps its units. The default is 5 s. A live worker
// renews its leases five times as often. The submitter that begins the run decides.
func Lease(d time.Duration) RunOption { return func(c *runConfig) { c.lease = d } }

// Tries sets how often a unit may lose its worker, at most, before it is set aside. The default is 5.
// The submitter that begins the run decides.
func Tries(n int) RunOption { return func(c *runConfig) { c.tries = n } }

// JoinWithin sets how long Work waits for its run to begin. The default is a minute, and
// zero is for ever.
func JoinWithin(d time.Duration) RunOption { return func(c *runConfig) { c.joinWithin = d } }

// SubmitOnly has Run leave all the units to other processes.
func SubmitOnly() RunOption { return func(c *runConfig) { c.submitOnly = true } }

// ErrNoRun is what Work gives if no run of its name began in time.
var ErrNoRun = errors.New("cluster: no such run is in progress")

var validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// Pool returns the option that puts a pool on c. Pool.Run then begins the run with this name,
// or resumes it if it is unfinished, and Pool.Work in other processes joins it. The name is
// up to 64 letters, digits, hyphens and underscores.
func (c *Cluster) Pool(name string, opts ...RunOption) pool.Option {
	config := runConfig{name: name, lease: 5 * time.Second, tries: 5, joinWithin: time.Minute}
	for _, opt := range opts {
		opt(&config)
	}
	return func(p *remote.Config) {
		switch {
		case !validName.MatchString(name):
			p.Err = fmt.Errorf("cluster: the name %q is not 1 to 64 letters, digits, hyphens and underscores", name)
		case config.lease < 500*time.Millisecond || config.tries < 2:
			p.Err = errors.New("cluster: a lease must be 500ms or more, and tries 2 or more")
		}
		p.Description = fmt.Sprintf("%q at %s", name, cmp.Or(strings.Join(slices.Sorted(slices.Values(c.hosts)), ","), "an embedded server"))
		p.Backend = func(ctx context.Context, program remote.Program, submit bool) (remote.Session, error) {
			return c.openRun(ctx, config, program, submit)
		}
	}
}
