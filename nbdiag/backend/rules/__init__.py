"""One rule per op, a file per family. A rule returns the spec of its result or raises a `Violation`."""
