"""From the counts on which two programs agreed and differed, guesses conditions that admit the first."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator

from validator.diagnose.counts import Count, Dial, Experiments, agrees
from validator.ir.analysis.places import fixed_places
from validator.limits import BUILT_IN_TRIPS
from validator.refute.trials import Trial

_SCANNED_PERIOD = 16  # trips; to try each count of a longer one takes its square
_FINEST_STRIDE, _SECOND_OPINIONS = 16, 3
Spelling = Callable[[str, int], str]
"""How a declaration names a register, or so many of its lowest bits."""


def conditions(experiments: Experiments, count: Count, spell: Spelling) -> Iterator[tuple[str, ...]]:
    """Lists of assumptions, the weakest first. There are none if the count does not matter."""
    stride, long = count.dial.stride, experiments.long * count.dial.stride
    # A loop that tests with `<` also ends on counts that its stride does not divide.
    step = 1 if stride <= _FINEST_STRIDE and experiments.trial(count.dial, long + 1) else stride
    tried = range(-stride, long + 2 * (experiments.period + 1) * stride, step)

    def outcomes(counts: Iterable[int]) -> dict[int, bool]:
        return {each: agrees(trial) for each in counts if (trial := experiments.trial(count.dial, each))}

    if experiments.period > _SCANNED_PERIOD and not _comes_back(experiments, count.dial):
        return
    longs = outcomes(each for each in tried if each >= long)
    if not any(longs.values()) or (modulus := _period(longs, step)) > (experiments.period + 1) * stride:
        return
    good = outcomes(each for each in tried if each < long) | longs
    if all(good.values()) or _data_decides(experiments, count, good):
        return
    remainders, others = ({each % modulus for each in longs if longs[each] is kind} for kind in (True, False))
    short = [each for each in good if not good[each] and (each < 0 or each % modulus in remainders)]
    least = min(each for each in good if each > max(short, default=0) and each % modulus in remainders)

    high, low = spell(count.high, count.bits), count.low and spell(count.low, count.bits)
    value, factor = (f"{high} - {low}", f"({high} - {low})") if low else (high, high)
    positive = f"{high} > {low or 0}"
    main = [positive if least == 1 else f"{value} >= {least}"] if short else []
    if others and len(remainders) <= len(others):
        tests = [f"{factor} % {modulus} == {each}" for each in sorted(remainders)]
        main.append(f"({' || '.join(tests)})" if len(tests) > 1 else tests[0])
    else:
        main += [f"{factor} % {modulus} != {each}" for each in sorted(others)]

    def is_covered(each: int) -> bool:
        return each >= (least if short else 0) and each % modulus in remainders

    exceptions = [each for each in good if good[each] and not is_covered(each)]
    ways = [f"{value} == {each}" for each in exceptions if each >= 0]
    if exceptions and exceptions[0] < 0:
        sign = "<=" if good.get(0, True) else "<"
        ways = [f"{high} {sign} {low or 0}", *(ways[1:] if 0 in exceptions else ways)]
    if good.get(-stride) and not others and step == stride:
        if short == [0]:
            yield (f"{high} != {low or 0}",)
        elif len(ways) > max(len(short), 2):
            yield tuple(f"{value} != {each}" for each in short)
    if ways and main:
        yield (" || ".join([*ways, " && ".join(main)]),)
    yield tuple(main)
    # The difference may have wrapped around, and a negative count has remainders too.
    ordered = tuple(dict.fromkeys((positive, *main)))
    if (low or not short) and positive not in main:
        yield ordered
    if low:
        yield (f"{low} >= 0", *ordered)


def _comes_back(experiments: Experiments, dial: Dial) -> bool:
    """Whether the first long count that goes well does so again after one of the likeliest periods."""

    def is_good(trips: int) -> bool:
        return (trial := experiments.trial(dial, trips * dial.stride)) is not None and agrees(trial)

    long, period = experiments.long, experiments.period
    first = next(filter(is_good, range(long, long + period + 1)), None)
    likely = {period - 1, period, *[1 << n for n in range(period.bit_length())]}
    return first is not None and any(is_good(first + each) for each in likely if 2 * each > period)


def only_count(
    experiments: Experiments, dial: Dial, spell: Spelling
) -> tuple[tuple[str, ...], tuple[int, Trial]] | None:
    """If the pipelined program never looks at the count: that it is the one built in, and a run with it."""
    long, pipelined = experiments.long * dial.stride, experiments.pair.shapes[1]
    loaded = {place.name for place in fixed_places(pipelined.cfg).values() if place}
    unread = {name for name in dial.origin if name not in pipelined.live[0] and name not in loaded}
    counts = list(experiments.counts(dial, long)) if dial.moving and unread else []
    if len(counts) != 1 or counts[0].low or counts[0].high not in unread:
        return None

    def suffices(trips: int) -> bool:
        trial = experiments.trial(counts[0].dial, trips * dial.stride)
        return trial is not None and trial.pipelined.fault is None

    most = next(filter(suffices, (1 << n for n in range(BUILT_IN_TRIPS.bit_length()))), 0)
    count = bisect_left(range(most), True, most // 2, key=suffices) * dial.stride
    trial = experiments.trial(counts[0].dial, count) if most > 1 else None
    return trial and ((f"{spell(counts[0].high, counts[0].bits)} == {count}",), (count, trial))


def _data_decides(experiments: Experiments, count: Count, good: dict[int, bool]) -> bool:
    """Whether other data spoil some of the shortest runs that went well."""
    counts = [each for each in good if good[each] and each > 0][:_SECOND_OPINIONS]
    trials = (experiments.trial(count.dial, each, seed) for seed in (1, 2) for each in counts)
    return any(trial and not agrees(trial) for trial in trials)


def _period(outcomes: dict[int, bool], step: int) -> int:
    def repeats(period: int) -> bool:
        seen: dict[int, bool] = {}
        return all(seen.setdefault(count % period, agreed) == agreed for count, agreed in outcomes.items())

    return next(filter(repeats, range(step, max(outcomes) + 2 * step, step)))
