"""A plain, slow reader of deflate's corrections, written from docs/format/packing.md."""

from collections import Counter, defaultdict
from itertools import islice

from rcode.format import wire
from rcode.format.packing import parameters

LITERAL = (1, 0)
ORDER = (16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15)
FIXED = [8] * 144 + [9] * 112 + [7] * 24 + [8] * 8 + [5] * 32


def log(x):
    return x.bit_length() - 1


class Decisions:
    def __init__(self, data):
        self.bytes = iter(bytes(data) + bytes(8))
        self.low, self.high, self.point = 0, 2**56 - 1, int.from_bytes(islice(self.bytes, 7))
        self.contexts = defaultdict(lambda: (2**23, 0))

    def bit(self, chance):
        split = self.low + ((self.high - self.low) >> 24) * chance
        bit = self.point <= split
        self.low, self.high = (self.low, split) if bit else (split + 1, self.high)
        while self.low >> 48 == self.high >> 48:
            self.low, self.high = self.low * 256 % 2**56, (self.high * 256 + 255) % 2**56
            self.point = (self.point * 256 + next(self.bytes)) % 2**56
        return bit

    def flag(self, *x):
        c, n = self.contexts[x]
        bit = self.bit(c)
        self.contexts[x] = (
            (c + (2**24 - c) // (n + 2) if bit else c - c // (n + 2)),
            min(n + 1, 254),
        )
        return bit

    def number(self, *x):
        w, v = 0, 1
        while w < 31 and self.flag(x, "width", w):
            w += 1
        for _ in range(w):
            v = 2 * v + (self.flag(x, w, v) if v < 4 else self.bit(2**23))
        return v - 1

    def expected(self, guess, *x):
        return guess if self.flag(x, "as guessed") else self.number(*x)


class Chains:
    def __init__(self):
        self.head, self.link = [0] * 2**16, [0] * 2**16

    def insert(self, q, key):
        self.link[q % 2**16] = (self.head[key] if q - self.head[key] <= 32768 else q) % 2**16
        self.head[key] = q

    def of(self, q):
        d = 0
        while (further := (q - self.link[(q - d) % 2**16]) % 2**16) > d:
            yield (d := further)

    def before(self, x):
        return x - next(self.of(x), x + 1)


class Matcher:
    def __init__(self, plain, settings):
        vars(self).update(settings._asdict())
        self.plain, self.chains, self.second = plain + bytes(8), Chains(), Chains()
        self.inserted = self.p = self.floor = self.end = 0
        self.held = None

    def rolled(self, q):
        (a, b, c), s = self.plain[q : q + 3], (self.hash_bits + 2) // 3
        return ((a << (2 * s)) ^ (b << s) ^ c) % 2**self.hash_bits

    def insert_through(self, last):
        for q in range(self.inserted, last + 1):
            word = int.from_bytes(self.plain[q : q + 4], "little")
            key = (word * self.multiplier % 2**32) >> (32 - self.hash_bits)
            self.chains.insert(q, key if self.multiplier else self.rolled(q))
            self.second.insert(q, (word % 2**24 * self.multiplier % 2**32) >> 17)
            self.inserted = q + 1

    def pass_over(self, n):
        if n > self.most_inserted:
            self.inserted = max(self.inserted, min(self.p + n - self.tail, self.end - 2))

    def common(self, q, d):
        most = min(258, self.end - q)
        return next((n for n in range(most) if self.plain[q + n] != self.plain[q + n - d]), most)

    def search(self, q, best, depth):
        self.insert_through(q)
        most, found = min(258, self.end - q), LITERAL
        if best >= most or depth == 0:
            return found
        if self.hops:
            return self.hopping_search(q, best, depth, most)
        d = next(self.second.of(q), 2**16)
        if (
            self.triples
            and best < 3
            and d <= min(self.reach, q - self.floor)
            and self.common(q, d) >= 3
        ):
            best, found = 3, (3, d)
        for rank, d in enumerate(islice(self.chains.of(q), depth)):
            if d > min(q - self.floor, self.reach + self.slack * (rank == 0)):
                break
            if (n := self.common(q, d)) > best:
                best, found = n, (n, d)
                if best >= min(self.nice, most):
                    break
        return found

    def hopping_search(self, q, best, depth, most):
        before, head, found = self.chains.before, self.chains.head, LITERAL
        oldest = max(q - self.reach, self.floor)
        node, offset = min(
            [(before(q), 0), *((head[self.rolled(q + k)], k) for k in range(1, best - 1))]
        )
        while depth > 0 and (source := node - offset) >= oldest:
            if (n := self.common(q, q - source)) > best:
                best, found = n, (n, q - source)
                if n >= min(self.nice, most):
                    break
                if n > 3 and source + n < q:
                    node, offset = source, 0
                    for k in range(n - 2):
                        node, offset = min((node, offset), (before(source + k), k))
                        if node - offset < oldest:
                            return found
                    if head[self.rolled(q + n - 4)] < node:
                        node, offset = head[self.rolled(q + n - 4)], n - 4
                    continue
            node, depth = before(node), depth - 1
        return found

    def first_search(self, q):
        n, d = self.search(q, self.shortest - 1, self.depth)
        return LITERAL if n == 3 and d > self.far else (n, d)

    def predict(self):
        p, (at, held) = self.p, self.held or (-1, None)
        if at > p:
            return LITERAL
        n, d = held if at == p else self.first_search(p)
        if n == 1 or self.parse == 0:
            return n, d
        if self.parse == 4:
            return self.looking_back(n, d)
        for k in ((1, 2) if self.parse == 3 else (1,)) if n < self.lazy else ():
            if self.parse == 1:
                m, e = self.search(p + 1, n, self.depth // 4 if n >= self.good else self.depth)
            else:
                m, e = self.search(p + k, n - 1, self.depth >> k)
            if m > 1 and (self.parse == 1 or 4 * (m - n) + log(d) - log(e) > 4 * k - 2):
                self.held = p + k, (m, e)
                return LITERAL
        return n, d

    def looking_back(self, n, d):
        while self.end - self.p > 262:
            self.pass_over(n)
            a = self.p + n
            m, e = self.first_search(a)
            self.held = a, (m, e)
            most = min(n, 256 - m, a - e - self.floor)
            k = next(
                (k for k in range(most) if self.plain[a - k - 1] != self.plain[a - k - 1 - e]), most
            )
            if m == 1 or k < n - 1:
                break
            if k == n - 1:
                self.held = self.p + 1, (m + k, e)
                return LITERAL
            n, d, self.held = m + k, e, None
        return n, d


def other_match(read, matcher, predicted):
    p, best, offered, records = matcher.p, 2, 0, 0
    for d in islice(matcher.chains.of(p), max(2 * matcher.depth, 32)):
        if d > min(32768, p - matcher.floor):
            break
        n = matcher.common(p, d)
        if n < 3 or (offered >= 8 and n <= best):
            continue
        standing = [predicted == LITERAL, d == predicted[1], n < predicted[0], True].index(True)
        gain = min(log(n - best) + 1, 3) if n > best else 0
        if read.flag("this", standing, gain, min(records, 3), n == 3):
            return n - read.number("shortfall", standing, gain), d
        offered, records, best = offered + 1, records + (n > best), max(n, best)
    d = 1 + read.number("distance")
    return matcher.common(p, d) - read.number("spelt shortfall"), d


def read_symbols(read, matcher, count):
    """The block's symbols, each with its extra bits and their number."""
    tokens, some, pace = [], 0, 0

    def take(token):
        tokens.append((*token, matcher.plain[matcher.p]))
        matcher.pass_over(token[0])
        matcher.p += token[0]

    while read.flag("misses", some):
        for _ in range(run := read.number("run", pace)):
            take(matcher.predict())
        n, _ = predicted = matcher.predict()
        if n > 1 and read.flag("literal", min(log(n - 2), 3), run == 0):
            token = LITERAL
        else:
            token = other_match(read, matcher, predicted)
        if matcher.adapts and token != LITERAL:
            matcher.shortest = min(matcher.shortest, token[0])
        elif matcher.adapts and n < 9:
            matcher.shortest = n + 1
        take(token)
        matcher.held, some, pace = None, 1, min((log(run + 1) + 1) // 2, 3)
    while len(tokens) != count and matcher.p < matcher.end:
        take(matcher.predict())
    for n, d, byte in tokens:
        if n == 1:
            yield byte, 0, 0
            continue
        bits = max(log(n - 3) - 2, 0)
        yield (285, 0, 0) if n == 258 else (257 + 4 * bits + ((n - 3) >> bits), n - 3, bits)
        bits = max(log(d - 1) - 1, 0)
        yield 288 + 2 * bits + ((d - 1) >> bits), d - 1, bits


def usual_lengths(counts, limit):
    heap = [None, *((weight, 0, symbol) for symbol, weight in enumerate(counts) if weight)]
    while len(heap) < 3:
        m = max((node[2] for node in heap[1:]), default=-1)
        heap.append((1, 0, m + 1 if m < 2 else 0))

    def sift(at):
        while (child := 2 * at) < len(heap):
            child += child + 1 < len(heap) and heap[child + 1][:2] <= heap[child][:2]
            if not heap[child][:2] < heap[at][:2]:
                break
            heap[at], heap[child], at = heap[child], heap[at], child

    for at in range(len(heap) // 2, 0, -1):
        sift(at)
    parents = {}
    while len(heap) > 2:
        a, heap[1] = heap[1], heap.pop()
        sift(1)
        b = heap[1]
        parents[a[2]] = parents[b[2]] = parent = len(counts) + len(parents)
        heap[1] = (a[0] + b[0], max(a[1], b[1]) + 1, parent)
        sift(1)
    levels = {heap[1][2]: 0}
    for node in reversed(parents):
        levels[node] = min(levels[parents[node]] + 1, limit)
    leaves = [node for node in parents if node < len(counts)]
    if held_back := sum(levels[parent] == limit for parent in parents.values()):
        tally = Counter(levels[leaf] for leaf in leaves)
        for _ in range(held_back // 2):
            j = max(j for j in range(limit) if tally[j])
            tally.update([j + 1, j + 1])
            tally.subtract([j, limit])
        levels = dict(zip(leaves, sorted(tally.elements(), reverse=True), strict=True))
    return [levels.get(symbol, 0) for symbol in range(len(counts))]


def read_lengths(read, a, usual):
    lengths, balance = list(usual), 0
    for symbol, u in () if read.flag("all usual", a) else enumerate(usual):
        if not read.flag("usual", a, u, balance != 0):
            sign = 1 if read.flag("longer", a, u, balance > 0) else -1
            lengths[symbol], balance = u + sign * (1 + read.number("change", a)), balance + sign
    return lengths


def bits_of(value, count):
    return "".join(str((value >> place) & 1) for place in range(count))


def codes_of(lengths):
    codes, code = {}, 0
    for length, symbol in sorted((n, symbol) for symbol, n in enumerate(lengths) if n):
        codes[symbol], code = f"{code:015b}"[:length], code + 2 ** (15 - length)
    return codes


def read_header(read, symbols):
    """The code lengths, and the header's bits."""

    def listed(number, lengths, least):
        guess = max([least, *(at + 1 for at, length in enumerate(lengths) if length)])
        return lengths[: read.expected(guess, "listed", number)]

    counts = Counter([256, *(symbol for symbol, _, _ in symbols)])
    counts = [counts[symbol] for symbol in range(320)]
    lengths = read_lengths(
        read, 0, usual_lengths(counts[:288], 15) + usual_lengths(counts[288:], 15)
    )
    first, second = listed(0, lengths[:288], 257), listed(1, lengths[288:], 1)
    runs, place = [], 0
    while place < len(first) + len(second):
        part, at = (first, place) if place < len(first) else (second, place - len(first))
        ahead = part[at : at + (6 if part[at] else 138)]
        size = next((k for k, length in enumerate(ahead) if length != part[at]), len(ahead))
        t = 0 if size < 3 else 2 if part[at] == 0 else int(at > 0 and part[at - 1] == part[at])
        run = read.expected((0, size - 2, size + 2)[t], "spelling", t)
        symbol, base, bits = (
            (part[at], 0, 0)
            if run == 0
            else (16, 1, 2)
            if run < 5
            else (17, 5, 3)
            if run < 13
            else (18, 13, 7)
        )
        runs.append((symbol, bits_of(run - base, bits)))
        place += 1 if run == 0 else run + 2 if run < 5 else run - 2
    counts = Counter(symbol for symbol, _ in runs)
    small = read_lengths(read, 1, usual_lengths([counts[symbol] for symbol in range(19)], 7))
    third, codes = listed(2, [small[symbol] for symbol in ORDER], 4), codes_of(small)
    header = bits_of(len(first) - 257, 5) + bits_of(len(second) - 1, 5) + bits_of(len(third) - 4, 4)
    header += "".join(bits_of(length, 3) for length in third)
    return lengths, header + "".join(codes[symbol] + extra for symbol, extra in runs)


def pack(plain, plain_sizes, corrections, history):
    reader = wire.Reader(corrections)
    matcher, read = Matcher(plain, parameters.read(reader)), Decisions(reader.rest())
    packed, sizes, matcher.p = [], [0, 0, 0], history
    for stream, plain_size in enumerate(plain_sizes):
        flushed, stream_end, out = matcher.p, matcher.p + plain_size, ""
        matcher.floor, matcher.held = (matcher.p if stream else 0) + matcher.skips_first, None
        kind = extent = sequel = resumed = 0
        if stream == 0 and history:
            lead, resumed = divmod(read.number("lead"), 2)
            out = bits_of(lead, log(lead))
        while sequel == 0:
            before, start, count = (kind, extent), matcher.p, None
            kind = read.number("kind", before)
            if extent == 3 and read.flag("forgets"):
                matcher.floor, matcher.held = start + matcher.skips_first, None
            extent = read.number("extent", before, kind)
            if extent in (1, 2):
                s = 1 if extent == 2 else 2 if kind == 0 else 0
                sizes[s] = read.expected(sizes[s], "size", s)
                count, flushed = (None, flushed + sizes[s]) if s == 1 else (sizes[s], flushed)
            matcher.end = flushed if extent == 2 else stream_end
            if kind == 0 or extent >= 2:
                matcher.held = None
            symbols = list(read_symbols(read, matcher, count)) if kind and extent != 3 else []
            if kind == 0 and extent != 3:
                matcher.p = matcher.end if count is None else start + count
            sequel = read.number("sequel", extent) if matcher.p == stream_end else 0
            out += "" if resumed else bits_of((sequel in (1, 4)) + 2 * kind, 3)
            if kind == 0:
                size = matcher.p - start
                out += bits_of(read.number("padding"), -len(out) % 8)
                out += bits_of(size, 16) + bits_of(~size, 16)
                out += "".join(bits_of(byte, 8) for byte in plain[start : matcher.p])
            else:
                lengths, header = read_header(read, symbols) if kind == 2 else (FIXED, "")
                codes = codes_of(lengths[:288]) | codes_of([0] * 288 + lengths[288:])
                out += "" if resumed else header
                out += "".join(codes[symbol] + bits_of(*extra) for symbol, *extra in symbols)
                out += codes[256] if sequel < 3 else ""
            resumed = False
        if sequel == 1:
            out += bits_of(read.number("padding"), -len(out) % 8)
        packed += [int(out[at : at + 8][::-1], 2) for at in range(0, len(out) - 7, 8)]
    return bytes(packed)
