// Package placeholder reads the {{name}} and {{env.NAME}} marks of a setting.
package placeholder

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

var syntax = regexp.MustCompile(`\{\{\s*([^{}\s][^{}\n]*?)\s*\}\}`)

// Split returns the names of text's placeholders, and the text around them.
// Each name stands between the literal of its own index and the next.
func Split(text string) (literals, names []string) {
	end := 0
	for _, m := range syntax.FindAllStringSubmatchIndex(text, -1) {
		literals, names, end = append(literals, text[end:m[0]]), append(names, text[m[2]:m[3]]), m[1]
	}
	return append(literals, text[end:]), names
}

// Env returns the value of the variable that a name such as env.HOME stands for.
// Any other name has no value, and is no error.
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

// FillEnv fills in text's variables, and leaves other placeholders as they are.
func FillEnv(text string) (filled string, err error) {
	filled = syntax.ReplaceAllStringFunc(text, func(mark string) string {
		value, unset := Env(syntax.FindStringSubmatch(mark)[1])
		if unset != nil {
			err = unset
		}
		if value == "" {
			return mark
		}
		return value
	})
	return filled, err
}
