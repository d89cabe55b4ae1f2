package prover

import "slices"

// A Trail records changes to maps, so that recent changes can be undone without copying the maps.
type Trail []func()

// Set sets m[key], and records the change on the trail.
func Set[K comparable, V any](trail *Trail, m map[K]V, key K, value V) {
	if old, had := m[key]; had {
		*trail = append(*trail, func() { m[key] = old })
	} else {
		*trail = append(*trail, func() { delete(m, key) })
	}
	m[key] = value
}

// Mark returns a function that undoes all the changes made after this call.
func (t *Trail) Mark() (undo func()) {
	mark := len(*t)
	return func() {
		for _, restore := range slices.Backward((*t)[mark:]) {
			restore()
		}
		*t = slices.Delete(*t, mark, len(*t))
	}
}
