package parity

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/files"
	"github.com/darkfork/darkfork/internal/lakeread"
	"github.com/darkfork/darkfork/internal/shell"
	"github.com/darkfork/darkfork/internal/strictyaml"
)

// CommandLine returns the words of a command that gives the same verdicts as o, in any working directory.
// It has no secret, and so no client list, which needs the key and changes no verdict.
//
// If the lake cannot be read again, as "" and "-" cannot, its word is the shell's variable LAKE. config is
// the file that the options came from, and then every setting that it may have is given, unless it is the
// default and pinned does not list its flag. With no such file, the command has the rules itself.
func (o Options) CommandLine(lake, config string, pinned ...string) []string {
	words := []string{"darkfork", "parity", files.Absolute(lake)}
	if !canBeReadAgain(lake) {
		words[2] = shell.Variable("LAKE", "a file or folder with the same records")
	}
	if canBeReadAgain(config) {
		words = append(words, "--config", files.Absolute(config))
	} else if len(o.Rules)+len(o.Headers) > 0 {
		inline, _ := strictyaml.Inline(map[string]Options{"parity": {Rules: o.Rules, Headers: o.Headers}}) // they are plain data
		words = append(words, "--config", inline)
	}

	instant := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return t.UTC().Format(time.RFC3339Nano)
	}
	for _, flag := range []struct{ name, value, usual string }{
		{"since", instant(o.Since), ""},
		{"until", instant(o.Until), ""},
		{"threshold", o.Threshold, "5%"},
		{"score", o.Score, "worst"},
		{"max-failing-pairs", o.MaxFailingPairs, "0%"},
		{"min-pass-rate", o.MinPassRate, "99%"},
		{"min-clients", strconv.Itoa(max(o.MinClients, 1)), "1"},
		{"max-missing", o.MaxMissing, "1%"},
		{"max-slowdown", strconv.FormatFloat(cmp.Or(o.MaxSlowdown, 10), 'g', -1, 64), "10"},
		{"history", files.Absolute(o.History), ""},
	} {
		if value := cmp.Or(flag.value, flag.usual); value != flag.usual || value != "" && slices.Contains(pinned, flag.name) {
			words = append(words, "--"+flag.name, value)
		}
	}
	return words
}

func (o Options) commandFor(lake string) []string {
	if o.Command != nil {
		return o.Command
	}
	return o.CommandLine(lake, "")
}

func locationOf(l *lake.Lake) string { return (*lakeread.Lake)(l).Location() }

// canBeReadAgain is false of a pipe, and of a name that means another file in another process.
func canBeReadAgain(location string) bool {
	if files.InS3(location) {
		return true
	}
	path := files.Absolute(location)
	if location == "" || location == "-" || path == "/dev/stdin" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/") {
		return false
	}
	info, err := os.Stat(path)
	return err != nil || info.IsDir() || info.Mode().IsRegular() // a lake may be still to come
}
