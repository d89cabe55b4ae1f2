package main

import "slices"

// This file has the tables of what whole programs gain from a second processor.

func plainGoTable() table {
	t := table{title: "Against plain Go, with no cut-off.", head: speedUpHead("workload")}
	for _, w := range []*workload{
		fibLoad, treeLoad, queensLoad, firstQueensLoad, takeuchiLoad, salesmanLoad, connectFourLoad, tiniestLoop, tinyLoop,
	} {
		contenders, calling := []contender{tarai1, plain1, tarai2, ceiling}, contender{viaFunc, 1}
		_, isLoop := w.variant(viaFunc)
		if isLoop {
			contenders = slices.Insert(contenders, 0, calling)
		}
		t.experiments = append(t.experiments, newExperiment("plain/"+w.name, w, contenders, func(r results) []row {
			rows := []row{r.speedUpRow(w.title, tarai)}
			if isLoop {
				const label = "the same, against a loop that calls a func value"
				rows = append(rows, row{label, r.timeCell(calling), r.ratioCell(tarai1, calling), none, none})
			}
			return rows
		}))
	}
	return t
}

func shapeTable() table {
	t := table{
		title: "Shapes: Tarai on two processors against one.",
		head:  []string{"shape", "time per fork on one processor", "speed on two against one", "ceiling"},
	}
	for _, w := range []*workload{unbalancedLoad, leftFine, leftCoarse, rightFine, rightCoarse} {
		contenders := []contender{tarai1, tarai2, ceiling, plain1}
		t.experiments = append(t.experiments, newExperiment("shapes/"+w.name, w, contenders, func(r results) []row {
			return []row{{w.title, r.timeCell(tarai1), r.ratioCell(tarai1, tarai2), r.ceilingCell()}}
		}))
	}
	return t
}

// mixedTable has a row for each shape and a column for each placement.
func mixedTable() table {
	t := table{
		title: "Long leaves beside fine-grained forks: speed on two processors against one, with two functions / with one.",
		head:  []string{"shape", "after fine-grained forks", "between them", "inside them"},
	}
	one, two := contender{oneFunction, 1}, contender{oneFunction, 2}
	for i, shape := range mixedShapes {
		t.experiments = append(t.experiments, experiment{"mixed/" + shape.name, func(b *bench) ([]row, error) {
			cells := row{shape.title}
			for _, w := range mixedLoads[i*len(mixedPlacements):][:len(mixedPlacements)] {
				r, err := b.runRounds(w, b.experimentRounds(w), tarai2, tarai1, one, two)
				if err != nil {
					return nil, err
				}
				cells = append(cells, r.ratioCell(tarai1, tarai2)+" / "+r.ratioCell(one, two))
			}
			return []row{cells}, nil
		}})
	}
	return t
}

func memoTable() table {
	coarse := *gameMemo
	coarse.title, coarse.full, coarse.grain = "game graph, five times the work in a key", gameMemo.full/2, 5*keyGrain
	byHand := contender{onceValueMap, 2}
	memoExperiment := func(name string, w *workload) experiment {
		return newExperiment(name, withLongTurns(w), []contender{tarai1, plain1, tarai2, byHand, ceiling}, func(r results) []row {
			return []row{append(r.speedUpRow(w.title, tarai), r.ratioCell(plain1, byHand))}
		})
	}
	return table{
		"Memo tables, against a serial program with a plain map.",
		append(speedUpHead("workload"), "`sync.Map` of `sync.OnceValue`, speed on two"),
		[]experiment{
			memoExperiment("memo/knapsack", knapsackMemo), memoExperiment("memo/game", gameMemo),
			memoExperiment("memo/game-coarse", &coarse), memoExperiment("memo/edit", editMemo),
		},
	}
}
