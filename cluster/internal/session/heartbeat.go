package session

import (
	"math/rand/v2"

	"github.com/tarai/tarai/internal/shared/remote"
)

// A heartbeat says what one process is doing, which the log does not record. Each process sends one to the
// submitter every tick, so it does not matter if one is lost. Its field names are part of the wire format.
type heartbeat struct {
	Process string                   // a random ID
	Numbers []int                    // of its workers
	Latest  uint64                   // the last record that it wrote; the heartbeat is valid only with that record
	Counts  map[string]remote.Counts // by kind; only Running and Waiting are set

	// Waits maps each waiting attempt, as OWNER/INDEX, to the IDs of the units that it waits for. It is empty
	// unless the process is idle: all its handlers are waiting, and it has nothing left to write.
	Waits map[string][]string

	// Waits may not fit in one message, so a heartbeat can have several pages. The later pages have no Numbers,
	// Latest or Counts.
	Serial uint64 // the same on all the pages of a heartbeat
	Page   int    // counted from zero
	Pages  int    // set on the first page
}

// paginate divides h into messages of at most size bytes.
func (h heartbeat) paginate(size int) []heartbeat {
	const bytesPerWait = 160 // twice the most that one wait takes, which leaves room for the other fields
	perPage := size / bytesPerWait
	all, left := h.Waits, perPage
	h.Waits, h.Serial = map[string][]string{}, rand.Uint64()
	pages := []heartbeat{h}
	for waiter, awaited := range all {
		for _, id := range awaited {
			if left == 0 {
				pages = append(pages, heartbeat{Process: h.Process, Serial: h.Serial, Waits: map[string][]string{}, Page: len(pages)})
				left = perPage
			}
			waits := pages[len(pages)-1].Waits
			waits[waiter] = append(waits[waiter], id)
			left--
		}
	}
	pages[0].Pages = len(pages)
	return pages
}

// addPage merges the next page into h. A page that is out of order follows a lost one, and is ignored.
func (h *heartbeat) addPage(page heartbeat) {
	if page.Page == h.Page+1 && page.Serial == h.Serial {
		h.Page++
		for waiter, awaited := range page.Waits {
			h.Waits[waiter] = append(h.Waits[waiter], awaited...)
		}
	}
}

func (h *heartbeat) hasAllPages() bool { return h.Page+1 >= h.Pages }
