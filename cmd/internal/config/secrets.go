package config

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/darkfork/darkfork/redact"
)

// KeyFileFlag names the flag that sets Redact.KeyFile.
const KeyFileFlag = "redact-key-file"

const (
	keyVariable   = "DARKFORK_REDACT_KEY"
	tokenVariable = "DARKFORK_ADMIN_TOKEN"
)

// The variables that hold the secrets of darkfork-tables: for its two databases, and for a cluster.
const (
	ProdPassword = "DARKFORK_PROD_PASSWORD"
	TestPassword = "DARKFORK_TEST_PASSWORD"
	SparkToken   = "DARKFORK_SPARK_TOKEN"
)

func (c *Config) keyGiven() bool { return os.Getenv(keyVariable) != "" || c.Redact.KeyFile != "" }

// RequireKey fails unless the user gave a key. One that is made on this machine
// would give a client another token in each sidecar.
func (c *Config) RequireKey() error {
	if !c.keyGiven() {
		return fmt.Errorf("it needs a redaction key that all sidecars share: set %s or --%s", keyVariable, KeyFileFlag)
	}
	return nil
}

// Redactor builds the redactor with the user's key. With no key given it uses
// the one in the user's config folder, which it makes the first time.
func (c *Config) Redactor(logger *slog.Logger) (*redact.Redactor, error) {
	if !c.keyGiven() {
		if err := makeOwnKey(logger); err != nil {
			return nil, fmt.Errorf("cannot keep a redaction key (%w): set %s or --%s", err, keyVariable, KeyFileFlag)
		}
	}
	return c.ExistingRedactor()
}

// ExistingRedactor makes no key. It is for matching the tokens of a lake, which
// a new key never would.
func (c *Config) ExistingRedactor() (*redact.Redactor, error) {
	key, file := os.Getenv(keyVariable), c.Redact.KeyFile
	var err error
	if !c.keyGiven() {
		if file, err = ownKeyFile(); err == nil {
			_, err = os.Stat(file)
		}
		if err != nil {
			return nil, fmt.Errorf("matching ids to tokens needs the redaction key that the lake was made with: set %s or --%s", keyVariable, KeyFileFlag)
		}
	}
	if file != "" {
		if key, err = readSecret(file); err != nil {
			return nil, fmt.Errorf("cannot read the redaction key: %w", err)
		}
	}
	options := c.Redact.Options
	options.Key = []byte(key)
	return redact.New(options)
}

// AdminToken is empty if none is set.
func (c *Config) AdminToken() (string, error) {
	if token := os.Getenv(tokenVariable); token != "" || c.AdminTokenFile == "" {
		return strings.TrimSpace(token), nil
	}
	token, err := readToken(c.AdminTokenFile)
	if err != nil {
		return "", fmt.Errorf("admin_token_file: %w", err)
	}
	return token, nil
}

// TokenIn is empty only if no file is named.
func TokenIn(file string) (string, error) {
	if file == "" {
		return "", nil
	}
	token, err := readToken(file)
	if err == nil && token == "" {
		err = fmt.Errorf("%s is empty", file)
	}
	return token, err
}

// readToken leaves out the spaces around a token, which no header could carry.
func readToken(file string) (string, error) {
	token, err := readSecret(file)
	return strings.TrimSpace(token), err
}

// readSecret leaves out the mark and the line end that an editor adds.
func readSecret(file string) (string, error) {
	text, err := os.ReadFile(file)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	return strings.TrimRight(string(text), "\r\n"), err
}

func ownKeyFile() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "darkfork", "key"), err
}

func makeOwnKey(logger *slog.Logger) error {
	file, err := ownKeyFile()
	if err != nil {
		return err
	}
	if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	// A link appears whole or not at all, and fails if the name is taken, so
	// processes that start together all end up with the first one's key.
	draft := file + "." + rand.Text()
	defer os.Remove(draft)
	if err := os.WriteFile(draft, []byte(rand.Text()+rand.Text()+"\n"), 0o600); err != nil {
		return err
	}
	switch err := os.Link(draft, file); {
	case err == nil:
		logger.Info("made a redaction key: keep it, since a client's token changes with the key", "file", file)
	case !errors.Is(err, fs.ErrExist):
		return err
	}
	return nil
}
