"""A slow decoder of the mixing model's stream, written from docs/format/mixing.md and in its
notation. It shares only the parsing of headers and recipes with rcode."""

import math
from collections import defaultdict
from types import SimpleNamespace as Record

import numpy as np

from rcode.format.models.mixing.recipe import FieldKind, Signal

F, WORD, GOLDEN, ONE = np.float32, 2**32 - 1, 0x9E3779B1, 0x3F800000
FIRST, UP, DOWN, HALVE = range(4)
ODDS = np.cumprod(np.full(4096, 1.003913889338)).tolist()


def up(a, b):
    return np.where(a > F(b), a, F(b))


def down(a, b):
    return np.where(a < F(b), a, F(b))


def bits(a):
    return np.asarray(a, F).view(np.int32)


def octaves(a, k):
    return int(bits(a)) - ONE >> 23 - k


def rsqrt(a):
    return (0x5F3759DF - (bits(a) >> 1)).view(F)


def logit(a):
    b = bits(down(up(a, 1e-7), 1e7))
    f = (b & 0x7FFFFF | ONE).view(F) - 1
    return (b - ONE).astype(F) * F(0.693147 / 2**23) + f * (1 - f) * (0.2932 - f * 0.1085)


def stretch(p):
    return logit(p / (1 - p))


def squash(a):
    k = math.floor(min(max(128 * float(a) + 2048, 0), 4095)) - 2048
    e = ODDS[abs(2 * k + 1) - 1]
    return float(F((e if k >= 0 else 1) / (1 + e)))


def total(a):
    s = sum(a.reshape(-1, 8))
    return ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]))


def scatter(a):
    h = a * GOLDEN & WORD
    return h ^ h >> 15


