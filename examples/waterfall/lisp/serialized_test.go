package lisp_test

import (
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// serialized is what ACL2 writes for a list with an atom of each kind.
const serialized = "#Z\xac\x12\x0b\xc9\x18\x04\x02\x01\x80\x80\xc0\x98\xd6\xc5\xd7\xe3\xeb\x0a\x00\x01\x01\x02\x03\x01" +
	"\x00\x01\x01\x00\x02\x01\x01a\x01\x02b\x03\x0eKEYWORD\x01\x02C\x16COMMON-LISP\x01\x06CAR\x08ACL2\x01\x06FOO" +
	"\x0c\x06\x02\x1a\x00\x02\x0e\x18\x0f\x16\x10\x14\x11\x12\x12\x10\x13\x0e\x14\x0c\x15\x08\x16\x0a\x17\x00" +
	"\xac\x12\x0b\xc9"

func TestReadSerialized(t *testing.T) {
	objects := lisp.SplitSerialized("\n" + serialized + "\n" + serialized + "\n")
	require.Len(t, objects, 2)
	v, err := lisp.ReadSerialized(objects[1])
	require.NoError(t, err)
	assert.Equal(t, `(0 100000000000000000000 -2/3 #c(1 2) #\a "b" :c car foo t (1 . 2))`, v.String())
	for n := range len(objects[0]) - len("\xac\x12\x0b\xc9\n") {
		_, err := lisp.ReadSerialized(objects[0][:n])
		assert.Error(t, err, "the first %d bytes", n)
	}
}

func TestReadSerializedRefusesWhatIsTooLarge(t *testing.T) {
	const end = "\x00\x00\x00\x00\x00\x00\x00\xac\x12\x0b\xc9"
	integer := func(digits int) string { return "\x02\x01" + strings.Repeat("\xff", digits-1) + "\x7f" + end }
	v, err := lisp.ReadSerialized(integer(1000))
	require.NoError(t, err)
	assert.Equal(t, new(big.Int).Lsh(big.NewInt(1), 7000), lisp.Add(v, lisp.Int(1)).Big())
	_, err = lisp.ReadSerialized(integer(1_000_000))
	require.Error(t, err)
	_, err = lisp.ReadSerialized("\x02\x80\x80\x80\x04" + strings.Repeat("\x00", 1<<23) + end)
	require.Error(t, err)
}

func FuzzReadSerialized(f *testing.F) {
	f.Add(lisp.SplitSerialized(serialized)[0])
	f.Fuzz(func(t *testing.T, object string) {
		v, _ := lisp.ReadSerialized(object)
		if again, err := lisp.FormOf(v, 1).Value(); err == nil {
			assert.True(t, v.Equal(again), v)
		}
	})
}
