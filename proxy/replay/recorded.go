package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/proxy/replay/internal/reread"
	"github.com/darkfork/darkfork/proxy/replay/internal/template"
	"github.com/darkfork/darkfork/proxy/replay/internal/traffic"
)

// maxHosts bounds the hosts of a recording that are told apart.
const maxHosts = 1000

// A recorded input is read twice: once to count each client's requests, so that the
// scorer can miss them, and once to send them.
type recorded struct {
	*replay
	file    *reread.File
	headers template.Headers

	index   map[string]int // of each client in members
	members []member
	counts  []int
	chosen  choice
}

func (r *replay) readRecorded() (*input, error) {
	f := &recorded{replay: r, index: map[string]int{}}
	err := f.parseHeaders()
	if err != nil {
		return nil, err
	}
	if f.file, err = reread.Open(r.From); err != nil {
		return nil, fmt.Errorf("from: %w", err)
	}
	in := &input{announce: f.done, jobs: f.jobs}
	if err := f.file.First(r.running, func(text io.Reader) error { return f.count(in, text) }); err != nil {
		return nil, err
	}
	if f.chosen, err = r.choose(len(f.members), slices.All(f.members)); err != nil {
		return nil, err
	}
	requests := 0
	for i, count := range f.counts {
		if requests += count; f.chosen.mine[i] {
			r.tally.Total += count
		}
	}
	if i, some := f.index[""]; some && 2*f.counts[i] > requests {
		in.warn("most requests name no client, so the run cannot pass: say where the id is with --client-from, or give --client-from request",
			"client_from", cmp.Or(r.Proxy.ClientFrom, "header:X-Client-Id"), "without", f.counts[i], "requests", requests)
	}
	if r.Writes {
		in.warn("the file's writes go to production too, and are never tried again")
	}
	in.scouts = slices.DeleteFunc(in.scouts, func(q *request) bool { return r.tally.Total < maxScouts || !f.mine(q) })
	r.tally.Clients, in.clients = f.chosen.count, f.chosen.all
	// The counts stand for the routes and switches that decide which entries are jobs.
	in.digest = r.keys.digest("recorded", f.file.Sum(), r.Proxy.ClientFrom, fmt.Sprint(r.Hosts, r.Writes, requests, len(f.members), r.tally.Skipped))
	return in, nil
}

func (f *recorded) parseHeaders() (err error) {
	if f.headers, err = template.ParseHeaders(f.Headers); err != nil {
		return err
	}
	for _, name := range f.headers.Names() {
		switch isVariable, err := f.secrets.load(name); {
		case err != nil:
			return fmt.Errorf("{{%s}} %w", name, err)
		case !isVariable && name != "client":
			return fmt.Errorf("{{%s}} has no value, since --from has no columns: use only {{client}} and {{env.NAME}}", name)
		}
	}
	return f.headers.Fill(http.Header{}, f.secrets.trial)
}

// count is the first pass.
func (f *recorded) count(in *input, text io.Reader) error {
	hosts, place, reads, firstProblem := map[string]int{}, 0, 0, ""
	for e, err := range traffic.Read(f.From, text) {
		if err = cmp.Or(err, f.running.Err()); err != nil {
			return err
		}
		if _, known := hosts[e.Host]; e.Host != "" && (known || len(hosts) < maxHosts) {
			hosts[e.Host]++
		}
		place++
		q, read, skipped, problem := f.request(e, place)
		if skipped != "" {
			if increase(&f.tally.Skipped, skipped, 1) <= maxNamed && problem != "" {
				in.warn("skipped an entry of the file", "at", e.Where(), "problem", problem)
				firstProblem = cmp.Or(firstProblem, "; "+e.Where()+": "+problem)
			}
			continue
		}
		f.add(q)
		// The first, second, fourth, eighth and so on lie all over a file of any length.
		if read {
			if reads++; reads&(reads-1) == 0 {
				in.scouts = slices.Insert(in.scouts, 0, q)
			}
		}
	}

	switch {
	case len(f.Hosts) == 0 && len(hosts) > 1:
		return fmt.Errorf("%s has requests to several hosts, and all would go to production: name yours with --host; it has %s", f.From, commonest(hosts))
	case len(f.members) > 0:
		return nil
	case f.tally.Skipped[otherHost] > 0 && f.tally.Skipped[otherHost]+f.tally.Skipped[malformed] == place:
		return fmt.Errorf("host: %s has no request to it: it has %s", f.From, commonest(hosts))
	case place > 0:
		return fmt.Errorf("%s has no request to replay: it has %s%s", f.From, commonest(f.tally.Skipped), firstProblem)
	}
	return fmt.Errorf("%s has no requests: give a HAR, a GoReplay file or an access log", f.From)
}

func commonest(counts map[string]int) string {
	const shown = 8
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	for i, name := range names {
		names[i] = fmt.Sprintf("%s (%d)", strings.Map(printable, payload.Truncate(name, 80)), counts[name])
	}
	if len(names) > shown {
		names = append(names[:shown], "and more")
	}
	return strings.Join(names, ", ")
}

func (f *recorded) add(q *request) {
	i, known := f.index[q.client]
	if !known {
		m := member{id: strings.Clone(q.client)} // or it would keep its entry alive
		i, f.index[m.id] = len(f.members), len(f.members)
		f.members, f.counts = append(f.members, m), append(f.counts, 0)
	}
	f.counts[i]++
}

func (f *recorded) mine(q *request) bool { return f.chosen.mine[f.index[q.client]] }

// done announces each client with the pairs that it will have.
func (f *recorded) done(yield func(capture.Manifest) bool) {
	var done []capture.Replayed
	for i, m := range f.members {
		if !f.chosen.mine[i] {
			continue
		}
		if len(done) == perManifest {
			if !yield(capture.Manifest{Done: done}) {
				return
			}
			done = nil
		}
		done = append(done, capture.Replayed{Client: m.id, Pairs: f.counts[i]})
	}
	yield(capture.Manifest{Done: done})
}

// jobs is the second pass.
func (f *recorded) jobs(yield func(job, error) bool) {
	grew, err := f.file.Second(f.running, func(text io.Reader, changed func() error) error {
		place := 0
		for e, err := range traffic.Read(f.From, text) {
			if err = cmp.Or(changed(), err); err != nil {
				return err
			}
			place++
			q, _, skipped, _ := f.request(e, place)
			if skipped == "" && f.mine(q) && !yield(job{client: q.client, line: e.Line, play: q.play}, nil) {
				return errStopped
			}
		}
		return changed()
	})
	switch {
	case errors.Is(err, errStopped):
	case err != nil:
		yield(job{}, err)
	case grew:
		f.Logger.Warn("the file has grown since it was counted: what was added is not replayed")
	}
}
