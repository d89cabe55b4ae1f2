package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tarai/tarai/profile"
)

const (
	// minAccurateStrand is the mean cost of a strand below which recording is a large part of what is measured.
	minAccurateStrand = 200 * time.Nanosecond
	// sharingWarnings is how many sites with shared state get a warning of their own.
	sharingWarnings = 3
)

var evidence = map[profile.Sharing]string{
	profile.SharedVariable: "share a variable or a table that they change. If that is a bound or a memo table, then",
	profile.SharedResults:  "did less work when an argument was repeated, as with a memo table. So",
}

func (r *Report) sitesByWork() []int {
	return r.sitesBy(func(t profile.Times) time.Duration { return t.Work })
}

// sharingSites returns the sites whose operands may depend on each other, the heaviest first.
func (r *Report) sharingSites() (sites []int) {
	for _, site := range r.sitesByWork() {
		if r.profile.Sites[site].Sharing != profile.NoSharing {
			sites = append(sites, site)
		}
	}
	return sites
}

// warnings returns the reasons that the profile gives to doubt the prediction.
func (r *Report) warnings() (warnings []string) {
	t := r.totals
	warn := func(format string, args ...any) {
		warnings = append(warnings, "Warning: "+fmt.Sprintf(format, args...))
	}
	sites := r.sharingSites()
	for _, site := range sites[:min(len(sites), sharingWarnings)] {
		warn("the operands of %s %s the prediction may be unsound: an operand that starts early does different work from what was recorded, "+
			"and usually more. Measure a real run.", r.siteName(site), evidence[r.profile.Sites[site].Sharing])
	}
	if more := len(sites) - sharingWarnings; more > 0 {
		warn("there is such evidence for %s.", counted(more, "smaller site"))
	}
	if r.sweeps[0].schedules[r.chosen].Uncertain {
		warn("the prediction is uncertain. This search continues after it has discarded operands, as in a game tree, so idle workers take the oldest work. " +
			"The speed-up then depends on how much of that work is discarded, which is only estimated, and may be out by a factor of three. Measure a real run.")
	}
	unelided := slices.DeleteFunc(r.sitesByWork(), func(site int) bool { return !r.profile.Sites[site].Unelided })
	if len(unelided) > 0 {
		where := r.siteName(unelided[0])
		if len(unelided) > 1 {
			where += " and " + counted(len(unelided)-1, "smaller site")
		}
		warn("fine-grained forks at %s were recorded one by one because they allocate, so their work may be overstated several times. "+
			"To measure it, record with profile.WithoutHeap.", where)
	}

	var timed int64
	var overrun time.Duration
	for i := range r.profile.Strands {
		if s := &r.profile.Strands[i]; s.Fate != profile.Wasted && r.profile.Sites[s.Site].Elided == 0 {
			timed += strandsIn(s)
		}
	}
	for _, site := range r.profile.Sites {
		overrun += site.Overrun
	}
	if mean := t.Work / time.Duration(max(timed, 1)); mean < minAccurateStrand {
		warn("the mean strand takes %s. Under about %s much of a cost is that of recording, so the work is overstated.",
			duration(mean), duration(minAccurateStrand))
	}
	if overrun > t.Work/10 {
		warn("%s of the work ran among elided forks but was not fine-grained, and is counted as serial. If the machine was quiet, "+
			"record with profile.WithoutElision.", percent(overrun, t.Work))
	}
	return warnings
}

func strandsIn(s *profile.Strand) int64 {
	if s.Summary != nil {
		return s.Summary.Strands
	}
	return 1
}

// notes says how the figures were made.
func (r *Report) notes() (notes []string) {
	t := r.totals
	var wasted, guessed, elided int64
	for i := range r.profile.Strands {
		if s := &r.profile.Strands[i]; s.Fate == profile.Wasted {
			if wasted += strandsIn(s); s.Guessed {
				guessed += strandsIn(s)
			}
		}
	}
	for _, site := range r.profile.Sites {
		elided += site.Elided
	}
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	note("Simulated workers are as fast as the one that recorded, and do not slow each other down. A steal costs %s.", duration(r.steal))
	if t.Wasted > 0 {
		note("A site's discarded time is how long its discarded operands would run if each had one worker to itself. The waste of a " +
			"simulated run differs: some of those operands never start, and others keep several workers busy.")
	}
	if elided > 0 {
		note("Elided: %s or items, which were fine-grained and ran as plain calls, as they do in an ordinary run. Their work is measured, "+
			"but their span and their counts of strands, calls and speculations are estimates.", counted(elided, "fork"))
	}
	if t.Summaries > 0 {
		exact := " Work and span are exact."
		if elided > 0 {
			exact = ""
		}
		note("Summarised: %s of %s, into %s.%s Schedules are approximate, and a summary counts at the depth at which it begins.",
			humanize.Comma(t.Summarised), counted(t.Strands, "strand"), counted(t.Summaries, "summary"), exact)
	}
	if guessed > 0 {
		scope := ""
		if t.Summaries > 0 {
			scope = ", not counting those merged with needed work"
		}
		note("Guessed: the cost of %s of %s%s. A strand that was not seen to end is taken to be like the work it could run beside.",
			humanize.Comma(guessed), counted(wasted, "wasted strand"), scope)
	}
	if n := r.profile.Shallow; n > 0 {
		note("Sized without following pointers, because another task was running: %s. Space may be understated.", counted(n, "value"))
	}
	if !r.hasHeap() {
		note("No memory was recorded.")
	}
	return notes
}
