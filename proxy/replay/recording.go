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

// maxHosts limits how many distinct hosts of a recording are counted.
const maxHosts = 1000

// A recordingSource makes a job of each recorded request. It reads the file twice: first
// to count each client's requests, so that the scorer can tell if any is missing, and
// then to send them.
type recordingSource struct {
	*replay
	file    *reread.File
	headers template.Headers

	index      map[string]int // from a client's id to its index in candidates and counts
	candidates []candidate
	counts     []int // of requests
	selected   selection
}

func (r *replay) readRecording() (*input, error) {
	rs := &recordingSource{replay: r, index: map[string]int{}}
	err := rs.parseHeaders()
	if err != nil {
		return nil, err
	}
	rs.file, err = reread.Open(r.From)
	if err != nil {
		return nil, fmt.Errorf("from: %w", err)
	}
	in := &input{manifests: rs.doneManifests, jobs: rs.jobs}
	if err := rs.file.FirstPass(r.runCtx, func(text io.Reader) error { return rs.count(in, text) }); err != nil {
		return nil, err
	}
	rs.selected, err = r.selectClients(len(rs.candidates), slices.All(rs.candidates))
	if err != nil {
		return nil, err
	}
	requests := 0
	for i, count := range rs.counts {
		requests += count
		if rs.selected.inShard[i] {
			r.stats.Total += count
		}
	}
	if i, some := rs.index[""]; some && 2*rs.counts[i] > requests {
		in.warn("most requests name no client, so the run cannot pass: say where the id is with --client-from, or give --client-from request",
			"client_from", cmp.Or(r.Proxy.ClientFrom, "header:X-Client-Id"), "without", rs.counts[i], "requests", requests)
	}
	if r.Writes {
		in.warn("the file's writes are replayed: " + r.writeWarning())
	}
	in.fallbackProbes = slices.DeleteFunc(in.fallbackProbes, func(q *request) bool { return r.stats.Total < maxFallbackProbes || !rs.inShard(q) })
	r.stats.Clients = rs.selected.shardClients
	in.clients = rs.selected.allClients
	// Routes and other settings also decide which entries become jobs. The digest covers
	// them indirectly, through the counts.
	in.digest = r.key.digest("recorded", rs.file.Sum(), r.Proxy.ClientFrom, fmt.Sprint(r.Hosts, r.Writes, requests, len(rs.candidates), r.stats.Skipped))
	return in, nil
}

func (rs *recordingSource) parseHeaders() (err error) {
	rs.headers, err = template.ParseHeaders(rs.Headers)
	if err != nil {
		return err
	}
	for _, name := range rs.headers.Names() {
		switch isVariable, err := rs.secrets.load(name); {
		case err != nil:
			return fmt.Errorf("{{%s}} %w", name, err)
		case !isVariable && name != "client":
			return fmt.Errorf("{{%s}} has no value, since --from has no columns: use only {{client}} and {{env.NAME}}", name)
		}
	}
	return rs.headers.Fill(http.Header{}, rs.secrets.lookupOrDummy)
}

// count is the first pass over the file. It counts each client's requests and the
// skipped entries, and picks the fallback probes.
func (rs *recordingSource) count(in *input, text io.Reader) error {
	hosts := map[string]int{}
	position := 0
	reads := 0
	firstProblem := ""
	var unforked capture.RouteCounts
	for e, err := range traffic.Read(rs.From, text) {
		if err = cmp.Or(err, rs.runCtx.Err()); err != nil {
			return err
		}
		if _, known := hosts[e.Host]; e.Host != "" && (known || len(hosts) < maxHosts) {
			hosts[e.Host]++
		}
		position++
		q, read, skipped, problem := rs.request(e, position)
		if skipped != "" {
			if q != nil {
				rs.countUnforked(&unforked, q)
			}
			if addCount(&rs.stats.Skipped, skipped, 1) <= maxLogged && problem != "" {
				in.warn("skipped an entry of the file", "at", e.Where(), "problem", problem)
				firstProblem = cmp.Or(firstProblem, "; "+e.Where()+": "+problem)
			}
			continue
		}
		rs.add(q)
		// Keep reads number 1, 2, 4, 8 and so on, which span a file of any length.
		if read {
			reads++
			if reads&(reads-1) == 0 {
				in.fallbackProbes = slices.Insert(in.fallbackProbes, 0, q)
			}
		}
	}

	in.outline.Unforked = unforked.List()
	in.outline.Entries, in.outline.Unread = position-rs.stats.Skipped[skipOtherHost], rs.stats.Skipped[skipMalformed]

	switch {
	case len(rs.Hosts) == 0 && len(hosts) > 1:
		return fmt.Errorf("%s has requests to several hosts, and all would go to production: name yours with --host; it has %s", rs.From, formatTopCounts(hosts))
	case len(rs.candidates) > 0:
		return nil
	case rs.stats.Skipped[skipOtherHost] > 0 && rs.stats.Skipped[skipOtherHost]+rs.stats.Skipped[skipMalformed] == position:
		return fmt.Errorf("host: %s has no request to it: it has %s", rs.From, formatTopCounts(hosts))
	case position > 0:
		return fmt.Errorf("%s has no request to replay: it has %s%s", rs.From, formatTopCounts(rs.stats.Skipped), firstProblem)
	}
	return fmt.Errorf("%s has no requests: give a HAR, a GoReplay file or an access log", rs.From)
}

// formatTopCounts lists the most frequent names with their counts, for an error message.
func formatTopCounts(counts map[string]int) string {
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

func (rs *recordingSource) add(q *request) {
	i, known := rs.index[q.client]
	if !known {
		m := candidate{id: strings.Clone(q.client)} // a substring would keep the whole entry in memory
		i = len(rs.candidates)
		rs.index[m.id] = i
		rs.candidates = append(rs.candidates, m)
		rs.counts = append(rs.counts, 0)
	}
	rs.counts[i]++
}

func (rs *recordingSource) inShard(q *request) bool { return rs.selected.inShard[rs.index[q.client]] }

// doneManifests yields manifests that list each of this shard's clients with the number
// of pairs that it will have.
func (rs *recordingSource) doneManifests(yield func(capture.Manifest) bool) {
	var done []capture.Replayed
	for i, m := range rs.candidates {
		if !rs.selected.inShard[i] {
			continue
		}
		if len(done) == clientsPerManifest {
			if !yield(capture.Manifest{Done: done}) {
				return
			}
			done = nil
		}
		done = append(done, capture.Replayed{Client: m.id, Pairs: rs.counts[i]})
	}
	yield(capture.Manifest{Done: done})
}

// jobs is the second pass over the file. It yields this shard's requests.
func (rs *recordingSource) jobs(yield func(job, error) bool) {
	grew, err := rs.file.SecondPass(rs.runCtx, func(text io.Reader, changed func() error) error {
		position := 0
		for e, err := range traffic.Read(rs.From, text) {
			if err = cmp.Or(changed(), err); err != nil {
				return err
			}
			position++
			q, _, skipped, _ := rs.request(e, position)
			if skipped == "" && rs.inShard(q) && !yield(job{client: q.client, line: e.Line, play: q.play}, nil) {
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
		rs.Logger.Warn("the file has grown since it was counted: what was added is not replayed")
	}
}
