package files

import "io"

// replace writes in place, as Windows does not guarantee an atomic rename.
func replace(name string, fill func(io.Writer) error) error { return overwrite(name, fill) }
