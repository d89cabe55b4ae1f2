// Package resources describes what a workflow's job needs, and what a machine offers.
package resources

// An Amount is some cores, memory and named resources. Its field names are a wire format.
type Amount struct {
	Cores  int
	Memory int64          // in bytes
	Named  map[string]int // such as "gpu"
}
