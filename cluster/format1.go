package cluster

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"strconv"
)

// In format 1 each unit had a record of its own, unit.LANE.OWNER.ROLE.KIND.ID, whose body was the
// bare unit. A resumed run keeps those records, and this file reads them as parcels of one.

func (r *record) isFormat1Unit() bool {
	role := r.token(roleToken)
	return role == putRole || role == askedRole
}

// upgrade gives a unit of format 1 the headers of a parcel.
func (r *record) upgrade() {
	if r.parcel, r.units = r.id(), 1; r.token(roleToken) == askedRole {
		r.status = statusAsked
	}
}

// format1Effect returns what a retry must do to repeat such a unit.
func (l *runLog) format1Effect(ctx context.Context, r *record) (effect, error) {
	e := effect{Role: r.token(roleToken), Kind: r.kind}
	if e.Role == askedRole {
		_, err := hex.Decode(e.Key[:], []byte(r.parcel))
		return e, err
	}
	body, err := l.load(ctx, r)
	e.Key = contentKey(describe(r.kind, r.list, putRole, r.number), body)
	return e, err
}

// format1Children visits the units that attempts at a unit, or the seed, stored in format 1.
func (l *runLog) format1Children(ctx context.Context, owner string, visit func(*record) error) error {
	if !l.hasFormat1 {
		return nil
	}
	filter := "unit.*." + owner + ".*.*.*"
	if owner != seedID { // most units have none, which this finds out far sooner than a scan
		if last, err := l.last(ctx, filter); last == nil {
			return err
		}
	}
	return l.scan(ctx, filter, 0, withBodies, visit)
}

// recallFormat1 has the attempt repeat those units.
func (a *attempt) recallFormat1(ctx context.Context) error {
	return a.s.format1Children(ctx, a.id, func(r *record) error {
		e, err := a.s.format1Effect(ctx, r)
		a.children.earlier.add(e)
		a.retried, a.children.earlier.format1 = true, true
		return err
	})
}

const migratedKey = "tarai.run.migrated"

// migrate raises a run of format 1 to the present one.
func (l *runLog) migrate(ctx context.Context) error {
	return l.retry(ctx, func(ctx context.Context) error {
		return l.c.raiseFormat(ctx, streamName(l.name), map[string]string{
			formatKey: strconv.Itoa(runFormat), migratedKey: "from 1", charterKey: string(must(json.Marshal(l.charter))),
		})
	})
}
