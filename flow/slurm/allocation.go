package slurm

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"
)

// Deadline returns the time at which Slurm will end the job that this process is part of. It returns the zero
// time outside a Slurm job, and for a job without a time limit.
func Deadline(ctx context.Context) (time.Time, error) {
	id := os.Getenv("SLURM_JOB_ID")
	if id == "" {
		return time.Time{}, nil
	}
	// The time left does not depend on the clocks or the time zones of other machines, as the end time would.
	asked := time.Now()
	out, err := runCommand(ctx, "squeue", "--noheader", "--jobs="+id, "--format=%A %L")
	if err != nil {
		return time.Time{}, fmt.Errorf("slurm: %w", err)
	}
	// If the job is the last of an array, its ID selects the whole array.
	for line := range strings.Lines(out) {
		if text, ok := strings.CutPrefix(strings.TrimSpace(line), id+" "); ok {
			if left, ok := parseTimeLeft(text); ok {
				return asked.Add(left), nil
			}
		}
	}
	return time.Time{}, nil
}

// parseTimeLeft parses [[DAYS-]HOURS:]MINUTES:SECONDS. It reports false for anything else, such as UNLIMITED.
func parseTimeLeft(text string) (time.Duration, bool) {
	var days, hours, minutes, seconds time.Duration
	switch {
	case strings.Contains(text, "-"):
	case strings.Count(text, ":") == 2:
		text = "0-" + text
	default:
		text = "0-0:" + text
	}
	_, err := fmt.Sscanf(text, "%d-%d:%d:%d", &days, &hours, &minutes, &seconds)
	return (24*days+hours)*time.Hour + minutes*time.Minute + seconds*time.Second, err == nil
}
