package publish

import (
	"os"
	"strings"
	"sync"

	"github.com/tarai/tarai/flow/internal/executor"
)

// To sync a small file costs as much as a brief command does, so small files are not synced. A crash of the machine
// could then leave one with its stamp but without its content. A record therefore says in which boot it was made, and
// in any other boot its small files are read once.

// currentBoot returns a text that changes when this machine restarts. It is "" on systems other than Linux, where every
// file is synced.
var currentBoot = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})

func (e Entry) isSmall() bool { return e.Size < 1<<20 }

func (e Entry) needsSync() bool { return e.Size > 0 && (!e.isSmall() || currentBoot() == "") }

// forgetStaleStamps drops the stamps that a crash may have made untrue. r may be nil.
func (r *Record) forgetStaleStamps() {
	if r == nil || r.Boot == "" || r.Boot == currentBoot() {
		return
	}
	r.Boot = ""
	for i, e := range r.Entries {
		if e.isSmall() {
			r.Entries[i].Stamp = executor.Stamp{}
		}
	}
}
