"""Time Convoy's own commands beside their baselines, on this machine's GPU or else its CPUs, and print one table.

Some rows need CONVOY_DATA to name a folder with spa-eng.zip, patents/ or multi30k/.
"""

import argparse
import sys
from collections.abc import Iterator

import long_rows
import text_rows
from cases import CASES
from model_rows import STAGES, Subject
from texts import MissingDataError
from workbench import ON_GPU, TABLE_HEADING, Result


def results_of(row: str, stages: list[str], with_peers: bool) -> Iterator[Result]:
    if row not in CASES:
        yield from (text_rows.ROWS | long_rows.ROWS)[row]()
        return
    subject = Subject(CASES[row], with_peers)
    for stage in stages:
        yield from STAGES[stage](subject)


def shown(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def as_line(result: Result) -> str:
    beside = f"{result.peer} | {shown(result.theirs)} | {result.times_as_fast():.2f}" if result.peer else "| |"
    return f"| {result.what} | {result.unit} | {shown(result.ours)} | {beside} |"


def main() -> None:
    usual = [*CASES, *text_rows.ROWS]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("rows", nargs="*", choices=[*usual, *long_rows.ROWS], default=None, help="all by default")
    parser.add_argument("--only", action="append", choices=STAGES, help="of a model's rows; may be repeated")
    parser.add_argument("--no-peers", action="store_true", help="time Convoy alone in a model's rows")
    args = parser.parse_args()
    print(TABLE_HEADING)
    for row in args.rows or [*usual, *(long_rows.ROWS if ON_GPU else ())]:
        try:
            for result in results_of(row, args.only or list(STAGES), not args.no_peers):
                print(as_line(result), flush=True)
        except MissingDataError as error:
            print(f"{row} is skipped: {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
