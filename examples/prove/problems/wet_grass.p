% Wet grass does not show that it rained.
% A complete search ends at once, so the status is CounterSatisfiable.

fof(rain_wets, axiom, ![Day]: (rain(Day) => wet(Day))).
fof(the_sprinkler_wets, axiom, ![Day]: (sprinkler(Day) => wet(Day))).
fof(there_is_a_cause, axiom, ![Day]: (wet(Day) => (rain(Day) | sprinkler(Day)))).
fof(wet_today, axiom, wet(today)).

fof(it_rained, conjecture, rain(today)).
