"""Reading the files of --only, --exclude, --boost and --pin."""

from rankwise.io.readers import read_rule as read_rule
