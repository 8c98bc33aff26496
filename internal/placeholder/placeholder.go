// Package placeholder parses the {{name}} and {{env.NAME}} placeholders in a setting.
package placeholder

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

var syntax = regexp.MustCompile(`\{\{\s*([^{}\s][^{}\n]*?)\s*\}\}`)

// Split returns the names of text's placeholders, and the literal text around them.
// names[i] comes between literals[i] and literals[i+1].
func Split(text string) (literals, names []string) {
	end := 0
	for _, m := range syntax.FindAllStringSubmatchIndex(text, -1) {
		literals = append(literals, text[end:m[0]])
		names = append(names, text[m[2]:m[3]])
		end = m[1]
	}
	return append(literals, text[end:]), names
}

// Env returns the value of the environment variable for a name such as env.HOME, or an
// error if it is unset or empty. For any other name it returns "" and no error.
func Env(name string) (string, error) {
	variable, isEnv := strings.CutPrefix(name, "env.")
	if !isEnv {
		return "", nil
	}
	if value := os.Getenv(variable); value != "" {
		return value, nil
	}
	return "", fmt.Errorf("needs the variable %s: set it", variable)
}

// FillEnv replaces the {{env.NAME}} placeholders in text, and leaves the others unchanged.
func FillEnv(text string) (filled string, err error) {
	filled = syntax.ReplaceAllStringFunc(text, func(match string) string {
		value, unset := Env(syntax.FindStringSubmatch(match)[1])
		if unset != nil {
			err = unset
		}
		if value == "" {
			return match
		}
		return value
	})
	return filled, err
}
