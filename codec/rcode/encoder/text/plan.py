"""Makes a table's plan from the tokens of its text."""

import numpy as np

from rcode.encoder import integers, sampling
from rcode.encoder.choice import Settings
from rcode.encoder.entropy import entropy_bits
from rcode.encoder.text import dialect as d
from rcode.encoder.text import matrices, prediction, replay
from rcode.encoder.text.prediction import Estimate
from rcode.encoder.text.replay import Samples
from rcode.encoder.text.tokens import Scan
from rcode.format.transforms import table
from rcode.format.transforms.table import TablePlan
from rcode.format.transforms.table import header as h
from rcode.format.transforms.table.header import CODED, CONSTANT, MATRIX, SERIES
from rcode.format.transforms.table.streams import new_history

BASE_TOKENS = 2**17  # bases are chosen on a stretch this long
LEAST_SERIES = 2**11  # values; a shorter stream does not pay for a model of its own
LEAST_SERIES_SHARE = 0.01  # its bytes over the text's; less does not pay for a trial
LEAST_MIXED = 2**9  # the same at `max`
MOST_SERIES = 64
SERIES_SLACK = 1.08  # a series is quicker to code, and the estimate that it must beat is rough
TRIAL_VALUES, HEADER_BYTES = 2**13, 48
REPEAT_GAIN = 0.7  # of an estimate that knows of no repeats
LONG_STREAM = 2**15  # values
SPEED_SHARE = 0.005  # of the estimated size, that the default level gives for speed
BYTES_A_MIXED_VALUE, DENSE_SHARE = 8, 0.1  # a denser text gives up to this share
MOST_RANKED = 64  # entries of a stream; more are numbered as they appear
RANKED_REPEATS = 12
RECENCY_GAIN = 0.8  # contexts predict an entry's own number better than its age
LEAST_WORD_BYTES = 2**11  # fewer share a model with the next stream's words


