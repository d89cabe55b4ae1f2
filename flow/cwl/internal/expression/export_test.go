package expression

import "testing"

// LowerCallDepth lowers the limit of nested calls for one test.
func LowerCallDepth(t *testing.T) {
	t.Helper()
	old := maxCallDepth
	maxCallDepth = 100
	t.Cleanup(func() { maxCallDepth = old })
}

// LowerHeapGrowth lowers the limit of memory for one test.
func LowerHeapGrowth(t *testing.T) {
	t.Helper()
	old := maxHeapGrowth
	maxHeapGrowth = 16 << 20
	t.Cleanup(func() { maxHeapGrowth = old })
}
