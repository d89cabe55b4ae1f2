package main

// target is a race of just the entrants that some lines need, so that their turns are
// close in time.
type target struct {
	name     string
	group    string // the caption of its table
	load     *workload
	long     bool // a turn takes far longer than usual, so there are fewer
	entrants []entrant
	lines    func(r results) []line
	custom   func(b *bench) ([]line, error) // if set, it runs in place of the race
}

var (
	plain1, plain2 = entrant{plain, 1}, entrant{plain, 2}
	tarai1, tarai2 = entrant{tarai, 1}, entrant{tarai, 2}
	ceiling        = entrant{twice, 2}
)

func (b *bench) measure(goals []target) (lines []line, _ error) {
	for _, t := range goals {
		note(b.log, "%s", t.name)
		measured, err := t.measure(b)
		if err != nil {
			return nil, err
		}
		for _, l := range measured {
			l.group = t.group
			lines = append(lines, l)
		}
	}
	return lines, nil
}

func (t target) measure(b *bench) ([]line, error) {
	if t.custom != nil {
		return t.custom(b)
	}
	rounds := 3 * b.rounds
	if t.long {
		rounds = b.rounds/2 + 2
	}
	r, err := b.race(t.load, rounds, t.entrants...)
	if err != nil {
		return nil, err
	}
	return t.lines(r), nil
}

func grouped(caption string, all ...target) []target {
	for i := range all {
		all[i].group = caption
	}
	return all
}

// pairTarget has one line, for a's time over b's.
func pairTarget(w *workload, measure string, a, b entrant, must, push goal) target {
	return target{name: "target/" + w.name, load: w, entrants: []entrant{a, b}, lines: func(r results) []line {
		return []line{r.judge(measure, a, b, must, push)}
	}}
}

// explained puts method under t's table.
func explained(t target, method string) target {
	lines := t.lines
	t.lines = func(r results) []line {
		all := lines(r)
		all[0].method = method
		return all
	}
	return t
}
