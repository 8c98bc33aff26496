package replay

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/clients"
	"github.com/darkfork/darkfork/internal/graphql"
	"github.com/darkfork/darkfork/proxy/internal/replayapi"
	"github.com/darkfork/darkfork/proxy/replay/internal/template"
)

// maxFallbackProbes is how many of a list's reads are kept as fallback probes. A shard
// with fewer jobs than this keeps none, from a list or a recording.
const maxFallbackProbes = 16

// A listSource makes a job of each client of a list: the client's pass through the
// steps.
type listSource struct {
	*replay
	steps    []compiledStep
	list     *clients.List
	columns  map[string]clients.Column
	ids      *clients.Column // nil if the list has no header
	selected selection
}

func (r *replay) readList() (*input, error) {
	steps, names, err := r.compileSteps()
	if err != nil {
		return nil, err
	}
	needed := names
	if r.Stratify != "" {
		needed = append(slices.Clip(names), r.Stratify)
	}
	l := &listSource{replay: r, steps: steps, columns: map[string]clients.Column{}}
	l.list, err = clients.Read(r.runCtx, r.Clients, clients.Options{Column: r.ClientColumn, Separator: r.ClientSeparator, Needed: needed})
	if err != nil {
		return nil, err
	}
	for i, name := range needed {
		l.columns[name], err = l.list.Column(name)
		switch {
		case err != nil && i < len(names):
			return nil, fmt.Errorf("{{%s}}: %w", name, err)
		case err != nil:
			return nil, fmt.Errorf("stratify: %w", err)
		}
	}
	if ids, err := l.list.Column(l.list.IDColumn()); err == nil {
		l.ids = &ids
	}
	l.selected, err = r.selectClients(l.list.Len(), l.candidates)
	if err != nil {
		return nil, err
	}
	r.stats.Clients, r.stats.Total = l.selected.shardClients, l.selected.shardClients

	sum := l.list.Sum()
	in := &input{digest: r.key.digest("list", string(sum[:])), clients: l.selected.allClients, manifests: l.dueManifests, jobs: l.jobs}
	if err := l.checkSteps(in); err != nil {
		return nil, err
	}
	repeated, malformed, first := l.list.Skipped()
	addCount(&r.stats.Skipped, "repeated", repeated)
	addCount(&r.stats.Skipped, "malformed", malformed)
	for _, p := range first {
		in.warn("skipped a line of the list", "line", p.Line, "problem", p.What)
	}
	for _, message := range l.list.Warnings() {
		in.warn(message)
	}
	in.fallbackProbes = l.fallbackProbes()
	return in, nil
}

// checkSteps sets each step's route, and returns an error for a step that would never be
// forked, or is a write without Writes. It warns of writes, and of steps that are the same
// for every client.
func (l *listSource) checkSteps(in *input) error {
	perClient := false
	for i := range l.steps {
		s := &l.steps[i]
		s.route = s.template.Route(l.fieldName)
		perClient = perClient || slices.ContainsFunc(s.template.Names(), func(name string) bool {
			_, isColumn := l.columns[name]
			return isColumn || name == "client"
		})
		q := l.sampleRequest(s)
		if s.grpc != nil {
			_ = s.grpc.frame(&q.Filled, true) // only encoding can fail
			if err := l.checkFit(s); err != nil {
				return fmt.Errorf("step %d: %w", i+1, err)
			}
		}
		decision := l.decide(q)
		if !s.ProdOnly {
			in.outline.Steps = append(in.outline.Steps, capture.PlannedStep{Step: i + 1, Route: cmp.Or(decision.Route(), q.Method+" "+s.route)})
		}
		switch write := isWrite(q, decision); {
		case write && !l.Writes && l.DryRun == nil:
			return needsWrites(i, decision)
		case !decision.Fork && !s.ProdOnly:
			return fmt.Errorf("step %d: %w: change them, or make the step prod_only", i+1, errNotForked)
		case write && !l.Writes:
			in.warn(needsWrites(i, decision).Error())
		case write:
			in.warn("this step is a write: "+l.writeWarning(), "step", i+1)
		}
	}
	if !perClient && l.selected.allClients > 1 {
		in.warn("every client gets the same request, so the run says nothing of any one: put {{client}} or a {{column}} in its path, a header or its body")
	}
	return nil
}

// sampleRequest fills a step with dummies. If its GraphQL is not clear with those, as when a column
// holds the document, it uses the first client's values where it can.
func (l *listSource) sampleRequest(s *compiledStep) *request {
	filled, _ := s.template.Fill(l.secrets.lookupOrDummy) // compileSteps has checked that this works
	q := &request{Filled: filled, info: replayapi.RequestInfo{ProdOnly: s.ProdOnly}, extracts: len(s.extracts) > 0}
	if d := l.decide(q); !d.Is(graphql.Unclear) {
		return q
	}
	for c := range l.list.All() {
		filled, err := s.template.Fill(func(name string) (template.Value, error) {
			if _, isColumn := l.columns[name]; isColumn {
				return l.newChain(c).lookupInput(name)
			}
			return l.secrets.lookupOrDummy(name)
		})
		if err == nil {
			q.Filled = filled
			break
		}
	}
	return q
}

// fieldName returns the field name under which the redactor treats a placeholder's
// value.
func (l *listSource) fieldName(name string) string {
	if column, isColumn := l.columns[name]; isColumn && l.ids != nil && column == *l.ids {
		return "client"
	}
	if strings.HasPrefix(name, "env.") {
		return "secret"
	}
	return name
}

func (l *listSource) candidates(yield func(int, candidate) bool) {
	i := 0
	for c := range l.list.All() {
		m := candidate{id: c.ID}
		if l.Stratify != "" {
			m.stratum = c.Get(l.columns[l.Stratify]).Text
		}
		if !yield(i, m) {
			return
		}
		i++
	}
}

// shardClients yields the clients that are selected for this shard.
func (l *listSource) shardClients() iter.Seq[clients.Client] {
	return func(yield func(clients.Client) bool) {
		i := 0
		for c := range l.list.All() {
			if l.selected.inShard[i] && !yield(c) {
				return
			}
			i++
		}
	}
}

// dueManifests yields manifests that list this shard's clients as due.
func (l *listSource) dueManifests(yield func(capture.Manifest) bool) {
	var due []string
	for c := range l.shardClients() {
		if len(due) == clientsPerManifest {
			if !yield(capture.Manifest{Due: due}) {
				return
			}
			due = nil
		}
		due = append(due, c.ID)
	}
	yield(capture.Manifest{Due: due})
}

func (l *listSource) jobs(yield func(job, error) bool) {
	for c := range l.shardClients() {
		if !yield(job{client: c.ID, line: c.Line, play: l.newChain(c).play}, nil) {
			return
		}
	}
}

// fallbackProbes returns the first request of clients that are evenly spaced over the
// shard, if that request is a read.
func (l *listSource) fallbackProbes() (probes []*request) {
	stride := l.selected.shardClients / maxFallbackProbes
	i := 0
	for c := range l.shardClients() {
		i++
		if stride > 0 && i%stride == 0 {
			if q, err := l.newChain(c).request(&l.steps[0], nil, 0); err == nil && l.decide(q).Read {
				probes = append(probes, q)
			}
		}
	}
	return probes
}

func (l *listSource) pairID(client string, s *compiledStep, repeat int) string {
	return l.key.digest("pair", l.Run, client, strconv.Itoa(s.index), s.Request, strconv.Itoa(repeat))
}
