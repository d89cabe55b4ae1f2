package immutable

// A Vector maps small natural numbers to values, with lookup in constant time. The zero Vector is empty.
type Vector[V any] struct{ chunks []*[chunkSize]V }

const chunkSize = 32

// Get returns the value at index i, or the zero value.
func (v Vector[V]) Get(i int) (value V) {
	if n := uint(i) / chunkSize; n < uint(len(v.chunks)) && v.chunks[n] != nil {
		return v.chunks[n][uint(i)%chunkSize]
	}
	return value
}

// With returns a vector like v that has the given value at index i.
func (v Vector[V]) With(i int, value V) Vector[V] {
	n := i / chunkSize
	chunks, chunk := make([]*[chunkSize]V, max(len(v.chunks), n+1)), new([chunkSize]V)
	if copy(chunks, v.chunks); chunks[n] != nil {
		*chunk = *chunks[n]
	}
	chunk[i%chunkSize], chunks[n] = value, chunk
	return Vector[V]{chunks}
}

// All yields the values in the order of their indexes. It may yield the zero value for an index that was never set.
func (v Vector[V]) All(yield func(V) bool) {
	for _, chunk := range v.chunks {
		for i := 0; chunk != nil && i < chunkSize; i++ {
			if !yield(chunk[i]) {
				return
			}
		}
	}
}
