package resources

import (
	"flag"
	"io"
	"runtime"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const mebi, gibi = int64(1 << 20), int64(1 << 30)

func TestParseMemory(t *testing.T) {
	for text, want := range map[string]int64{
		"4G": 4 * gibi, "4g": 4 * gibi, "4GB": 4 * gibi, "4GiB": 4 * gibi, "4Gi": 4 * gibi, "4 G": 4 * gibi,
		"1.5G": 1536 * mebi, "500M": 500 * mebi, "2k": 2048, "100B": 100, "1024T": maxMemory,
	} {
		got, err := ParseMemory(text)
		require.NoError(t, err)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "4096", "G", "-1G", "0G", "0.1B", "1,5G", "1e3M", "4 GHz", "4G ", "1025T", "99999999999999999999999T"} {
		_, err := ParseMemory(text)
		assert.ErrorContains(t, err, "is not an amount of memory", text)
	}
}

// A user who copies a capacity from a message gets a job that fits.
func TestFormatMemoryRoundsDown(t *testing.T) {
	assert.Equal(t, "1.5G", FormatMemory(1536*mebi))
	assert.Equal(t, "100M", FormatMemory(100*mebi))
	assert.Equal(t, "3.99G", FormatMemory(4*gibi-1))
	rapid.Check(t, func(t *rapid.T) {
		bytes := rapid.Int64Range(1, maxMemory).Draw(t, "bytes")
		got, err := ParseMemory(FormatMemory(bytes))
		require.NoError(t, err)
		assert.LessOrEqual(t, got, bytes)
		assert.InEpsilon(t, bytes, got, 0.011)
	})
}

func TestParseTimeLimit(t *testing.T) {
	limit, err := ParseTimeLimit("1h30m")
	require.NoError(t, err)
	assert.Equal(t, 90*time.Minute, limit)
	for _, text := range []string{"", "90", "0", "0s", "-1h", "1:00:00", "2d"} {
		_, err := ParseTimeLimit(text)
		assert.ErrorContains(t, err, "is not a time limit", text)
	}
}

func TestFlags(t *testing.T) {
	parse := func(args ...string) (a Amount, err error) {
		flags := flag.NewFlagSet("", flag.ContinueOnError)
		flags.SetOutput(io.Discard)
		flags.Var((*MemoryFlag)(&a.Memory), "memory", "")
		flags.Var((*NamedFlag)(&a.Named), "resource", "")
		err = flags.Parse(args)
		return a, err
	}
	a, err := parse("-memory", "2G", "-resource", "gpu=1,disk=0", "-resource", "gpu=2")
	require.NoError(t, err)
	assert.Equal(t, "2G of memory, disk=0, gpu=2", a.String())
	for _, bad := range []string{"-memory=2", "-resource=gpu", "-resource=gpu=-1", "-resource==1", "-resource=cores=1", "-resource=a b=1", "-resource=gpu=9999999999"} {
		_, err := parse(bad)
		assert.Error(t, err, bad)
	}
}

func TestArithmetic(t *testing.T) {
	amounts := rapid.Custom(func(t *rapid.T) Amount {
		n := rapid.IntRange(0, 3)
		return Amount{n.Draw(t, "cores"), int64(n.Draw(t, "memory")), rapid.MapOf(rapid.SampledFrom([]string{"a", "b"}), n).Draw(t, "named")}
	})
	rapid.Check(t, func(t *rapid.T) {
		a, b := amounts.Draw(t, "a"), amounts.Draw(t, "b")
		before := a.String() + b.String()
		require.NoError(t, a.Check())
		assert.Equal(t, a.ForJob().String(), a.Plus(b).Minus(b).ForJob().String())
		assert.Equal(t, a.Fits(b), b.Minus(a).Check() == nil)
		assert.Equal(t, a.Fits(b), len(a.Lacking(b)) == 0)
		assert.True(t, b.Fits(a.Override(b)))
		assert.Equal(t, before, a.String()+b.String(), "the operands are unchanged")
	})
}

func TestSlurmLimits(t *testing.T) {
	type env = map[string]string
	for name, c := range map[string]struct {
		env  env
		want Amount
	}{
		"no job":          {nil, Amount{}},
		"a whole node":    {env{"SLURM_CPUS_ON_NODE": "16", "SLURM_MEM_PER_NODE": "0"}, Amount{Cores: 16}},
		"memory per node": {env{"SLURM_CPUS_ON_NODE": "4", "SLURM_CPUS_PER_TASK": "3", "SLURM_MEM_PER_NODE": "2048"}, Amount{Cores: 3, Memory: 2 * gibi}},
		"memory per core": {env{"SLURM_CPUS_ON_NODE": "4", "SLURM_MEM_PER_CPU": "512"}, Amount{Cores: 4, Memory: 2 * gibi}},
		"nonsense":        {env{"SLURM_CPUS_ON_NODE": "-4", "SLURM_MEM_PER_NODE": "lots"}, Amount{}},
		"one of srun's tasks": {
			env{"SLURM_CPUS_ON_NODE": "8", "SLURM_MEM_PER_NODE": "4096", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "8", "SLURM_STEP_TASKS_PER_NODE": "2(x2),4", "SLURM_NODEID": "2"},
			Amount{Cores: 2, Memory: gibi},
		},
	} {
		assert.Equal(t, c.want, slurmLimits(func(name string) string { return c.env[name] }), name)
	}
}

func TestCgroupLimits(t *testing.T) {
	type files = map[string]string
	const version2 = "30 20 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
	for name, c := range map[string]struct {
		files files
		want  Amount
	}{
		"not Linux": {nil, Amount{}},
		"version 2, with limits at several levels": {files{
			"proc/self/cgroup": "0::/job/step/task\n", "proc/self/mountinfo": "bad line\n" + version2,
			"sys/fs/cgroup/job/cpu.max": "250000 100000\n", "sys/fs/cgroup/job/memory.max": "1073741824\n",
			"sys/fs/cgroup/job/step/cpu.max": "800000 100000\n", "sys/fs/cgroup/job/step/memory.high": "1048576\n",
			"sys/fs/cgroup/job/step/task/cpu.max": "max 100000\n", "sys/fs/cgroup/job/step/task/memory.max": "max\n",
		}, Amount{Cores: 3, Memory: mebi}},
		"version 2, in a namespace": {files{
			"proc/self/cgroup": "0::/\n", "proc/self/mountinfo": version2, "sys/fs/cgroup/cpu.max": "50000 100000\n",
		}, Amount{Cores: 1}},
		"version 2, outside the namespace": {files{
			"proc/self/cgroup": "0::/../other\n", "proc/self/mountinfo": version2, "sys/fs/cgroup/cpu.max": "50000 100000\n",
		}, Amount{}},
		"version 1, in a container": {files{
			"proc/self/cgroup": "4:memory:/docker/1/inner\n3:cpuset:/\n2:cpu,cpuacct:/docker/1\n",
			"proc/self/mountinfo": `1 0 0:1 /docker/1 /the\040cpu ro - cgroup cgroup rw,cpu,cpuacct` + "\n" +
				"2 0 0:2 /docker/1 /memory ro - cgroup cgroup rw,memory\n3 0 0:2 /docker/11 /other ro - cgroup cgroup rw,memory\n",
			"the cpu/cpu.cfs_quota_us": "200000\n", "the cpu/cpu.cfs_period_us": "100000\n", "other/memory.limit_in_bytes": "1\n",
			"memory/memory.limit_in_bytes": "1073741824\n", "memory/inner/memory.limit_in_bytes": "9223372036854771712\n",
		}, Amount{Cores: 2, Memory: gibi}},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		assert.Equal(t, c.want, cgroupLimits(root), name)
	}
}

func TestCapacityIsTheLeastOfItsSources(t *testing.T) {
	t.Setenv("SLURM_CPUS_PER_TASK", "100000")
	t.Setenv("SLURM_MEM_PER_NODE", "1")
	t.Setenv(GPUVariable, "3,GPU-8932f937,-1,4")
	capacity := Capacity()
	assert.Positive(t, capacity.Cores)
	assert.LessOrEqual(t, capacity.Cores, runtime.NumCPU())
	assert.Equal(t, "1M of memory, gpu=2", capacity.Minus(capacity.Only(Cores)).String())
}

func TestDevices(t *testing.T) {
	for visible, want := range map[string][3]string{
		"":           {"0", "1,2", "0,3"},
		"NoDevFiles": {"0", "1,2", "0,3"},
		"7,5,3,1":    {"7", "5,3", "7,1"},
		"7,5,3":      {"7", "5,3", "7,5"}, // shared, but never twice by one job
		"7":          {"7", "7", "7"},
	} {
		t.Setenv(GPUVariable, visible)
		devices := NewDevices(Amount{Named: map[string]int{GPU: 4}})
		first, release := devices.Take(1)
		second, _ := devices.Take(2)
		release()
		third, _ := devices.Take(2)
		assert.Equal(t, want, [3]string{first, second, third}, visible)
	}
}
