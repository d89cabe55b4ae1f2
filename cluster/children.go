package cluster

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"sync"

	"github.com/tarai/tarai/internal/remote"
)

// children keeps a unit's from being counted twice, however often it is tried.
//
// A child's id comes from its parent's and its own content, so a retry that puts the same
// units, in any order, finds them in the log. A retry may also put other ones, say with the
// time in them. So while some that earlier attempts put are still unmatched, as many new ones
// of their kind are held back. If those are never matched, they stand for these.
type children struct {
	sync.Mutex
	made      map[[16]byte]int // how often each content has been named
	loaded    bool
	unmatched map[string]string   // kinds, by id
	spare     map[string]int      // how many of those each kind has
	held      map[string][]record // by kind, and no more than that
	unasked   map[string]string   // of a seed: what earlier ones asked, and it has not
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
	if err = cmp.Or(err, a.checkLatest()); err != nil {
		return err
	}
	due, err := a.match(a.child(to, body, priority, false))
	for i := 0; i < len(due) && err == nil; i++ {
		_, err = a.s.publish(due[i])
	}
	return err
}

// childFilter matches the units that any attempt at parent has put, or has asked.
func childFilter(parent, role string) string { return "unit.*." + parent + "." + role + ".>" }

// childrenOf returns the kinds of those units, by id.
func (l *runLog) childrenOf(ctx context.Context, parent, role string) (map[string]string, error) {
	state, err := l.state(ctx, childFilter(parent, role))
	kinds := map[string]string{}
	for subject := range state.Subjects {
		kinds[(&record{subject: subject}).id()] = kindToken(subject)
	}
	return kinds, err
}

func (a *attempt) loadChildren(ctx context.Context) (err error) {
	c := &a.children
	c.unmatched, err = a.s.childrenOf(ctx, a.id, putRole)
	c.loaded, c.spare, c.held = err == nil, map[string]int{}, map[string][]record{}
	for _, kind := range c.unmatched {
		c.spare[kind]++
	}
	return err
}

// match returns the units that are due to be published, now that r has been put.
func (a *attempt) match(r record) (due []record, err error) {
	c := &a.children
	c.Lock()
	defer c.Unlock()
	// A server that is killed may forget a delivery, so only the log can say that this is the first attempt.
	if !c.loaded {
		first := r
		first.unless = childFilter(a.id, putRole)
		if c.loaded, err = a.s.publish(first); c.loaded || err != nil {
			return nil, err
		}
		if err := a.loadChildren(a.s.ctx); !a.s.ok(err) {
			return nil, err
		}
	}
	if len(c.unmatched) == 0 {
		return []record{r}, nil
	}
	kind := kindToken(r.subject)
	if _, ok := c.unmatched[r.id()]; ok {
		delete(c.unmatched, r.id())
		c.spare[kind]--
	} else {
		c.held[kind] = append(c.held[kind], r)
	}
	if a.kind < 0 && len(c.unmatched) > 0 {
		return nil, nil // a seed that may yet be refused adds nothing
	}
	for kind, held := range c.held {
		keep := min(len(held), c.spare[kind])
		due, c.held[kind] = append(due, held[keep:]...), held[:keep:keep]
	}
	return due, nil
}

func (c *children) askedAgain(id string) {
	c.Lock()
	defer c.Unlock()
	delete(c.unasked, id)
}

// unrepeated returns how many of the earlier seeds' units this one has not put, and not asked.
func (c *children) unrepeated() (put, asked int) {
	c.Lock()
	defer c.Unlock()
	return len(c.unmatched), len(c.unasked)
}
