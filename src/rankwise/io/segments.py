"""Reading which queries are in which segment."""

from rankwise.io.readers import read_segments as read_segments
