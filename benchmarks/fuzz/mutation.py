"""Changes an input's JSON as JSON. Changing bytes alone seldom gets past the decoder."""

import json
import random

ODD_VALUES = [
    *(None, True, False, 0, 1, -1, 0.5, 2**31 - 1, 2**31, 10**30, float("nan"), float("inf")),
    *("", " ", "\0", "\ud83c", "\udf75", "\u2028", '"<', "{", "}", "{}", "[]", "null", '{"a":NaN}'),
    *([], [None], [[]], [{}], {}, {"type": None}, json.loads("[" * 120 + "]" * 120)),
]


def places_in(value):
    """Each (container, key) of `value`, at any depth."""
    places, containers = [], [value]
    for container in containers:
        for key in container if isinstance(container, dict) else range(len(container)):
            places.append((container, key))
            if isinstance(container[key], dict | list):
                containers.append(container[key])
    return places


def change_value(value, words, dice):
    places = places_in(value)
    (parent, key), (other, other_key) = dice.choice(places), dice.choice(places)
    borrowed = json.loads(json.dumps(other[other_key]))
    new = dice.choice([dice.choice(ODD_VALUES), dice.choice(words), borrowed])
    match dice.randrange(6):
        case 0:
            del parent[key]
        case 1 | 2 if isinstance(parent, dict):
            parent[dice.choice(words)] = new
        case 1 | 2:
            parent.append(dice.choice([parent[key], new]))
        case _:
            parent[key] = new


def mutate_json(data, words, seed):
    """`data` with one line's JSON moved, dropped, repeated or changed. None if it holds none."""
    dice, lines = random.Random(seed), data.split(b"\n")
    try:
        at = dice.choice([at for at, line in enumerate(lines) if b"{" in line])
        match dice.randrange(12):
            case 0:
                lines.insert(dice.randrange(len(lines)), lines.pop(at) + b"\n")
            case 1:
                lines.insert(dice.randrange(len(lines)), lines[at] + b"\n")
            case 2:
                del lines[at]
            case _:
                prefix, brace, rest = lines[at].partition(b"{")
                change_value(value := json.loads(brace + rest), words, dice)
                lines[at] = prefix + json.dumps(value, separators=(",", ":")).encode()
    except (ValueError, IndexError, RecursionError):
        return None
    return b"\n".join(lines)
