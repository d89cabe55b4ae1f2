package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// An application is a rule whose right side is being rewritten in place of a term.
type application struct {
	rule *rule
	term *term.Term
}

// applyRules returns t rewritten by the newest rule that applies, or nil. If skipEqualities is true, it tries only the
// rules about other equivalence relations.
func (a *attempt) applyRules(e *entry, t *term.Term, under relations, skipEqualities bool) *term.Term {
	if e.rewrites == nil {
		return nil
	}
	room := a.takeRoom()
	defer a.freeRoom()
	for i := len(e.rewrites) - 1; i >= 0; i-- {
		r := e.rewrites[i]
		if skipEqualities && r.relation == 0 || !a.enabled(r.id) || !(under | iffRelation).allows(r.relation) {
			continue
		}
		a.spend(1)
		s, ok := match(room, r.left, t)
		if !ok || slices.Contains(a.goal.looping, r) {
			continue
		}
		if rewritten := a.applyRestricted(r, t, s, under); rewritten != nil {
			return rewritten
		}
	}
	return nil
}

// applyRestricted is applyRule on each instance that the hints allow.
func (a *attempt) applyRestricted(r *rule, t *term.Term, s term.Substitution, under relations) *term.Term {
	restrictions := a.goal.hints.Restrict
	i := slices.IndexFunc(restrictions, func(other Restriction) bool { return other.Name == r.spec.Name })
	if i < 0 {
		return a.applyRule(r, t, s, under)
	}
	for _, instance := range restrictions[i].Instances {
		if s, ok := match(slices.Clip(instance), r.left, t); ok {
			if rewritten := a.applyRule(r, t, s, under); rewritten != nil {
				return rewritten
			}
		}
	}
	return nil
}

// applyRule returns t rewritten by r, whose left side s turns into t. It returns nil if r does not apply.
func (a *attempt) applyRule(r *rule, t *term.Term, s term.Substitution, under relations) *term.Term {
	needsBoolean := !under.allows(r.relation) // the rule is about iff, which is equality only among Booleans
	if needsBoolean && !a.typesOf(t).Within(term.TypeBoolean) || isStopped(r.stops, s) {
		return nil
	}
	a.spend(len(a.applying) / 16)
	isRepeated := func(outer application) bool { return outer.rule == r && outer.term.Equal(t) }
	if slices.ContainsFunc(a.applying, isRepeated) || r.recursion != nil && a.isOpening(t) {
		return nil
	}
	s, ok := a.relieve(r, s)
	if !ok {
		return nil
	}
	if needsBoolean {
		under = a.underIff()
	}
	var right *term.Term
	if a.applying = append(a.applying, application{r, t}); r.recursion != nil {
		right = a.openRecursive(r.recursion, t, r.right, s, under)
	} else {
		right = a.rewriteWithin(r.right, s, under)
	}
	a.applying = a.applying[:len(a.applying)-1]
	if needsBoolean && right != nil {
		return a.makeIf(right, term.T, term.Nil, false)
	}
	return right
}

// isStopped reports whether a rule that exchanges terms would fail to move a lesser term forward.
func isStopped(stops []LoopStop, s term.Substitution) bool {
	for _, stop := range stops {
		if c := termOrder(s.Apply(stop.New), s.Apply(stop.Old)); c != 0 {
			return c > 0
		}
	}
	return len(stops) > 0
}

// loopingRule returns the rule that is most often nested in itself, if that is often enough to suggest a loop.
func (a *attempt) loopingRule() (worst *rule) {
	const often = 8
	counts, most := map[*rule]int{}, often-1
	for _, app := range a.applying {
		if counts[app.rule]++; counts[app.rule] > most {
			worst, most = app.rule, counts[app.rule]
		}
	}
	return worst
}
