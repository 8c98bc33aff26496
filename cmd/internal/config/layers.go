package config

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// textVariable holds the file's text, for a container that cannot mount one.
const textVariable = "DARKFORK_CONFIG_YAML"

// Load completes c once flags has been parsed into it: a flag beats its
// DARKFORK_* variable, which beats the file that --config names.
func (c *Config) Load(flags *pflag.FlagSet) error {
	if os.Getenv(textVariable) != "" && os.Getenv(variable("config")) != "" && !flags.Changed("config") {
		return fmt.Errorf("%s and %s are both set: unset one", variable("config"), textVariable)
	}
	if err := fromVariables(flags); err != nil {
		return err
	}
	name, text, err := source(flags.Lookup("config").Value.String())
	if err != nil || len(text) == 0 && name == textVariable {
		return err
	}
	// The file writes into the same fields, so what was given is set again after
	// it. A list flag would add to the file's list, so each has a field of its own.
	given := map[*pflag.Flag]string{}
	flags.Visit(func(f *pflag.Flag) {
		if _, list := f.Value.(pflag.SliceValue); !list {
			given[f] = f.Value.String()
		}
	})
	if err := Decode(name, text, c); err != nil {
		return err
	}
	for f, value := range given {
		err = errors.Join(err, f.Value.Set(value))
	}
	if os.Getenv(keyVariable) != "" && !flags.Changed(KeyFileFlag) {
		c.Redact.KeyFile = ""
	}
	return err
}

// source returns the config's text, and what to call it in an error.
func source(file string) (name string, text []byte, err error) {
	if file == "" {
		return textVariable, []byte(os.Getenv(textVariable)), nil
	}
	if text, err = os.ReadFile(file); err != nil {
		return "", nil, fmt.Errorf("--config: %w", err)
	}
	return file, text, nil
}

func fromVariables(flags *pflag.FlagSet) (err error) {
	if os.Getenv(keyVariable) != "" && os.Getenv(variable(KeyFileFlag)) != "" && !flags.Changed(KeyFileFlag) {
		return fmt.Errorf("%s and %s are both set: unset one", keyVariable, variable(KeyFileFlag))
	}
	flags.VisitAll(func(f *pflag.Flag) {
		value := os.Getenv(variable(f.Name))
		// DARKFORK_VERSION is more likely an image's tag than a wish to print one.
		if f.Changed || value == "" || err != nil || f.Name == "version" {
			return
		}
		if err = flags.Set(f.Name, value); err != nil {
			err = fmt.Errorf("%s: %s", variable(f.Name), Expected(f, value))
		}
	})
	return err
}

func variable(flag string) string {
	return "DARKFORK_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// UnknownVariables returns the DARKFORK_* variables that are set and that no flag
// or secret reads. They are no error: Kubernetes makes some for any service
// called darkfork, and a leg's headers may name others.
func UnknownVariables(flags []string) (unknown []string) {
	for _, setting := range os.Environ() {
		name, _, _ := strings.Cut(setting, "=")
		known := slices.Contains([]string{keyVariable, tokenVariable, textVariable, ProdPassword, TestPassword, SparkToken}, name) ||
			slices.ContainsFunc(flags, func(f string) bool { return variable(f) == name })
		if strings.HasPrefix(name, "DARKFORK_") && !known && !strings.Contains(name, "_PORT") && !strings.Contains(name, "_SERVICE_") {
			unknown = append(unknown, name)
		}
	}
	return unknown
}

// Expected says what f takes instead of value.
func Expected(f *pflag.Flag, value string) string {
	return fmt.Sprintf("%q is not %s", value, kinds[f.Value.Type()])
}

// kinds describes each type of flag and of key that can be written wrong.
var kinds = map[string]string{
	"age":            "an age: write one such as 30d or 12h",
	"bool":           "a switch: write true or false",
	"duration":       "a duration: write one such as 10s or 500ms",
	"float64":        "a number: write one such as 50 or 0.5, with no unit",
	"shard":          "a shard: write which of how many, as in 2/8",
	"int":            "a whole number: write one such as 100",
	"size":           "a size: write one such as 4MiB",
	"stringSlice":    "a list: write a,b, and put a name that has a comma or a quote in double quotes",
	"stringToString": "a list of COLUMN=VALUE: write one such as total=0.01,rate=1%",
	"time":           "a time: write 2026-12-25, 2026-12-25T10:00:00Z, or how long ago, as in 36h or 7d",
}
