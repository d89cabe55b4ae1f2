package resources

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/pbnjay/memory"
)

// Capacity returns what this process may use of its machine: the least that the hardware, its processor affinity,
// its control groups and its Slurm allocation allow.
func Capacity() Amount {
	machine := Amount{Cores: runtime.NumCPU(), Memory: int64(min(memory.TotalMemory(), math.MaxInt64))}
	capacity := machine.limitedBy(cgroupLimits(os.DirFS("/"))).limitedBy(slurmLimits(os.Getenv))
	capacity.Memory = cmp.Or(capacity.Memory, maxMemory) // on this system, the memory is unknown
	if gpus := len(visibleGPUs()); gpus > 0 {
		capacity.Named = map[string]int{GPU: gpus}
	}
	return capacity
}

// limitedBy returns the lesser cores and the lesser memory of a and limit. In both, zero means no limit.
func (a Amount) limitedBy(limit Amount) Amount {
	return Amount{
		Cores:  min(cmp.Or(a.Cores, limit.Cores), cmp.Or(limit.Cores, a.Cores)),
		Memory: min(cmp.Or(a.Memory, limit.Memory), cmp.Or(limit.Memory, a.Memory)),
	}
}

// slurmLimits returns the cores and memory that Slurm has allocated to this process. Many clusters do not enforce
// an allocation, so the control groups may not show it.
func slurmLimits(getenv func(string) string) Amount {
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(getenv(name), 10, 32) // an unset variable gives 0
		return max(n, 0)
	}
	onNode := number("SLURM_CPUS_ON_NODE")
	cores, megabytes := cmp.Or(number("SLURM_CPUS_PER_TASK"), onNode), number("SLURM_MEM_PER_NODE")
	if getenv("SLURM_STEP_ID") != "" && number("SLURM_STEP_NUM_TASKS") > 1 {
		// srun has started several tasks, and those on this node share its allocation.
		cores = cmp.Or(number("SLURM_CPUS_PER_TASK"), max(onNode/tasksOnNode(getenv("SLURM_STEP_TASKS_PER_NODE"), number("SLURM_NODEID")), 1))
		megabytes = megabytes * cores / max(onNode, cores)
	}
	megabytes = cmp.Or(megabytes, number("SLURM_MEM_PER_CPU")*cores)
	return Amount{Cores: int(cores), Memory: min(megabytes, maxMemory/humanize.MiByte) * humanize.MiByte}
}

// tasksOnNode returns a node's entry in one of Slurm's lists, such as "2(x3),1" for 2, 2, 2 and 1.
func tasksOnNode(list string, node int64) int64 {
	for entry := range strings.SplitSeq(list, ",") {
		tasks, repeats := int64(1), int64(1)
		_, _ = fmt.Sscanf(entry, "%d(x%d)", &tasks, &repeats) // what the entry lacks stays 1
		if node -= repeats; node < 0 {
			return max(tasks, 1)
		}
	}
	return 1
}
