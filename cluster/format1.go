package cluster

import (
	"context"
	"encoding/hex"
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

// migrate raises a run of format 1 to the present one.
func (l *runLog) migrate(ctx context.Context) error {
	if err := l.ensureSweep(ctx); err != nil { // for its large bodies
		return err
	}
	return l.retry(ctx, func(ctx context.Context) error {
		return l.c.raiseFormat(ctx, streamName(l.name), map[string]string{formatKey: strconv.Itoa(runFormat)})
	})
}
