package immutable_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/waterfall/immutable"
)

func TestEveryVersionKeepsItsValues(t *testing.T) {
	const keys = 200
	type version struct {
		m    immutable.Map[int, int]
		v    immutable.Vector[int]
		want [keys]int
	}
	random, versions := rand.New(rand.NewPCG(1, 1)), []version{{}}
	for value := 1; value < 500; value++ {
		next, key := versions[max(0, len(versions)-1-random.IntN(3))], random.IntN(keys)
		next.m, next.v, next.want[key] = next.m.With(key, value), next.v.With(key, value), value
		versions = append(versions, next)
	}
	for _, version := range versions {
		var inMap, inVector, yielded [keys]int
		for key := range keys {
			value, ok := version.m.Lookup(key)
			require.Equal(t, version.want[key] != 0, ok)
			inMap[key], inVector[key] = value, version.v.Get(key)
		}
		copy(yielded[:], slices.Collect(version.v.All))
		assert.Equal(t, version.want, inMap)
		assert.Equal(t, version.want, inVector)
		isUnset := func(value int) bool { return value == 0 }
		assert.Equal(t, slices.DeleteFunc(version.want[:], isUnset), slices.DeleteFunc(yielded[:], isUnset))
	}
}
