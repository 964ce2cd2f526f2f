"""Print the figures of a corpus, and the functions behind them."""

from collections import Counter
from collections.abc import Callable

from tools.matching.functions import Functions
from tools.matching.profiles import Place
from tools.matching.score import Score, has_arrived, is_applied
from tools.matching.truth import Truth, Verdict

_NAME_WIDTH = 400


def _any(_: Place) -> bool:
    return True


def _groups(truth: Truth) -> dict[str, Callable[[Place], bool]]:
    """The samples that a later release could be expected to keep, by three definitions."""
    return {
        "unchanged": lambda place: truth.is_unchanged(place.function),
        "unchanged text": lambda place: truth.has_unchanged_text(place.function),
        "unchanged holder too": lambda place: all(map(truth.is_unchanged, place)),
    }


def _figures(score: Score, truth: Truth, *, is_fresh: bool) -> dict[str, str]:
    shares = {}
    for group, among in ({"all": _any} | ({} if is_fresh else _groups(truth))).items():
        shares[f"{group}: reach their function"] = score.share(has_arrived, among)
        shares[f"{group}: applied"] = score.share(is_applied, among)
    total = score.outcomes.total()
    shares["go to a wrong function"] = score.given[Verdict.WRONG] / total
    shares["go to a new instance"] = score.given[Verdict.NEW_INSTANCE] / total
    for fate in sorted({outcome.fate for outcome in score.outcomes} - {"applied"}):
        shares[f"  {fate}"] = score.share(fate.__eq__, _any)
    stale = {"functions called stale": str(len(score.called_stale))} if is_fresh else {}
    return stale | {label: f"{share:.2%}" for label, share in shares.items()}


def print_groups(samples: Counter[Place], truth: Truth) -> None:
    for group, among in _groups(truth).items():
        count = sum(count for place, count in samples.items() if among(place))
        print(f"{group}: {count / samples.total():.2%} of them")


def print_figures(scores: dict[str, Score], truth: Truth, *, is_fresh: bool) -> None:
    columns = [_figures(score, truth, is_fresh=is_fresh) for score in scores.values()]
    print(f"{'':44}" + "".join(f"{mode:>10}" for mode in scores))
    for label in dict.fromkeys(label for column in columns for label in column):
        print(f"{label:44}" + "".join(f"{column.get(label, '-'):>10}" for column in columns))


def _describe(symbol: str, functions: Functions) -> str:
    function = functions.find(symbol)
    return f"{symbol}\n{'':12}= {function.instance[:_NAME_WIDTH]}" if function else symbol


def print_called_stale(score: Score, limit: int) -> None:
    for symbol, reasons in sorted(score.called_stale.items())[:limit]:
        print(f"  called stale: {symbol}: {', '.join(sorted(reasons))}")


def print_losses(score: Score, truth: Truth, profiled: Functions, limit: int) -> None:
    """List the losses of functions whose text is unchanged, by function and by outermost caller."""
    losses: Counter[tuple[str, str, str]] = Counter()
    callers: Counter[tuple[str, str]] = Counter()
    for outcome, count in score.outcomes.items():
        function, outermost = outcome.place
        if not has_arrived(outcome.fate) and truth.has_unchanged_text(function):
            losses[function, outcome.fate, outcome.module] += count
            callers[outermost, outcome.fate] += count
    total = score.outcomes.total()
    print("  Largest losses of unchanged text:")
    for (symbol, fate, module), count in losses.most_common(limit):
        remarks = (module and f" in {module}") + ("" if truth.is_unchanged(symbol) else ", moved")
        print(f"{count / total:9.2%} {fate}{remarks}: {_describe(symbol, profiled)}")
    print("  The same, by the function that held the code when it was profiled:")
    for (symbol, fate), count in callers.most_common(limit):
        change = "unchanged" if truth.is_unchanged(symbol) else "changed or gone"
        print(f"{count / total:9.2%} {fate}, {change}: {_describe(symbol, profiled)}")


def print_pairs(score: Score, profiled: Functions, compiled: Functions, limit: int) -> None:
    for verdict in (Verdict.WRONG, Verdict.NEW_INSTANCE):
        for pair, count in score.pairs[verdict].most_common(limit):
            print(f"{count / score.outcomes.total():9.2%} {verdict.value} in {pair.module}:")
            print(f"{'from':>9} {_describe(pair.profiled, profiled)}")
            print(f"{'to':>9} {_describe(pair.present, compiled)}")
