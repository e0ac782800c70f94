"""Run the races. With --write, replace the table and the chart in docs/."""

import argparse
import compileall
from pathlib import Path

import fastgd

from . import descent, everyday, exact, formulas, interfaces, many, penalties, publish, race, robust, tables

GROUPS = {
    group.__name__: group
    for group in (
        exact.default_fit,
        everyday.everyday,
        exact.hard_and_small,
        exact.variations,
        exact.start_up,
        descent.full_batch,
        descent.sgd,
        descent.mini_batch,
        tables.categoricals,
        formulas.formulas,
        robust.robust_errors,
        many.groups,
        many.windows,
        penalties.cross_validation,
        penalties.single_fits,
        interfaces.sparse,
        interfaces.sources,
        interfaces.features_and_gifs,
        interfaces.command_line,
        exact.untuned,
        exact.limits,
    )
}


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.peers", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)} (default: all)")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="tiny data, one call each: only checks that the races run")
    mode.add_argument("--write", action="store_true", help="replace these groups' results in docs/")
    flags = parser.parse_args()
    if unknown := set(flags.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    # As pip does for the peers. A checkout that may not write bytecode would compile its source in every new process.
    compileall.compile_dir(Path(fastgd.__file__).parent, quiet=2)
    for name in flags.groups or GROUPS:
        title, results = GROUPS[name].__doc__, []
        print(f"\n{title}\n{publish.HEADER}", flush=True)
        for contest in GROUPS[name](500 if flags.quick else 1):
            for result in race.run(contest, flags.quick):
                results.append(result)
                print(publish.row(result), flush=True)
        if flags.write:
            docs = Path(__file__).parents[2] / "docs"
            publish.write_table(docs / "results.md", title, results, [group.__doc__ for group in GROUPS.values()])
            if name == "default_fit":
                publish.write_chart(docs / "img" / "scaling.png", results)


if __name__ == "__main__":
    main()
