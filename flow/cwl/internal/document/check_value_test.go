package document

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/flow/cwl/internal/value"
)

func typeWritten(t *testing.T, text string) *Type {
	t.Helper()
	return files{"main.cwl": toolWith("\n    type: " + text)}.mustLoad(t).Process.Inputs[0].Type
}

const samplesType = "['null', {type: array, items: {type: record, fields: {reads: File, depth: int?}}}]"

func TestCheck(t *testing.T) {
	file := value.Object{"class": "File"}
	for _, c := range []struct {
		typ       string
		good, bad any
		want      string
	}{
		{"int", int64(-1 << 31), int64(1 << 31), "it must be int, but it is 2147483648, which needs the type long"},
		{"long", int64(1 << 31), 2.0, "it must be long, but it is 2.0"},
		{"float", int64(1), "1", `it must be float, but it is "1"`},
		{"string?", nil, true, "it must be string?, but it is true; put it in quotes"},
		{"boolean", false, []any{}, "it must be boolean, but it is a list"},
		{"Any", false, nil, "it must be Any, but it is null"},
		{"File", file, "a", `it must be File, but it is "a"; write {class: File, path: ...}`},
		{"Directory", value.Object{"class": "Directory"}, file, "it must be Directory, but it is a File"},
		{"{type: enum, symbols: [a, b]}", "b", "c", `it must be one of a, b, but it is "c"`},
		{"{type: record}", value.Object{"extra": true}, file, "it must be record, but it is a File"},
		{
			samplesType, []any{value.Object{"reads": file}}, []any{value.Object{"reads": file}, value.Object{}},
			"its part [1].reads must be File, but it is null",
		},
	} {
		typ := typeWritten(t, c.typ)
		assert.NoError(t, typ.Check(c.good), c.typ)
		assert.EqualError(t, typ.Check(c.bad), c.want)
	}
}

func TestFor(t *testing.T) {
	union := typeWritten(t, "[int, long, 'string[]']")
	assert.Equal(t, Int, union.For(int64(1)).Kind)
	assert.Equal(t, Long, union.For(int64(1<<40)).Kind)
	assert.Equal(t, Array, union.For([]any{"a"}).Kind)
	assert.Nil(t, union.For([]any{true}))
	assert.Same(t, union.Alternatives[0], union.Alternatives[0].For("unchecked"))
}

func TestCheckAndForDoNotAllocate(t *testing.T) {
	typ := typeWritten(t, samplesType)
	var v any = []any{value.Object{"reads": value.Object{"class": "File"}, "depth": int64(30)}}
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		if typ.Check(v) != nil || typ.For(v) == nil {
			t.Fail()
		}
	}))
}
