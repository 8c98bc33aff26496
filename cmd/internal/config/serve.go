package config

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

// ServeToken is the variable that holds the token of darkfork serve.
const ServeToken = "DARKFORK_SERVE_TOKEN"

// Serve is the config section of darkfork serve.
type Serve struct {
	Listen    string    `yaml:"listen"`
	TLS       ServerTLS `yaml:"tls"`
	TokenFile string    `yaml:"token_file"`
}

// Token returns the token from the file that --token-file names, or else its variable, or else the
// config's file. It returns "" if there is none.
func (s Serve) Token(flags *pflag.FlagSet) (string, error) {
	if token := strings.TrimSpace(os.Getenv(ServeToken)); token != "" && !flags.Changed("token-file") {
		return token, nil
	}
	token, err := ReadTokenFile(s.TokenFile)
	if err != nil {
		return "", fmt.Errorf("token_file: %w", err)
	}
	return token, nil
}
