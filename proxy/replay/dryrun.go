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
	maxDryRunRequests = 10
	maxDryRunBytes    = 1000 // for each line, and for the body
)

var (
	maskPattern = regexp.MustCompile(`darkforkmask((?:[0-9a-f]{2})*)x`)
	// Recorded credentials do not come from variables, so they are recognized by the
	// header's name.
	credentialHeader = regexp.MustCompile(`(?i)auth|cookie|token|key|secret|session|signature|password`)

	errDryRunLimit = errors.New("the dry run has shown enough")
)

// mask returns a stand-in for a secret, or for a value that only a real run can extract.
// It has only letters and digits, which no escaping changes, so unmask can turn it back
// into its placeholder anywhere in a request.
func mask(name string) template.Value {
	return template.Value{Text: fmt.Sprintf("darkforkmask%xx", name)}
}

func unmask(text string) string {
	return maskPattern.ReplaceAllStringFunc(text, func(m string) string {
		name, _ := hex.DecodeString(maskPattern.FindStringSubmatch(m)[1])
		return "{{" + string(name) + "}}"
	})
}

// dryRun prints the requests of the first jobs instead of sending them.
func (r *replay) dryRun() error {
	jobs := 0
	for j, err := range r.input.jobs {
		jr := jobRunner{replay: r}
		if err == nil {
			err = j.play(&jr)
		}
		if jr.problem != "" {
			fmt.Fprintf(r.DryRun, "# line %d is inconclusive: %s\n\n", j.line, jr.problem)
		}
		jobs++
		if errors.Is(err, errDryRunLimit) || jobs == maxDryRunRequests {
			break
		}
		if err != nil {
			return err
		}
	}
	_, err := fmt.Fprintf(r.DryRun, "# Nothing was sent. Clients to replay: %d.", r.stats.Clients)
	for _, cause := range slices.Sorted(maps.Keys(r.stats.Skipped)) {
		fmt.Fprintf(r.DryRun, " Skipped, %s: %d.", cause, r.stats.Skipped[cause])
	}
	_, newlineErr := fmt.Fprintln(r.DryRun)
	return cmp.Or(err, newlineErr)
}

func (r *replay) printRequest(q *request, write bool) error {
	if r.stats.increment(&r.stats.Pairs) > maxDryRunRequests {
		return errDryRunLimit
	}
	lines, header := []string{q.Method + " " + q.Target}, q.Header.Clone()
	if q.info.ProdOnly {
		lines = slices.Insert(lines, 0, "# to production only")
	}
	if write && r.Writes {
		lines = slices.Insert(lines, 0, "# a write")
	} else if write {
		lines = slices.Insert(lines, 0, "# a write, which needs --writes")
	}
	if r.tokens != nil && !q.ownAuthorization {
		header.Set("Authorization", "Bearer "+mask("oauth2").Text)
	}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			if r.From != "" && credentialHeader.MatchString(name) && !maskPattern.MatchString(value) {
				value = "(as recorded)"
			}
			lines = append(lines, name+": "+value)
		}
	}
	if len(q.Body) > 0 {
		lines = append(lines, "", strings.TrimRight(string(q.Body), "\r\n"))
	}
	for i, line := range lines {
		lines[i] = strings.Map(printable, payload.Truncate(unmask(line), maxDryRunBytes))
	}
	_, err := fmt.Fprint(r.DryRun, strings.Join(lines, "\n"), "\n\n")
	return err
}

// printable replaces control characters, so that an input cannot send escape codes to a
// terminal.
func printable(r rune) rune {
	if unicode.IsControl(r) && r != '\n' && r != '\t' {
		return unicode.ReplacementChar
	}
	return r
}
