package config

import (
	"fmt"
	"strings"

	"github.com/darkfork/darkfork/internal/header"
	"github.com/darkfork/darkfork/internal/payload"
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

// RedactOptions returns the redactor's settings. What the rules name is no data, so those keys and words
// of routes stay readable, and the rules can find them.
func (c *Config) RedactOptions() redact.Options {
	o := c.Redact.Options
	for _, rule := range c.Parity.Rules {
		o.Names = append(append(o.Names, rule.Key...), strings.Split(rule.Route, "/")[1:]...)
		if _, cookie, _ := header.ParsePath(rule.Path); cookie != "" {
			o.Names = append(o.Names, cookie)
		}
		for _, text := range [...]string{rule.Path, rule.TestPath} {
			if i := strings.IndexByte(text, '$'); i >= 0 && (strings.HasPrefix(text, "write:") || strings.HasPrefix(text, "read:")) {
				text = text[i:]
			}
			path, _ := payload.ParsePath(text) // a mistake is reported by the command that scores
			for _, step := range path.Steps() {
				o.Names = append(o.Names, strings.TrimPrefix(step.Name, "@"), payload.SelectorLabel(step.Name))
			}
		}
	}
	return o
}
