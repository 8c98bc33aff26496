package replay

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/proxy/replay/internal/template"
)

const (
	shownRequests = 10
	shownBytes    = 1000 // of a line or a body
)

var (
	masks = regexp.MustCompile(`darkforkmask((?:[0-9a-f]{2})*)x`)
	// A recording's credentials come from no variable, so they go by their names.
	credential = regexp.MustCompile(`(?i)auth|cookie|token|key|secret|session|signature|password`)

	errShownEnough = errors.New("the dry run has shown enough")
)

// mask stands for a secret, or for what only a real run can extract. No escape
// changes it, so it can be shown as its placeholder wherever it ends up.
func mask(name string) template.Value {
	return template.Value{Text: fmt.Sprintf("darkforkmask%xx", name)}
}

func unmask(text string) string {
	return masks.ReplaceAllStringFunc(text, func(m string) string {
		name, _ := hex.DecodeString(masks.FindStringSubmatch(m)[1])
		return "{{" + string(name) + "}}"
	})
}

// dryRun plays the first jobs, whose requests are shown and not sent.
func (r *replay) dryRun() error {
	jobs := 0
	for j, err := range r.input.jobs {
		v := visit{replay: r}
		if err == nil {
			err = j.play(&v)
		}
		if v.problem != "" {
			fmt.Fprintf(r.DryRun, "# line %d is inconclusive: %s\n\n", j.line, v.problem)
		}
		if jobs++; errors.Is(err, errShownEnough) || jobs == shownRequests {
			break
		}
		if err != nil {
			return err
		}
	}
	_, err := fmt.Fprintf(r.DryRun, "# Nothing was sent. Clients to replay: %d.", r.tally.Clients)
	for _, cause := range slices.Sorted(maps.Keys(r.tally.Skipped)) {
		fmt.Fprintf(r.DryRun, " Skipped, %s: %d.", cause, r.tally.Skipped[cause])
	}
	_, ended := fmt.Fprintln(r.DryRun)
	return cmp.Or(err, ended)
}

func (r *replay) show(q *request) error {
	if r.tally.add(&r.tally.Pairs) > shownRequests {
		return errShownEnough
	}
	lines, header := []string{q.Method + " " + q.Target}, q.Header.Clone()
	if q.note.ProdOnly {
		lines = slices.Insert(lines, 0, "# to production only")
	}
	if r.tokens != nil && !q.authenticated {
		header.Set("Authorization", "Bearer "+mask("oauth2").Text)
	}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			if r.From != "" && credential.MatchString(name) && !masks.MatchString(value) {
				value = "(as recorded)"
			}
			lines = append(lines, name+": "+value)
		}
	}
	if len(q.Body) > 0 {
		lines = append(lines, "", strings.TrimRight(string(q.Body), "\r\n"))
	}
	for i, line := range lines {
		lines[i] = strings.Map(printable, payload.Truncate(unmask(line), shownBytes))
	}
	_, err := fmt.Fprint(r.DryRun, strings.Join(lines, "\n"), "\n\n")
	return err
}

// printable keeps an input from writing control codes to a terminal.
func printable(r rune) rune {
	if unicode.IsControl(r) && r != '\n' && r != '\t' {
		return unicode.ReplacementChar
	}
	return r
}
