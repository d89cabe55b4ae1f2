package resources

import (
	"os"
	"strconv"
	"strings"
	"sync"
)

// GPUVariable is the environment variable that lists the GPUs that a process may use.
const GPUVariable = "CUDA_VISIBLE_DEVICES"

// visibleGPUs returns the devices that GPUVariable lists. As for CUDA, the list ends at an invalid entry, such
// as "-1" or Slurm's "NoDevFiles".
func visibleGPUs() (devices []string) {
	for device := range strings.SplitSeq(os.Getenv(GPUVariable), ",") {
		device = strings.TrimSpace(device)
		if _, err := strconv.ParseUint(device, 10, 31); err != nil && !strings.HasPrefix(device, "GPU-") && !strings.HasPrefix(device, "MIG-") {
			break
		}
		devices = append(devices, device)
	}
	return devices
}

// Devices assigns this machine's GPUs to jobs. It is safe for concurrent use.
type Devices struct {
	visible []string // empty if the devices are numbered from 0
	count   int

	mu    sync.Mutex
	users map[int]int // how many jobs have each device
}

// NewDevices returns the GPUs of a machine with the given capacity. They are those that [GPUVariable] lists, or
// else those numbered from 0. If the capacity has more GPUs than are listed, jobs share the listed ones evenly.
func NewDevices(capacity Amount) *Devices {
	d := &Devices{visible: visibleGPUs(), count: capacity.Named[GPU], users: map[int]int{}}
	if len(d.visible) > 0 {
		d.count = min(d.count, len(d.visible))
	}
	return d
}

// Take assigns the n GPUs that have the fewest users, or all if there are fewer, and returns them as a value for
// [GPUVariable]. The caller must call release once.
func (d *Devices) Take(n int) (list string, release func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var mine []int
	for users := 0; len(mine) < min(n, d.count); users++ {
		for i := 0; i < d.count && len(mine) < n; i++ {
			if d.users[i] == users {
				mine = append(mine, i)
			}
		}
	}
	var names []string
	for _, i := range mine {
		d.users[i]++
		names = append(names, d.name(i))
	}
	return strings.Join(names, ","), func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		for _, i := range mine {
			d.users[i]--
		}
	}
}

func (d *Devices) name(i int) string {
	if len(d.visible) == 0 {
		return strconv.Itoa(i)
	}
	return d.visible[i]
}
