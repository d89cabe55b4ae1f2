// Package slurm runs a workflow's jobs under the Slurm batch system.
//
// It does not submit a Slurm job for each command. It submits workers, which are "tarai worker" processes that
// run one command after another. It adds workers while jobs wait, sizes each for those jobs, and cancels the
// ones that have nothing left to do. If the program is killed, its next run finds the same workers again.
//
// The nodes must share the workflow's folder and the tarai command with this machine, and be able to connect
// to it. The manual is docs/slurm.md.
package slurm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/internal/shared/remote"
	"github.com/tarai/tarai/pool"
)

// DefaultWorkers is the default for [Config.Workers].
const DefaultWorkers = 16

const (
	defaultIdle = 30 * time.Second
	// restartTime is how long the idle workers and the server of a killed submitter wait for the next one.
	restartTime = time.Minute
)

// A Config says how to get workers from Slurm. The zero Config is valid.
type Config struct {
	// Options are passed to sbatch, one word in each string, as in {"-p", "short"}. Those for processors,
	// memory, time and generic resources replace what the waiting jobs would ask for.
	Options []string
	// Workers is how many workers may be in Slurm's queue at once, running or pending. The default is
	// [DefaultWorkers].
	Workers int
	// Idle is how long a worker is kept after it has ceased to be needed. The default is 30 seconds.
	Idle time.Duration
	// Program is the tarai command, which runs the workers and the server. The default is the one in $PATH.
	Program string
	// Dir is the workflow's folder, as given to flow.Dir. The default is ".tarai". The workers' logs and the
	// server's files are kept in its folder tarai-slurm.
	Dir string

	// Listen is the HOST:PORT on which to start a server, unless URL is set. Port 0 picks a free one. The
	// default is a free port on every interface, which workers reach by this machine's host name.
	Listen string
	// URL names a server that is already running. CredentialFile and CAFile are then given to
	// [cluster.TokenFile] and [cluster.CAFile], unless they are empty.
	URL, CredentialFile, CAFile string
	// Run is the run's name on the server. The default is "flow".
	Run string

	// Notify is told why the run is waiting, in one line for the user. The default logs a warning through
	// log/slog.
	Notify func(message string)
}

// Check reports a mistake in the configuration, as [Open] would, without starting anything.
func (cfg Config) Check() error {
	switch {
	case cfg.Workers < 0 || cfg.Idle < 0:
		return errors.New("slurm: the number of workers and their idle time must not be negative")
	case cfg.URL != "" && cfg.Listen != "":
		return errors.New("slurm: give the URL of a server or an address on which to start one, but not both")
	case cfg.URL == "" && (cfg.CredentialFile != "" || cfg.CAFile != ""):
		return errors.New("slurm: a credential or a CA file needs the URL of its server")
	}
	return options(cfg.Options).check()
}

// withDefaults fills in the defaults, and makes the paths absolute so that they hold on the nodes too.
func (cfg Config) withDefaults() (_ Config, err error) {
	cfg.Workers, cfg.Idle, cfg.Run = cmp.Or(cfg.Workers, DefaultWorkers), cmp.Or(cfg.Idle, defaultIdle), cmp.Or(cfg.Run, "flow")
	if cfg.Notify == nil {
		cfg.Notify = func(message string) { slog.Warn("slurm: " + message) }
	}
	if cfg.Program, err = exec.LookPath(cmp.Or(cfg.Program, "tarai")); err != nil {
		return cfg, fmt.Errorf("workers need the tarai command: %w", err)
	}
	cfg.Dir = cmp.Or(cfg.Dir, naming.DefaultDir) + "/"
	for _, path := range []*string{&cfg.Program, &cfg.Dir, &cfg.CredentialFile, &cfg.CAFile} {
		if *path != "" && err == nil {
			*path, err = naming.CanonicalPath(*path)
		}
	}
	return cfg, err
}

// A Cluster is a connection to a server, together with the means to get workers for it.
type Cluster struct {
	config Config
	dir    string       // tarai-slurm, in the workflow's folder
	lock   *flock.Flock // keeps a second submitter from stopping this one's server and workers
	server *server      // nil if the configuration names a server
	conn   *cluster.Cluster

	serverLost   context.Context // ends, with the reason as its cause, when the server can no longer be kept alive
	stopWatching func()
}

// Open connects to the server, which it first starts if necessary. No worker is submitted until a job waits for
// one. The context bounds only the opening.
func Open(ctx context.Context, cfg Config) (*Cluster, error) {
	if err := cfg.Check(); err != nil {
		return nil, err
	}
	c := &Cluster{}
	if err := c.open(ctx, cfg); err != nil {
		return nil, errors.Join(fmt.Errorf("slurm: %w", err), c.Close())
	}
	return c, nil
}

