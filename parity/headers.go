package parity

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/delta"
)

const headerLabel = "header:"

// headerPath returns the path by which r, a rule on a header, finds it in the part of headerPart.
func headerPath(r Rule) (payload.Path, error) {
	name := strings.ToLower(strings.TrimPrefix(r.Path, headerLabel))
	return payload.ParsePath(string(payload.AppendKey([]byte("$"), name)))
}

// headerOf returns a header's values joined by commas, which is equivalent in HTTP.
func headerOf(l *capture.RecordLeg, name string) (value string, found bool) {
	var lines []string
	for key, values := range gjson.Parse(l.Headers).ForEach {
		if strings.EqualFold(key.Str, name) {
			for _, line := range values.Array() {
				lines = append(lines, line.String())
			}
		}
	}
	return strings.Join(lines, ", "), len(lines) > 0
}

// headerPart returns the headers to compare, as a JSON object for each leg. ok is false if there is
// nothing to learn from them. It adds to the pair the named headers that an answer has.
func (c *comparer) headerPart(a *answers, rules []*delta.Rule) (part delta.Part, ok bool) {
	names, prod, test, control := c.comparison.headers, a.prod.RecordLeg, a.test.RecordLeg, a.control
	var objects [3][]byte
	for _, name := range names {
		sent := false
		for i, leg := range [...]*capture.RecordLeg{prod, test, control} {
			if value, found := headerOf(leg, name); found {
				objects[i] = gjson.AppendJSONString(append(gjson.AppendJSONString(append(objects[i], ','), name), ':'), value)
				sent = sent || leg != control
			}
		}
		if sent {
			c.pair.Headers = append(c.pair.Headers, name)
		}
	}
	root := func(members []byte) delta.Node {
		return delta.JSON{}.Root("{" + strings.TrimPrefix(string(members), ",") + "}")
	}
	return delta.Part{Format: delta.JSON{}, Label: headerLabel, Prod: root(objects[0]), Test: root(objects[1]), Control: root(objects[2]), Rules: rules}, len(names) > 0
}
