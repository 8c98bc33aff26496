package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/darkfork/darkfork/internal/rest"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/report"
)

// maxClientTables is how many client tables are sent at once. Each may keep a result in memory.
const maxClientTables = 2

// pageRoutes adds the page, and the routes from which its script brings it up to date.
func (s *server) pageRoutes() {
	s.handle("/{$}", s.servePage(report.WriteLive))
	s.handle("/page/main", s.servePage(report.WriteLiveMain))
	s.handle("/page/clients", s.serveClients)
	s.handle("/page/client", s.serveOpened(func(id string) parity.Query { return parity.Query{Client: id} }, report.WriteLiveClient))
	s.handle("/page/pair", s.serveOpened(func(id string) parity.Query { return parity.Query{Pair: id} }, report.WriteLivePair))
	s.handle("/favicon.ico", func(w http.ResponseWriter, _ *http.Request) error {
		w.WriteHeader(http.StatusNoContent) // a browser asks for it by itself, and logs a 404 as an error
		return nil
	})
}

// servePage never waits for the lake to be read. The page itself says that it is being read, or what is wrong.
func (s *server) servePage(write func(io.Writer, report.LivePage) error) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		p := report.LivePage{Asked: r.URL.Query().Get("run"), Default: s.Parity.Run}
		p.Judged = p.Asked
		if status := s.live.Status(); !status.Loading || status.Error != "" {
			if err := s.judgePage(r.Context(), &p); err != nil {
				p.Problem = s.withStatus(err).Error()
			}
		}
		setPolicy(w, report.LivePolicy())
		send(w, r, mediaTypes["html"], func(out io.Writer) error { return write(out, p) })
		return nil
	}
}

// judgePage takes the newer kind if the lake has both live and replayed runs, and none was chosen.
func (s *server) judgePage(ctx context.Context, p *report.LivePage) (err error) {
	if p.Runs, err = s.live.Runs(ctx); err != nil {
		return err
	}
	p.Result, err = s.live.Result(ctx, parity.Query{Run: p.Judged})
	if errors.Is(err, parity.ErrInvalid) && cmp.Or(p.Asked, p.Default) == "" && len(p.Runs) > 0 {
		whole := slices.IndexFunc(p.Runs, func(run parity.RunInfo) bool { return run.Scope == "" })
		p.Judged = p.Runs[max(whole, 0)].Source
		p.Result, err = s.live.Result(ctx, parity.Query{Run: p.Judged})
	}
	return err
}

func (s *server) serveClients(w http.ResponseWriter, r *http.Request) error {
	if err := s.clientTables.Acquire(r.Context(), 1); err != nil {
		return err
	}
	defer s.clientTables.Release(1)
	result, err := s.live.Result(r.Context(), parity.Query{Run: r.URL.Query().Get("run")})
	if err != nil {
		return err
	}
	send(w, r, "application/x-ndjson", func(out io.Writer) error { return report.WriteLiveClients(out, result) })
	return nil
}

// serveOpened answers null for an id that the lake does not have. The page asks for any word that is searched for.
func (s *server) serveOpened(query func(id string) parity.Query, write func(io.Writer, *parity.Result) error) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		id := r.URL.Query().Get("id")
		if id == "" {
			return rest.Errorf(http.StatusBadRequest, "id is missing")
		}
		q := query(id)
		q.Run = r.URL.Query().Get("run")
		result, err := s.live.Result(r.Context(), q)
		switch {
		case errors.Is(err, parity.ErrNotFound):
			writeJSON(w, http.StatusOK, nil)
		case err != nil:
			return err
		default:
			send(w, r, mediaTypes["json"], func(out io.Writer) error { return write(out, result) })
		}
		return nil
	}
}

// send compresses an answer if the caller takes that: the table of 150,000 clients has 9 MB.
func send(w http.ResponseWriter, r *http.Request, mediaType string, write func(io.Writer) error) {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Vary", "Accept-Encoding")
	var err error
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
		if err = write(zipped); err == nil {
			err = zipped.Close()
		}
	} else {
		err = write(w)
	}
	if err != nil {
		panic(http.ErrAbortHandler) // so that a part is not taken for the whole
	}
}
