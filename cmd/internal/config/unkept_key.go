package config

import (
	"fmt"
	"log/slog"

	"github.com/darkfork/darkfork/redact"
)

// SidecarRedactor is like Redactor, but does not fail if a generated key cannot be written to the
// user's config folder. It then leaves the key in c.Redact.Key, and returns a keep that tries to
// write it again. Otherwise keep is nil.
//
// Nothing may be stored until keep has succeeded. If the key were lost, each client would count as
// a new one after a restart, and no id could be matched to its token.
func (c *Config) SidecarRedactor(logger *slog.Logger) (r *redact.Redactor, keep func() error, err error) {
	key := newKey()
	file, err := defaultKeyFile()
	if c.keyGiven() || err != nil || createDefaultKey(key, logger) == nil {
		r, err = c.Redactor(logger)
		return r, nil, err
	}
	c.Redact.Key = []byte(key)
	r, err = redact.New(c.RedactOptions())
	return r, func() error {
		if err := createDefaultKey(key, logger); err != nil {
			return keyNotKept(err)
		}
		kept, err := readSecret(file)
		if err == nil && kept != key {
			err = fmt.Errorf("%s now holds another redaction key than this process began with: restart it", file)
		}
		return err
	}, err
}

func keyNotKept(err error) error {
	return fmt.Errorf("cannot keep a redaction key (%w): set %s or --%s", err, keyVariable, KeyFileFlag)
}
