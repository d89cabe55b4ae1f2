package cluster

import (
	"crypto/rand"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/pool"
)

func TestAnyNumberOfWaitsAreStuckOnceAllTheirPagesAreHeard(t *testing.T) {
	const askers = 12_000
	s := &session{runLog: new(runLog)}
	s.Lease, s.Kinds = time.Hour, []charterKind{{Name: "asker", Limit: -1}}
	l := newLedger(s)
	l.read, l.seeded = 1, 1
	b := beat{Process: "far", Waits: map[string][]string{}}
	l.open["greedy"] = &openParcel{units: 1, kind: "asker"}
	for range askers {
		asker, question := rand.Text(), rand.Text()
		l.open[asker], l.open[question] = &openParcel{units: 1, kind: "asker"}, &openParcel{units: 1, kind: "nobody's"}
		b.Waits[asker], b.Waits["greedy"] = []string{question}, append(b.Waits["greedy"], question)
	}
	hear := func(pages []beat) (*pool.StuckError, bool) {
		for _, page := range pages {
			data := must(encoder.Marshal(page))
			require.Less(t, len(data), 128<<10)
			l.hear(&nats.Msg{Data: data})
		}
		ending, over := l.verdict(beat{})
		stuck, _ := ending.Err.(*pool.StuckError) //nolint:errorlint // it is not wrapped
		return stuck, over
	}

	pages, next := b.pages(128<<10), b.pages(128<<10)
	for name, heard := range map[string][]beat{
		"one is lost": slices.Concat(pages[:2], pages[3:]), "the last is late": pages[:len(pages)-1], "of two beats": slices.Concat(pages[:2], next[2:]),
	} {
		_, over := hear(heard)
		assert.False(t, over, name)
	}
	stuck, over := hear(pages)
	require.True(t, over)
	assert.EqualValues(t, askers+1, stuck.Waiting)
	assert.Equal(t, []pool.Left{{Kind: "nobody's", Worker: -1, Units: askers, Reason: "it has no handler"}}, stuck.Left)
}
