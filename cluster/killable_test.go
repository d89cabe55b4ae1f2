package cluster_test

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/pool"
)

// A killableRun is a server and several simulated processes. Each process has its own connection, which a
// test can cut without warning.
type killableRun struct {
	t        *testing.T
	server   *server.Server
	c        *cluster.Cluster // a connection that is never cut
	register func(p *pool.Pool[string])
	options  []cluster.RunOption
	running  sync.WaitGroup
}

type connectionKey struct{}

func newKillableRun(t *testing.T, register func(p *pool.Pool[string])) *killableRun {
	kr := &killableRun{t: t, register: register, options: []cluster.RunOption{cluster.Lease(shortLease)}}
	kr.server, kr.c = limitedServer(t, "", "", "")
	t.Cleanup(kr.running.Wait)
	return kr
}

// useLongLease is for a test in which no worker dies. A busy machine then cannot cause a retry.
func (kr *killableRun) useLongLease() { kr.options = append(kr.options, cluster.Lease(longLease)) }

func (kr *killableRun) pool(c *cluster.Cluster, opts ...cluster.RunOption) *pool.Pool[string] {
	p := pool.New[string](pool.Workers(2), c.Pool("killable", slices.Concat(kr.options, opts)...))
	kr.register(p)
	return p
}

// connect returns a new connection, and the context under which die cuts it.
func (kr *killableRun) connect(address string) (context.Context, *cluster.Cluster) {
	c, err := cluster.Connect(kr.t.Context(), "nats://u:p@"+address)
	require.NoError(kr.t, err)
	kr.t.Cleanup(func() { _ = c.Close() })
	return context.WithValue(deadline(kr.t), connectionKey{}, c), c
}

// die cuts the connection of the handler's process, which looks to the others as if it had been killed.
func die(ctx context.Context) error {
	_ = ctx.Value(connectionKey{}).(*cluster.Cluster).Close()
	<-ctx.Done()
	return ctx.Err()
}

// work starts a worker, and a second worker if the first dies.
func (kr *killableRun) work() {
	first, firstConnection := kr.connect(kr.server.Addr().String())
	second, secondConnection := kr.connect(kr.server.Addr().String())
	kr.running.Go(func() {
		if kr.pool(firstConnection).Work(first) != nil {
			_ = kr.pool(secondConnection).Work(second)
		}
	})
}

func (kr *killableRun) run(seed func(context.Context) error) (pool.Outcome[string], error) {
	ctx, c := kr.connect(kr.server.Addr().String())
	return kr.pool(c, cluster.SubmitOnly()).Run(ctx, seed)
}

// stored returns how many messages the server has.
func (kr *killableRun) stored() int {
	info, err := kr.server.Jsz(nil)
	require.NoError(kr.t, err)
	return int(info.Messages)
}
