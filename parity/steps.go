package parity

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/internal/lakeread"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// The keys of the rows that carry no data from the lake. A receipt is a partial with only
// counts.
const (
	planKey    = "plan"
	receiptKey = "receipt"
)

// A plan is the input that all steps share. It is encoded as JSON, because gob would decode
// a rule's "within: 0s" as nil.
type plan struct {
	Options     Options
	ClientNames []string // computed by Plan, so that the redaction key is not sent to other machines
	Files       int
	Command     []string // in which a relative time is that of Options
}

// A partial is a part of a lake's score. Its counts let Merge check that the engine lost and
// repeated no rows.
type partial struct {
	Score         score.Score
	Pending       *pendingPart // if set, it is a row of its own, which is never merged
	Files         int
	Lines, Scores rowCounts
}

type rowCounts struct{ Sent, Arrived int }

func (d rowCounts) plus(other rowCounts) rowCounts {
	return rowCounts{d.Sent + other.Sent, d.Arrived + other.Arrived}
}

func (p *partial) merge(other *partial) {
	p.Score.Merge(&other.Score)
	p.Files += other.Files
	p.Lines = p.Lines.plus(other.Lines)
	p.Scores = p.Scores.plus(other.Scores)
}

// Plan is the first step of a distributed [Run]. An engine such as Spark connects the steps:
//
//	Plan → "read" → shuffle → "score" → shuffle → "combine" → Merge
//
// The steps exchange rows, each a line of three tab-separated fields. A shuffle sends all
// rows with the same first field to one machine, and sorts each machine's rows by the
// second. The first row that Plan writes must be the first line of input to every later
// step. Its other rows may be distributed in any way. All steps must run the same build of
// darkfork.
func Plan(ctx context.Context, l *lake.Lake, o Options, w io.Writer) error {
	o.Now = cmp.Or(o.Now, time.Now().UTC()) // every step must agree on which accept rules hold
	cfg, err := o.validate()
	if err != nil {
		return err
	}
	if o.Wait > 0 {
		return errors.New("--wait would read the whole lake again and again: start the job once the run has arrived")
	}
	if _, err := loadHistory(ctx, o.History); err != nil { // fail now, and not after the whole job
		return err
	}
	files, err := (*lakeread.Lake)(l).Since(o.Since).Files(ctx)
	if err != nil {
		return err
	}
	text, err := json.Marshal(plan{cfg.options, cfg.scorer.explained, len(files), o.commandFor(locationOf(l))})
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

// Step runs the step "read", "score" or "combine" of a [Plan].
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

// Merge judges all the rows that the last step wrote, as [Run] would have judged the lake. o
// must equal the options given to Plan, except for Since, Until and Now, which are taken from
// the plan.
func Merge(ctx context.Context, r io.Reader, o Options) (*Result, error) {
	p, in, err := readPlan(r)
	if err != nil {
		return nil, err
	}
	o.Since, o.Until, o.Now = p.Options.Since, p.Options.Until, p.Options.Now // a relative time such as "7d" means a later instant by now
	o.Command = p.Command
	cfg, err := o.validate()
	if err != nil {
		return nil, err
	}
	planned, _ := json.Marshal(p.Options) // it has just been read as JSON
	if given, _ := json.Marshal(cfg.options); !bytes.Equal(given, planned) {
		return nil, errors.New("the settings are not those of the plan: give plan and merge the same")
	}
	var waiting pending
	defer waiting.close()
	return judgeWithHistory(ctx, cfg, func() (*scoredLake, error) {
		var total partial
		err := eachPartial(ctx, in, func(_ string, part *partial) error {
			if part.Pending != nil {
				waiting.receive(part.Pending)
			}
			total.merge(part)
			return nil
		})
		if err != nil {
			return nil, err
		}
		if total.Files != p.Files || total.Lines.Sent != total.Lines.Arrived || total.Scores.Sent != total.Scores.Arrived {
			return nil, fmt.Errorf("the steps read %d of %d files, scored %d of %d lines and merged %d of %d scores: rows were lost or repeated, or a file grew between two tries",
				total.Files, p.Files, total.Lines.Arrived, total.Lines.Sent, total.Scores.Arrived, total.Scores.Sent)
		}
		return cfg.scorer.amend(&total.Score, &waiting), nil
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
	p.Options.Reveal, p.Options.By = false, nil // they need the client list, and do not affect the score
	cfg, err := p.Options.validate()
	if err != nil {
		return err
	}
	cfg.scorer.explained, cfg.scorer.keep = p.ClientNames, keepNone // an archive would stay on this machine
	var receipt partial
	sharded := &shardedScore{scorer: cfg.scorer}
	defer sharded.close()
	err = (*lake.Lake)(lakeread.Gather(func(yield func(lakeread.Row, error) bool) {
		for row, err := range in {
			if err == nil && row.Key == receiptKey {
				var other *partial
				if other, err = decodePartial(row); err == nil {
					receipt.merge(other)
					continue
				}
			}
			receipt.Lines.Arrived++
			if !yield(row, err) {
				return
			}
		}
	})).Read(ctx, sharded.add)
	if err != nil {
		return err
	}
	parts := sharded.finish()
	sent, err := sendPending(out, &sharded.pending, parts[0].Tapped.PlayBack())
	if err != nil {
		return err
	}
	parts[0].StubsLost = sharded.failure()
	receipt.Scores.Sent = sent + len(parts)
	for i, part := range parts {
		if err := writePartial(out, strconv.Itoa(i), &partial{Score: *part, Scores: rowCounts{Arrived: 1}}); err != nil {
			return err
		}
	}
	return writePartial(out, receiptKey, &receipt)
}

// combineStep merges the rows of each key into one. Without it, Merge would get a copy of a
// busy client's score from every machine.
func combineStep(ctx context.Context, _ *plan, in rows, out *bufio.Writer) error {
	byKey := map[string]*partial{}
	err := eachPartial(ctx, in, func(key string, part *partial) error {
		switch known := byKey[key]; {
		case part.Pending != nil:
			return writePartial(out, key, part)
		case known != nil:
			known.merge(part)
		default:
			byKey[key] = part
		}
		return nil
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
