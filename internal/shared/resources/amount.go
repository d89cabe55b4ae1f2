// Package resources describes what a workflow's job needs, and what a machine offers.
package resources

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// An Amount is some cores, memory and named resources. Its field names are a wire format.
//
// Amounts may share their maps, so no method changes one.
type Amount struct {
	Cores  int
	Memory int64          // in bytes
	Named  map[string]int // such as "gpu"
}

// These are the names of the resources that Tarai knows. Cores and Memory are not valid in Amount.Named.
const (
	Cores  = "cores"
	Memory = "memory"
	GPU    = "gpu"
)

// Check returns an error if a has a negative part or an invalid name.
func (a Amount) Check() error {
	if a.Cores < 0 {
		return fmt.Errorf("the number of cores is negative: %d", a.Cores)
	} else if a.Memory < 0 {
		return fmt.Errorf("the memory is negative: %d bytes", a.Memory)
	}
	for _, name := range a.names() {
		if err := CheckName(name); err != nil {
			return err
		} else if a.Named[name] < 0 {
			return fmt.Errorf("the amount of %s is negative: %d", name, a.Named[name])
		}
	}
	return nil
}

// ForJob returns what a job that asks for a is given: at least one core, and no named resource of amount zero.
func (a Amount) ForJob() Amount {
	needs := Amount{Cores: max(a.Cores, 1), Memory: a.Memory}
	if len(a.Named) > 0 {
		needs.Named = maps.Clone(a.Named)
		maps.DeleteFunc(needs.Named, func(_ string, n int) bool { return n == 0 })
	}
	return needs
}

// Fits reports whether room has enough of every resource that a has some of.
func (a Amount) Fits(room Amount) bool {
	if a.Cores > max(room.Cores, 0) || a.Memory > max(room.Memory, 0) {
		return false
	}
	for name, n := range a.Named {
		if n > max(room.Named[name], 0) {
			return false
		}
	}
	return true
}

// Lacking returns the names of the resources that keep a from fitting room.
func (a Amount) Lacking(room Amount) (names []string) {
	for _, name := range append([]string{Cores, Memory}, a.names()...) {
		if !a.Only(name).Fits(room) {
			names = append(names, name)
		}
	}
	return names
}

// Only returns the part of a that has the given name.
func (a Amount) Only(name string) Amount {
	switch name {
	case Cores:
		return Amount{Cores: a.Cores}
	case Memory:
		return Amount{Memory: a.Memory}
	}
	return Amount{Named: map[string]int{name: a.Named[name]}}
}

// Plus returns the sum of a and b.
func (a Amount) Plus(b Amount) Amount { return a.add(b, 1) }

// Minus returns what is left of a without b. Parts of the result may be negative.
func (a Amount) Minus(b Amount) Amount { return a.add(b, -1) }

func (a Amount) add(b Amount, sign int) Amount {
	sum := Amount{Cores: a.Cores + sign*b.Cores, Memory: a.Memory + int64(sign)*b.Memory, Named: a.Named}
	if len(b.Named) > 0 {
		sum.Named = make(map[string]int, len(a.Named))
		maps.Copy(sum.Named, a.Named)
		for name, n := range b.Named {
			sum.Named[name] += sign * n
		}
	}
	return sum
}

// Override returns a with the parts that b states: its cores and memory unless they are zero, and every one of
// its named resources.
func (a Amount) Override(b Amount) Amount {
	result := Amount{Cores: cmp.Or(b.Cores, a.Cores), Memory: cmp.Or(b.Memory, a.Memory), Named: a.Named}
	if len(b.Named) > 0 {
		result.Named = map[string]int{}
		maps.Copy(result.Named, a.Named)
		maps.Copy(result.Named, b.Named)
	}
	return result
}

// String describes a for the user, as in "2 cores, 4G of memory, gpu=1".
func (a Amount) String() string {
	var parts []string
	if a.Cores == 1 {
		parts = append(parts, "1 core")
	} else if a.Cores != 0 {
		parts = append(parts, fmt.Sprint(a.Cores, " cores"))
	}
	if a.Memory != 0 {
		parts = append(parts, FormatMemory(a.Memory)+" of memory")
	}
	for _, name := range a.names() {
		parts = append(parts, fmt.Sprint(name, "=", a.Named[name]))
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing")
}

func (a Amount) names() []string { return slices.Sorted(maps.Keys(a.Named)) }
