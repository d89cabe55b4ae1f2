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

	"github.com/tarai/tarai/cluster/internal/link"
	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/cluster/internal/session"
	"github.com/tarai/tarai/internal/shared/remote"
	"github.com/tarai/tarai/pool"
)

// RunOption configures [Cluster.Pool].
type RunOption func(*session.Config)

// Lease sets how long a process that has gone silent keeps its units before they are given to another. The
// default is 5 s, and the minimum 500 ms. A live process renews its leases five times in that period. The
// value of the submitter that begins the run applies to all processes.
func Lease(d time.Duration) RunOption { return func(c *session.Config) { c.Lease = d } }

// Tries sets how many times, at most, a unit may lose its worker before it is set aside with [ErrSetAside].
// The default is 5, and the minimum 2. The value of the submitter that begins the run applies to all
// processes.
func Tries(n int) RunOption { return func(c *session.Config) { c.Tries = n } }

// JoinWithin sets how long Pool.Work waits for its run to begin before it fails with [ErrNoRun]. The default
// is a minute. Zero means no limit.
func JoinWithin(d time.Duration) RunOption { return func(c *session.Config) { c.JoinWithin = d } }

// SubmitOnly makes Pool.Run run only the seed, and leave all the units to other processes.
func SubmitOnly() RunOption { return func(c *session.Config) { c.SubmitOnly = true } }

const maxNameLength = 64

// validName leaves the length out, because a counted repetition is slow to compile, and every program would pay for it.
var validName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// Pool returns the option that makes a pool run on c. Pool.Run then begins the run with this name, or resumes
// it if it is unfinished, and Pool.Work in other processes joins it. The name has 1 to 64 letters, digits,
// hyphens and underscores.
func (c *Cluster) Pool(name string, opts ...RunOption) pool.Option {
	config := session.Config{
		Name: name, Lease: 5 * time.Second, Tries: 5, JoinWithin: time.Minute,
		FlushDelays: session.DefaultFlushDelays,
		NewPanic:    func(value, stack string) any { return &PanicError{value, stack} },
	}
	for _, opt := range opts {
		opt(&config)
	}
	return func(p *remote.Config) {
		switch {
		case len(name) > maxNameLength || !validName.MatchString(name):
			p.Err = fmt.Errorf("cluster: the name %q is not 1 to 64 letters, digits, hyphens and underscores", name)
		case config.Lease < 500*time.Millisecond || config.Tries < 2:
			p.Err = errors.New("cluster: a lease must be 500ms or more, and tries 2 or more")
		}
		hosts := strings.Join(slices.Sorted(slices.Values(c.conn.Hosts)), ",")
		p.Description = fmt.Sprintf("%q at %s", name, cmp.Or(hosts, "an embedded server"))
		store := runlog.Store{Conn: c.conn, Blobs: c.blobs}
		p.Backend = func(ctx context.Context, program remote.Program, submit bool) (remote.Session, error) {
			return session.Open(ctx, store, config, program, submit)
		}
		p.Link = func(ctx context.Context, protocol string, submit bool) (remote.Link, error) {
			return link.Open(ctx, store, link.Config{
				Name: name, Lease: config.Lease, Tries: config.Tries, JoinWithin: config.JoinWithin, SubmitOnly: config.SubmitOnly,
			}, protocol, submit)
		}
	}
}
