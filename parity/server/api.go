package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/rest"
	"github.com/darkfork/darkfork/internal/strictyaml"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/report"
)

// maxReports is how many reports are made or sent at once.
const maxReports = 16

var mediaTypes = map[string]string{
	"json": "application/json", "csv": "text/csv; charset=utf-8", "junit": "application/xml", "html": "text/html; charset=utf-8",
}

// parameters returns r's query. One that is misspelled is an error, since the answer to the rest
// could be taken for the answer to all.
func parameters(r *http.Request, known ...string) (url.Values, error) {
	given, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, rest.Errorf(http.StatusBadRequest, "the query cannot be read: %s: percent-encode each value", err)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(known, name) {
			return nil, rest.Errorf(http.StatusBadRequest, "unknown parameter %.100q: %s", name, strictyaml.Suggest(name, known))
		}
		if len(given[name]) > 1 {
			return nil, rest.Errorf(http.StatusBadRequest, "%s is given more than once: give one", name)
		}
	}
	return given, nil
}

func (s *server) serveReport(w http.ResponseWriter, r *http.Request) error {
	given, err := parameters(r, "run", "client", "cause", "pair", "format")
	if err != nil {
		return err
	}
	for _, name := range []string{"client", "cause", "pair"} {
		if given.Has(name) && given.Get(name) == "" {
			return rest.Errorf(http.StatusBadRequest, "%s is empty: give its id, or leave it out for the whole run", name)
		}
	}
	q := parity.Query{Run: given.Get("run"), Client: given.Get("client"), Cause: given.Get("cause"), Pair: given.Get("pair")}
	format := cmp.Or(given.Get("format"), "json")
	q.KeepPairs = format == "html"
	if !slices.Contains(report.Formats(), format) {
		return rest.Errorf(http.StatusBadRequest, "unknown format %.100q: %s", format, strictyaml.Suggest(format, report.Formats()))
	}
	if tag := s.etag(); tag != "" && strings.Contains(r.Header.Get("If-None-Match"), tag) {
		w.Header().Set("ETag", "W/"+tag)
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	if err := s.reports.Acquire(r.Context(), 1); err != nil {
		return err
	}
	defer s.reports.Release(1)
	made, err := s.render(r.Context(), reportQuery{q, format})
	if err != nil {
		return err
	}
	if made.etag != "" {
		w.Header().Set("ETag", "W/"+made.etag)
	}
	w.Header().Set("Content-Type", cmp.Or(mediaTypes[format], "text/plain; charset=utf-8"))
	if format == "html" { // it has a policy of its own, which holds once it is a file
		w.Header().Set("Content-Disposition", `attachment; filename="report.html"`)
	}
	if r.Method != http.MethodHead && made.writeTo(w) != nil {
		panic(http.ErrAbortHandler) // so that a part is not taken for the whole
	}
	return nil
}

// etag names what has been read of the lake. It is empty unless all has been.
func (s *server) etag() string {
	status := s.live.Status()
	if status.Loading || status.Error != "" {
		return ""
	}
	return fmt.Sprintf(`"%s-%d"`, s.instance, status.Version)
}

func (s *server) serveRuns(w http.ResponseWriter, r *http.Request) error {
	runs, err := s.live.Runs(r.Context())
	if err != nil {
		return err
	}
	writeJSON(w, http.StatusOK, append([]parity.RunInfo{}, runs...))
	return nil
}

func (s *server) serveStatus(w http.ResponseWriter, _ *http.Request) error {
	writeJSON(w, http.StatusOK, s.live.Status())
	return nil
}

// withStatus gives an error of the scorer its HTTP status, and a wait that ran out its reason.
func (s *server) withStatus(err error) error {
	switch {
	case errors.Is(err, parity.ErrNotFound):
		return rest.Errorf(http.StatusNotFound, "%s", err)
	case errors.Is(err, parity.ErrInvalid):
		return rest.Errorf(http.StatusBadRequest, "%s", err)
	case errors.Is(err, context.Canceled):
		return errors.New("the server is stopping")
	case !errors.Is(err, context.DeadlineExceeded):
		return err
	case s.live.Status().Loading:
		return errors.New("the lake is still being read: ask again later")
	}
	return errors.New("the server is busy: ask again later")
}
