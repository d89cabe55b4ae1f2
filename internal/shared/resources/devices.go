package resources

import (
	"os"
	"slices"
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
	taken map[int]bool
}

// NewDevices returns the GPUs of a machine with the given capacity. They are those that [GPUVariable] lists, or
// else those numbered from 0. If the capacity has more GPUs than are listed, jobs share the listed ones evenly.
func NewDevices(capacity Amount) *Devices {
	return &Devices{visible: visibleGPUs(), count: capacity.Named[GPU], taken: map[int]bool{}}
}

// Take assigns n free GPUs, and returns them as a value for [GPUVariable]. The caller must have made sure that n
// are free, and must call release once.
func (d *Devices) Take(n int) (list string, release func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var mine []int
	var names []string
	for i := 0; i < d.count && len(mine) < n; i++ {
		if d.taken[i] {
			continue
		}
		d.taken[i], mine = true, append(mine, i)
		if len(d.visible) == 0 {
			names = append(names, strconv.Itoa(i))
		} else if name := d.visible[i%len(d.visible)]; !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ","), func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		for _, i := range mine {
			delete(d.taken, i)
		}
	}
}
