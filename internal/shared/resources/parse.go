package resources

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

var (
	memorySyntax = regexp.MustCompile(`^(?i)(\d+(?:\.\d+)?) ?(?:([kmgt])(?:i?b|i)?|b)$`)
	nameSyntax   = regexp.MustCompile(`^[A-Za-z][\w.:-]*$`)
)

// maxMemory keeps the sum of many amounts from overflowing.
const maxMemory = humanize.PiByte

// ParseMemory returns the bytes in a size such as "4G", "500M" or "1.5GiB". As in Slurm, every unit is a power of
// 1024. A bare number is refused, because it means bytes to some programs and megabytes to others.
func ParseMemory(text string) (int64, error) {
	match := memorySyntax.FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("%q is not an amount of memory: write a number with K, M, G or T, such as 500M or 4G", text)
	}
	size := match[1]
	if unit := match[2]; unit != "" {
		size += unit + "i" // without the i, humanize takes a power of 1000
	}
	bytes, err := humanize.ParseBytes(size)
	if err != nil || bytes == 0 || bytes > maxMemory {
		return 0, fmt.Errorf("%q is not an amount of memory from 1B to %s", text, FormatMemory(maxMemory))
	}
	return int64(bytes), nil
}

// FormatMemory returns a size in the syntax of [ParseMemory], rounded down to two decimals.
func FormatMemory(bytes int64) string {
	size, units := float64(bytes), "BKMGT"
	for math.Abs(size) >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return strconv.FormatFloat(math.Trunc(size*100)/100, 'f', -1, 64) + units[:1]
}

// ParseTimeLimit returns the time in a text such as "90m" or "1h30m".
func ParseTimeLimit(text string) (time.Duration, error) {
	limit, err := time.ParseDuration(text)
	if err != nil || limit <= 0 {
		return 0, fmt.Errorf("%q is not a time limit: write a positive number with s, m or h, such as 90m or 48h", text)
	}
	return limit, nil
}

// CheckName returns an error if name cannot be the name of a named resource.
func CheckName(name string) error {
	if name == Cores || name == Memory {
		return fmt.Errorf("%q has a setting of its own, and is not a named resource", name)
	} else if !nameSyntax.MatchString(name) {
		return fmt.Errorf("%q is not a name for a resource: write a letter, followed by letters, digits or any of _ . : -", name)
	}
	return nil
}

// A MemoryFlag is a number of bytes, as the value of a flag in package flag or pflag.
type MemoryFlag int64

// Set parses text with [ParseMemory].
func (f *MemoryFlag) Set(text string) error {
	bytes, err := ParseMemory(text)
	if err == nil {
		*f = MemoryFlag(bytes)
	}
	return err
}

// String returns the size, or "" if none was set.
func (f *MemoryFlag) String() string {
	if f == nil || *f == 0 {
		return ""
	}
	return FormatMemory(int64(*f))
}

// Type names the flag's argument in a usage message.
func (*MemoryFlag) Type() string { return "SIZE" }

// A NamedFlag is some named resources, as the value of a repeatable flag in package flag or pflag.
type NamedFlag map[string]int

// Set adds the resources in a text such as "gpu=2" or "gpu=2,licence=1".
func (f *NamedFlag) Set(text string) error {
	for pair := range strings.SplitSeq(text, ",") {
		name, number, _ := strings.Cut(strings.TrimSpace(pair), "=")
		n, err := strconv.ParseUint(number, 10, 31)
		if err != nil {
			return fmt.Errorf("%q is not a resource with its amount, such as gpu=2", pair)
		} else if err := CheckName(name); err != nil {
			return err
		}
		*f = Amount{Named: *f}.Override(Amount{Named: map[string]int{name: int(n)}}).Named
	}
	return nil
}

// String returns the resources, or "" if none was set.
func (f *NamedFlag) String() string {
	if f == nil || len(*f) == 0 {
		return ""
	}
	return Amount{Named: *f}.String()
}

// Type names the flag's argument in a usage message.
func (*NamedFlag) Type() string { return "NAME=N" }
