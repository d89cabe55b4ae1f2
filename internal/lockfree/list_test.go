package lockfree

import (
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

type key int

func (k key) Before(other key) bool { return k < other }

func values(list *List[key, int]) (values []int) {
	for e := range list.All() {
		values = append(values, e.Value)
	}
	return values
}

func TestListKeepsUnclaimedEntriesInOrder(t *testing.T) {
	const goroutines, entries = 4, 600
	shuffled := rand.New(rand.NewPCG(3, 4)).Perm(entries)
	var list List[key, int]
	var wg sync.WaitGroup
	for g := range goroutines {
		wg.Go(func() {
			for _, i := range shuffled[g*entries/goroutines:][:entries/goroutines] {
				e := &ListEntry[key, int]{Key: key(i), Value: i}
				list.Insert(e)
				if i%3 != 0 {
					e.Claim()
				}
			}
		})
	}
	wg.Wait()
	var want []int
	for i := 0; i < entries; i += 3 {
		want = append(want, i)
	}
	assert.Equal(t, want, values(&list))
}

func TestEqualKeysStayInTheOrderOfInsertion(t *testing.T) {
	var list List[key, int]
	for i, k := range []key{1, 0, 1, 0} {
		list.Insert(&ListEntry[key, int]{Key: k, Value: i})
	}
	assert.Equal(t, []int{1, 3, 0, 2}, values(&list))
	assert.Equal(t, 1, list.First().Value)
	assert.Equal(t, 2, list.Last().Value)
}
