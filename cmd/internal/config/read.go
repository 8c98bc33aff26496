package config

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/internal/strictyaml"
)

// yamlVariable holds the config file's text, for a container that cannot mount a file.
const yamlVariable = "DARKFORK_CONFIG_YAML"

const maxFileSize = 16 << 20

// A File is the config's text, and the name to use for it in errors.
type File struct {
	Name string
	Text []byte
}

// Location returns the value of --config: a path, a place in S3, or "".
func Location(flags *pflag.FlagSet) string { return flags.Lookup("config").Value.String() }

// IsInline reports whether the value of --config is the config itself, as one line of YAML in braces.
func IsInline(location string) bool {
	return strings.HasPrefix(location, "{") && strings.HasSuffix(location, "}")
}

// Read returns the config at location or, if that is "", the one in DARKFORK_CONFIG_YAML.
func Read(ctx context.Context, location string) (File, error) {
	if location == "" {
		return File{yamlVariable, []byte(os.Getenv(yamlVariable))}, nil
	}
	if IsInline(location) {
		return File{"--config", []byte(location)}, nil
	}
	text, err := readFile(ctx, location, maxFileSize)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("read %s: S3 failed or was silent until the time was up", location)
	}
	if err != nil {
		return File{}, fmt.Errorf("--config: %w", err)
	}
	return File{location, text}, nil
}

func readFile(ctx context.Context, location string, maxSize int) ([]byte, error) {
	r, err := files.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	text, err := io.ReadAll(io.LimitReader(r, int64(maxSize)+1))
	if len(text) > maxSize {
		return nil, fmt.Errorf("%s is over %d MiB: check that it is the right file", location, maxSize>>20)
	}
	return text, err
}

// Empty reports whether f has nothing but spaces and comments.
func (f File) Empty() bool {
	root, err := strictyaml.Parse(f.Text)
	return root == nil && err == nil
}
