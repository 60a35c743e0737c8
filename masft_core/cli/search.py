"""`masft search`"""

import argparse
from dataclasses import asdict

from masft_core.cli import arguments
from masft_core.cli.output import print_json, print_table, say
from masft_core.runtime.operations import Session
from masft_core.search.exact import search


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="?", metavar="QUERY", help="matched whatever its case")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--regex", dest="kind", action="store_const", const="regex", help="a regular expression")
    kind.add_argument("--fuzzy", dest="kind", action="store_const", const="fuzzy", help="allow typos; closest first")
    kind.add_argument("--ranked", action="store_true", help="passages that share its words, best first")
    kind.add_argument("--like", nargs="+", metavar="LABEL_ID", help="in place of a query: passages like these tags")
    parser.add_argument("--limit", type=arguments.positive, metavar="N", help="at most this many hits")
    parser.add_argument("--json", action="store_true", help="print a JSON array of rows")
    arguments.add_filters(parser)


def run(args: argparse.Namespace, session: Session) -> int:
    if (args.query is None) != bool(args.like):
        args.usage_error("give either a QUERY or --like")
    selection, columns = arguments.selection(args), ["trace_id", "turn", "start", "end", "snippet"]
    if args.ranked or args.like:
        from masft_core.search import ranked

        columns.insert(-1, "score")
        hits = ranked.find(session, args.query, args.like, args.limit, selection)
    else:
        hits = session.call(search, args.query, args.kind or "literal", args.limit, selection)
    if args.json:
        print_json(map(asdict, hits))
    elif hits:
        print_table(columns, map(asdict, hits))
    else:
        say("No match.")
    return 0
