package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	connectTimeout  = 3 * time.Second  // shared among the servers of a list
	electionTimeout = 30 * time.Second // for replicated servers that have just started
	reconnectWait   = 200 * time.Millisecond
	reconnectJitter = 100 * time.Millisecond
	pingInterval    = time.Second // so that a silent server is left within a lease; NATS's default is two minutes
	defaultPatience = 10 * time.Minute
)

// The errors of [Connect] that a caller may want to tell apart.
var (
	ErrUnreachable = errors.New("cluster: no server answers")
	ErrRefused     = errors.New("cluster: the server refused the credential") // or could not prove that it has it
	ErrNoJetStream = errors.New("cluster: the server has no JetStream, or not for this account")
)

// A Cluster is a connection to a server, or to several that replicate each other. It is safe for
// concurrent use.
type Cluster struct {
	nc       *nats.Conn
	js       jetstream.JetStream
	hosts    []string // as they were given; none if it is embedded
	replicas int      // 0 unless Replicas was given
	patience time.Duration
	embedded *Server // nil if the server is somebody else's
	blobs    *blobStore

	reconnected atomic.Pointer[time.Time] // nil until it has
	closedBy    atomic.Pointer[error]     // nil unless it closed itself
}

// An Option changes how [Connect] connects.
type Option func(*connectConfig)

type connectConfig struct {
	dir       string
	replicas  int
	patience  time.Duration
	plaintext bool
	tokenFile string
	nats      []nats.Option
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

// Connect connects to the server at url, or to any of a list with commas. With "" it embeds a
// server that listens on nothing, whose data last until Close unless there is a [Dir].
//
// If neither the URL nor an option gives a credential, it is the token in the file that
// $TARAI_CREDENTIAL names, or else, for a server on loopback only, the one that "tarai serve" made.
// A credential of "tarai serve" goes only to a server which proves that it has the same one.
//
// Ctx bounds only the connecting. From then on the Cluster reconnects by itself, until Close.
func Connect(ctx context.Context, url string, opts ...Option) (*Cluster, error) {
	cfg := connectConfig{patience: defaultPatience}
	for _, opt := range opts {
		opt(&cfg)
	}
	switch {
	case cfg.replicas < 0 || cfg.replicas > maxReplicas:
		return nil, fmt.Errorf("cluster: %d replicas: there can be 1 to %d", cfg.replicas, maxReplicas)
	case cfg.patience <= 0:
		return nil, fmt.Errorf("cluster: a patience of %v: it must be positive", cfg.patience)
	case cfg.dir != "" && url != "":
		return nil, errors.New("cluster: Dir is for an embedded server, and cannot go with a URL")
	}
	c := &Cluster{replicas: cfg.replicas, patience: cfg.patience}
	c.blobs = newBlobStore(c)
	if err := c.open(ctx, url, cfg); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close disconnects, and stops the server if it is embedded. It may be called again.
func (c *Cluster) Close() error {
	if c.nc != nil {
		c.nc.Close()
	}
	if c.embedded != nil {
		return c.embedded.Close()
	}
	return nil
}

// sinceReconnect is how long ago a lost connection was last restored, and huge if none ever was.
func (c *Cluster) sinceReconnect() time.Duration {
	if at := c.reconnected.Load(); at != nil {
		return time.Since(*at)
	}
	return math.MaxInt64
}

func (c *Cluster) open(ctx context.Context, url string, cfg connectConfig) error {
	servers, err := parseURLs(url)
	if err != nil {
		return err
	}
	c.hosts = hostsOf(servers)
	opts, err := c.clientOptions(len(servers), cfg.nats)
	if err != nil {
		return err
	}
	if url == "" {
		c.nc, err = c.embed(ctx, cfg.dir, opts)
	} else {
		c.nc, err = dial(ctx, servers, opts, cfg)
	}
	if err != nil {
		return err
	}
	if err := c.closeIfTooOld(c.nc); err != nil {
		return err
	}
	if c.js, err = jetstream.New(c.nc); err != nil {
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
	opts.SkipHostLookup = true // its own look-up has no time-out, and the dialer's has
	opts.PingInterval = pingInterval
	opts.MaxReconnect = -1
	opts.IgnoreAuthErrorAbort = true
	opts.ReconnectWait = reconnectWait
	opts.ReconnectJitter, opts.ReconnectJitterTLS = reconnectJitter, reconnectJitter
	opts.ReconnectBufSize = -1                                         // or a publish could land long after its sender gave up
	opts.AsyncErrorCB = func(*nats.Conn, *nats.Subscription, error) {} // the default prints
	for _, opt := range extra {
		if err := opt(&opts); err != nil {
			return opts, fmt.Errorf("cluster: %w", err)
		}
	}
	theirs := opts.ReconnectedCB
	opts.ReconnectedCB = func(nc *nats.Conn) {
		c.reconnected.Store(new(time.Now()))
		if c.closeIfTooOld(nc) == nil && theirs != nil {
			theirs(nc)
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
	return c.retry(ctx, func(ctx context.Context) error {
		_, err := c.js.AccountInfo(ctx)
		if errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
			return ErrNoJetStream
		}
		return err
	})
}
