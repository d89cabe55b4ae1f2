package schedule

import stdheap "container/heap"

// A heap is a priority queue whose items know their own index, so that any of them can be moved or removed.
type heap[T item[T]] []T

type item[T any] interface {
	moreUrgentThan(T) bool
	heapIndex() *int // where the item keeps its index, which is -1 while it is not in the heap
}

// put adds x, or moves it to its right place if it is in the heap already.
func (h *heap[T]) put(x T) {
	if i := *x.heapIndex(); i >= 0 {
		stdheap.Fix(h, i)
	} else {
		stdheap.Push(h, x)
	}
}

// remove removes x if it is in the heap.
func (h *heap[T]) remove(x T) {
	if i := *x.heapIndex(); i >= 0 {
		stdheap.Remove(h, i)
	}
}

func (h heap[T]) Len() int           { return len(h) }
func (h heap[T]) Less(i, j int) bool { return h[i].moreUrgentThan(h[j]) }

func (h heap[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	*h[i].heapIndex(), *h[j].heapIndex() = i, j
}

func (h *heap[T]) Push(x any) {
	*x.(T).heapIndex() = len(*h)
	*h = append(*h, x.(T))
}

func (h *heap[T]) Pop() any {
	var x T
	last := len(*h) - 1
	x, (*h)[last] = (*h)[last], x
	*h, *x.heapIndex() = (*h)[:last], -1
	return x
}
