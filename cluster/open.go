package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/internal/shared/delay"
	"github.com/tarai/tarai/internal/shared/remote"
)

// A charter is what all the processes of a run must agree on. It is in the stream's metadata.
type charter struct {
	Nonce  string // tells this run from earlier ones of its name
	Lease  time.Duration
	Tries  int
	Kinds  []charterKind // by name
	Result string        // a sum of how the pool's result is laid out; empty in format 1
}

type charterKind struct {
	Name  string
	Limit int
	Types string // a sum of how its units and answers are laid out
}

const (
	runFormat  = 2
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
	}
	ch.Kinds, ch.Result = kindsOf(p, layoutSum), layoutSum(p.Result)
	return ch, nil
}

func kindsOf(p remote.Program, sum func(...reflect.Type) string) (kinds []charterKind) {
	for _, k := range p.Kinds {
		kinds = append(kinds, charterKind{k.Name, k.Limit, sum(k.Unit, k.Answer)})
	}
	slices.SortFunc(kinds, func(a, b charterKind) int { return strings.Compare(a.Name, b.Name) })
	return kinds
}

func (c *Cluster) openRun(ctx context.Context, config runConfig, p remote.Program, submit bool) (remote.Session, error) {
	own, err := charterOf(config, p)
	if err != nil {
		return nil, err
	}
	var l *runLog
	if submit {
		l, err = c.beginOrResume(ctx, config.name, own, p.DropUnfinished)
	} else {
		l, err = c.join(ctx, config)
	}
	if err != nil {
		return nil, err
	}
	if l.format == 1 && slices.Equal(l.Kinds, kindsOf(p, format1LayoutSum)) {
		l.Kinds, l.Result = own.Kinds, own.Result // which migrate stores
	}
	if !slices.Equal(l.Kinds, own.Kinds) {
		return nil, fmt.Errorf("cluster: the run %q has other kinds, limits or types than this program: %v, not %v", config.name, l.Kinds, own.Kinds)
	}
	if l.Result != own.Result {
		return nil, fmt.Errorf("cluster: the run %q has another type of result than this program's %v", config.name, p.Result)
	}
	s := newSession(l, p, submit, l.Nonce != own.Nonce)
	if l.format < runFormat {
		err = l.migrate(ctx)
	}
	if err == nil && (!submit || !config.submitOnly) {
		s.numbers, err = l.claimNumbers(ctx, p.Workers)
	}
	if err == nil && submit {
		err = s.makeReady(ctx)
	}
	if err == nil {
		err = s.subscribe()
	}
	if !submit && errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, remote.ErrRunOver
	} else if err != nil {
		return nil, fmt.Errorf("cluster: opening the run %q: %w", config.name, err)
	}
	return s, nil
}

// makeReady lets workers join, and notes what a resumed seed must do again.
func (s *session) makeReady(ctx context.Context) (err error) {
	if err := s.furnish(ctx); err != nil {
		return err
	}
	var after uint64
	if s.seed.retried {
		_, err = s.seed.takeOver(ctx)
		state, errState := s.last(ctx, stateSubject)
		if err = cmp.Or(err, errState); err != nil {
			return err
		}
		if state != nil && state.status == statusDrained { // the seed has yet to read its answers again
			after = state.sequence
		}
	}
	_, err = s.addAfter(ctx, record{subject: stateSubject, status: statusReady}, after)
	return err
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
	if l.format, _ = strconv.Atoi(metadata[formatKey]); l.format < 1 || l.format > runFormat {
		return nil, fmt.Errorf("cluster: the run %q is stored in format %q, and this program knows only 1 to %d", name, metadata[formatKey], runFormat)
	}
	if err := json.Unmarshal([]byte(metadata[charterKey]), &l.charter); err != nil || l.Lease <= 0 {
		return nil, fmt.Errorf("cluster: the description of the run %q is damaged", name)
	}
	l.prefix, l.hasFormat1 = prefixOf(name, l.Nonce), l.format == 1 || metadata[migratedKey] != ""
	return l, nil
}

func prefixOf(name, nonce string) string { return "tarai.run." + name + "." + nonce + "." }

func (c *Cluster) beginOrResume(ctx context.Context, name string, ch charter, afresh bool) (*runLog, error) {
	switch l, err := c.find(ctx, name); {
	case errors.Is(err, jetstream.ErrStreamNotFound):
	case err != nil:
		return nil, err
	case l.hasSubmitter(ctx):
		return nil, fmt.Errorf("cluster: another process is submitting the run %q: use another name", name)
	default:
		state, err := l.last(ctx, stateSubject)
		if err != nil {
			return nil, err
		}
		if !afresh && (state == nil || state.status != statusRemoving) {
			return l, nil
		}
		if err := l.remove(ctx); err != nil {
			return nil, fmt.Errorf("cluster: removing the earlier run %q: %w", name, err)
		}
	}
	prefix := prefixOf(name, ch.Nonce)
	err := c.retry(ctx, func(ctx context.Context) error {
		_, err := c.createWithinQuota(ctx, jetstream.StreamConfig{
			Name: streamName(name), Subjects: []string{prefix + stored + ">"},
			Storage: jetstream.FileStorage, Discard: jetstream.DiscardNew,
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

func (l *runLog) hasSubmitter(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, l.Lease/2)
	defer cancel()
	_, err := l.c.nc.RequestWithContext(ctx, l.prefix+live+submitterSubject, nil)
	return err == nil
}

// join waits until a run of this name is ready for workers.
func (c *Cluster) join(ctx context.Context, config runConfig) (*runLog, error) {
	var old bool
	for began := time.Now(); config.joinWithin == 0 || time.Since(began) < config.joinWithin; {
		l, err := c.find(ctx, config.name)
		if old = err == nil && l.format < runFormat; err == nil && !old { // only its submitter may migrate a run
			var state *record
			if state, err = l.last(ctx, stateSubject); state != nil && state.status == statusReady {
				return l, nil
			}
		}
		if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return nil, err
		}
		if !delay.For(ctx, min(20*time.Millisecond+time.Since(began)/20, time.Second)) {
			return nil, context.Cause(ctx)
		}
	}
	if old {
		return nil, fmt.Errorf("%w: %q is in an older format, until its submitter is upgraded and resumes it", ErrNoRun, config.name)
	}
	return nil, fmt.Errorf("%w: waited %v for %q", ErrNoRun, config.joinWithin, config.name)
}
