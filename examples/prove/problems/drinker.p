% In any pub there is someone such that, if they are drinking, everyone is.
% Proved at once.

fof(drinker, conjecture, ?[Someone]: (drinks(Someone) => ![Anyone]: drinks(Anyone))).
