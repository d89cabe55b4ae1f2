package codec

import (
	"encoding/hex"
	"math"
	"math/big"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type (
	Left       struct{ X int }
	Right      struct{ X int }
	OnLeft     struct{ Left }
	EmbedsTime struct{ time.Time }
	Dated      struct {
		time.Time
		N int
	}
	Endless struct {
		*Endless
		N int
	}
	Sparse struct {
		N int `json:",omitempty"`
	}
	Checked   struct{ N int }
	writeOnly []byte
	readOnly  []byte
	// A toggle that is on has an empty encoding.
	toggle struct{ On bool }
	// A price's IsZero method ignores its currency.
	price struct {
		Cents    int
		Currency string
	}
)

func (w writeOnly) MarshalBinary() ([]byte, error) { return append([]byte{1}, w...), nil }
func (r *readOnly) UnmarshalBinary(b []byte) error { *r = readOnly(string(b[1:])); return nil }
func (p price) IsZero() bool                       { return p.Cents == 0 }

func (*Checked) UnmarshalCBOR([]byte) error      { return nil }
func (t *toggle) UnmarshalBinary(b []byte) error { t.On = len(b) == 0; return nil }
func (t toggle) MarshalBinary() ([]byte, error) {
	return map[bool][]byte{false: {0}}[t.On], nil
}

func TestTypesThatWouldLoseAFieldAreRejected(t *testing.T) {
	for _, c := range []struct {
		value any
		want  string
	}{
		{struct {
			Left
			Right
		}{}, "Left.X or Right.X"},
		{struct {
			*Left
			X string
		}{}, "Left.X or X"},
		{map[string][]struct {
			OnLeft
			Left
		}{}, "OnLeft.Left.X or Left.X"},
		{struct {
			A int `json:"B"`
			B int
		}{}, "A or B"},
		{struct {
			A int `cbor:"1,keyasint"`
			B int `cbor:"01,keyasint"`
		}{}, "A or B"},
		{struct {
			A int `json:"-"`
		}{}, "remove its `json:\"-\"`"},
		{struct {
			Left `json:"-"`
		}{}, "field Left"},
		{struct{ *big.Int }{}, "field Int"},
		{struct {
			time.Time
			url.URL
		}{}, "field Time"},
		{struct{ Dated }{}, "its embedded Time alone"},
		{struct{ *time.Time }{}, "embedded pointer Time"},
		{struct{ *url.URL }{}, "embedded pointer URL"},
		{struct {
			Checked
			M int
		}{}, "field Checked"},
		{Endless{}, "field Endless"},
		{writeOnly{}, "no UnmarshalBinary"},
		{readOnly{}, "no MarshalBinary"},
	} {
		assert.ErrorContains(t, CheckType(reflect.TypeOf(c.value)), c.want)
	}
}

// sameTimes compares everything that is observable about two times, including their zones' rules for other
// seasons.
var sameTimes = cmp.Comparer(func(a, b time.Time) bool {
	return a.Equal(b) && a.String() == b.String() && a.Location().String() == b.Location().String() &&
		a.AddDate(0, 6, 0).String() == b.AddDate(0, 6, 0).String()
})

func inZone(name string, year int) time.Time {
	return time.Date(year, time.January, 2, 3, 4, 5, 6, must(time.LoadLocation(name)))
}

func TestValuesSurviveARoundTrip(t *testing.T) {
	paris, berlin, london := inZone("Europe/Paris", 2024), inZone("Europe/Berlin", 2024), inZone("Europe/London", 2024)
	type link struct {
		Next *link
		At   time.Time
	}
	deep := &link{At: paris}
	for range maxNesting/2 - 2 {
		deep = &link{Next: deep}
	}
	for name, v := range map[string]any{
		"a named zone":           paris,
		"zones of one offset":    []time.Time{paris, berlin, paris.UTC(), london},
		"an offset with seconds": inZone("America/New_York", 1850),
		"fixed zones":            [3]time.Time{paris.In(time.FixedZone("CET", 3600)), paris.In(time.FixedZone("", -90)), inZone("Etc/GMT+5", 2024)},
		"the zero time, zoned":   time.Time{}.In(paris.Location()),
		"times in maps":          map[string]map[int]*time.Time{"a": {1: &paris, 2: &berlin, 3: nil}, "b": nil},
		"a time as a key":        map[time.Time]time.Time{must(must(zonedTimeOf(paris)).restore()): london},
		"an embedded time":       struct{ EmbedsTime }{EmbedsTime{paris}},
		"pointers to nothing": struct {
			A *time.Time
			B *[]int
			C **int
			D *map[int]int
		}{new(time.Time), new([]int), new(*int), new(map[int]int)},
		"an embedded pointer": struct{ *Sparse }{new(Sparse)},
		"omitted fields": struct {
			A []int       `json:",omitempty"`
			B map[int]int `json:",omitempty"`
			C price       `json:",omitzero"`
			D *time.Time  `json:",omitzero"`
			E toggle      `json:",omitempty"`
		}{[]int{}, map[int]int{}, price{0, "EUR"}, new(time.Time), toggle{true}},
		"a renamed field": struct {
			Left
			Right `cbor:"right"`
			Dash  int `json:"-" cbor:"dash"`
		}{Left{1}, Right{2}, 3},
		"opaque values": struct {
			N    *big.Int
			Addr *netip.Addr
		}{new(big.Int).Lsh(big.NewInt(1), 100), new(netip.Addr)},
		"deep": deep,
	} {
		require.NoError(t, CheckType(reflect.TypeOf(v)), name)
		data, err := Encode(v)
		require.NoError(t, err, name)
		got := reflect.New(reflect.TypeOf(v))
		require.NoError(t, Decode(data, got.Interface()), name)
		if name == "deep" || name == "opaque values" {
			assert.Equal(t, data, must(Encode(got.Elem().Interface())), name)
		} else {
			assert.Empty(t, cmp.Diff(v, got.Elem().Interface(), sameTimes), name)
		}
		assert.Equal(t, must(encoder.Marshal(v)), StripRepair(data), name)
	}
}

func TestAnOmittedZeroKeepsItsSign(t *testing.T) {
	var got, sent struct {
		X float64 `json:",omitempty"`
	}
	sent.X = math.Copysign(0, -1)
	require.NoError(t, Decode(must(Encode(sent)), &got))
	assert.True(t, math.Signbit(got.X))
}

func TestProgramsMayDifferInExcludedFields(t *testing.T) {
	sent := struct{ At time.Time }{inZone("Europe/Paris", 2024)}
	var got struct {
		Seen time.Time `cbor:"-"`
		At   time.Time
	}
	require.NoError(t, Decode(must(Encode(sent)), &got))
	assert.Empty(t, cmp.Diff([]time.Time{{}, sent.At}, []time.Time{got.Seen, got.At}, sameTimes))
}

func TestValuesThatWouldChangeAreRejected(t *testing.T) {
	_, err := Encode(map[time.Time]int{inZone("Europe/Paris", 2024): 1, inZone("Europe/Berlin", 2024): 2})
	require.ErrorContains(t, err, "two keys")

	type key struct {
		A int
		B int `cbor:"-"`
	}
	_, err = Encode(map[key]int{{1, 1}: 1, {1, 2}: 2})
	require.ErrorContains(t, err, "two keys")

	type node struct{ Edges map[*node]bool }
	loop := new(node)
	loop.Edges = map[*node]bool{loop: true}
	_, err = Encode(loop)
	require.ErrorContains(t, err, "has a cycle")

	_, err = (&zonedTime{Zone: "Mars/Olympus"}).restore()
	require.ErrorContains(t, err, "Mars/Olympus")
	require.ErrorIs(t, Decode(must(Encode(inZone("Europe/Paris", 2024))), new(string)), errWrongType)
}

// The test starts itself as a sender in another local zone.
func TestLocalTimeKeepsTheSendersZone(t *testing.T) {
	const variable = "TARAI_TEST_SEND_LOCAL_TIME"
	if os.Getenv(variable) != "" {
		local := time.Date(2024, time.January, 2, 3, 4, 5, 6, time.Local)
		var back time.Time
		require.NoError(t, Decode(must(Encode(local)), &back))
		require.Same(t, time.Local, back.Location())
		_, err := os.Stdout.WriteString(hex.EncodeToString(must(Encode(local))) + "\n")
		require.NoError(t, err)
		return
	}
	if runtime.GOOS == "windows" {
		t.Skip("TZ is ignored")
	}
	sender := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^"+t.Name()+"$")
	sender.Env = append(os.Environ(), variable+"=1", "TZ=Australia/Lord_Howe")
	out, err := sender.Output()
	require.NoError(t, err, string(out))
	var got time.Time
	require.NoError(t, Decode(must(hex.DecodeString(strings.Fields(string(out))[0])), &got))
	assert.Empty(t, cmp.Diff(inZone("Australia/Lord_Howe", 2024), got, sameTimes))
}

// The expected bytes and fingerprint come from the release that wrote format 1.
func TestFormat1ValuesAreUnchanged(t *testing.T) {
	type job struct {
		Left
		At    time.Time
		Names []string `json:"names,omitempty"`
		Cache *int     `cbor:"-"`
	}
	v := job{Left: Left{7}, At: inZone("UTC", 2024), Names: []string{"a"}}
	assert.Equal(t, "a3615807624174781e323032342d30312d30325430333a30343a30352e3030303030303030365a656e616d6573816161", hex.EncodeToString(must(Encode(v))))
	assert.Equal(t, "c289c5db", Format1Fingerprint(reflect.TypeOf(v)))
}

func BenchmarkCodec(b *testing.B) {
	type point struct {
		ID   int
		Name string
		At   time.Time
		Xs   []float64
	}
	v := make([]point, 100)
	for i := range v {
		v[i] = point{i, "name", time.Unix(int64(i), 0).UTC(), make([]float64, 8)}
	}
	for b.Loop() {
		require.NoError(b, Decode(must(Encode(v)), new([]point)))
	}
}
