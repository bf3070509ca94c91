"""Seeded random specs with steps, as text, on inputs small enough to enumerate."""

import random

INPUTS = {
    "a": "integer in [0, 5]",
    "b": "integer in [-2, 3]",
    "p": "decimal(1) in [0, 0.5]",
    "m": "integer in [1, 3] or missing",
    "flag": "boolean",
    "kind": "{red, green, blue}",
}
CONSTANTS = ["1", "2", "3", "0.1", "0.5", "1.1", "0.25", "7"]
CUTS = ["0", "1", "2", "3", "4", "0.3", "0.5", "1.5", "-1", "6"]
GRADES = ["low", "mid", "high"]


class _Writer:
    def __init__(self, rng, sound, claims):
        self.rng, self.sound, self.claims = rng, sound, claims
        self.inputs = ["a", *rng.sample(sorted(INPUTS.keys() - {"a"}), rng.randint(1, 3))]
        self.numbers = [name for name in self.inputs if name not in ("flag", "kind")]
        self.flags = [name for name in self.inputs if name == "flag"]
        self.grades, self.lists = [], []

    def number(self):
        return self.rng.choice(self.numbers + self.numbers[-2:])

    def formula(self, depth=2):
        rng, roll = self.rng, self.rng.random()
        left = f"({self.formula(depth - 1)})" if depth and roll < 0.3 else self.number()
        right = self.number() if rng.random() < 0.5 else rng.choice(CONSTANTS)
        sign = rng.choice(["+", "+", "-", "*", "*", "/", "min", "max"])
        if sign == "/" and self.sound and right not in CONSTANTS:
            right = f"(max({right}, 0) + 1)"
        return f"{sign}({left}, {right})" if sign.isalpha() else f"{left} {sign} {right}"

    def test(self):
        rng, roll = self.rng, self.rng.random()
        sign = rng.choice(["<", "<=", ">", ">=", "<=", ">", "=", "!="])
        if roll < 0.12 and self.flags:
            return rng.choice(["", "not "]) + rng.choice(self.flags)
        if roll < 0.24 and "kind" in self.inputs:
            return rng.choice(["kind = red", "kind != blue", "kind in {green, blue}"])
        if roll < 0.36 and self.grades:
            return f"{rng.choice(self.grades)} {sign} {rng.choice(GRADES)}"
        if roll < 0.48 and self.lists:
            form = rng.choice(["K1 in {}", "K2 not in {}", "{} is empty", "{} is not empty"])
            return form.format(rng.choice(self.lists))
        if roll < 0.52 and "m" in self.inputs:
            return "m is missing"
        if roll > 0.9:
            return f"{self.number()} {sign} {self.formula(0)}"
        return f"{self.formula(1) if roll > 0.75 else self.number()} {sign} {rng.choice(CUTS)}"

    def condition(self):
        joined = self.rng.choice([" and ", " or "])
        return joined.join(self.test() for _ in range(self.rng.choice([1, 1, 2])))

    def outcome(self):
        return self.formula(0) if self.rng.random() < 0.25 else self.rng.choice(CUTS)

    def block(self, outcome, depth=1, is_term=False):
        rng = self.rng
        ordered = is_term or rng.random() < 0.6
        guards = [f"{'elif' if at else 'if'} {self.condition()}" for at in range(rng.randint(1, 2))]
        if not ordered:
            name, cut = self.number(), rng.choice(CUTS)
            other = cut if self.sound or rng.random() < 0.6 else rng.choice(CUTS)
            guards = [f"when {name} <= {cut}", f"when {name} > {other}"]
        needs_else = (ordered or "m" in self.inputs) and (self.sound or rng.random() < 0.85)
        if rng.random() < 0.5 if is_term else needs_else:
            guards.append("else")
        lines = []
        for guard in guards:
            if depth < 2 and rng.random() < 0.2:
                lines += [f"{'    ' * depth}{guard}:", *self.block(outcome, depth + 1)]
            else:
                lines.append(f"{'    ' * depth}{guard} -> {outcome()}")
        return lines

    def terms(self, outcome):
        count = self.rng.randint(1, 3)
        return [line for _ in range(count) for line in self.block(outcome, is_term=True)]

    def number_type(self):
        types = ["", "", ": decimal(1) rounded", ": integer rounded down", ": integer rounded up"]
        type = self.rng.choice(types + [": real in [-5, 9]", ": decimal(1)"] * (not self.sound))
        return type and type + " or missing" * ("m" in self.inputs)

    def step(self, word, name):
        rng, roll = self.rng, self.rng.random()
        if roll < 0.12:
            lines, names = [f"{word} {name} = {self.condition()}"], self.flags
        elif roll < 0.22:
            terms = self.terms(lambda: rng.choice(["K1", "K2", "K3"]))
            lines, names = [f"{word} {name}: {{K1, K2, K3}} = list of", *terms], self.lists
        elif roll < 0.37:
            head = f"{word} {name}: ordered {{low, mid, high}} ="
            lines, names = [head, *self.block(lambda: rng.choice(GRADES))], self.grades
        else:
            head, names = f"{word} {name}{self.number_type()} =", self.numbers
            if roll < 0.6:
                lines = [f"{head} {self.formula()}"]
            elif roll < 0.8:
                lines = [head, *self.block(self.outcome)]
            else:
                combine = rng.choice(["sum", "sum", "highest", "lowest"])
                always = ["    -> 1"] * (self.sound or rng.random() < 0.7)
                lines = [f"{head} {combine} of", *self.terms(self.outcome), *always]
        names.append(name)
        return lines

    def claim(self):
        rng = self.rng
        steps = [name for name in self.numbers + self.grades if name not in INPUTS]
        if not steps or rng.random() < 0.4:
            return f"require {rng.choice(['', self.test() + ' -> '])}{self.condition()}"
        where = f" where {self.test()}" * (rng.random() < 0.3)
        if rng.random() < 0.3:
            return f"independent {rng.choice(steps)} of {rng.choice(self.inputs)}{where}"
        input = rng.choice([name for name in self.numbers if name in INPUTS])
        direction = rng.choice(["increasing", "decreasing"])
        return f"monotone {rng.choice(steps)} {direction} in {input}{where}"

    def text(self):
        rng = self.rng
        lines = [f"input {name}: {INPUTS[name]}" for name in self.inputs]
        lines += [f"assume {self.test()} or a = 0"] * (rng.random() < 0.15)
        count = rng.randint(1, 5)
        for at in range(1, count + 1):
            lines += self.step("output" if at == count or rng.random() < 0.3 else "let", f"s{at}")
        lines += [self.claim() for _ in range(self.claims)]
        return "\n".join(lines) + "\n"


def random_policy(seed, sound=False, claims=0):
    """With `sound`, every row within `assume` has an answer; branches may still be dead."""
    return _Writer(random.Random(seed), sound, claims).text()
