package source

import (
	"regexp"
	"strings"
)

// quotation matches from an opening quote to its closing one, or to the end. The apostrophe of "don't" opens none.
var quotation = regexp.MustCompile(`"[^"]*"?|\B'[^']*'?`)

// CutAtQuote ends an engine's error where it first quotes what may be a cell: anything but a path or a constant that
// the query has too. The rest goes with it, because a cell may hold a quote itself.
func CutAtQuote(message, query string) string {
	for _, at := range quotation.FindAllStringIndex(message, -1) {
		if quoted := strings.Trim(message[at[0]:at[1]], `"'`); quoted == "" || !strings.Contains(query, "'"+quoted+"'") {
			return message[:at[0]] + "…"
		}
	}
	return message
}
