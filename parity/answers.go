package parity

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/parity/internal/delta"
)

const headerLabel = "header:"

// answerPart returns what to compare of two answers: their bodies, or their statuses and
// errors if those differ. control may be nil.
func answerPart(prod, test, control *capture.RecordLeg) (part delta.Part, sameStatus bool) {
	switch {
	case test.Error != prod.Error:
		return delta.Part{Kind: delta.NoAnswer, Prod: statusNode(prod), Test: statusNode(test)}, false
	case prod.Status != test.Status:
		return delta.Part{Kind: delta.Status, Prod: statusNode(prod), Test: statusNode(test)}, false
	}
	return bodyPart(prod, test, usableControl(prod, control)), true
}

// usableControl returns the control leg if it has production's status. Otherwise it shows
// nothing about production's noise, and an empty leg is returned.
func usableControl(prod, control *capture.RecordLeg) *capture.RecordLeg {
	if control == nil || control.Status != prod.Status {
		return new(capture.RecordLeg)
	}
	return control
}

// statusNode returns a leg's error, or its status if it has no error.
func statusNode(l *capture.RecordLeg) delta.Node {
	if l.Error != "" {
		return textNode(string(l.Error))
	}
	return delta.JSON{}.Root(strconv.Itoa(l.Status))
}

func textNode(text string) delta.Node {
	return delta.JSON{}.Root(string(gjson.AppendJSONString(nil, text)))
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

// headerPart returns the named headers of each leg as a JSON object. It also appends to seen
// the names that production or the test path sent.
func headerPart(names []string, prod, test, control *capture.RecordLeg, seen []string) (delta.Part, []string) {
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
			seen = append(seen, name)
		}
	}
	root := func(members []byte) delta.Node {
		return delta.JSON{}.Root("{" + strings.TrimPrefix(string(members), ",") + "}")
	}
	return delta.Part{Format: delta.JSON{}, Label: headerLabel, Prod: root(objects[0]), Test: root(objects[1]), Control: root(objects[2])}, seen
}
