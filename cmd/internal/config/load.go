package config

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/darkfork/darkfork/internal/strictyaml"
)

// Load fills in c after flags have been parsed into it. A flag overrides its DARKFORK_* variable,
// which overrides the file that --config names.
func (c *Config) Load(ctx context.Context, flags *pflag.FlagSet) error {
	if err := SetFlagsFromEnv(flags); err != nil {
		return err
	}
	file, err := Read(ctx, Location(flags))
	if err != nil {
		return err
	}
	_, err = c.Apply(file, flags, Scope{})
	return err
}

// Apply fills in c from the keys of file that scope uses, except where one of flags is set. It
// returns the mistakes in the other keys as ignored.
func (c *Config) Apply(file File, flags *pflag.FlagSet, scope Scope) (ignored []error, err error) {
	// Decoding the file overwrites the fields that flags are bound to, so the flags are set again
	// afterwards. Maps are skipped, since Set would add to them; they are bound to fields of their own.
	given, lists := map[*pflag.Flag]string{}, map[pflag.SliceValue][]string{}
	flags.Visit(func(f *pflag.Flag) {
		if list, isList := f.Value.(pflag.SliceValue); isList {
			lists[list] = slices.Clone(list.GetSlice())
		} else if f.Value.Type() != "stringToString" {
			given[f] = f.Value.String()
		}
	})
	ignored, err = decodeScope(file, scope, c)
	if err != nil {
		return nil, err
	}
	for f, value := range given {
		err = errors.Join(err, f.Value.Set(value))
	}
	for list, values := range lists {
		err = errors.Join(err, list.Replace(values))
	}
	if os.Getenv(keyVariable) != "" && !flags.Changed(KeyFileFlag) {
		c.Redact.KeyFile = ""
	}
	return ignored, err
}

// SetFlagsFromEnv sets each flag that was not given from its variable.
func SetFlagsFromEnv(flags *pflag.FlagSet) (err error) {
	if os.Getenv(yamlVariable) != "" && os.Getenv(variableName("config")) != "" && !flags.Changed("config") {
		return fmt.Errorf("%s and %s are both set: unset one", variableName("config"), yamlVariable)
	}
	if os.Getenv(keyVariable) != "" && os.Getenv(variableName(KeyFileFlag)) != "" && !flags.Changed(KeyFileFlag) {
		return fmt.Errorf("%s and %s are both set: unset one", keyVariable, variableName(KeyFileFlag))
	}
	flags.VisitAll(func(f *pflag.Flag) {
		variable := variableName(VariableStem(f))
		value := os.Getenv(variable)
		// DARKFORK_VERSION is more likely to hold an image's tag than to mean --version.
		if f.Changed || value == "" || err != nil || f.Name == "version" {
			return
		}
		if err = flags.Set(f.Name, value); err != nil {
			err = fmt.Errorf("%s: %s", variable, InvalidValue(f, value))
		}
	})
	return err
}

const stemAnnotation = "variable"

// OwnVariable gives a flag a variable with the command's name in it, as in DARKFORK_SERVE_LISTEN. The
// plain variable is then left to the other commands.
func OwnVariable(f *pflag.Flag, command string) {
	f.Annotations = map[string][]string{stemAnnotation: {command + "-" + f.Name}}
}

// VariableStem returns the words from which a flag's variable is named.
func VariableStem(f *pflag.Flag) string {
	if own := f.Annotations[stemAnnotation]; own != nil {
		return own[0]
	}
	return f.Name
}

func variableName(flag string) string {
	return "DARKFORK_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// Override returns the flag or the variable that overrides key, given that one does.
func Override(key string, onCommandLine map[string]bool) string {
	flag := strings.NewReplacer(".", "-", "_", "-").Replace(strings.TrimSuffix(strings.TrimPrefix(key, "tap."), ".url"))
	switch {
	case onCommandLine[flag]:
		return "--" + flag
	case flag == KeyFileFlag && os.Getenv(keyVariable) != "":
		return keyVariable
	}
	return variableName(flag)
}

// UnknownVariables returns the DARKFORK_* variables that are set but match no flag or secret. They
// are not an error: Kubernetes sets some for any service called darkfork, and a leg's headers may
// refer to others.
func UnknownVariables(flags []string) (unknown []string) {
	for _, setting := range os.Environ() {
		name, _, _ := strings.Cut(setting, "=")
		known := slices.Contains([]string{keyVariable, tokenVariable, storeVariable, yamlVariable, ServeToken, ProdPassword, TestPassword, SparkToken}, name) ||
			slices.ContainsFunc(flags, func(f string) bool { return variableName(f) == name })
		if strings.HasPrefix(name, "DARKFORK_") && !known && !strings.Contains(name, "_PORT") && !strings.Contains(name, "_SERVICE_") {
			unknown = append(unknown, name)
		}
	}
	return unknown
}

// InvalidValue returns a message that says value is wrong for f, and what f takes.
func InvalidValue(f *pflag.Flag, value string) string {
	return fmt.Sprintf("%q is not %s", value, strictyaml.TypeHint(f.Value.Type()))
}
