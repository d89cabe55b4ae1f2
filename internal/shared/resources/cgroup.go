package resources

import (
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
)

// cgroupLimits returns the limits of this process's Linux control groups, of version 1 or 2. A limit binds all
// the groups below it, so the result is the least along each hierarchy. root is the root of the file system.
func cgroupLimits(root fs.FS) (limits Amount) {
	groups := map[string]string{} // this process's group by controller; version 2 has the one controller ""
	for line := range strings.Lines(readText(root, "/proc/self/cgroup")) {
		if fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3); len(fields) == 3 {
			for controller := range strings.SplitSeq(fields[1], ",") {
				groups[controller] = fields[2]
			}
		}
	}
	for line := range strings.Lines(readText(root, "/proc/self/mountinfo")) {
		for _, folder := range groupFolders(line, groups) {
			limits = limits.limitedBy(folderLimits(root, folder))
		}
	}
	return limits
}

var unescapeMountinfo = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace

// groupFolders returns the folders of this process's group and its ancestors, under the mount that a line of
// mountinfo describes. It returns none if that mount has no limits on processors or memory.
func groupFolders(mountinfo string, groups map[string]string) []string {
	before, after, _ := strings.Cut(mountinfo, " - ")
	mount, system := strings.Fields(before), strings.Fields(after)
	if len(mount) < 5 || len(system) < 3 {
		return nil
	}
	var group string
	switch options := strings.Split(system[2], ","); {
	case system[0] == "cgroup2":
		group = groups[""]
	case system[0] == "cgroup" && slices.Contains(options, "cpu"):
		group = groups["cpu"]
	case system[0] == "cgroup" && slices.Contains(options, "memory"):
		group = groups["memory"]
	}
	// In a container, the mount may show only a part of the hierarchy.
	top, mountPoint := unescapeMountinfo(mount[3]), unescapeMountinfo(mount[4])
	below, inside := strings.CutPrefix(group+"/", strings.TrimSuffix(top, "/")+"/")
	if group == "" || !inside || strings.HasPrefix(below, "../") {
		return nil
	}
	folders := []string{mountPoint}
	for name := range strings.FieldsFuncSeq(below, func(r rune) bool { return r == '/' }) {
		folders = append(folders, path.Join(folders[len(folders)-1], name))
	}
	return folders
}

// folderLimits returns the limits that one group sets. A fraction of a core counts as a core.
func folderLimits(root fs.FS, folder string) (limits Amount) {
	read := func(name string) string { return readText(root, path.Join(folder, name)) }
	quota, period, version2 := strings.Cut(read("cpu.max"), " ")
	if !version2 {
		quota, period = read("cpu.cfs_quota_us"), read("cpu.cfs_period_us")
	}
	if quota, period := parseLimit(quota), parseLimit(period); quota > 0 && period > 0 {
		limits.Cores = int(min((quota-1)/period+1, math.MaxInt32))
	}
	for _, name := range []string{"memory.max", "memory.high", "memory.limit_in_bytes"} {
		limits = limits.limitedBy(Amount{Memory: parseLimit(read(name))})
	}
	return limits
}

// parseLimit returns the number in text, or 0 for the ways to say that there is no limit: "max", "-1" and "".
func parseLimit(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return max(n, 0)
}

// readText returns the trimmed content of a file, or "" if it cannot be read.
func readText(root fs.FS, name string) string {
	data, _ := fs.ReadFile(root, strings.TrimPrefix(name, "/"))
	return strings.TrimSpace(string(data))
}
