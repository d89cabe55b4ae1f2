package profile

import "container/heap"

// minHeap is a typed container/heap. Elements do not pass through Push and Pop, because that would allocate.
type minHeap[E interface{ Before(E) bool }] []E

func (h minHeap[E]) Len() int           { return len(h) }
func (h minHeap[E]) Less(i, j int) bool { return h[i].Before(h[j]) }
func (h minHeap[E]) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *minHeap[E]) Push(any)          {}
func (h *minHeap[E]) Pop() any          { return nil }

func (h *minHeap[E]) push(e E) {
	*h = append(*h, e)
	heap.Push(h, nil)
}

func (h *minHeap[E]) pop() (e E) {
	heap.Pop(h)
	e, *h = (*h)[len(*h)-1], (*h)[:len(*h)-1]
	return e
}