class Reference:
    def __init__(self, recipe, grid, stream, roles):
        self.recipe, self.set, self.grid, self.roles = recipe, recipe.settings, grid, roles
        self.stream = iter(bytes(stream) + bytes(7))
        self.low, self.high = 0, 2**56 - 1
        self.point = int.from_bytes(bytes(next(self.stream) for _ in range(7)))
        self.v, self.age, self.events, self.last_change, self.dull = [], 0, [0] * 32, 0, 0
        self.signals = np.zeros((grid.size + 1, 2 + len(recipe.averages + recipe.formulas)), F)
        self.fields = [0] * (10 + len(recipe.fields))
        self.matches = [
            Record(n=n, anchor=anchor, guess=-1, length=0, hits=0, distance=0, places={})
            for n, anchor in recipe.matches
        ]
        self.fits, self.counts = {}, defaultdict(lambda: [0, 0])
        self.records, self.entries, self.parts = {}, {}, {}
        self.calm = defaultdict(lambda: [0.0, 0.0])
        self.linked = self.set.links > 0 and grid.width <= 2048
        side = grid.width if self.linked else 0
        self.S, self.E, self.U = np.zeros((3, side), F)
        self.L, self.G = np.zeros((2, side, side), F)

    def decide(self, p):
        chance = min(max(math.floor(p * 2**24), 1), 2**24 - 1)
        split = self.low + (self.high - self.low >> 24) * chance
        y = self.point <= split
        self.low, self.high = (self.low, split) if y else (split + 1, self.high)
        while self.low >> 48 == self.high >> 48:
            self.low, self.high = (self.low << 8) % 2**56, (self.high << 8 | 255) % 2**56
            self.point = (self.point << 8 | next(self.stream)) % 2**56
        return int(y)

    def warp(self, a):
        r = a + 1.0
        for _ in range(self.set.roots):
            r = math.sqrt(r)
        return (r - 1) * 2**self.set.roots

    def distance(self, source):
        a, b, c = source.offset
        return max(a * self.grid.plane + b * self.grid.width + c, 1) if a or b or c else 0

    def read(self, source):
        d = self.distance(source)
        return self.signals[self.i - (1 if d > self.i or d >= 2**19 else d), source.signal]

    def decode(self):
        v, W, held = self.v, self.grid.width, None
        for i, role in enumerate(self.roles):
            self.i, self.before = i, v[-1] if v else 0
            self.row, self.column = divmod(i, W)
            self.taps()
            self.compute_signals()
            k = self.row % W - self.column
            mirrored = role == 1 and k > 0
            v.append(v[i - k * (W - 1)] if mirrored else self.before if role else self.index())
            held = (held or (self.m, self.s)) if role >= 2 else None
            self.signals[i, :2] = held or (self.warp(v[i]), abs(self.warp(v[i]) - self.m))
            if role == 0:
                self.learn_fits()
            self.learn_matches()
            self.age *= v[i] == self.before
            if self.linked and self.column == W - 1:
                self.learn_links()
        return v

    def taps(self):
        self.age += 1
        for field, step in enumerate(self.recipe.fields, 10):
            if step.kind == FieldKind.TAP:
                d, n = self.distance(step.sources[0]), int(step.number)
                a = 0 if d > self.i else self.v[self.i - d]
                self.fields[field] = (self.fields[field] << n | min(a, 2**n - 1)) & WORD
                self.age *= a == self.before
        high, low = divmod(self.fields[8], 2**16)
        if self.before >= 128 or chr(self.before).isalpha():
            self.fields[8] = high << 16 | scatter(low << 8 | self.before | 32) >> 16
        elif low:
            self.fields[8] = low << 16

    def compute_signals(self):
        self.chosen, self.open_fits = self.column * (self.grid.width <= self.set.sets), []
        for signal, step in enumerate(self.recipe.averages + self.recipe.formulas, 2):
            a, *rest = map(self.read, step.sources)
            n, r = F(step.number), F(1 / max(step.number, 1))
            if step.kind <= Signal.ROWTOTAL:
                b, d = rest[0], self.distance(step.sources[1])
                if step.kind == Signal.MEAN:
                    value = b + (a - b) * up(down(F(d) / F(self.i + 1), 1), r)
                else:
                    elapsed = self.i if step.kind == Signal.TOTAL else self.column
                    value = F(0) if d > elapsed else b + (a - b * r)
            elif step.kind == Signal.RATIO:
                value = a * ((rest[0] + n) / (rest[1] + n))
            elif step.kind == Signal.NOISE:
                value = a / np.sqrt(a + n)
            else:
                z = np.pad(np.array(rest, F) - rest[0], (0, -len(rest) % 8))
                fresh = np.zeros_like(z), np.zeros((z.size, z.size), F)
                w, C = self.fits.setdefault((signal, self.chosen), fresh)
                self.open_fits.append((signal, step, z, w, C))
                value = up(rest[0] + total(z * w), rest[0] / 8)
            self.signals[self.i, signal] = down(up(value, 1e-9), 1e12)
        experts = self.recipe.experts
        self.m, self.s = map(float, map(self.read, experts[0].sources) if experts else (0, 0))

    def learn_fits(self):
        s, t = self.s, 7 if self.v[-1] == 0 and self.m < 0.25 else 1
        self.dull += t == 7
        if t == 7 and self.dull % 7:
            return
        counts = self.counts[self.chosen]
        counts[0] += 1
        gap = counts[0] - counts[1]
        solve = gap >= 128 or gap > counts[0] >> 4
        counts[1] += gap * solve
        for signal, step, z, w, C in self.open_fits:
            a, b = (float(self.read(source)) for source in step.sources[:2])
            fit = float(self.signals[self.i, signal])
            z[0] = min(max(a, fit - (8 * s + 4)), fit + (8 * s + 4)) - b
            C += z * F(t / ((s + 1 / 256) * (s + 1))) * z[:, None]
            if solve:
                block = np.arange(z.size) // 8
                C[:] = np.where(block > block[:, None], C.T, C)
                for j in 2 * list(range(1, len(step.sources) - 1)):
                    u = w[j] + (C[j, 0] - (total(C[j] * w) + 4 * w[j])) / (C[j, j] + 4)
                    w[j] = u if 1e-9 < abs(float(u)) < 64 else 0
                C[:] = C * F(max(1 - gap * (1 / max(step.number, 1)), 0)) + F(1e-9)

    def learn_matches(self):
        v, i = self.v, self.i
        change = v[i] != self.before
        if change:
            self.events.insert(0, scatter(scatter(v[i]) + i - self.last_change))
            self.last_change = i
        for match in self.matches:
            if match.guess != v[i]:
                match.length, match.hits = 0, match.hits << 1 & 255
            elif change:
                match.length, match.hits = match.length + 1, (match.hits << 1 | 1) & 255
            if change:
                h = scatter(match.anchor * self.column)
                for event in self.events[: match.n]:
                    h = scatter(h + event)
                slot = h >> 32 - min(self.grid.size.bit_length() + 1, 22)
                j, match.places[slot] = match.places.get(slot, 0), i
                if j and match.length < match.n and v[j] == v[i] and i - j != match.distance:
                    self.consider(match, i - j)
            if match.distance:
                match.guess = v[i + 1 - match.distance]

    def consider(self, match, d):
        v, lead, run, record, count, unbroken = self.v, 0, 0, 0, 0, True
        for k in range(self.i, max(self.i - 256, d, match.distance), -1):
            if count < 24:
                same, changed = v[k - d] == v[k], v[k] != v[k - 1]
                lead += same - (v[k - match.distance] == v[k]) if match.distance else 0
                unbroken &= same
                run += changed and unbroken
                if changed or not same:
                    record, count = record | same << count, count + 1
        if lead >= 0 or run > match.length + match.n:
            match.distance, match.length, match.hits = d, run, record & 255

    def note(self, e, u):
        if self.linked:
            self.E[self.column] = e
            if abs(u) > 0.125:
                self.U[self.column] = u
                self.S += self.L[self.column] * F(u)

    def learn_links(self):
        for j in np.flatnonzero(self.U):
            g = self.E * self.U[j]
            self.G[j] += g * g
            self.L[j] += g * F(self.set.links) * rsqrt(self.G[j] + 2)
        self.S[:] = self.E[:] = self.U[:] = 0

    def guess(self, link):
        for match in self.matches:
            if match.length >= 1024:
                return match.guess, "match"
        agreed = all(m.guess == self.before or m.length < m.n for m in self.matches)
        k = max(int(octaves(65536 * self.m + 1, 1) + 2.885 * float(link) * (abs(link) < 33)), 0)
        if 0 < self.set.calm <= self.age and agreed and k <= self.set.rare:
            age = octaves(min(self.age, self.set.ages), 2)
            return self.before, (min(k, 32), age, self.before > 0)
        return None, None

    def index(self):
        link = self.S[self.column] if self.linked else 0
        guess, state = self.guess(link)
        if state:
            misses, seen = self.calm[state]
            p = (misses + 0.5) / (seen + 1)
            y = self.decide(p)
            keep = 0.5 if seen + 1 >= 65536 and misses + y >= 8 else 1
            self.calm[state] = (misses + y) * keep, (seen + 1) * keep
            if guess == 0:
                self.note(y - p, y - self.m)
            if not y:
                return guess
        fields = self.fields
        fields[6], fields[7], fields[9] = self.column, self.row, octaves(self.age + 1, 3)
        for field, match in enumerate(self.matches, 4):
            fields[field] = min(octaves(2 * match.length + 1, 0), 15) | match.hits << 4
        for field, step in enumerate(self.recipe.fields, 10):
            a, n = self.read(step.sources[0]), step.number
            if step.kind == FieldKind.LEVEL:
                fields[field] = int(bits(a + F(2**-12)) - bits(2**-12) >> 16) * int(n) >> 7
            elif step.kind == FieldKind.GAP:
                gap = (a - F(self.m)) * F(n) / F(self.s + 0.25) + F(32.5)
                fields[field] = int(down(up(gap, 0), 63))
        return self.binarization(guess, link)

    def binarization(self, guess, link):
        family, roots, top = self.set.family, self.set.roots, self.grid.top
        low, high = int(guess == 0), top - (guess == top)

        def cut(e):
            r = max(e / 2**roots + 1, 0)
            for _ in range(roots):
                r = min(r * r, 1e12)
            return max(min(int(min(r, 1e12)) - 1, high - 1), low)

        move, path, regime, t, steps, halvings, width = HALVE, 1, 0, low + high >> 1, 0, 0, 0
        if family:
            move, path, t, rung = FIRST, 0, cut(self.m), self.s * self.set.rung
            edge = self.warp(t + 0.5)
            width = max(rung, 1 / (t + 2)) if roots else max(math.floor(rung), 1)
            regime = 4 if roots == 0 and width > 1 else min(t, 4 if roots else 3)
        first = guess is None
        regime = regime if first else 5
        while low < high:
            self.fields[0] = move | min(steps, 7) << 2 | regime << 5 | path << 8
            self.fields[1] = scatter(t) + move & WORD
            modelled = family == 0 or halvings < self.set.depth
            for field, match in enumerate(self.matches, 2):
                self.fields[field] = 2 + (match.guess > t) if low <= match.guess <= high else 0
                modelled |= self.fields[field] > 0 and match.hits > 0
            if modelled:
                o = self.experts(low, t, high, move != HALVE and width <= 1)
                y, p = self.mix(o, link if first else 0)
                if first:
                    self.note(y - p, y - squash(o[0]))
            else:
                y = self.decide((high - t) / (high - low + 1))
            first = False
            low, high, way = (t + 1, high, UP) if y else (low, t, DOWN)
            if move in (FIRST, way):
                move, steps = way, steps + 1
                width *= 2 if steps > 6 else 1
                edge += width if y else -width
                t = cut(edge)
            else:
                halvings, path = (halvings + 1, path) if move == HALVE else (halvings, 1)
                move, path, t = HALVE, (path << 1 | y) % 2**24, low + high >> 1
        return low

    def experts(self, low, t, high, unit):
        experts, m = (self.recipe.experts + self.recipe.experts[:1] * 8)[:8], self.m
        if not experts:
            return np.zeros(8, F)
        a, b, n = np.array([[*map(self.read, e.sources), e.number] for e in experts], F).T
        if self.set.family == 0:
            return stretch(down(up(a, 1e-5), 0.999))
        if self.set.family == 1 and unit:
            K, q, A, B = 2 if m < 0.25 else 5, (a + 1e-5) / (a + 1e-5 + n), 0, 1
            for k in reversed(range(t, min(t + K, high))):
                A = (A + 1) * (q * ((n + k) / (k + 1)))
            for k in range(max(t - K, low), t):
                B = B * ((k + 1) / (q * (n + k))) + 1
            return logit(A / B)
        e = self.warp(t + 0.5) - m
        g = 1 if e > 0 else -1

        def tail(z):
            u = down(up((F(z) - (a - m)) * (g / (b + 0.03)) * 0.175, -1000), 1000)
            r = abs(u) + np.sqrt(u * u + 1)
            for _ in range(3):
                r = r * r
            return np.where(u < 0, r, 1) / (r + 1)

        below = tail(self.warp(low - 0.5) - m if low else -1e15)
        above = tail(self.warp(high + 0.5) - m if high < self.grid.top else 1e15)
        return logit(up((tail(e) - above) * g, 1e-20) / up((below - tail(e)) * g, 1e-20))

    def hashes(self, g, members):
        used = sorted({field for member in members for field in member}, key=lambda f: (f < 4, f))
        for j, member in enumerate(members):
            h = (8 * g + j + 1) * 0x85EBCA6B
            for field in used:
                h = h + (self.fields[field] & member.get(field, 0)) * GOLDEN & WORD
                h ^= h >> 15
            yield h * GOLDEN & WORD

    def take(self, context, h, B):
        check = (h | 1) & 4095
        record = self.records.get(h >> 32 - B, (None,))
        record = record if record[0] == check else (check, 0, 1, 0.5, 0, 0)
        a = record[2].bit_count() - 1
        b = record[2].bit_length() - 1 - a
        A, B = (a + 1) ** (a + 1) * b**b, a**a * (b + 1) ** (b + 1)
        return (*record, *self.entries.get((context, record[2]), (A / (A + B), 3)))

    def mix(self, o, link):
        settings, N, base = self.set, self.grid.size, o[0]
        contexts = self.recipe.contexts + [{}] * (-len(self.recipe.contexts) % 8)
        G = len(contexts) // 8
        B = (8 * G * N * min(self.grid.top.bit_length(), 8)).bit_length()
        B = max(min(B, settings.table), 1)
        hashes = [h for g in range(G) for h in self.hashes(g, contexts[8 * g : 8 * g + 8])]
        taken = [self.take(context, h, B) for context, h in enumerate(hashes)]
        _, count, history, q, fix, curve, r, c = np.array(taken, F).reshape(-1, 8).T
        e = count * up(q * (1 - q), squash(base) * (1 - squash(base))) if base else count
        kinds = [((stretch(q) - base) * (e / (e + (2 if base else 0.5))), 0.08), (fix, 0.2)]
        if settings.histories:
            kinds.append((np.where(history == 1, 0, stretch(r) - base), 0.08))
            kinds.append((np.where(history == 1, 0, r * 4 - 2), 0))
        inputs, weights = [*(o - base), base, 1, link, *[0] * 5], [0] * 8 + [1, 0, 1] + [0] * 5
        for g in range(G):
            for values, weight in kinds:
                inputs += list(values[8 * g : 8 * g + 8])
                weights += [weight] * 8
        inputs, weights, sets = np.array(inputs, F), np.array(weights, F), []
        for selector, h in enumerate(self.hashes(G, self.recipe.selectors)):
            key = selector, h >> 32 - min(N.bit_length() + 1, 11)
            sets.append(self.parts.setdefault(key, np.zeros((2, inputs.size), F)))
            weights += sets[-1][0]
        p = squash(total(weights * inputs))
        y = self.decide(p)

        g, Y = inputs * F(y - p), F(1 - 1e-7 if y else 1e-7)
        for part, seen in sets:
            seen[:] = down(seen + g * g, 8192)
            part += g * F(settings.rate) * rsqrt(seen + 4)
        q = q + (Y - q) / (count + 2)
        curve = down(curve + F(p * (1 - p)), settings.memory / 4)
        fix = down(up(fix + F(y - p) / (curve + F(settings.doubt)), -16), 16)
        c = down(c + 1, 1023)
        r = r + (Y - r) / c
        for j, (check, n, past, *_) in enumerate(taken):
            self.entries[j, past] = r[j], c[j]
            past = past << 1 | y
            past = past & 255 | 128 if past > 255 else past
            n += n < settings.memory
            self.records[hashes[j] >> 32 - B] = check, n, past, q[j], fix[j], curve[j]
        return y, p
