package main

// The native peers implement these functions bit for bit.

// hash is the output function of SplitMix64.
func hash(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// spin stands for real work. Each step needs the result of the one before, so no compiler can shorten it.
func spin(seed uint64, steps int) int {
	x := seed*0x9e3779b97f4a7c15 | 1
	for range steps {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
	return int(x >> 54)
}

// fold adds x to a checksum that depends on order.
func fold(sum, x uint64) uint64 { return (sum + x) * 0x9e3779b97f4a7c15 }
