package schedule

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/internal/shared/resources"
)

func TestAnElasticJobWaitsForTheWorkersToJoinAndGetsTheLargest(t *testing.T) {
	for maxCores, want := range map[int]int{0: 8, 4: 4} {
		synctest.Test(t, func(t *testing.T) {
			s := New(Options{WorkerWait: time.Minute, MaxCores: maxCores})
			go func() {
				for _, cores := range []int{2, 8, 3} {
					time.Sleep(joinGap / 10)
					s.AddSite(SiteSpec{Capacity: resources.Amount{Cores: cores}})
				}
			}()
			grant, err := s.NewTicket(Job{
				Needs: resources.Amount{Cores: 64}, Elastic: Elastic{Cores: true},
			}).Acquire(t.Context())
			require.NoError(t, err)
			assert.Equal(t, want, grant.Needs().Cores)
			time.Sleep(joinGap)
		})
	}
}

func TestAnElasticJobThatIsRefusedAWorkerAsksForHalf(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, ended := New(Options{WorkerWait: time.Minute}), make(chan error)
		s.ExpectLargerSites()
		go func() {
			_, err := s.NewTicket(Job{
				Needs: resources.Amount{Cores: 5}, Elastic: Elastic{Cores: true},
			}).Acquire(t.Context())
			ended <- err
		}()
		for _, cores := range []int{5, 2, 1} {
			synctest.Wait()
			require.Equal(t, []Waiting{{Needs: resources.Amount{Cores: cores}, Count: 1}}, s.Waiting())
			s.Refuse(resources.Amount{Cores: cores}, 0, "no node will do")
		}
		assert.ErrorContains(t, <-ended, "no node will do")
	})
}
