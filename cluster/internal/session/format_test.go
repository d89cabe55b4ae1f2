package session

import (
	"encoding/hex"
	"encoding/json"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/cluster/internal/codec"
	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/internal/shared/remote"
)

// These values are stored, or sent to other processes. The expected encodings come from the release that
// introduced format 2, so a failure means that old and new processes cannot share a run.
func TestEncodingsAreThoseOfFormat2(t *testing.T) {
	put := runlog.Effect{
		Action: runlog.ActionPut, Kind: "k", Blob: "b", Key: runlog.ContentKey(runlog.DescribeUnit("k", "1", runlog.ActionPut, 2), []byte{3}),
	}
	for _, c := range []struct {
		value any
		want  string
	}{
		{heartbeat{
			Process: "p", Numbers: []int{1}, Latest: 2, Counts: map[string]remote.Counts{"k": {Running: 3, Waiting: 4}},
			Waits: map[string][]string{"o/0": {"u"}}, Serial: 5, Page: 6, Pages: 7,
		}, "a864506167650665506167657307655761697473a1636f2f3081617566436f756e7473a1616ba564446f6e650066517565756564006744726f70" +
			"706564006752756e6e696e67036757616974696e6704664c6174657374026653657269616c05674e756d6265727381016750726f636573736170"},
		{targetNotice{Workers: []int{1, 2}, Dead: []int{2}, Whole: true}, "a3644465616481026557686f6c65f567576f726b657273820102"},
		{remoteError{"e", []int{slices.Index(sentinels, ErrSetAside)}}, "a2645465787461656557726170738103"},
		{remotePanic{"v", "s"}, "a265537461636b61736556616c75656176"},
		{runlog.Step{
			Units: []runlog.Unit{{Priority: 1, Body: []byte{2}, Flushed: []runlog.Effect{put}}}, Closed: []int{3},
			Outbox: []runlog.OutboxRecord{{Subject: "s", Header: nats.Header{"h": {"v"}}, Body: []byte{4}}},
			Frees:  []string{"f"}, FlushedBy: 5,
		}, "86818301410281846170616b504d82274c7f2513e68388cbead63ea8e56162810381836173a16168816176410481616605f6"},
	} {
		assert.Equal(t, c.want, hex.EncodeToString(codec.MustEncodePlain(c.value)), "%T", c.value)
	}

	spec, err := runlog.NewSpec(remote.Program{
		Kinds:  []remote.Kind{{Name: "k", Limit: -1, Unit: reflect.TypeFor[map[string][2]*time.Time]()}},
		Result: reflect.TypeFor[struct{ A []int }](),
	}, time.Second, 5)
	require.NoError(t, err)
	spec.Nonce = "n"
	text, err := json.Marshal(spec)
	require.NoError(t, err)
	assert.Equal(t, `{"Nonce":"n","Lease":1000000000,"Tries":5,"Kinds":[{"Name":"k","Limit":-1,"Types":"95c35f15"}],"Result":"d4d2d824"}`, string(text))
}
