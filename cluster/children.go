package cluster

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/tarai/tarai/internal/shared/remote"
)

// children holds the units that an attempt has put or asked, until it completes. If it dies first, it
// leaves nothing behind. Some must be released sooner, and a retry must then repeat those exactly.
type children struct {
	sync.Mutex
	earlier effectSet
	named   map[key]int     // how often each content has been given a name
	fresh   map[string]bool // the kinds of which it has asked a unit that no earlier attempt did
	asks    []key           // those units, if it is a resumed seed

	held   []child
	bytes  int
	hold   hold
	closed error // why no more can be added

	releasing sync.Mutex // is held while some are being written, and comes before the other lock
}

// maxHeld bounds the bytes of children that one attempt holds.
const maxHeld = 32 << 20

var errReturned = errors.New("cluster: the handler that this context belongs to has returned")

func sizeOf(children []child) (bytes int) {
	for _, c := range children {
		bytes += c.size()
	}
	return bytes
}

// describe returns all that tells units apart, besides their bodies.
func describe(kind, target, role string, priority int) string {
	return fmt.Sprintf("%q %s %s %d", kind, target, role, priority)
}

func contentKey(what string, content []byte) key {
	hash := sha256.New()
	hash.Write([]byte(what + "\n"))
	hash.Write(content)
	return key(hash.Sum(nil))
}

// nameFor returns the id of the next question with this content, which is the same in every attempt.
func (a *attempt) nameFor(what string, content []byte) key {
	k := contentKey(a.s.Nonce+" "+a.id+" "+what, content)
	c := &a.children
	c.Lock()
	defer c.Unlock()
	if c.named == nil {
		c.named = map[key]int{}
	}
	c.named[k]++
	id := sha256.Sum256(fmt.Append(k[:], c.named[k]))
	return key(id[:])
}

// child returns a unit with its route and its key.
func (a *attempt) child(to remote.Address, body []byte, priority int, asked bool) child {
	s := a.s
	kind := s.kindNamed(to.Kind)
	c := child{route: route{lane: s.laneOf(kind, bandOf(priority)), kind: to.Kind}, unit: unit{Priority: priority, Body: body}, asked: asked}
	if to.Targeted {
		c.lane, c.target = workerLane(to.Worker), strconv.Itoa(to.Worker)
	}
	if kind < 0 || s.Kinds[kind].Limit == 0 || to.Worker < 0 {
		c.lane = strandedLane
	}
	if a.children.earlier.format1 {
		body = plainEncoding(body)
	}
	if what := describe(c.kind, c.target, c.effect().Role, priority); asked {
		c.key = a.nameFor(what, body)
	} else {
		c.key = contentKey(what, body)
	}
	return c
}

func (c child) effect() effect {
	e := effect{Role: putRole, Kind: c.kind, Key: c.key}
	if c.asked {
		e.Role = askedRole
	}
	return e
}

func (a *attempt) Put(_ context.Context, to remote.Address, unit any, priority int) error {
	body, err := encode(unit)
	if err != nil {
		return err
	}
	c := a.child(to, body, priority, false)
	if _, repeated := a.children.repeat(c.effect()); repeated {
		return nil
	}
	c.stamped = !a.isSeed() && isStamped(unit)
	return a.addChild(c)
}

// repeat reports whether an earlier attempt released e, and returns that effect's blob.
func (c *children) repeat(e effect) (blob string, repeated bool) {
	c.Lock()
	defer c.Unlock()
	if blob, repeated = c.earlier.repeat(e); repeated && len(c.held) > 0 {
		c.hold.latest = time.Now()
	}
	return blob, repeated
}

// addChild holds a child that no earlier attempt released. It waits only if too many are held.
func (a *attempt) addChild(added child) error {
	c := &a.children
	c.Lock()
	if c.closed != nil {
		defer c.Unlock()
		return c.closed
	}
	c.held, c.bytes = append(c.held, added), c.bytes+added.size()
	if added.asked && a.retried {
		if c.fresh == nil {
			c.fresh = map[string]bool{}
		}
		if c.fresh[added.kind] = true; a.isSeed() {
			c.asks = append(c.asks, added.key)
		}
	}
	a.extendHold(added)
	full := c.bytes > maxHeld
	c.Unlock()
	if full {
		return a.release(everyChild)
	}
	return nil
}

// awaitsRepeats reports whether an earlier attempt released something with one of these roles that this one has not.
func (c *children) awaitsRepeats(roles ...string) bool {
	c.Lock()
	defer c.Unlock()
	return c.earlier.has(roles...)
}

func (c *children) holdsAny() bool {
	c.Lock()
	defer c.Unlock()
	return len(c.held) > 0
}

// close returns the children that are still held, once no others are being written, and any failure to write those.
func (c *children) close() ([]child, error) {
	c.releasing.Lock()
	defer c.releasing.Unlock()
	c.Lock()
	defer c.Unlock()
	held, err := c.held, c.closed
	if c.held, c.closed = nil, errReturned; c.hold.timer != nil {
		c.hold.timer.Stop()
	}
	return held, err
}
