package schedule

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tarai/tarai/internal/shared/resources"
)

// BenchmarkJob times the arrival, start and end of one job, while many others wait.
func BenchmarkJob(b *testing.B) {
	for _, sizes := range []int{1, 4, 1 << 20} {
		for _, sites := range []int{1, 1000} {
			for _, waiting := range []int{1000, 100_000} {
				b.Run(fmt.Sprintf("sizes=%d/sites=%d/waiting=%d", sizes, sites, waiting), func(b *testing.B) {
					benchmarkJob(b, sizes, sites, waiting)
				})
			}
		}
	}
}

func benchmarkJob(b *testing.B, sizes, sites, waiting int) {
	s, r := New(Options{WorkerWait: time.Hour}), rand.New(rand.NewPCG(1, 1))
	for range sites {
		s.AddSite(SiteSpec{Capacity: resources.Amount{Cores: 8, Memory: 4 * int64(sizes)}})
	}
	s.arrived = 1 // to skip the first pause
	arrive := func() {
		size := r.IntN(sizes)
		t := s.NewTicket(Job{Needs: resources.Amount{Cores: 1 + size%4, Memory: int64(size)}, Remaining: time.Duration(r.Int64())})
		s.update(func() { s.enqueue(t) })
	}
	for s.arrived-s.started <= uint64(waiting) {
		arrive()
	}
	for b.Loop() {
		arrive()
		if oldest := s.sites[r.IntN(sites)].grants.Front(); oldest != nil {
			oldest.Value.(*Grant).Succeeded()
		}
	}
}
