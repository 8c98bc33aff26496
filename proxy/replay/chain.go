package replay

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/clients"
	"github.com/darkfork/darkfork/proxy/internal/replayapi"
	"github.com/darkfork/darkfork/proxy/replay/internal/extract"
	"github.com/darkfork/darkfork/proxy/replay/internal/template"
)

// A chain runs the steps for one client, and carries extracted values from each step to
// the later ones.
//
// Its error texts are stored without redaction, so they name steps, settings and
// statuses, but never a value.
type chain struct {
	*listSource
	client       clients.Client
	extracted    map[string][]*extractedValue // by name; absent until extracted
	secretValues []string                     // the variables, and what prod_only steps have extracted
}

// An extractedValue is a value taken from one of production's answers.
type extractedValue struct {
	template.Value
	name   string
	parent *extractedValue // the for_each item of the request that it came from, if any
}

func (l *listSource) newChain(c clients.Client) *chain {
	return &chain{listSource: l, client: c, secretValues: slices.Clip(l.secrets.values)}
}

// play runs the steps in order. If one fails, the steps that do not need its values
// still run, since they may show that the test path fails this client.
func (c *chain) play(jr *jobRunner) error {
	for i := range c.steps {
		s := &c.steps[i]
		repeats := []*extractedValue{nil}
		if s.ForEach != "" {
			repeats = c.forEachItems(jr, s)
		}
		for repeat, item := range repeats {
			q, err := c.request(s, item, repeat)
			var pair *capture.Pair
			if err == nil {
				if pair, err = jr.send(q); err != nil && !errors.As(err, new(unsentError)) {
					return err
				}
			}
			if err == nil {
				err = c.extractValues(s, item, pair)
			}
			if err == nil {
				continue
			}
			jr.fail(fmt.Sprintf("step %d: %v", i+1, err))
			if s.ProdOnly {
				return nil // after a failed login, the later steps would only be refused
			}
		}
	}
	return nil
}

// forEachItems returns the values that a step is repeated for, up to its MaxRepeats.
func (c *chain) forEachItems(jr *jobRunner, s *compiledStep) (items []*extractedValue) {
	for _, v := range c.extracted[s.ForEach] {
		for _, element := range extract.Elements(v.Value) {
			if len(items) == s.MaxRepeats {
				jr.fail(fmt.Sprintf("step %d: for_each has more values than max_repeats (%d)", s.index+1, s.MaxRepeats))
				return items
			}
			items = append(items, &extractedValue{element, v.name, v.parent})
		}
	}
	return items
}

func (c *chain) request(s *compiledStep, item *extractedValue, repeat int) (*request, error) {
	filled, err := s.template.Fill(func(name string) (template.Value, error) {
		if slices.Contains(s.needs, name) {
			return c.lookupExtracted(name, item)
		}
		return c.lookupInput(name)
	})
	if err == nil && s.grpc != nil {
		err = s.grpc.frame(&filled, c.DryRun != nil)
	}
	return &request{
		Filled: filled, id: c.pairID(c.client.ID, s, repeat), client: c.client.ID, step: s.index,
		info:             replayapi.RequestInfo{Template: s.route, Secrets: c.secretValues, ProdOnly: s.ProdOnly},
		extracts:         len(s.extracts) > 0,
		ownAuthorization: s.template.Headers.Has("Authorization"),
	}, err
}

// lookupInput returns the value of a placeholder that is not extracted: the client's id,
// a variable or a column.
func (c *chain) lookupInput(name string) (template.Value, error) {
	if name == "client" {
		return c.id(), nil
	}
	if value, isSecret := c.secrets.get(name); isSecret {
		return value, nil
	}
	cell := c.client.Get(c.columns[name])
	if cell.Missing && cell.JSON == "" {
		cell.JSON = "null"
	}
	return template.Value{Text: cell.Text, JSON: cell.JSON}, nil
}

// id returns the client's id. If the list is JSON, the id keeps its JSON type.
func (c *chain) id() template.Value {
	value := template.Value{Text: c.client.ID}
	if c.ids != nil {
		if cell := c.client.Get(*c.ids); cell.Text == value.Text {
			value.JSON = cell.JSON
		}
	}
	return value
}

// lookupExtracted returns the value of an extracted name for one for_each item. It
// prefers the item itself, then one of its ancestors, then a value that an earlier step
// extracted for the item or for an ancestor.
func (c *chain) lookupExtracted(name string, item *extractedValue) (template.Value, error) {
	for v := item; v != nil; v = v.parent {
		if v.name == name {
			return v.Value, nil
		}
	}
	candidates := c.extracted[name]
	related := slices.DeleteFunc(slices.Clone(candidates), func(v *extractedValue) bool { return !item.descendsFrom(v.parent) })
	switch {
	case len(related) == 1:
		return related[0].Value, nil
	case len(related) > 1 || item == nil && len(candidates) > 1:
		return template.Value{}, errors.New("has several values: repeat the step with for_each")
	case item == nil && len(candidates) == 1:
		return candidates[0].Value, nil
	}
	return template.Value{}, errors.New("has no value")
}

// descendsFrom reports whether ancestor is v or in its chain of parents. Every value
// descends from nil.
func (v *extractedValue) descendsFrom(ancestor *extractedValue) bool {
	for ; v != nil && ancestor != nil; v = v.parent {
		if v.name == ancestor.name && v.Text == ancestor.Text {
			return true
		}
	}
	return ancestor == nil
}

// extractValues extracts a step's values from production's answer. In a dry run, pair is
// nil and the values are masks.
func (c *chain) extractValues(s *compiledStep, item *extractedValue, pair *capture.Pair) (err error) {
	switch {
	case pair == nil || len(s.extracts) == 0 && !s.ProdOnly:
	case pair.Prod.Failure != "":
		return fmt.Errorf("production's leg ended in %s", pair.Prod.Failure)
	case statusOf(pair.Prod) >= http.StatusBadRequest:
		return errors.New("production answered " + statusText(pair.Prod))
	case s.grpc != nil:
		pair = &capture.Pair{Prod: s.grpc.answerAsJSON(pair.Prod, c.Recording.MaxBody)}
	}
	for _, e := range s.extracts {
		values := []template.Value{mask(e.name)}
		var extractErr error
		if pair != nil {
			values, extractErr = e.source.Extract(pair.Prod.Header, pair.Prod.Body, c.Recording.MaxBody)
		}
		if extractErr != nil && err == nil {
			err = fmt.Errorf("cannot extract %s: %w", e.name, extractErr)
		}
		if c.extracted == nil {
			c.extracted = map[string][]*extractedValue{}
		}
		for _, value := range values {
			c.extracted[e.name] = append(c.extracted[e.name], &extractedValue{value, e.name, item})
			if s.ProdOnly {
				for _, element := range extract.Elements(value) {
					c.secretValues = append(c.secretValues, element.Text)
				}
			}
		}
	}
	return err
}
