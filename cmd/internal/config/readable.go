package config

import (
	"fmt"
	"strings"

	"github.com/darkfork/darkfork/redact"
)

// Validate checks redact.readable. The redactor takes any text for a field's name, so a path with
// no $ would silently open nothing.
func (r *Redact) Validate() error {
	for _, entry := range r.Readable {
		if !strings.HasPrefix(entry, "$") && strings.ContainsAny(entry, ".,*") || entry == "true" || entry == "false" {
			return fmt.Errorf("redact.readable: %q is neither a field's name nor a path: write a list such as [product_name, '$.items[*].title'], or [$] for all", entry)
		}
	}
	_, err := redact.New(redact.Options{Key: []byte("any key will do for a check"), Readable: r.Readable})
	return err
}