func (c *Cluster) open(ctx context.Context, cfg Config) (err error) {
	if _, err := exec.LookPath("sbatch"); err != nil {
		return fmt.Errorf("this machine cannot submit jobs: %w", err)
	}
	if c.config, err = cfg.withDefaults(); err != nil {
		return err
	}
	c.dir = filepath.Join(c.config.Dir, "tarai-slurm")
	if err := os.MkdirAll(c.dir, 0o777); err != nil {
		return err
	}
	c.lock = flock.New(filepath.Join(c.dir, "lock"))
	if locked, err := c.lock.TryLock(); err != nil {
		return fmt.Errorf("locking %s: %w", c.dir, err)
	} else if !locked {
		return fmt.Errorf("another run is using %s", c.config.Dir)
	}
	if cfg.URL == "" {
		if c.server, err = openServer(ctx, c.config.Program, filepath.Join(c.dir, "server"), cfg.Listen); err != nil {
			return err
		}
		c.config.URL, c.config.CredentialFile, c.config.CAFile = c.server.url, c.server.path(credentialFile), c.server.path(certificateFile)
		c.watchServer()
	}
	c.conn, err = connect(ctx, c.config.URL, c.config.CredentialFile, c.config.CAFile)
	return err
}

// watchServer keeps the server alive until Close. It cannot wait for the provider, which starts only once the run has
// been opened on that server.
func (c *Cluster) watchServer() {
	watching, stop := context.WithCancel(context.Background())
	lost, setLost := context.WithCancelCause(context.Background())
	go func() { setLost(c.server.keepAlive(watching, c.config.Notify)) }()
	c.serverLost, c.stopWatching = lost, func() {
		stop()
		<-lost.Done()
	}
}

func connect(ctx context.Context, url, credential, ca string) (*cluster.Cluster, error) {
	var opts []cluster.Option
	if credential != "" {
		opts = append(opts, cluster.TokenFile(credential))
	}
	if ca != "" {
		opts = append(opts, cluster.CAFile(ca))
	}
	return cluster.Connect(ctx, url, opts...)
}

// Pool returns the argument for flow.On, or for the Cluster field of recipe.Options. It serves one run at a time.
// However the run ends, its workers are cancelled before it returns.
func (c *Cluster) Pool(opts ...cluster.RunOption) pool.Option {
	onCluster := c.conn.Pool(c.config.Run, append([]cluster.RunOption{cluster.SubmitOnly()}, opts...)...)
	return func(config *remote.Config) {
		onCluster(config)
		config.Provider = c.provide
		if c.server != nil {
			// The folder's server is the same one at any address. The provider cancels workers that have an old address.
			config.Description = fmt.Sprintf("%q under Slurm from %s", c.config.Run, c.config.Dir)
		}
	}
}

// provide is the run's [remote.Provider].
func (c *Cluster) provide(ctx context.Context, run remote.ProvidedRun) error {
	p, err := newProvider(c.config, c.client(), run)
	if err != nil {
		return fmt.Errorf("slurm: %w", err)
	}
	group, ctx := errgroup.WithContext(ctx)
	if c.server != nil {
		c.server.inherited = false
		group.Go(func() error {
			select {
			case <-c.serverLost.Done():
				return context.Cause(c.serverLost)
			case <-ctx.Done():
				return nil
			}
		})
	}
	group.Go(func() error { return p.provide(ctx) })
	if err := group.Wait(); err != nil {
		return fmt.Errorf("slurm: %w", err)
	}
	return nil
}

func (c *Cluster) client() *client {
	cfg := c.config
	command := []string{cfg.Program, "worker", "--cluster", cfg.URL, "--run", cfg.Run, "--idle", (cfg.Idle + restartTime).String()}
	if cfg.CredentialFile != "" {
		command = append(command, "--credential", cfg.CredentialFile)
	}
	if cfg.CAFile != "" {
		command = append(command, "--tls-ca", cfg.CAFile)
	}
	return &client{
		jobName: "tarai-" + shortHash(c.dir, cfg.Run),
		server:  shortHash(cfg.URL),
		setup:   shortHash(naming.Quote(command...), naming.Quote(cfg.Options...)),
		command: command, options: cfg.Options, dir: c.dir,
	}
}

func shortHash(words ...string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(naming.Quote(words...))))
}

// Close disconnects, and stops the server unless [Config.URL] named it. If no run has begun, it leaves the server and
// the workers of a killed program for the next run. It may be called more than once.
func (c *Cluster) Close() error {
	var errs []error
	if c.conn != nil {
		errs = append(errs, c.conn.Close())
	}
	if c.server != nil {
		c.stopWatching()
		errs = append(errs, c.server.close())
		c.server = nil
	}
	if c.lock != nil {
		errs = append(errs, c.lock.Unlock())
	}
	return errors.Join(errs...)
}
