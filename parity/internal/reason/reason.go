// Package reason words the verdict on one client, cause or pair, for a result and for a report's tickets.
package reason

import (
	"cmp"
	"fmt"

	"github.com/darkfork/darkfork/internal/phrase"
)

// Client is the reason for the verdict on a client that has no other.
func Client(failing, compared int, threshold float64) string {
	return fmt.Sprintf("%s of the client's %s over the threshold of %s", phrase.Number(failing), phrase.Count(compared, "compared pair"), phrase.Limit(threshold))
}

// Cause is the reason why a cause fails.
func Cause(id string, clients, total int) string {
	return fmt.Sprintf("the cause %s fails %s of %s", id, phrase.Number(clients), phrase.Count(total, "client"))
}

// Pair returns the verdict on a pair with this outcome, and its reason. uncompared may be empty.
func Pair(outcome, uncompared string, threshold float64) (verdict, reason string) {
	switch outcome {
	case "fail":
		return outcome, "the pair differs by over the threshold of " + phrase.Limit(threshold)
	case "pass":
		return outcome, "the pair is within the threshold of " + phrase.Limit(threshold)
	}
	return "inconclusive", "the pair was not compared: " + cmp.Or(uncompared, "it is "+outcome)
}
