package runlog

import (
	"context"
	"encoding/hex"
	"strconv"
)

// Format 1 had no batches and no steps. Each unit had a record of its own, unit.QUEUE.OWNER.ACTION.KIND.ID,
// whose body was the bare unit. A migrated run keeps those records, and this file reads them as batches of one.

// IsFormat1Unit reports whether the record is a unit in format 1.
func (r *Record) IsFormat1Unit() bool {
	action := r.role()
	return action == ActionPut || action == ActionAsk
}

// convertFormat1 gives a unit in format 1 the headers of a batch.
func (r *Record) convertFormat1() {
	r.Batch, r.Units = r.ID(), 1
	if r.role() == ActionAsk {
		r.Status = StatusAsked
	}
}

// Format1Effects returns the units that attempts at a unit, or at the seed, stored in format 1. A retry must
// repeat them, as if they had been flushed.
func (l *Log) Format1Effects(ctx context.Context, owner string) (effects []Effect, err error) {
	err = l.format1Children(ctx, owner, func(r *Record) error {
		e, err := l.format1Effect(ctx, r)
		effects = append(effects, e)
		return err
	})
	return effects, err
}

func (l *Log) format1Effect(ctx context.Context, r *Record) (Effect, error) {
	e := Effect{Action: r.role(), Kind: r.Kind}
	if e.Action == ActionAsk {
		_, err := hex.Decode(e.Key[:], []byte(r.Batch))
		return e, err
	}
	body, err := l.Body(ctx, r)
	e.Key = ContentKey(DescribeUnit(r.Kind, r.List, ActionPut, r.Number), body)
	return e, err
}

func (l *Log) format1Children(ctx context.Context, owner string, visit func(*Record) error) error {
	if !l.hasFormat1 {
		return nil
	}
	filter := UnitSubjectPrefix + "*." + owner + ".*.*.*"
	if owner != SeedID { // most units have no children, and Last finds that out far sooner than a scan
		if last, err := l.Last(ctx, filter); last == nil {
			return err
		}
	}
	return l.scan(ctx, filter, 0, withBodies, visit)
}

// Migrate upgrades a run in format 1 to the current format, and does nothing to any other run. Only the
// stream's metadata change. It must follow [Log.CheckProgram].
func (l *Log) Migrate(ctx context.Context) error {
	if l.format == currentFormat {
		return nil
	}
	return l.retry(ctx, func(ctx context.Context) error {
		return l.Conn.UpdateMetadata(ctx, streamName(l.Name), map[string]string{
			formatKey: strconv.Itoa(currentFormat), migratedKey: "from 1", specKey: l.toJSON(),
		})
	})
}
