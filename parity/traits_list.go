package parity

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/trait"
	"github.com/darkfork/darkfork/redact"
)

// minSharedCell is how many clients must have each value of a trait, unless --by names its column.
const minSharedCell = 5

// fullName matches two words in any case, since exports often have names in capitals.
var fullName = regexp.MustCompile(`\pL\pM*([.,] *|\s+)\pL`)

// listFacts holds the cells of the sampled clients.
type listFacts struct {
	clientList
	facts   map[string]string // by token; it has a key for each client that is wanted
	builder trait.Builder
}

// add takes a row of the list.
func (l *listFacts) add(token string, values []string) {
	if _, wanted := l.facts[token]; !wanted {
		return
	}
	names := slices.Concat(l.columns, l.others)
	for i, name := range names[:min(len(names), len(values))] {
		l.builder.Field([]byte(inColumn[:1] + payload.Truncate(name, maxName))).Add(norm.NFC.String(values[i]))
	}
	l.facts[token] = l.builder.Facts(trait.MaxFacts)
}

// mustHide reports whether a trait of a column may not be shown. The list is not redacted, so unless --by names
// the column, its name and the values must be shared and look like nothing personal.
func (l *listFacts) mustHide(t trait.Trait) bool {
	column := t.Field[1:]
	switch {
	case t.Test == trait.Present || t.Test == trait.Absent: // that only says who is listed
		return true
	case slices.Contains(l.columns, column):
		return false
	case !mayOffer(string(payload.AppendKey([]byte("$"), column))):
		return true
	case len(t.Values) == 0:
		return l.isPersonal(column, strconv.FormatFloat(t.Bound, 'f', -1, 64))
	}
	return t.Rarest < minSharedCell || slices.ContainsFunc(t.Values, func(v trait.Value) bool { return l.isPersonal(column, v.Text) })
}

// isPersonal reports whether the redactor, with the user's settings, would find anything personal in a field.
// Under a name that says nothing, so is what is written like a person's name.
func (l *listFacts) isPersonal(column, text string) bool {
	if leaf.ParseKey(column).Style != leaf.Known && fullName.MatchString(text) {
		return true
	}
	x := redact.Exchange{Messages: []redact.Message{{
		Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte("{" + phrase.Quote(column) + ":" + phrase.Quote(text) + "}"),
	}}}
	l.redactor.Redact(&x)
	stored := gjson.GetBytes(x.Messages[0].Body, "@values.0").String()
	token, whole := payload.ParseToken(strings.TrimSpace(stored))
	return whole && !isShape(token) || !whole && stored != text || l.redactor.Text(text) != text || l.redactor.Text(column) != column
}
