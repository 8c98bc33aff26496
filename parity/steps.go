package parity

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/lakeread"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// The keys of rows that are no lake's.
const (
	planKey    = "plan"
	receiptKey = "receipt"
)

// A plan is what every step must agree on. It travels as JSON, since gob would take
// a rule's "within: 0s" for none.
type plan struct {
	Options     Options
	ClientNames []string // made with the redaction key, which stays where the plan is made
	Files       int
}

// A partial is a part of a lake's score. Its counts prove that the engine has lost
// and repeated nothing.
type partial struct {
	Score         score.Score
	Files         int
	Lines, Scores delivery
}

type delivery struct{ Sent, Arrived int }

func (d delivery) plus(other delivery) delivery {
	return delivery{d.Sent + other.Sent, d.Arrived + other.Arrived}
}

func (p *partial) merge(other *partial) {
	p.Score.Merge(&other.Score)
	p.Files, p.Lines, p.Scores = p.Files+other.Files, p.Lines.plus(other.Lines), p.Scores.plus(other.Scores)
}

// Plan starts to do what [Run] does on many machines, in steps that an engine such
// as Spark joins up:
//
//	Plan → "read" → shuffle → "score" → shuffle → "combine" → Merge
//
// They exchange rows, each a line of three fields with tabs between them. A shuffle
// sends the rows that share a first field to one machine, and sorts each machine's by
// the second. Plan writes a row that must head the input of every later step, and
// then rows to share out in any way. All steps must be of one build of darkfork.
func Plan(ctx context.Context, l *lake.Lake, o Options, w io.Writer) error {
	s, err := o.settle()
	if err != nil {
		return err
	}
	if s.Wait > 0 {
		return errors.New("--wait would read the whole lake again and again: start the job once the run has arrived")
	}
	if _, err := s.loadHistory(ctx); err != nil { // or its faults would show only at the end
		return err
	}
	files, err := (*lakeread.Lake)(l).Since(s.Since).Files(ctx)
	if err != nil {
		return err
	}
	text, err := json.Marshal(plan{s.Options, s.clientNames, len(files)})
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, row := range slices.Insert(files, 0, lakeread.Row{Key: planKey, Order: "0", Data: text}) {
		if err := writeRow(out, row); err != nil {
			return err
		}
	}
	return out.Flush()
}

// Step takes the step "read", "score" or "combine" of a [Plan].
func Step(ctx context.Context, name string, r io.Reader, w io.Writer) error {
	step := map[string]func(context.Context, *plan, rows, *bufio.Writer) error{"read": readStep, "score": scoreStep, "combine": combineStep}[name]
	if step == nil {
		return fmt.Errorf("%q is not a step: use read, score or combine", name)
	}
	p, in, err := readPlan(r)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	if err := step(ctx, p, in, out); err != nil {
		return err
	}
	return out.Flush()
}

// Merge judges all the rows that the last step wrote, as [Run] would have judged the
// lake. o must be as Plan had it, but for Since and Until, which are the plan's.
func Merge(ctx context.Context, r io.Reader, o Options) (*Result, error) {
	p, in, err := readPlan(r)
	if err != nil {
		return nil, err
	}
	o.Since, o.Until = p.Options.Since, p.Options.Until // "7d" has moved on since
	s, err := o.settle()
	if err != nil {
		return nil, err
	}
	planned, _ := json.Marshal(p.Options) // it has just been read as JSON
	if given, _ := json.Marshal(s.Options); !bytes.Equal(given, planned) {
		return nil, errors.New("the settings are not those of the plan: give plan and merge the same")
	}
	return s.judge(ctx, func() (*score.Score, error) {
		var total partial
		if err := eachPartial(ctx, in, func(_ string, part *partial) { total.merge(part) }); err != nil {
			return nil, err
		}
		if total.Files != p.Files || total.Lines.Sent != total.Lines.Arrived || total.Scores.Sent != total.Scores.Arrived {
			return nil, fmt.Errorf("the steps read %d of %d files, scored %d of %d lines and merged %d of %d scores: rows were lost or repeated, or a file grew between two tries",
				total.Files, p.Files, total.Lines.Arrived, total.Lines.Sent, total.Scores.Arrived, total.Scores.Sent)
		}
		return &total.Score, nil
	})
}

func readStep(ctx context.Context, _ *plan, in rows, out *bufio.Writer) error {
	var files []lakeread.Row
	for row, err := range in {
		if err != nil {
			return err
		}
		files = append(files, row)
	}
	receipt := partial{Files: len(files)}
	err := lakeread.Scatter(ctx, files, func(row lakeread.Row) error {
		receipt.Lines.Sent++
		return writeRow(out, row)
	})
	if err != nil {
		return err
	}
	return writePartial(out, receiptKey, &receipt)
}

func scoreStep(ctx context.Context, p *plan, in rows, out *bufio.Writer) error {
	p.Options.Reveal, p.Options.By = false, nil // they need the list, and change no score
	s, err := p.Options.settle()
	if err != nil {
		return err
	}
	s.clientNames = p.ClientNames
	var receipt partial
	parts, err := s.scoreLake(ctx, (*lake.Lake)(lakeread.Gather(func(yield func(lakeread.Row, error) bool) {
		for row, err := range in {
			if err == nil && row.Key == receiptKey {
				var other *partial
				if other, err = partialOf(row); err == nil {
					receipt.merge(other)
					continue
				}
			}
			if receipt.Lines.Arrived++; !yield(row, err) {
				return
			}
		}
	})))
	if err != nil {
		return err
	}
	receipt.Scores.Sent = len(parts)
	for i, part := range parts {
		if err := writePartial(out, strconv.Itoa(i), &partial{Score: *part, Scores: delivery{Arrived: 1}}); err != nil {
			return err
		}
	}
	return writePartial(out, receiptKey, &receipt)
}

// combineStep leaves one row for each key. Without it, Merge would get a copy of a
// busy client from every machine.
func combineStep(ctx context.Context, _ *plan, in rows, out *bufio.Writer) error {
	byKey := map[string]*partial{}
	err := eachPartial(ctx, in, func(key string, part *partial) {
		if known := byKey[key]; known != nil {
			known.merge(part)
		} else {
			byKey[key] = part
		}
	})
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		if err := writePartial(out, key, byKey[key]); err != nil {
			return err
		}
	}
	return nil
}
