package executor

import (
	"os"
	"path/filepath"
)

// SizesOf returns the present sizes of the files in job.Watch, for [Result.Sizes]. The size of a missing file is
// -1, and that of a folder is 0.
func SizesOf(job *Job) []int64 {
	var sizes []int64
	for _, path := range job.Watch {
		if !filepath.IsAbs(path) {
			path = job.Dir + string(filepath.Separator) + path
		}
		switch info, err := os.Stat(path); {
		case err != nil:
			sizes = append(sizes, -1)
		case info.IsDir():
			sizes = append(sizes, 0)
		default:
			sizes = append(sizes, info.Size())
		}
	}
	return sizes
}
