"""From a caller's arguments to checked arrays, options and operands."""
