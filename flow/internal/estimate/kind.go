package estimate

import "time"

// A kind summarises the entries of similar jobs. A nil *kind has none.
type kind struct {
	jobs, after float64 // the number of entries, and the sum of their After
	timed, took float64 // the number of entries with a time, and the sum of those times

	// These are the sums for a least-squares line through the entries that have both a size x and a time y.
	n, x, y, xx, xy float64
}

func (k *kind) add(e entry, sign float64) {
	k.jobs, k.after = k.jobs+sign, k.after+sign*float64(e.After)
	if e.Took == 0 {
		return
	}
	x, y := float64(e.Size), float64(e.Took)
	k.timed, k.took = k.timed+sign, k.took+sign*y
	if e.Size > 0 {
		k.n, k.x, k.y, k.xx, k.xy = k.n+sign, k.x+sign*x, k.y+sign*y, k.xx+sign*x*x, k.xy+sign*x*y
	}
}

// timeFor returns the time for inputs of the given size, or zero if no job of the kind has a time.
//
// The model is a fixed time plus a time for each byte, and neither may be negative. If the known sizes are too
// much alike to tell the two apart, each gets half of the mean.
func (k *kind) timeFor(size int64) time.Duration {
	if k == nil || k.timed == 0 {
		return 0
	} else if size == 0 || k.n == 0 || k.x <= 0 {
		return duration(k.took / k.timed)
	}
	const leastSpread = 0.1 // the standard deviation of the sizes, as a fraction of their mean
	meanSize, meanTime := k.x/k.n, k.y/k.n
	proportional := meanTime / meanSize
	perByte := proportional / 2
	if variance := k.xx/k.n - meanSize*meanSize; variance > leastSpread*leastSpread*meanSize*meanSize {
		perByte = min(max((k.xy/k.n-meanSize*meanTime)/variance, 0), proportional)
	}
	return duration(meanTime + perByte*(float64(size)-meanSize))
}

func (k *kind) meanAfter() time.Duration {
	if k == nil {
		return 0
	}
	return time.Duration(max(k.after/k.jobs, 0))
}
