//go:build !unix && !windows

package executor

import "os"

// readStamp has only the modification time to go by on these systems.
func readStamp(path string) (Stamp, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Stamp{}, err
	}
	modified := info.ModTime().UnixNano()
	return Stamp{Size: info.Size(), Modified: modified, Changed: modified}, nil
}
