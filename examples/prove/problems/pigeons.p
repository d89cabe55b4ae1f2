% Five pigeons do not fit into four holes, one to a hole.
% There is no conjecture, so the status is Unsatisfiable.

cnf(ann_roosts, axiom, in(ann, 1) | in(ann, 2) | in(ann, 3) | in(ann, 4)).
cnf(bob_roosts, axiom, in(bob, 1) | in(bob, 2) | in(bob, 3) | in(bob, 4)).
cnf(cy_roosts, axiom, in(cy, 1) | in(cy, 2) | in(cy, 3) | in(cy, 4)).
cnf(di_roosts, axiom, in(di, 1) | in(di, 2) | in(di, 3) | in(di, 4)).
cnf(ed_roosts, axiom, in(ed, 1) | in(ed, 2) | in(ed, 3) | in(ed, 4)).

cnf(ann_avoids_bob, axiom, ~in(ann, Hole) | ~in(bob, Hole)).
cnf(ann_avoids_cy, axiom, ~in(ann, Hole) | ~in(cy, Hole)).
cnf(ann_avoids_di, axiom, ~in(ann, Hole) | ~in(di, Hole)).
cnf(ann_avoids_ed, axiom, ~in(ann, Hole) | ~in(ed, Hole)).
cnf(bob_avoids_cy, axiom, ~in(bob, Hole) | ~in(cy, Hole)).
cnf(bob_avoids_di, axiom, ~in(bob, Hole) | ~in(di, Hole)).
cnf(bob_avoids_ed, axiom, ~in(bob, Hole) | ~in(ed, Hole)).
cnf(cy_avoids_di, axiom, ~in(cy, Hole) | ~in(di, Hole)).
cnf(cy_avoids_ed, axiom, ~in(cy, Hole) | ~in(ed, Hole)).
cnf(di_avoids_ed, axiom, ~in(di, Hole) | ~in(ed, Hole)).
