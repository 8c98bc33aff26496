package parity

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/parity/internal/delta"
)

const headerLabel = "header:"

// An answer is a leg with its outcome.
type answer struct {
	*capture.RecordLeg
	outcome outcome
}

// answers are those that the legs got to one request.
type answers struct {
	prod, test answer
	// control is noLeg unless it has production's outcome. With another, it shows nothing about
	// production's noise.
	control *capture.RecordLeg
	// intendedBy is the status rule that allows the test path's other outcome, if one does.
	intendedBy *rule
}

var noLeg = new(capture.RecordLeg)

// answersTo reads the outcomes of the legs that answered r's request. control may be nil.
func answersTo(r *capture.Record, prod, test, control *capture.RecordLeg) answers {
	a := answers{prod: answer{prod, outcomeOf(prod, r)}, test: answer{test, outcomeOf(test, r)}, control: noLeg}
	if control != nil && outcomeOf(control, r).equal(a.prod.outcome) {
		a.control = control
	}
	return a
}

// outcomePart returns the difference between the legs' errors or outcomes, if there is one.
func (a *answers) outcomePart() (part delta.Part, differs bool) {
	switch {
	case a.test.Error != a.prod.Error:
		part.Kind = delta.NoAnswer
	case !a.test.outcome.equal(a.prod.outcome):
		part.Kind = delta.Status
	default:
		return part, false
	}
	part.Prod, part.Test = a.prod.node(), a.test.node()
	return part, true
}

// appendContent appends what is compared once the outcomes agree. The bodies come first.
func (a *answers) appendContent(parts []delta.Part) []delta.Part {
	parts = append(parts, bodyPart(a.prod.RecordLeg, a.test.RecordLeg, a.control))
	if o := a.prod.outcome; o.protocol == "grpc" && o.class != succeeded {
		parts = append(parts, grpcErrorPart(a.prod.RecordLeg, a.test.RecordLeg, a.control))
	}
	return parts
}

// node returns a leg's error, or its outcome if it has no error.
func (a answer) node() delta.Node {
	switch {
	case a.Error != "":
		return textNode(string(a.Error))
	case a.outcome.protocol != "":
		return textNode(a.outcome.String())
	}
	return delta.JSON{}.Root(a.outcome.String())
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
