package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tarai/tarai/internal/remote"
)

// children keeps a unit's from being counted twice, however often it is tried.
//
// A child's id comes from its parent's and its own content, so a retry that puts the same
// units, in any order, finds them in the log. A retry may also put other ones, say with the
// time in them. So while some that earlier attempts put are still unmatched, new ones are held
// back. If those are never matched, each stands for one of the new, of its kind.
type children struct {
	sync.Mutex
	made      map[[16]byte]int // how often each content has been named
	loaded    bool
	unmatched map[string]string // kinds, by id
	held      []record
}

const putRole, askedRole = "p", "a"

// nameFor returns the id of the next child or blob with this content.
func (a *attempt) nameFor(what string, content []byte) string {
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%s %s %s\n", a.s.Nonce, a.id, what)
	hash.Write(content)
	key := [16]byte(hash.Sum(nil))

	c := &a.children
	c.Lock()
	defer c.Unlock()
	if c.made == nil {
		c.made = map[[16]byte]int{}
	}
	c.made[key]++
	id := sha256.Sum256(fmt.Append(key[:], c.made[key]))
	return hex.EncodeToString(id[:16])
}

// child returns the record of a unit.
func (a *attempt) child(to remote.Address, body []byte, priority int, asked bool) record {
	s := a.s
	kind := s.kindNamed(to.Kind)
	role, lane := putRole, s.laneOf(kind, bandOf(priority))
	if asked {
		role = askedRole
	}
	r := record{kind: to.Kind, number: priority, body: body}
	if to.Targeted {
		lane, r.list = workerLane(to.Worker), fmt.Sprint(to.Worker)
	}
	if kind < 0 || s.Kinds[kind].Limit == 0 || to.Worker < 0 {
		lane = strandedLane
	}
	id := a.nameFor(fmt.Sprintf("%q %s %s %d", to.Kind, r.list, role, priority), body)
	r.subject = strings.Join([]string{"unit", lane, a.id, role, fmt.Sprint(kind), id}, ".")
	return r
}

func kindToken(subject string) string {
	parts := strings.Split(subject, ".")
	return parts[len(parts)-2]
}

// publish stores a unit, and reports whether it is new.
func (s *session) publish(r record) (bool, error) {
	added, err := s.addOnce(s.ctx, r)
	if !s.ok(err) {
		return false, err
	}
	if number, ok := r.target(); ok && number >= 0 {
		s.callWorker(number)
	}
	return added, nil
}

func (a *attempt) Put(_ context.Context, to remote.Address, unit any, priority int) error {
	body, err := encode(unit)
	if err != nil {
		return err
	}
	due, err := a.match(a.child(to, body, priority, false))
	for i := 0; i < len(due) && err == nil; i++ {
		_, err = a.s.publish(due[i])
	}
	return err
}

// putFilter matches the units that any attempt at this one has put.
func (a *attempt) putFilter() string { return "unit.*." + a.id + "." + putRole + ".>" }

// match returns the units that are due to be published, now that r has been put.
func (a *attempt) match(r record) (due []record, err error) {
	c := &a.children
	c.Lock()
	defer c.Unlock()
	// A server that is killed may forget a delivery, so only the log can say that this is the first attempt.
	if !c.loaded {
		first := r
		first.unless = a.putFilter()
		if c.loaded, err = a.s.publish(first); c.loaded || err != nil {
			return nil, err
		}
		if err := a.loadChildren(); err != nil {
			return nil, err
		}
	}
	if _, ok := c.unmatched[r.id()]; ok {
		delete(c.unmatched, r.id())
	} else {
		c.held = append(c.held, r)
	}
	if len(c.unmatched) == 0 {
		due, c.held = c.held, nil
	}
	return due, nil
}

func (a *attempt) loadChildren() error {
	c := &a.children
	state, err := a.s.state(a.s.ctx, a.putFilter())
	if !a.s.ok(err) {
		return err
	}
	c.loaded, c.unmatched = true, map[string]string{}
	for subject := range state.Subjects {
		c.unmatched[(&record{subject: subject}).id()] = kindToken(subject)
	}
	return nil
}

// settleChildren publishes the units that were held back and stand for no earlier one.
func (a *attempt) settleChildren() (err error) {
	c := &a.children
	c.Lock()
	defer c.Unlock()
	if a.kind < 0 && a.retried {
		if !c.loaded {
			err = a.loadChildren()
		}
		if len(c.unmatched) > 0 {
			a.s.spare.Store(true)
			return fmt.Errorf("cluster: the unfinished run %q was begun with %d units that this seed does not put: give it the same input, or use another name", a.s.name, len(c.unmatched))
		}
	}
	spare := map[string]int{}
	for _, kind := range c.unmatched {
		spare[kind]++
	}
	due := slices.DeleteFunc(c.held, func(r record) bool {
		spare[kindToken(r.subject)]--
		return spare[kindToken(r.subject)] >= 0
	})
	c.held, c.unmatched = nil, nil
	for i := 0; i < len(due) && err == nil; i++ {
		_, err = a.s.publish(due[i])
	}
	return err
}
