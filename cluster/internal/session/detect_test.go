package session

import (
	"crypto/rand"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/cluster/internal/codec"
	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/internal/shared/remote"
	"github.com/tarai/tarai/pool"
)

func TestARunIsStuckOnlyOnceEveryPageOfAHeartbeatHasArrived(t *testing.T) {
	const parents, pageSize = 3000, 32 << 10
	tr := newTracker(&runlog.Log{Spec: runlog.Spec{Lease: time.Hour, Kinds: []runlog.KindSpec{{Name: "parent", Limit: -1}}}}, nil)
	tr.read, tr.seedEnd = 1, 1
	h := heartbeat{Process: "other", Waits: map[string][]string{}}
	tr.open["waits for all"] = &openBatch{units: 1, kind: "parent"}
	for range parents {
		parent, asked := rand.Text(), rand.Text()
		tr.open[parent], tr.open[asked] = &openBatch{units: 1, kind: "parent"}, &openBatch{units: 1, kind: "unhandled"}
		h.Waits[parent], h.Waits["waits for all"] = []string{asked}, append(h.Waits["waits for all"], asked)
	}
	receive := func(pages []heartbeat) (remote.Ending, bool) {
		for _, page := range pages {
			data := codec.MustEncodePlain(page)
			require.Less(t, len(data), pageSize)
			tr.onHeartbeat(&nats.Msg{Data: data})
		}
		return tr.detectEnd(heartbeat{})
	}

	pages, next := h.paginate(pageSize), h.paginate(pageSize)
	for name, received := range map[string][]heartbeat{
		"one is lost":         slices.Concat(pages[:2], pages[3:]),
		"the last is late":    pages[:len(pages)-1],
		"from two heartbeats": slices.Concat(pages[:2], next[2:]),
	} {
		_, over := receive(received)
		assert.False(t, over, name)
	}
	ending, over := receive(pages)
	require.True(t, over)
	assert.Equal(t, &pool.StuckError{
		Waiting: parents + 1, Left: []pool.Left{{Kind: "unhandled", Worker: -1, Units: parents, Reason: "it has no handler"}},
	}, ending.Err)
}
