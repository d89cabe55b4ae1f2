package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/cluster/internal/jsblob"
	"github.com/tarai/tarai/cluster/internal/jsconn"
	"github.com/tarai/tarai/cluster/internal/session"
	"github.com/tarai/tarai/internal/shared/blobstore"
)

const (
	connectTimeout  = 3 * time.Second  // divided among the servers in the URL
	electionTimeout = 30 * time.Second // for replicated servers that have just started
	reconnectWait   = 200 * time.Millisecond
	reconnectJitter = 100 * time.Millisecond
	pingInterval    = time.Second // detects a silent server within a lease; NATS's default is two minutes
	defaultPatience = 10 * time.Minute
)

// A Cluster is a connection to a server, or to several that replicate each other. It is safe for
// concurrent use.
type Cluster struct {
	conn     *jsconn.Conn
	blobs    *jsblob.Store
	embedded *Server // nil unless the server is embedded
}

// An Option changes how [Connect] connects.
type Option func(*connectConfig)

type connectConfig struct {
	dir        string
	replicas   int
	patience   time.Duration
	tryTimeout time.Duration
	plaintext  bool
	tokenFile  string
	nats       []nats.Option
}

// Dir keeps an embedded server's data in a folder that outlives it, so that a run can resume. Only
// one process can have a folder open. With a URL it is an error.
func Dir(path string) Option { return func(c *connectConfig) { c.dir = path } }

// Replicas sets how many servers hold each stream that this connection creates, up to 5. With 0,
// the default, it is 3 in a NATS cluster of at least three servers, and otherwise 1.
func Replicas(n int) Option { return func(c *connectConfig) { c.replicas = n } }

// Patience sets how long an operation waits for servers that are down before it fails with
// [ErrOutage]. The default is ten minutes.
func Patience(d time.Duration) Option { return func(c *connectConfig) { c.patience = d } }

// NATS passes options to the NATS client. They override this package's defaults, but not the rules
// for where a credential may go.
func NATS(opts ...nats.Option) Option {
	return func(c *connectConfig) { c.nats = append(c.nats, opts...) }
}

// Connect connects to the server at url, which may be a comma-separated list of servers that replicate each
// other. If url is "", Connect embeds a server that listens on no port. The embedded server's data are
// deleted by Close, unless [Dir] is given.
//
// If neither the URL nor an option gives a credential, Connect uses the token in the file that
// $TARAI_CREDENTIAL names. Failing that, and only for a server on loopback, it uses the token that "tarai
// serve" generated. A token of "tarai serve" is sent only to a server which proves that it has the same
// token.
//
// The context bounds only the initial connection. After that the Cluster reconnects by itself until Close is
// called.
func Connect(ctx context.Context, url string, opts ...Option) (*Cluster, error) {
	cfg := connectConfig{patience: defaultPatience, tryTimeout: jsconn.RequestTimeout}
	for _, opt := range opts {
		opt(&cfg)
	}
	switch {
	case cfg.replicas < 0 || cfg.replicas > jsconn.MaxReplicas:
		return nil, fmt.Errorf("cluster: %d replicas: there can be 1 to %d", cfg.replicas, jsconn.MaxReplicas)
	case cfg.patience <= 0:
		return nil, fmt.Errorf("cluster: a patience of %v: it must be positive", cfg.patience)
	case cfg.dir != "" && url != "":
		return nil, errors.New("cluster: Dir is for an embedded server, and cannot go with a URL")
	}
	conn := &jsconn.Conn{Replicas: cfg.replicas, Patience: cfg.patience, TryTimeout: cfg.tryTimeout}
	c := &Cluster{conn: conn, blobs: jsblob.New(conn)}
	if err := c.open(ctx, url, cfg); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close disconnects, and stops the server if it is embedded. It may be called more than once.
func (c *Cluster) Close() error {
	if c.conn.NATS != nil {
		c.conn.NATS.Close()
	}
	if c.embedded != nil {
		return c.embedded.Close()
	}
	return nil
}

// WithBlobs returns a context under which package blob keeps its objects in this cluster.
func (c *Cluster) WithBlobs(ctx context.Context) context.Context {
	if session.UsesStore(ctx, c.blobs) { // ctx is a handler's, whose store must keep tracking the attempt's writes
		return ctx
	}
	return blobstore.With(ctx, c.blobs)
}

func (c *Cluster) open(ctx context.Context, url string, cfg connectConfig) error {
	servers, err := parseURLs(url)
	if err != nil {
		return err
	}
	c.conn.Hosts = hostsOf(servers)
	opts, err := c.clientOptions(len(servers), cfg.nats)
	if err != nil {
		return err
	}
	if url == "" {
		c.conn.NATS, err = c.embed(ctx, cfg.dir, opts)
	} else {
		c.conn.NATS, err = dial(ctx, servers, opts, cfg)
	}
	if err != nil {
		return err
	}
	if err := c.conn.CloseIfTooOld(c.conn.NATS); err != nil {
		return err
	}
	if c.conn.JS, err = jetstream.New(c.conn.NATS); err != nil {
		return fmt.Errorf("cluster: %w", err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, electionTimeout,
		fmt.Errorf("cluster: JetStream has had no leader for %v: are most of its servers up?", electionTimeout))
	defer cancel()
	return c.awaitJetStream(ctx)
}

func (c *Cluster) clientOptions(servers int, extra []nats.Option) (nats.Options, error) {
	opts := nats.GetDefaultOptions()
	opts.Name = "tarai"
	opts.Timeout = max(connectTimeout/time.Duration(max(servers, 1)), time.Second)
	opts.SkipHostLookup = true // the client's own lookup has no timeout, and the dialer's has one
	opts.PingInterval = pingInterval
	opts.MaxReconnect = -1
	opts.IgnoreAuthErrorAbort = true
	opts.ReconnectWait = reconnectWait
	opts.ReconnectJitter, opts.ReconnectJitterTLS = reconnectJitter, reconnectJitter
	opts.ReconnectBufSize = -1                                         // a buffered publish could arrive long after its sender gave up
	opts.AsyncErrorCB = func(*nats.Conn, *nats.Subscription, error) {} // the default prints to standard error
	for _, opt := range extra {
		if err := opt(&opts); err != nil {
			return opts, fmt.Errorf("cluster: %w", err)
		}
	}
	userCallback := opts.ReconnectedCB
	opts.ReconnectedCB = func(nc *nats.Conn) {
		c.conn.RecordReconnect()
		if c.conn.CloseIfTooOld(nc) == nil && userCallback != nil {
			userCallback(nc)
		}
	}
	return opts, nil
}

func (c *Cluster) embed(ctx context.Context, dir string, opts nats.Options) (nc *nats.Conn, err error) {
	if c.embedded, err = startEmbedded(ctx, dir); err != nil {
		return nil, err
	}
	opts.InProcessServer = c.embedded.nats
	if nc, err = opts.Connect(); err != nil {
		return nil, fmt.Errorf("cluster: connecting to the embedded server: %w", err)
	}
	return nc, nil
}

func (c *Cluster) awaitJetStream(ctx context.Context) error {
	return c.conn.Retry(ctx, func(ctx context.Context) error {
		_, err := c.conn.JS.AccountInfo(ctx)
		if errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
			return ErrNoJetStream
		}
		return err
	})
}
