package config

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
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
	storeVariable = "DARKFORK_MINTED_STORE_PASSWORD"
)

// The variables that hold the secrets of darkfork-tables: the passwords of its two databases, and a
// Spark cluster's token.
const (
	ProdPassword = "DARKFORK_PROD_PASSWORD"
	TestPassword = "DARKFORK_TEST_PASSWORD"
	SparkToken   = "DARKFORK_SPARK_TOKEN"
)

func (c *Config) keyGiven() bool { return os.Getenv(keyVariable) != "" || c.Redact.KeyFile != "" }

// RequireKey fails unless the user gave a redaction key. With a generated key, each sidecar would
// give the same client a different token.
func (c *Config) RequireKey() error {
	if !c.keyGiven() {
		return fmt.Errorf("it needs a redaction key that all sidecars share: set %s or --%s", keyVariable, KeyFileFlag)
	}
	return nil
}

// Redactor returns a redactor with the user's key. If none was given it uses the key in the user's
// config folder, and generates that on first use.
func (c *Config) Redactor(logger *slog.Logger) (*redact.Redactor, error) {
	if !c.keyGiven() {
		if err := createDefaultKey(newKey(), logger); err != nil {
			return nil, keyNotKept(err)
		}
	}
	return c.ExistingRedactor()
}

// ExistingRedactor is like Redactor, but never generates a key. It is for matching the tokens in a
// lake, which a new key could not do. Both leave the key in c.Redact.Key.
func (c *Config) ExistingRedactor() (*redact.Redactor, error) {
	key, file := os.Getenv(keyVariable), c.Redact.KeyFile
	var err error
	if !c.keyGiven() {
		if file, err = defaultKeyFile(); err == nil {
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
	c.Redact.Key = []byte(key)
	return redact.New(c.RedactOptions())
}

// AdminToken returns the admin token from its variable or else its file, or "" if neither is set.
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

// MintedStoreURL returns minted_store with the password from its variable, or "" if it is not set.
// The result must not be printed.
func (c *Config) MintedStoreURL() (string, error) {
	if c.MintedStore == "" {
		return "", nil
	}
	if err := c.RequireKey(); err != nil {
		return "", fmt.Errorf("minted_store: what it holds is encrypted, so %w", err)
	}
	password := strings.TrimRight(os.Getenv(storeVariable), "\r\n")
	u, _ := url.Parse(c.MintedStore) // proxy.New says what is wrong with it
	if password == "" || u == nil {
		return c.MintedStore, nil
	}
	if _, has := u.User.Password(); has {
		return "", fmt.Errorf("minted_store: it has a password, and %s is set too: remove one", storeVariable)
	}
	u.User = url.UserPassword(u.User.Username(), password)
	return u.String(), nil
}

// ReadTokenFile returns the token in file, or "" if no file is named. An empty file is an error.
func ReadTokenFile(file string) (string, error) {
	if file == "" {
		return "", nil
	}
	token, err := readToken(file)
	if err == nil && token == "" {
		err = fmt.Errorf("%s is empty", file)
	}
	return token, err
}

// readToken reads a token and trims the spaces around it, which an HTTP header could not carry.
func readToken(file string) (string, error) {
	token, err := readSecret(file)
	return strings.TrimSpace(token), err
}

// readSecret reads a secret without the byte order mark and the trailing newline that editors add.
func readSecret(file string) (string, error) {
	text, err := os.ReadFile(file)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	return strings.TrimRight(string(text), "\r\n"), err
}

func defaultKeyFile() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "darkfork", "key"), err
}

func newKey() string { return rand.Text() + rand.Text() }

// createDefaultKey writes key to the default file, unless that exists.
func createDefaultKey(key string, logger *slog.Logger) error {
	file, err := defaultKeyFile()
	if err != nil {
		return err
	}
	if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	// Linking is atomic and fails if the name exists, so processes that start together all end up
	// with the first one's key.
	temp := file + "." + rand.Text()
	defer os.Remove(temp)
	if err := os.WriteFile(temp, []byte(key+"\n"), 0o600); err != nil {
		return err
	}
	switch err := os.Link(temp, file); {
	case err == nil:
		logger.Info("made a redaction key: keep it, since a client's token changes with the key", "file", file)
	case !errors.Is(err, fs.ErrExist):
		return err
	}
	return nil
}
