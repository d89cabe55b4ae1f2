//go:build !race

package atom

// Relaxed is a word whose loads and stores are not ordered, and so cost no more than a plain variable's.
// Go guarantees that a load of one word sees some value that was stored. Use it only where any such
// value is safe.
type Relaxed struct{ v uintptr }

// Load returns a value that was stored.
func (r *Relaxed) Load() uintptr { return r.v }

// Store sets the value.
func (r *Relaxed) Store(v uintptr) { r.v = v }
