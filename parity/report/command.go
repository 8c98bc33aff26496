package report

import (
	"slices"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/internal/shell"
	"github.com/darkfork/darkfork/parity"
)

// command returns the line that judges r's run again as it was judged, with more words at its end, as in
// command(r, "--pair", id). It is printable text, quoted for a shell.
func command(r *parity.Result, words ...string) string {
	start := r.Command
	if len(start) == 0 {
		start = commandOf(r)
	}
	if r.Run != "" {
		words = slices.Concat([]string{"--run", r.Run}, words)
	}
	return join(" ", shell.CommandWithVariables(start...), shell.Command(words...))
}

// commandOf is for a result that has no Command, such as one that was read from JSON. It asks for
// what the result does not say.
func commandOf(r *parity.Result) []string {
	words := []string{"darkfork", "parity", shell.Variable("LAKE", "the lake")}
	if len(r.Rules) > 0 {
		words = append(words, "--config", shell.Variable("CONFIG", "the config with the rules"))
	}
	words = append(words, "--threshold", phrase.Limit(r.Threshold))
	if r.Score == "mean" {
		words = append(words, "--score", r.Score)
	}
	if r.MaxFailingPairs > 0 {
		words = append(words, "--max-failing-pairs", phrase.Limit(r.MaxFailingPairs))
	}
	return words
}
