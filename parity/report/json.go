package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"github.com/darkfork/darkfork/parity"
)

// writeJSON writes r as encoding/json would, but one client at a time, each on its own
// line. Encoding all at once could take as much memory again as the score.
func writeJSON(w io.Writer, r *parity.Result) error {
	rest := *r
	rest.Results = []parity.ClientResult{}
	frame, err := json.Marshal(rest)
	if err != nil {
		return err
	}
	const results = `"results":[` // within a string, its quotes would be escaped
	before, after, _ := bytes.Cut(frame, []byte(results))

	out := bufio.NewWriter(w) // it keeps the first error for Flush
	fmt.Fprint(out, inert(string(before)), results)
	separator := "\n"
	for i := range r.Results {
		client, err := json.Marshal(&r.Results[i])
		if err != nil {
			return err
		}
		fmt.Fprint(out, separator, inert(string(client)))
		separator = ",\n"
	}
	fmt.Fprint(out, "\n", inert(string(after)), "\n")
	return out.Flush()
}
