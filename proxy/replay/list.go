package replay

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/clients"
)

// maxScouts is how many reads are kept to probe with, and the fewest jobs that are
// worth it.
const maxScouts = 16

// A listed input is a client list, and the steps to take for each of its clients.
type listed struct {
	*replay
	steps   []step
	list    *clients.List
	columns map[string]clients.Column
	ids     *clients.Column // nil if the list has no header
	chosen  choice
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
	l := &listed{replay: r, steps: steps, columns: map[string]clients.Column{}}
	if l.list, err = clients.Read(r.running, r.Clients, clients.Options{Column: r.ClientColumn, Separator: r.ClientSeparator, Needed: needed}); err != nil {
		return nil, err
	}
	for i, name := range needed {
		switch l.columns[name], err = l.list.Column(name); {
		case err != nil && i < len(names):
			return nil, fmt.Errorf("{{%s}}: %w", name, err)
		case err != nil:
			return nil, fmt.Errorf("stratify: %w", err)
		}
	}
	if ids, err := l.list.Column(l.list.IDColumn()); err == nil {
		l.ids = &ids
	}
	if l.chosen, err = r.choose(l.list.Len(), l.members); err != nil {
		return nil, err
	}
	r.tally.Clients, r.tally.Total = l.chosen.count, l.chosen.count

	sum := l.list.Sum()
	in := &input{digest: r.keys.digest("list", string(sum[:])), clients: l.chosen.all, announce: l.due, jobs: l.jobs}
	if err := l.checkSteps(in); err != nil {
		return nil, err
	}
	repeated, malformed, first := l.list.Skipped()
	increase(&r.tally.Skipped, "repeated", repeated)
	increase(&r.tally.Skipped, "malformed", malformed)
	for _, p := range first {
		in.warn("skipped a line of the list", "line", p.Line, "problem", p.What)
	}
	for _, doubt := range l.list.Warnings() {
		in.warn(doubt)
	}
	in.scouts = l.scouts()
	return in, nil
}

// checkSteps refuses a step that would have no pair for any client.
func (l *listed) checkSteps(in *input) error {
	personal := false
	for i := range l.steps {
		s := &l.steps[i]
		s.route = s.template.Route(l.fieldName)
		personal = personal || slices.ContainsFunc(s.template.Names(), func(name string) bool {
			_, isColumn := l.columns[name]
			return isColumn || name == "client"
		})
		trial, _ := s.template.Fill(l.secrets.trial) // compileSteps has tried it
		seen := l.look(&request{Filled: trial})
		switch {
		case s.ProdOnly:
		case !seen.Forked:
			return fmt.Errorf("step %d: reads_only, its route or its headers keep it from the test path: mark its route read, or the step prod_only", i+1)
		case !seen.Read:
			in.warn("this step is a write: it goes to production too, and is never tried again", "step", i+1)
		}
	}
	if !personal && l.chosen.all > 1 {
		in.warn("every client gets the same request, so the run says nothing of any one: put {{client}} or a {{column}} in its path, a header or its body")
	}
	return nil
}

// fieldName is what the redactor should take a placeholder's value for.
func (l *listed) fieldName(name string) string {
	if column, isColumn := l.columns[name]; isColumn && l.ids != nil && column == *l.ids {
		return "client"
	}
	if strings.HasPrefix(name, "env.") {
		return "secret"
	}
	return name
}

func (l *listed) members(yield func(int, member) bool) {
	i := 0
	for c := range l.list.All() {
		m := member{id: c.ID}
		if l.Stratify != "" {
			m.stratum = c.Get(l.columns[l.Stratify]).Text
		}
		if !yield(i, m) {
			return
		}
		i++
	}
}

// mine yields this shard's clients.
func (l *listed) mine() iter.Seq[clients.Client] {
	return func(yield func(clients.Client) bool) {
		i := 0
		for c := range l.list.All() {
			if l.chosen.mine[i] && !yield(c) {
				return
			}
			i++
		}
	}
}

func (l *listed) due(yield func(capture.Manifest) bool) {
	var due []string
	for c := range l.mine() {
		if len(due) == perManifest {
			if !yield(capture.Manifest{Due: due}) {
				return
			}
			due = nil
		}
		due = append(due, c.ID)
	}
	yield(capture.Manifest{Due: due})
}

func (l *listed) jobs(yield func(job, error) bool) {
	for c := range l.mine() {
		if !yield(job{client: c.ID, line: c.Line, play: l.newChain(c).play}, nil) {
			return
		}
	}
}

// scouts returns the first request of clients from all over the list, if it is a read.
func (l *listed) scouts() (scouts []*request) {
	stride, i := l.chosen.count/maxScouts, 0
	for c := range l.mine() {
		if i++; stride > 0 && i%stride == 0 {
			if q, err := l.newChain(c).request(&l.steps[0], nil, 0); err == nil && l.look(q).Read {
				scouts = append(scouts, q)
			}
		}
	}
	return scouts
}

func (l *listed) pairID(client string, s *step, repeat int) string {
	return l.keys.digest("pair", l.Run, client, strconv.Itoa(s.index), s.Request, strconv.Itoa(repeat))
}
