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
		before, after, _ := strings.Cut(line, " - ")
		mount, system := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(system) < 3 {
			continue
		}
		for _, controller := range controllersOf(system[0], system[2]) {
			for _, folder := range groupFolders(groups[controller], unescapeMountinfo(mount[3]), unescapeMountinfo(mount[4])) {
				limits = limits.limitedBy(folderLimits(root, folder, controller))
			}
		}
	}
	return limits
}

var unescapeMountinfo = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace

// controllersOf returns the controllers of a mount that can limit processors or memory.
func controllersOf(fileSystem, options string) []string {
	switch fileSystem {
	case "cgroup2":
		return []string{""}
	case "cgroup":
		return slices.DeleteFunc(strings.Split(options, ","), func(name string) bool { return name != "cpu" && name != "memory" })
	}
	return nil
}

// groupFolders returns the folders of a group and its ancestors. The mount shows only the part of the hierarchy
// from top down, which in a container need not be all of it.
func groupFolders(group, top, mountPoint string) []string {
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

// folderLimits returns the limits that one group sets through a controller.
func folderLimits(root fs.FS, folder, controller string) Amount {
	read := func(name string) string { return readText(root, path.Join(folder, name)) }
	switch controller {
	case "cpu":
		return Amount{Cores: quotaCores(read("cpu.cfs_quota_us"), read("cpu.cfs_period_us"))}
	case "memory":
		return Amount{Memory: parseLimit(read("memory.limit_in_bytes"))}
	}
	quota, period, _ := strings.Cut(read("cpu.max"), " ")
	limits := Amount{Cores: quotaCores(quota, period), Memory: parseLimit(read("memory.max"))}
	return limits.limitedBy(Amount{Memory: parseLimit(read("memory.high"))})
}

// quotaCores returns the cores that a quota allows, or 0 if there is none. A fraction of a core counts as a core.
func quotaCores(quotaText, periodText string) int {
	quota, period := parseLimit(quotaText), parseLimit(periodText)
	if quota == 0 || period == 0 {
		return 0
	}
	return int(min((quota-1)/period+1, math.MaxInt32))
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
