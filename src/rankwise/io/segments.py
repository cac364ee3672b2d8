"""Reading which queries are in which segment."""

from rankwise.core.types import PathLike
from rankwise.data.segments import SEGMENTS, Segments, segments_of
from rankwise.data.tables.columns import Columns, parse_columns
from rankwise.io import remarks
from rankwise.io.finding import sources_of
from rankwise.io.style import Style
from rankwise.io.tables import one_table


def read_segments(
    path: PathLike, *, columns: Columns = None, encoding: str | None = None
) -> Segments:
    """Read a table with a query (or user) column, and a column of segments.

    Args:
        path: The file. Its segments are in the column called segment, or in its only other one.
        columns: Names columns outright, as in "query=topic,segment=device".
        encoding: For text that is not UTF-8, UTF-16 or Windows-1252.
    """
    style = Style.of(encoding)
    table = one_table(sources_of(path, style.encoding), SEGMENTS, parse_columns(columns), style)
    segments = segments_of(table)
    remarks.say([table], {"row": len(table), "segment": len(segments)}, {})
    return segments