class TablePlanner:
    """`plan` and `residuals` are what the writer needs."""

    def __init__(
        self, scan: Scan, dialect: d.TextDialect, terminator: int, settings: Settings
    ) -> None:
        self._scan, self._settings = scan, settings
        self._tokens, size = int(scan.totals["tokens"][0]), scan.totals["streams"][0]
        slots = np.zeros(size, np.int64)
        slots[scan.fields["streams"]] = np.arange(d.SLOTS)
        slots[0] = d.TEMPLATE_SLOT
        self._is_template = slots <= d.AFTER_RUN_SLOT
        counts, self._last, varies = self._tally(slice(self._tokens))

        streams = self._streams = np.zeros(size, h.STREAM)
        streams["words"] = (slots >= d.WORD_SLOT) & (slots < d.REMAINDER_SLOT) & (counts > 0)
        streams["entries"] = self._is_template & (counts > 0)  # until they are counted
        is_number = (streams["words"] == 0) & ~self._is_template
        of_matrix = [number for number in matrices.streams_of(scan, dialect) if counts[number]]
        streams["source"] = np.where(varies, CODED, CONSTANT)
        streams["source"][of_matrix] = MATRIX
        streams["offset"] = self._last * ((streams["source"] == CONSTANT) & is_number)

        self._choose_bases()
        samples, self.residuals = self._replay(slice(self._tokens), counts)
        templates, words = self._list_entries(terminator)
        columns = {number: self._own(number) for number in of_matrix}
        self._parts = matrices.encode(scan, dialect, streams, columns, settings)
        estimates = {
            number: prediction.choose_coding(streams, number, samples, self.residuals)
            for number in np.flatnonzero(streams["source"] == CODED).tolist()
        }
        repeats = prediction.follow_repeats(streams, estimates, self.residuals)
        if settings.level == "default" and not repeats:
            self._lighten(estimates, counts)
        self._choose_series(estimates, counts, repeats)

        bits = int(counts[streams["source"] == CODED].sum()).bit_length()
        slot_bits = min(max(bits + 1, 12), 12 + bits // 4)  # more gain little, and miss the cache
        if repeats:
            slot_bits = min(bits + 2, table.MAX_SLOT_BITS)
        self.plan = TablePlan(streams, templates, words, terminator, self._parts, slot_bits)

    def _own(self, number: int) -> np.ndarray:
        return self.residuals[self._streams["cursor"][number] : self._streams["stop"][number]]

    def _tally(self, tokens: slice) -> np.ndarray:
        tallies = np.zeros((self._is_template.size, 3), np.int64)
        replay.tally(self._scan.sequence[tokens], self._scan.values[tokens], tallies)
        return tallies.T

    def _replay(self, tokens: slice, counts: np.ndarray) -> tuple[Samples, np.ndarray]:
        """Samples of these tokens, and their residuals stream by stream."""
        scan, streams = self._scan, self._streams
        lengths = counts * (streams["source"] != CONSTANT)
        streams["stop"] = np.cumsum(lengths)
        streams["cursor"] = streams["stop"] - lengths
        samples = prediction.new_samples(counts, streams["source"] == CODED)
        residuals = np.empty(streams["stop"][-1], np.int64)
        replay.replay(
            scan.sequence[tokens],
            scan.values[tokens],
            streams.copy(),
            self._is_template,
            new_history(streams.size),
            samples._replace(sampling=samples.sampling.copy()),
            residuals,
        )
        return samples, residuals

    def _choose_bases(self) -> None:
        start = max(self._tokens - BASE_TOKENS, 0) // 2
        stretch = slice(start, min(start + BASE_TOKENS, self._tokens))
        samples, values = self._replay(stretch, self._tally(stretch)[0])
        is_sampled = samples.sampling["stretch"] > 0
        for number in np.flatnonzero(is_sampled & ~self._is_template).tolist():
            prediction.choose_bases(self._streams, number, samples, values)

    def _list_entries(self, terminator: int) -> tuple[list[bytes], list[np.ndarray]]:
        """Give each stream its list of entries, and their numbers as its residuals."""
        scan, streams = self._scan, self._streams
        numbers = np.zeros(scan.totals["entries"][0], np.int64)
        templates: list[bytes] = []
        words: list[list[np.ndarray]] = [[]]
        for number in np.flatnonzero(streams["words"] | streams["entries"]).tolist():
            entries = scan.entries[self._number_entries(number, numbers)]
            streams["entries"][number] = entries.size
            if self._is_template[number]:
                templates += [scan.pool[at:][:size].tobytes() for _, at, size in entries.tolist()]
                continue
            joined = np.empty(entries["length"].sum() + entries.size, np.uint8)
            replay.join_entries(scan.text, entries, terminator, joined)
            if joined.size < LEAST_WORD_BYTES or len(words) >= table.MAX_PARTS - 2:
                words[-1].append(joined)
            else:
                words += [[joined], []]
        return templates, [np.concatenate(group) for group in words if sum(map(len, group))]

    def _number_entries(self, number: int, numbers: np.ndarray) -> np.ndarray:
        stream, own = self._streams[number], self._own(number)
        if stream["source"] == CONSTANT:
            return self._last[number : number + 1]
        ranks = own.copy()
        entries = replay.number_entries(ranks, numbers, False)
        is_few = entries.size <= min(MOST_RANKED, max(own.size // RANKED_REPEATS, 8))
        if stream["source"] == CODED and (stream["base"] or not is_few):
            replay.number_entries(own, numbers, True)
            stream["escapes"] = h.FROM_FIRST
            if not stream["base"] and own.size >= LEAST_SERIES:
                order, recent = _by_recency(ranks)
                if _rough_bits(recent) < RECENCY_GAIN * _rough_bits(own):
                    stream["escapes"], own[:] = h.FROM_NEWEST, recent
                    return entries[order]
            return entries
        # The commonest entries take the fewest symbols.
        order = np.argsort(-np.bincount(ranks), kind="stable")
        own[:] = np.argsort(order)[ranks]
        return entries[order]

    def _lighten(self, estimates: dict[int, Estimate], counts: np.ndarray) -> None:
        """In a text dense with values, spare the mixer the streams that gain least from it."""
        excess = counts[list(estimates)].sum() - self._scan.text.size // BYTES_A_MIXED_VALUE
        spare_bits = DENSE_SHARE * sum(found.bits for found in estimates.values())
        for number in _least_gain_first(estimates, counts):
            (bits, plain_bits, _), stream = estimates[number], self._streams[number]
            if excess <= 0 or plain_bits - bits > spare_bits:
                continue
            if counts[number] < 2 * LONG_STREAM or stream["escapes"]:
                continue
            part = matrices.quick_part(number, self._own(number))
            if part and 8 * len(part.coded) - bits <= spare_bits:
                self._use(part, ())
                spare_bits, excess = (
                    spare_bits - (8 * len(part.coded) - bits),
                    excess - counts[number],
                )
                del estimates[number]

    def _use(self, part: table.StreamPart, undone: tuple[str, ...]) -> None:
        stream = self._streams[part.streams[0]]
        self._parts.append(part)
        stream["source"] = SERIES
        for name in ("digits", "depth", *h.CONTEXTS, *undone):
            stream[name] = 0

    def _choose_series(
        self, estimates: dict[int, Estimate], counts: np.ndarray, repeats: bool
    ) -> None:
        """The models of arrays know trends and periods, but nothing of the other streams.

        They are also far quicker, so long streams go to them if that costs few bits.
        """
        if self._settings.level == "max":
            numbers = (number for number in estimates if counts[number] >= LEAST_MIXED)
            for number in [n for n in numbers if not self._streams["escapes"][n]][:MOST_SERIES]:
                self._try_series(number, estimates[number].bits, on_sample=False)
            return
        text_bits = 8 * self._scan.text.size
        spare_bits = SPEED_SHARE * sum(found.bits for found in estimates.values())
        least_count = max(LEAST_SERIES, self._tokens // MOST_SERIES)
        for number in _least_gain_first(estimates, counts):
            bits, plain_bits, stands_alone = estimates[number]
            if counts[number] < least_count or self._streams["escapes"][number]:
                continue
            if repeats:
                self._try_series(number, REPEAT_GAIN * bits, on_sample=False)
                continue
            is_long = counts[number] >= LONG_STREAM and plain_bits - bits < spare_bits
            if is_long or (stands_alone and bits >= LEAST_SERIES_SHARE * text_bits):
                allowed = SERIES_SLACK * bits if stands_alone else bits
                spent = self._try_series(number, allowed + is_long * spare_bits)
                spare_bits -= max(spent - allowed, 0)

    def _try_series(self, number: int, most_bits: float, on_sample: bool = True) -> int:
        """Returns the bits of its part, or 0 if it needs too many."""
        stream, own = self._streams[number], self._own(number)
        values, is_own = own, prediction.is_own_base(stream, number)
        if is_own:
            values = own * (stream["step"] + 1) + stream["offset"]
            values = np.cumsum(values) if stream["base"] else values
        if on_sample and values.size >= LONG_STREAM:
            trial = sampling.stretches(values, 1, TRIAL_VALUES)[0]
            bits = 8 * (integers.trial_size(trial) - HEADER_BYTES)
            if bits * values.size > most_bits * trial.size:
                return 0
        part = matrices.array_part(number, values[:, None], Settings(self._settings.level))
        if 8 * len(part.coded) > most_bits:
            return 0
        own[:] = values
        self._use(part, ("step", "offset", "base") if is_own else ())
        return 8 * len(part.coded)


def _least_gain_first(estimates: dict[int, Estimate], counts: np.ndarray) -> list[int]:
    gains = {number: found.plain_bits - found.bits for number, found in estimates.items()}
    return sorted(gains, key=lambda number: gains[number] / counts[number])


def _by_recency(ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order of the entries, commonest first, and the residuals under `FROM_NEWEST`."""
    counts = np.bincount(ranks)
    usual = counts.argmax()
    numbers = np.where(ranks == usual, 0, ranks + (ranks < usual))
    newest = np.maximum.accumulate(numbers)
    residuals = np.where(numbers, h.KNOWN + 1 + newest - numbers, h.KNOWN)
    residuals[np.diff(newest, prepend=0) > 0] = h.NEW
    return np.r_[usual, :usual, usual + 1 : counts.size], residuals


def _rough_bits(residuals: np.ndarray) -> int:
    return entropy_bits(sampling.points(residuals))
