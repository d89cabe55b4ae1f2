package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// unrepeated describes what earlier attempts released and this one, whose handler has returned, has not
// repeated. It calls this one who, and is empty if they agree.
//
// Which questions a handler asks may depend on how soon others are answered, so a retry may ask fewer. Those
// that it leaves out are aborted. But if it asks a new one of the same kind, that may be the same work twice.
func (a *attempt) unrepeated(ctx context.Context, who string) (string, error) {
	c := &a.children
	c.Lock()
	left := c.earlier.snapshot()
	c.Unlock()
	var differences []string
	var unwanted []key
	for group, counts := range left {
		n := 0
		for k, count := range counts {
			if group.role != askedRole {
				n += count
			} else if aborted, err := a.s.last(ctx, abortSubject(k.String())); err != nil {
				return "", err
			} else if aborted == nil {
				n, unwanted = n+1, append(unwanted, k)
			}
		}
		switch {
		case n == 0:
		case group.role == putRole:
			differences = append(differences, fmt.Sprintf("%d units that %s does not put, of the kind %q", n, who, group.kind))
		case group.role == askedRole && c.fresh[group.kind]:
			differences = append(differences, fmt.Sprintf("%d units that %s does not ask, of the kind %q", n, who, group.kind))
		case group.role == updatedRole:
			differences = append(differences, fmt.Sprintf("%d updates of blobs that %s does not make", n, who))
		}
	}
	if len(differences) > 0 {
		slices.Sort(differences)
		return strings.Join(differences, ", and "), nil
	}
	for _, k := range unwanted {
		if err := a.s.abortUnit(ctx, k.String(), false); err != nil {
			return "", err
		}
	}
	return "", nil
}

func (a *attempt) errUnrepeated(differences string) error {
	return fmt.Errorf("cluster: a unit of the kind %q lost its worker after it had released %s: "+
		"what a handler does before it waits or pauses must be the same each time, with no clock or random numbers in it",
		a.delivery.record.kind, differences)
}

// checkSeed refuses a resumed seed that has not repeated the earlier ones. The run stays, for one that does.
func (s *session) checkSeed(ctx context.Context) error {
	differences, err := s.seed.unrepeated(ctx, "this seed")
	if err != nil || differences == "" {
		return err
	}
	s.spare.Store(true)
	_, _ = s.seed.children.close()
	for _, k := range s.seed.children.asks { // the right seed need not repeat what has been aborted
		if _, err := s.addOnce(ctx, record{subject: abortSubject(k.String())}); err != nil {
			return err
		}
	}
	return fmt.Errorf("cluster: the unfinished run %q was begun with %s: give it the same input, or use another name", s.name, differences)
}
