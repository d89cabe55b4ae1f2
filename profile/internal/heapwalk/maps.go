package heapwalk

// Ranging over a map while another goroutine writes it crashes the process. So maps are read as the runtime
// lays them out: a header, a directory of tables, and arrays of groups of entries. The runtime has a struct
// type for a group, which is scanned like any other struct.

import (
	"math"
	"math/bits"
	"reflect"
	"unsafe"
)

// These mirror the beginnings of Map and table in internal/runtime/maps.
type (
	mapHeader struct {
		used      uint64
		_         uintptr
		directory unsafe.Pointer // or the only group, if there are no tables
		tables    uintptr
	}
	mapTable struct {
		_         [3]uint16
		_         uint8
		_         int
		groups    unsafe.Pointer
		lastGroup uint64
	}
)

const groupSlots = 8

// groupTypeOf returns the type of a map's groups, or nil if this release of Go keeps it elsewhere.
func groupTypeOf(t reflect.Type) reflect.Type {
	// A reflect.Type points to the runtime's description. For a map, the key, element and group types follow that.
	address := func(t reflect.Type) unsafe.Pointer { return reflect.ValueOf(t).UnsafePointer() }
	rest := unsafe.Add(address(t), reflect.TypeOf(t).Elem().Size())
	if loadPointer(rest) != address(t.Key()) || loadPointer(unsafe.Add(rest, wordSize)) != address(t.Elem()) {
		return nil
	}
	if group := typeAt(loadPointer(unsafe.Add(rest, 2*wordSize))); group != nil && group.Kind() == reflect.Struct {
		return group
	}
	return nil
}

// mapsAreSupported reports whether this release of Go lays out small and large maps as this file expects.
func mapsAreSupported() bool {
	for _, entries := range []int{3, 3000} {
		sample, found := map[int]*[2]*int{}, 0
		for i := range entries {
			sample[i] = new([2]*int)
		}
		new(Shapes).Of(&sample).Pointers(func(r Region) { r.Pointers(func(Region) { found++ }) })
		if found != entries {
			return false
		}
	}
	return true
}

// mapBytes estimates the size of a map from its length.
func (r Region) mapBytes() uintptr {
	const header = 48
	entries := uint(min(load[uint64](unsafe.Add(r.Start, unsafe.Offsetof(mapHeader{}.used))), math.MaxInt32/8))
	slots := uintptr(1) << bits.Len(max(entries*8/7, groupSlots)-1)
	return header + slots/groupSlots*r.shape.group.size
}

// mapPointers calls visit on what each pointer in the keys and values of a map leads to.
func (r Region) mapPointers(header *pointerMap, visit func(Region)) {
	group, shapes := r.shape.group, r.shape.shapes
	if group.flat {
		return
	}
	scanGroups := func(start unsafe.Pointer, count uintptr) {
		if groups := (Region{Start: start, count: count, shape: group}); groups.locate() {
			groups.Pointers(visit)
		}
	}
	tables := load[uintptr](unsafe.Add(r.Start, unsafe.Offsetof(mapHeader{}.tables)))
	directory := Region{Start: header.follow(unsafe.Add(r.Start, unsafe.Offsetof(mapHeader{}.directory))), count: tables, shape: words}
	if tables == 0 {
		scanGroups(directory.Start, 1)
	}
	if !directory.locate() {
		return
	}
	entries := shapes.pointerMapOf(directory.object)
	var previous unsafe.Pointer // a table may fill several entries in a row
	for i := range directory.count {
		table := Region{Start: entries.follow(unsafe.Add(directory.Start, i*wordSize)), count: 1, shape: tableShape}
		if table.Start != previous && table.locate() {
			last := load[uint64](unsafe.Add(table.Start, unsafe.Offsetof(mapTable{}.lastGroup)))
			fields := shapes.pointerMapOf(table.object)
			scanGroups(fields.follow(unsafe.Add(table.Start, unsafe.Offsetof(mapTable{}.groups))), uintptr(last+1))
		}
		previous = table.Start
	}
}

// These shapes are only for locate.
var (
	words       = &shape{size: wordSize}
	headerShape = &shape{size: unsafe.Sizeof(mapHeader{})}
	tableShape  = &shape{size: unsafe.Sizeof(mapTable{})}
)
