package table

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/parity/table/internal/source"
)

// CSV says how a table was saved, if it is CSV.
type CSV struct {
	// Separator is the character between cells. If empty, it is detected from each file's header.
	Separator string `yaml:"separator"`
	// Nulls are the texts that mean null, such as \N, besides an empty cell.
	Nulls []string `yaml:"nulls"`
	// Escape is \ if a quote within a cell is written \", as Spark does. If empty, such a quote is doubled.
	Escape string `yaml:"escape"`
}

func (c CSV) validateCSV() error {
	switch {
	case c.Separator != "" && (c.separator() == utf8.RuneError || strings.ContainsRune("\"\r\n\x00", c.separator())):
		return fmt.Errorf(`separator: %q cannot be one: give one character, or \t`, c.Separator)
	case c.Escape != "" && c.Escape != `\` && c.Escape != `"`:
		return fmt.Errorf(`escape: %q cannot be one: give \ or leave it out`, c.Escape)
	}
	return nil
}

func (c CSV) separator() rune {
	switch runes := []rune(strings.Replace(c.Separator, `\t`, "\t", 1)); len(runes) {
	case 0:
		return 0
	case 1:
		return runes[0]
	}
	return utf8.RuneError
}

// spec returns the settings for reading the table at location. The expected columns help to detect the separator.
func (c CSV) spec(location, password string, columns []string) source.Spec {
	return source.Spec{Location: location, Password: password, Separator: c.separator(), Nulls: c.Nulls, Backslash: c.Escape == `\`, Keys: columns}
}

// joinPrefix marks a location as the result of a point-in-time join.
const joinPrefix = "asof:"

var (
	passwordSetting = regexp.MustCompile(`(?i)[ ;?&](password|pwd) *=`)
	secretKey       = regexp.MustCompile(`^\w+://[^/]*:.*@`)
)

func checkLocation(location string) (string, error) {
	switch {
	case source.InPostgres(location):
		_, _, err := source.SplitPostgres(location)
		return location, err
	case passwordSetting.MatchString(location):
		return location, source.ErrPassword
	case source.OnCluster(location) && secretKey.MatchString(location):
		return location, errors.New("the URL holds a secret: take it out, and give it to the cluster in its own settings")
	case source.OnCluster(location), strings.HasPrefix(location, joinPrefix):
		return location, nil
	}
	return location, files.Check(location)
}

// nameOf derives a table's name from its location.
func nameOf(location string) string {
	if source.InPostgres(location) {
		_, name, _ := source.SplitPostgres(location) // Validate reports any error
		return name[strings.Index(name, ".")+1:]
	}
	folder, _ := source.SplitGlob(filepath.ToSlash(strings.TrimPrefix(location, joinPrefix)))
	name, _, _ := strings.Cut(path.Base(folder), ".")
	return cmp.Or(name, "table")
}
