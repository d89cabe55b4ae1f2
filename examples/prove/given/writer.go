package given

// This file is the writer. Its functions run on one worker at a time.

// queuedBytes is the approximate memory that the loop itself uses for a kept clause.
const queuedBytes = 160

// admit keeps the candidates that pass Recheck. Each is added to the indexes before the next is tested, so of
// two variants only the first is kept.
func (l *loop[C]) admit(d *Desk[C], candidates []candidate[C]) {
	for _, c := range candidates {
		if !d.Spend(unitSteps) {
			return
		}
		if d.calculus.Recheck(c.clause, c.since) {
			l.keep(d, c.clause)
		} else {
			d.Charge(-c.bytes)
		}
	}
	if l.opts.Room > 0 {
		l.waiting.adapt(int64(l.opts.Room) + int64(l.opts.RoomPerGiven)*int64(l.turns))
	}
}

// keep numbers and indexes c, and puts the units that use it: back-subsume, back-rewrite, and its selection.
func (l *loop[C]) keep(d *Desk[C], c C) {
	e := c.entry()
	e.id = l.indexed.Load() + 1
	l.waiting.of(e).Add(1)
	rewrites := d.calculus.Keep(c)
	l.indexed.Store(e.id)
	d.counts.Kept++
	d.Charge(queuedBytes)
	if l.opts.AgeEvery > 0 {
		l.byAge = append(l.byAge, c)
	}
	d.stopIf(l.backSubsume.Put(d.ctx, c, subsumePriority))
	if rewrites {
		d.stopIf(l.backRewrite.Put(d.ctx, c, rewritePriority))
	}
	d.stopIf(l.write.Put(d.ctx, writeUnit[C]{lightest: c}, -max(int(e.weight), 0)))
}

// pick gives the lightest clause, and periodically the oldest too, so that every clause is given eventually.
func (l *loop[C]) pick(d *Desk[C], lightest C) {
	if !l.give(d, lightest) {
		return
	}
	if l.picks++; l.opts.AgeEvery == 0 || l.picks%l.opts.AgeEvery != 0 {
		return
	}
	for given := false; !given && len(l.byAge) > 0; l.byAge = l.byAge[1:] {
		given = l.give(d, l.byAge[0])
	}
}

// give starts the inferences of c, and reports false if c has been given or deleted already.
func (l *loop[C]) give(d *Desk[C], c C) bool {
	if !l.waiting.mark(c.entry(), picked) {
		return false
	}
	if l.opts.Progress != nil {
		l.opts.Progress(l.counts())
	}
	l.turns++
	c.entry().turn = int32(l.turns)
	d.calculus.Activate(c)
	d.counts.Given++
	d.stopIf(l.infer.Put(d.ctx, c, inferPriority))
	return true
}
