"""The one catalogue of what iPoS says to a visitor, on the server and in the app."""

SERVER = {
    # Where they are
    "facing": "You are facing {compass}",
    "somewhere_in": "You are somewhere in {place}",
    "closed_here": "This area is closed",
    "caution": "Caution: {danger}",
    "too_dark": "Too dark to tell. Turn towards the light and try again",
    "blurred": "The photo is blurred. Stand still, hold the phone steady and try again",
    "featureless": "Too little to see. Hold the phone upright, turn away from the wall and try again",
    "look_alike": "Several places look like this. Turn a little and take another photo",
    "unknown": "This view is not recognised. Turn a little or take a few steps, and try again",
    # Words that go into sentences
    "stairs": "stairs",
    "escalator": "moving stairs",
    "stairs_going": "{stairs} going {going}",
    "up": "up",
    "down": "down",
    "left": "left",
    "right": "right",
    "metres": "1 metre|{count} metres",
    "feet": "1 foot|{count} feet",
    "paces": "1 pace|{count} paces",
    "steps": "1 step|{count} steps",
    "floors": "1 floor|{count} floors",
    "or_paces": "{length} or about {paces}",
    "the_door": "the door to {place}",
    "the_corridor": "the way to {place}",
    "the_ramp": "the ramp to {place}",
    "the_stairs": "the stairs",
    "the_escalator": "the escalator",
    "the_lift": "the lift",
    "way_at": "{way} at {place}",
    "and_the": " and the ",
    "turn_0": "keep straight on",
    "turn_1": "turn slightly {side}",
    "turn_2": "turn {side}",
    "turn_3": "turn sharply {side}",
    "turn_4": "turn around",
    "turn_clock": "turn to {hour} o'clock",
    "turn_12": "keep to 12 o'clock",
    "lies_0": "ahead",
    "lies_1": "ahead on your {side}",
    "lies_2": "on your {side}",
    "lies_3": "behind you on your {side}",
    "lies_4": "behind you",
    "lies_clock": "at {hour} o'clock",
    # Routes
    "route": "Route from {start} to {goal}",
    "route_length": "Route from {start} to {goal}, about {length}",
    "includes_stairs": "It includes stairs",
    "already_there": "You are already at {place}",
    "no_route": "No route is mapped from {start} to {goal}. Ask someone nearby for help",
    "no_route_avoiding": "There is no route from {start} to {goal} that avoids the {avoided}",
    "no_route_open": "The way from {start} to {goal} is closed. Ask someone nearby for help",
    "goal_closed": "{goal} is closed",
    "nearest": "the nearest {kind}",
    "stuck_on_stairs": "Any other way out of {start} may be up or down the stairs. Go back the way you came",
    "walk": "Walk about {length}",
    "walk_then": "Walk about {length}, then {turn}",
    "turn_when_level": "{turn} when you are level with {way}",
    "by_door": "Go through the door to {place}{length}",
    "by_corridor": "Follow the corridor to {place}{length}",
    "by_ramp": "Take the ramp{going} to {place}{length}",
    "by_stairs": "Take the stairs{going} to {place}",
    "by_escalator": "Take the escalator{going} to {place}",
    "steps_a_floor": "{steps} to each floor",
    "out_of_stairwell": "The way out may be up or down the stairs",
    "call_lift": "Call the lift",
    "call_lift_going": "Call the lift to go {going}",
    "ride_lift": "Take the lift{going} to {floor}",
    "leave_lift": "Leave the lift at {place}",
    "on_arrival": "When you get there, caution: {danger}",
    "then_stairs": "After that come {stairs}",
    "destination": "That is your destination",
    # What is around
    "around": "Somewhere here: {way}",
    "around_lies": "{lies}, about {length}: {way}",
    "around_more": "There is 1 more way out|There are {count} more ways out",
    "way_closed": "{way}, closed",
    "around_nothing": "No way out of here is mapped",
    "way_with_stairs": "{stairs} to {place}",
    # Guidance
    "caution_ahead": "Caution ahead: {danger}",
    "turn_in": "In about {length}, {turn}",
    "turn_now": "{turn} now",
    "turn_here": "{turn}",
    "walk_on": "Walk straight on, about {length}",
    "walk_and_stop": "Walk {length}, then stop",
    "keep_on": "Keep straight on, about {length}",
    "bear": "Bear {side}",
    "stop": "Stop",
    "way_in": "In about {length}, {way}",
    "way_here": "You are at {way}",
    "look_for": "Look for {way}",
    "left_route": "You have left the route, so here is a new one",
    "route_changed": "The route has changed",
    "lost": "Stop. Position lost",
    "not_found_yet": "Your position is not known yet",
    "look_round": "Turn slightly right, and hold the phone up",
    "still_lost": "Still no position. Ask someone nearby, or go back the way you came",
    "out_of_sight": "Guidance carries on when the camera knows the place",
    "unmapped_goal": "{place} is not in the map's photos, so guidance ends here",
    "arrived": "You have arrived at {place}",
}

APP = {
    "tap": "Tap the screen to hear where you are.",
}


def phrase(key: str, **values: object) -> str:
    """An entry with a bar has one form for a `count` of 1, and another for more."""
    forms = SERVER[key].split("|")
    return forms[0 if values.get("count") == 1 else -1].format(**values)


def sentence(key: str, **values: object) -> str:
    text = phrase(key, **values)
    return text[0].upper() + text[1:]


def spoken(*parts: str | None) -> str:
    """Each part with a full stop, which makes a speech synthesiser pause."""
    return " ".join(part if part.endswith((".", "!", "?")) else f"{part}." for part in parts if part)
