package files

import "io"

// replace writes in place, as Windows promises no atomic rename.
func replace(name string, fill func(io.Writer) error) error { return overwrite(name, fill) }
