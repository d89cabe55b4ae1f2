package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/internal/remote"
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
		p.Backend = func(ctx context.Context, program remote.Program, submit bool) (remote.Session, error) {
			return c.openRun(ctx, config, program, submit)
		}
	}
}

// A charter is what all the processes of a run must agree on. It is in the stream's metadata.
type charter struct {
	Nonce string // tells this run from earlier ones of its name
	Lease time.Duration
	Tries int
	Kinds []charterKind // by name
}

type charterKind struct {
	Name  string
	Limit int
	Query bool
}

const (
	runFormat  = 1
	formatKey  = "tarai.run.format"
	charterKey = "tarai.run.charter"
)

func charterOf(config runConfig, p remote.Program) (charter, error) {
	ch := charter{Nonce: rand.Text()[:12], Lease: config.lease, Tries: config.tries}
	seen := map[reflect.Type]bool{}
	if err := checkTravels(p.Result, seen); err != nil {
		return ch, fmt.Errorf("cluster: in the pool's result, %w", err)
	}
	for _, k := range p.Kinds {
		if err := errors.Join(checkTravels(k.Unit, seen), checkTravels(k.Answer, seen)); err != nil {
			return ch, fmt.Errorf("cluster: in the kind %q, %w", k.Name, err)
		}
		ch.Kinds = append(ch.Kinds, charterKind{k.Name, k.Limit, k.Answer != nil})
	}
	slices.SortFunc(ch.Kinds, func(a, b charterKind) int { return strings.Compare(a.Name, b.Name) })
	return ch, nil
}

func (c *Cluster) openRun(ctx context.Context, config runConfig, p remote.Program, submit bool) (remote.Session, error) {
	own, err := charterOf(config, p)
	if err != nil {
		return nil, err
	}
	var l *runLog
	if submit {
		l, err = c.beginOrResume(ctx, config.name, own)
	} else {
		l, err = c.join(ctx, config)
	}
	if err != nil {
		return nil, err
	}
	if !slices.Equal(l.Kinds, own.Kinds) {
		return nil, fmt.Errorf("cluster: the run %q has other kinds or limits than this program: %v, not %v", config.name, l.Kinds, own.Kinds)
	}
	s := newSession(l, p, submit, l.Nonce != own.Nonce)
	if submit {
		err = l.furnish(ctx)
	}
	if err == nil && !(submit && config.submitOnly) { //nolint:staticcheck // reads as it is meant
		s.numbers, err = l.claimNumbers(ctx, p.Seats)
	}
	if err == nil && submit {
		_, err = l.addOnce(ctx, record{subject: stateSubject, status: statusReady})
	}
	if err == nil {
		err = s.subscribe()
	}
	if err != nil {
		return nil, fmt.Errorf("cluster: opening the run %q: %w", config.name, err)
	}
	return s, nil
}

func streamName(run string) string { return "TARAI_RUN_" + run }

// find returns the log of a run, or jetstream.ErrStreamNotFound.
func (c *Cluster) find(ctx context.Context, name string) (*runLog, error) {
	l := &runLog{c: c, name: name}
	if err := c.retry(ctx, func(ctx context.Context) (err error) {
		l.stream, err = c.js.Stream(ctx, streamName(name))
		return err
	}); err != nil {
		return nil, err
	}
	metadata := l.stream.CachedInfo().Config.Metadata
	if format := metadata[formatKey]; format != strconv.Itoa(runFormat) {
		return nil, fmt.Errorf("cluster: the run %q is stored in format %q, and this program knows format %d", name, format, runFormat)
	}
	if err := json.Unmarshal([]byte(metadata[charterKey]), &l.charter); err != nil || l.Lease <= 0 {
		return nil, fmt.Errorf("cluster: the description of the run %q is damaged", name)
	}
	l.prefix = prefixOf(name, l.Nonce)
	return l, nil
}

func prefixOf(name, nonce string) string { return "tarai.run." + name + "." + nonce + "." }

func (c *Cluster) beginOrResume(ctx context.Context, name string, ch charter) (*runLog, error) {
	l, err := c.find(ctx, name)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return l, err
	}
	prefix := prefixOf(name, ch.Nonce)
	err = c.retry(ctx, func(ctx context.Context) error {
		_, err := c.js.CreateStream(ctx, jetstream.StreamConfig{
			Name: streamName(name), Subjects: []string{prefix + stored + ">"},
			Storage: jetstream.FileStorage, Replicas: c.replicas, Discard: jetstream.DiscardNew,
			MaxConsumers: 1 << 16, // the server's default would allow too few workers to be targets
			RePublish:    &jetstream.RePublish{Source: prefix + stored + "note.>", Destination: prefix + live + "note.>"},
			Metadata:     map[string]string{formatKey: strconv.Itoa(runFormat), charterKey: string(must(json.Marshal(ch)))},
		})
		return err
	})
	if err != nil && !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return nil, fmt.Errorf("cluster: beginning the run %q: %w", name, err)
	}
	return c.find(ctx, name)
}

// join waits until a run of this name is ready for workers.
func (c *Cluster) join(ctx context.Context, config runConfig) (*runLog, error) {
	for began := time.Now(); config.joinWithin == 0 || time.Since(began) < config.joinWithin; {
		l, err := c.find(ctx, config.name)
		if err == nil {
			var state *record
			if state, err = l.last(ctx, stateSubject); state != nil && state.status == statusReady {
				return l, nil
			}
		}
		if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return nil, err
		}
		if !sleep(ctx, min(20*time.Millisecond+time.Since(began)/20, time.Second)) {
			return nil, context.Cause(ctx)
		}
	}
	return nil, fmt.Errorf("%w: waited %v for %q", ErrNoRun, config.joinWithin, config.name)
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
