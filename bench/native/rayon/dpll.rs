//! The solver of examples/dpll/sat, which makes the same formulas and the same choices.

use crate::{fold, hash, GOLDEN};
use rayon::prelude::*;

/// Twice the number of a variable, plus one if it is negated.
type Literal = usize;

const OPEN: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 4;
const CLAUSE_WEIGHTS: [i32; 13] = [1, 5, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];

pub struct Formula {
    clauses: Vec<[Literal; 3]>,
    partners: Vec<Vec<[Literal; 2]>>,
}

impl Formula {
    pub fn random(variables: u64, mut seed: u64) -> Formula {
        let mut f = Formula { clauses: vec![], partners: vec![vec![]; 2 * variables as usize] };
        while (f.clauses.len() as u64) < variables * 426 / 100 {
            let c = [(); 3].map(|_| {
                let literal = hash(seed) % (2 * variables);
                seed = seed.wrapping_add(GOLDEN);
                literal as Literal
            });
            if c[0] / 2 != c[1] / 2 && c[0] / 2 != c[2] / 2 && c[1] / 2 != c[2] / 2 {
                f.clauses.push(c);
                for i in 0..3 {
                    f.partners[c[i]].push([c[(i + 1) % 3], c[(i + 2) % 3]]);
                }
            }
        }
        f
    }

    /// The checksum of the leftmost model.
    pub fn solve<const PAR: bool>(&self) -> Option<u64> {
        let literals = self.partners.len();
        Solver { formula: self, values: vec![OPEN; literals], trail: vec![], weights: vec![0; literals] }.search::<PAR>()
    }
}

#[derive(Clone)]
struct Solver<'a> {
    formula: &'a Formula,
    values: Vec<u8>,
    trail: Vec<Literal>,
    weights: Vec<i32>,
}

impl Solver<'_> {
    fn assign(&mut self, l: Literal) {
        (self.values[l], self.values[l ^ 1]) = (TRUE, FALSE);
        self.trail.push(l);
    }

    fn assume(&mut self, l: Literal) -> bool {
        let mut next = self.trail.len();
        self.assign(l);
        while next < self.trail.len() {
            for &[a, b] in &self.formula.partners[self.trail[next] ^ 1] {
                match (self.values[a], self.values[b]) {
                    (FALSE, FALSE) => return false,
                    (OPEN, FALSE) => self.assign(a),
                    (FALSE, OPEN) => self.assign(b),
                    _ => {}
                }
            }
            next += 1;
        }
        true
    }

    fn choose(&mut self) -> Option<Literal> {
        self.weights.fill(0);
        for c in &self.formula.clauses {
            let weight = CLAUSE_WEIGHTS[c.iter().map(|&l| self.values[l] as usize).sum::<usize>()];
            c.iter().for_each(|&l| self.weights[l] += weight);
        }
        let (mut best, mut best_score) = (None, 0);
        for l in (0..self.values.len()).step_by(2) {
            let (positive, negative) = (self.weights[l], self.weights[l ^ 1]);
            let score = positive * negative + positive + negative;
            if self.values[l] == OPEN && score > best_score {
                (best, best_score) = (Some(l + (negative > positive) as usize), score);
            }
        }
        best
    }

    fn branch<const PAR: bool>(&mut self, l: Literal) -> Option<u64> {
        let mark = self.trail.len();
        let answer = if self.assume(l) { self.search::<PAR>() } else { None };
        for l in self.trail.drain(mark..) {
            (self.values[l], self.values[l ^ 1]) = (OPEN, OPEN);
        }
        answer
    }

    /// Rayon cannot copy the state only when a branch is stolen, so each parallel branch has a copy.
    fn search<const PAR: bool>(&mut self) -> Option<u64> {
        let Some(first) = self.choose() else {
            return Some((self.trail.iter().map(|&l| l as u64).fold(0, fold) >> 34) + 1);
        };
        if PAR {
            [first, first ^ 1].into_par_iter().find_map_first(|l| self.clone().branch::<true>(l))
        } else {
            [first, first ^ 1].into_iter().find_map(|l| self.branch::<false>(l))
        }
    }
}
