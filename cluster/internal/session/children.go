package session

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/tarai/tarai/cluster/internal/codec"
	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/internal/shared/remote"
)

// A child is a unit that has been put or asked, and is not in the log yet.
type child struct {
	runlog.Route
	runlog.Unit
	key          runlog.Key // by which a retry recognises it; for an asked unit, also its ID
	asked        bool
	hasTimestamp bool // a handler put it, and it seems to contain the current time
}

func (c child) size() int { return runlog.UnitSize(c.Kind, c.Unit) }

func sizeOf(children []child) (bytes int) {
	for _, c := range children {
		bytes += c.size()
	}
	return bytes
}

func (c child) effect() runlog.Effect {
	e := runlog.Effect{Action: runlog.ActionPut, Kind: c.Kind, Key: c.key}
	if c.asked {
		e.Action = runlog.ActionAsk
	}
	return e
}

func (a *attempt) Put(_ context.Context, to remote.Address, unit any, priority int) error {
	body, err := codec.Encode(unit)
	if err != nil {
		return err
	}
	c := a.newChild(to, body, priority, false)
	if _, repeated := a.children.repeat(c.effect()); repeated {
		return nil
	}
	c.hasTimestamp = !a.isSeed() && hasTimestamp(unit)
	return a.children.add(c)
}

func (a *attempt) newChild(to remote.Address, body []byte, priority int, asked bool) child {
	c := child{
		Route: runlog.Route{Queue: a.session.log.Queue(to, priority), Kind: to.Kind},
		Unit:  runlog.Unit{Priority: priority, Body: body},
		asked: asked,
	}
	if to.Targeted {
		c.Target = strconv.Itoa(to.Worker)
	}
	if a.children.replay.format1 {
		body = codec.StripRepair(body)
	}
	if description := runlog.DescribeUnit(c.Kind, c.Target, c.effect().Action, priority); asked {
		c.key = a.children.nextID(description, body)
	} else {
		c.key = runlog.ContentKey(description, body)
	}
	return c
}

// maxBufferedBytes bounds the children that one attempt buffers.
const maxBufferedBytes = 32 << 20

var errHandlerReturned = errors.New("cluster: the handler that this context belongs to has returned")

// A childBuffer holds the children of an attempt until they are committed or flushed. flush.go decides when to
// flush. A handler may fork, so the buffer is safe for concurrent use.
type childBuffer struct {
	attempt *attempt

	flushing sync.Mutex // held during each flush; locked before mu

	mu       sync.Mutex
	buffered []child
	bytes    int
	schedule flushSchedule
	replay   replay
	idCounts map[runlog.Key]int // how many IDs nextID has derived from each content
	closed   error              // why no more children can be added
}

// nextID derives an ID from some content, the attempt's unit, and how often that content has occurred. Every
// attempt at the unit derives the same IDs, so a retry finds the answers to the units that were asked before.
func (b *childBuffer) nextID(description string, content []byte) runlog.Key {
	k := runlog.ContentKey(b.attempt.session.log.Nonce+" "+b.attempt.id+" "+description, content)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.idCounts == nil {
		b.idCounts = map[runlog.Key]int{}
	}
	b.idCounts[k]++
	id := sha256.Sum256(fmt.Append(k[:], b.idCounts[k]))
	return runlog.Key(id[:])
}

// repeat reports whether e repeats an effect that an earlier attempt flushed, in which case e must not be
// stored again. It returns the Blob of the earlier effect.
func (b *childBuffer) repeat(e runlog.Effect) (blobID string, repeated bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if blobID, repeated = b.replay.match(e); repeated && len(b.buffered) > 0 {
		b.schedule.lastActive = time.Now()
	}
	return blobID, repeated
}

// hasUnrepeated reports whether an earlier attempt flushed an effect with one of these actions that this attempt
// has yet to repeat.
func (b *childBuffer) hasUnrepeated(actions ...string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.replay.expects(actions...)
}

// add buffers a child that no earlier attempt flushed. It blocks only if the buffer is full.
func (b *childBuffer) add(c child) error {
	b.mu.Lock()
	if b.closed != nil {
		defer b.mu.Unlock()
		return b.closed
	}
	b.buffered, b.bytes = append(b.buffered, c), b.bytes+c.size()
	if c.asked && b.attempt.isRetry {
		b.replay.recordNewAsk(c, b.attempt.isSeed())
	}
	b.schedule.recordAdded(c, len(b.buffered) == 1)
	b.armTimer()
	full := b.bytes > maxBufferedBytes
	b.mu.Unlock()
	if full {
		return b.flush(allChildren)
	}
	return nil
}

func (b *childBuffer) isEmpty() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.buffered) == 0
}

// close waits for any flush that is in progress, and returns the children that are still buffered. It also
// returns the error of an earlier flush, if one failed.
func (b *childBuffer) close() ([]child, error) {
	b.flushing.Lock()
	defer b.flushing.Unlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	children, err := b.buffered, b.closed
	b.buffered, b.closed = nil, errHandlerReturned
	if b.schedule.timer != nil {
		b.schedule.timer.Stop()
	}
	return children, err
}
