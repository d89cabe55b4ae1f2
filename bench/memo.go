package main

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/plet"
)

// These workloads are recursions that share subproblems through a memo table. A key's value is a checksum of
// its successors' values, which takes grain steps of spin. The size is about the square root of the number of
// keys.
var (
	knapsackMemo = memoLoad("memo-knapsack", "knapsack", 500, knapsackGraph)
	gameMemo     = memoLoad("memo-game", "game graph", 400, gameGraph)
	editMemo     = memoLoad("memo-edit", "edit distance", 300, editGraph)
)

const (
	// keyGrain makes a key's own work about a microsecond.
	keyGrain     = 550
	onceValueMap = "sync.Map of sync.OnceValue"
)

// A keyGraph says which keys each key needs. It has no cycles.
type keyGraph struct {
	root int
	next func(key int) successors
}

// successors is returned by value, since a buffer that is passed to a func value would be allocated.
type successors struct {
	keys [4]int
	n    int
}

func (s *successors) all() []int { return s.keys[:s.n] }

// knapsackGraph has a key for each number of items and capacity that are left.
func knapsackGraph(n int) keyGraph {
	items, capacity := max(n/8, 4), 12*n
	return keyGraph{items*capacity + capacity - 1, func(key int) (s successors) {
		item, room := key/capacity, key%capacity
		if item == 0 {
			return s
		}
		if weight := 1 + int(hash(uint64(item))%uint64(capacity/8)); weight <= room {
			return successors{[4]int{key - capacity, key - capacity - weight}, 2}
		}
		return successors{[4]int{key - capacity}, 1}
	}}
}

// gameGraph has plies of positions. Each has four moves to random positions of the next ply, so most are
// transpositions.
func gameGraph(n int) keyGraph {
	const plies, moves = 32, 4
	width := n*n/plies + 1
	return keyGraph{plies * width, func(key int) (s successors) {
		for ; s.n < moves && key >= width; s.n++ {
			s.keys[s.n] = (key/width-1)*width + int(hash(uint64(key*moves+s.n))%uint64(width))
		}
		return s
	}}
}

// editGraph is a table in which each cell needs three neighbours. When it is computed from the top down, nearly
// every key waits for the one before it. So it shows what a memo table costs where a second worker cannot help.
func editGraph(n int) keyGraph {
	return keyGraph{n*n - 1, func(key int) (s successors) {
		if key < n || key%n == 0 {
			return s
		}
		return successors{[4]int{key - n, key - 1, key - n - 1}, 3}
	}}
}

func add(a, b int) int { return a + b }

func memoLoad(name, title string, size int, graph func(n int) keyGraph) *workload {
	return &workload{
		name: name, title: title, unit: "key", full: size, tiny: 20, grain: keyGrain,
		units: func(n int) int { return len(graph(n).solvePlain(0)) },
		variants: []variant{
			plainVariant(plain, func(n, grain int) int {
				g := graph(n)
				return g.solvePlain(grain)[g.root]
			}),
			contextVariant(tarai, func(ctx context.Context, n, grain int) (int, error) { return graph(n).solveWithMemo(ctx, grain) }),
			plainVariant(onceValueMap, func(n, grain int) int { return graph(n).solveWithOnce(grain) }),
		},
	}
}

func (g keyGraph) solvePlain(grain int) map[int]int {
	table := map[int]int{}
	var solve func(key int) int
	solve = func(key int) int {
		value, found := table[key]
		if !found {
			next := g.next(key)
			for _, successor := range next.all() {
				value += solve(successor)
			}
			value = 1 + spin(uint64(key+value), grain)
			table[key] = value
		}
		return value
	}
	solve(g.root)
	return table
}

func (g keyGraph) solveWithMemo(ctx context.Context, grain int) (int, error) {
	var memo *future.Memo[int, int]
	memo = future.NewMemo(func(ctx context.Context, key int) (int, error) {
		next := g.next(key)
		sum, err := plet.Fold(ctx, memo, next.all(), getKey, add)
		return 1 + spin(uint64(key+sum), grain), err
	})
	return memo.Get(ctx, g.root)
}

func getKey(ctx context.Context, memo *future.Memo[int, int], key int) (int, error) {
	return memo.Get(ctx, key)
}

// solveWithOnce has a goroutine for each processor solve the whole problem, each starting at a random successor.
func (g keyGraph) solveWithOnce(grain int) int {
	var table sync.Map
	var solve func(key int) int
	solve = func(key int) int {
		once, found := table.Load(key)
		if !found {
			once, _ = table.LoadOrStore(key, sync.OnceValue(func() (sum int) {
				next, first := g.next(key), int(rand.Uint32()>>2)
				for i := range next.n {
					sum += solve(next.keys[(first+i)%next.n])
				}
				return 1 + spin(uint64(key+sum), grain)
			}))
		}
		return once.(func() int)()
	}
	var group sync.WaitGroup
	defer group.Wait()
	for range runtime.GOMAXPROCS(0) - 1 {
		group.Go(func() { solve(g.root) })
	}
	return solve(g.root)
}
