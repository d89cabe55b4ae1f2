package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/internal/shared/remote"
)

// A Config holds the options of a run.
type Config struct {
	Name        string
	Lease       time.Duration // used only by the submitter that begins the run
	Tries       int           // likewise
	JoinWithin  time.Duration // how long a worker process waits for the run to begin; zero means no limit
	SubmitOnly  bool          // the submitter runs no units
	FlushDelays FlushDelays

	// NewPanic makes the value with which this process repeats a handler's panic.
	NewPanic func(value, stack string) any
}

// Open begins or resumes a run if submit is true, and otherwise joins one.
func Open(ctx context.Context, store runlog.Store, config Config, p remote.Program, submit bool) (remote.Session, error) {
	spec, err := runlog.NewSpec(p, config.Lease, config.Tries)
	if err != nil {
		return nil, err
	}
	var log *runlog.Log
	if submit {
		log, err = store.BeginOrResume(ctx, config.Name, spec, func(*runlog.Log, *runlog.Record) bool { return true })
	} else {
		log, err = store.Join(ctx, config.Name, config.JoinWithin)
	}
	if err != nil {
		return nil, err
	}
	if err := log.CheckProgram(p, spec); err != nil {
		return nil, err
	}
	s, err := register(ctx, log, config, p, submit, log.Nonce != spec.Nonce)
	if !submit && errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, remote.ErrRunOver
	} else if err != nil {
		return nil, fmt.Errorf("cluster: opening the run %q: %w", config.Name, err)
	}
	return s, nil
}

// register makes this process a member of the run, and returns its session.
func register(ctx context.Context, log *runlog.Log, config Config, p remote.Program, submit, resumed bool) (*session, error) {
	err := log.Migrate(ctx)
	var workerNumbers []int
	if err == nil && (!submit || !config.SubmitOnly) {
		workerNumbers, err = log.ClaimWorkerNumbers(ctx, p.Workers)
	}
	if err != nil {
		return nil, err
	}
	s := newSession(log, config, p, workerNumbers, submit, resumed)
	if submit {
		if err := markReady(ctx, log, s.seed); err != nil {
			return nil, err
		}
	}
	return s, s.subscribe()
}

// markReady lets other processes join the run. If the run is being resumed, it first takes over from the
// earlier seeds.
func markReady(ctx context.Context, log *runlog.Log, seed *attempt) error {
	if err := log.CreateTokens(ctx); err != nil {
		return err
	}
	var after uint64
	if seed.isRetry {
		_, err := seed.takeOver(ctx)
		state, errState := log.Last(ctx, runlog.StateSubject)
		if err = cmp.Or(err, errState); err != nil {
			return err
		}
		// A run that has drained is reopened, because the seed has yet to read its answers again. Any other state
		// stands, and the append below does nothing.
		if state != nil && state.Status == runlog.StatusDrained {
			after = state.Sequence
		}
	}
	_, err := log.AppendAfter(ctx, runlog.Record{Subject: runlog.StateSubject, Status: runlog.StatusReady}, after)
	return err
}
