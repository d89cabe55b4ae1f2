// Package immutable has collections that never change. Extending one returns a new collection that shares most of
// its memory with the old one, so an old state of the prover costs nothing to keep, and workers can share it.
package immutable

import "hash/maphash"

// A Map maps keys to values. The zero Map is empty.
type Map[K comparable, V any] struct{ root *node[K, V] }

// A node of a digital search tree holds one entry. The next bits of a key's hash choose the child.
type node[K comparable, V any] struct {
	key      K
	value    V
	children [fanOut]*node[K, V]
}

const fanOut = 4

var seed = maphash.MakeSeed()

// Lookup returns the value of key, and reports whether it has one.
func (m Map[K, V]) Lookup(key K) (value V, ok bool) {
	for n, hash := m.root, maphash.Comparable(seed, key); n != nil; n, hash = n.children[hash%fanOut], hash/fanOut {
		if n.key == key {
			return n.value, true
		}
	}
	return value, false
}

// Get returns the value of key, or the zero value.
func (m Map[K, V]) Get(key K) V {
	value, _ := m.Lookup(key)
	return value
}

// With returns a map like m in which key has the given value.
func (m Map[K, V]) With(key K, value V) Map[K, V] {
	for link, hash := &m.root, maphash.Comparable(seed, key); ; hash /= fanOut {
		n := &node[K, V]{key: key}
		if *link != nil {
			*n = **link
		}
		if *link = n; n.key == key {
			n.value = value
			return m
		}
		link = &n.children[hash%fanOut]
	}
}
