% Three keepers man a lighthouse, and one of them let the lamp go out. Who?
% Proved at once, by cases and with equality.

fof(three_keepers, axiom, ![X]: (keeper(X) <=> (X = ada | X = bram | X = cleo))).
fof(someone_was_on_watch, axiom, ?[X]: (keeper(X) & on_watch(X))).
fof(the_watch_stays_ashore, axiom, ![X]: (on_watch(X) => ~at_sea(X))).
fof(the_watch_holds_the_key, axiom, ![X]: (on_watch(X) => X = key_holder)).
fof(ada_or_bram_took_the_boat, axiom, at_sea(ada) <~> at_sea(bram)).
fof(ada_never_sails_alone, axiom, at_sea(ada) => at_sea(bram)).
fof(ada_had_lost_her_key, axiom, key_holder != ada).

fof(it_was_cleo, conjecture, on_watch(cleo)).
