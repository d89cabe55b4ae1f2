//go:build !unix && !windows

package executor

import "os"

// readStamp uses the modification time as the change time, which these systems do not report.
func readStamp(path string) (Stamp, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Stamp{}, err
	}
	modified := info.ModTime().UnixNano()
	return Stamp{Size: info.Size(), Modified: modified, Changed: modified}, nil
}
