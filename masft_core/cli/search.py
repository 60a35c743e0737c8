"""`masft search`"""

import argparse

from masft_core.cli import arguments
from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import print_json, print_table, say, still_working


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="?", metavar="QUERY", help="matched whatever its case")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--regex", action="store_true", help="a regular expression")
    kind.add_argument("--fuzzy", action="store_true", help="allow typos; closest first")
    kind.add_argument("--ranked", action="store_true", help="passages that share its words, best first")
    kind.add_argument("--like", nargs="+", metavar="LABEL_ID", help="in place of a query: passages like these tags")
    parser.add_argument("--limit", type=int, metavar="N", help="at most this many hits")
    parser.add_argument("--json", action="store_true", help="print a JSON array of rows")
    arguments.add_filters(parser)


def run(args: argparse.Namespace, project: CommandProject) -> int:
    if args.query is None and not args.like:
        args.usage_error("give either a QUERY or --like")
    kinds = args.regex, args.fuzzy, args.ranked, args.like
    with still_working("Searching"):
        hits = project.hits(args.query or "", *kinds, args.limit, arguments.filters(args))
    columns = ["trace_id", "turn", "start", "end", *(["score"] if args.ranked or args.like else []), "snippet"]
    rows = ({name: getattr(hit, name) for name in hit.__slots__} for hit in hits)
    if args.json:
        print_json(rows)
    elif hits:
        print_table(columns, rows)
    else:
        say("No match.")
    return 0
