package spark

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
	"github.com/darkfork/darkfork/parity/table/internal/source"
)

// readPostgres has the cluster read a table over JDBC, in one transaction and so on one connection.
func (e *Engine) readPostgres(ctx context.Context, spec source.Spec) (*source.Table, error) {
	p, err := source.ResolvePostgres(spec)
	if err != nil {
		return nil, err
	}
	t, err := e.readJDBC(ctx, p)
	switch text := fmt.Sprint(err); {
	case errors.Is(err, source.ErrMissing):
		return nil, fmt.Errorf("%s %w", spec.Location, err)
	case strings.Contains(text, "org.postgresql.Driver"):
		return nil, fmt.Errorf("the cluster cannot read %s: it needs PostgreSQL's JDBC driver on its class path", spec.Location)
	case strings.Contains(text, "ERROR: "):
		_, text, _ = strings.Cut(text, "ERROR: ")
		return nil, fmt.Errorf("the cluster cannot read %s: %s", spec.Location, source.StripValues(text))
	case err != nil:
		return nil, fmt.Errorf("the cluster cannot read %s: %w", spec.Location, err)
	}
	return t, nil
}

func (e *Engine) readJDBC(ctx context.Context, p source.Postgres) (*source.Table, error) {
	address := url.URL{Scheme: "postgresql", Host: net.JoinHostPort(p.Host, strconv.Itoa(int(p.Port))), Path: "/" + p.Database, RawQuery: p.Options}
	view := func(query string) (string, error) {
		return e.createView(ctx, fields{"read": fields{"dataSource": fields{"format": "jdbc", "options": fields{
			"driver": "org.postgresql.Driver", "url": "jdbc:" + address.String(), "user": p.User, "password": p.Password,
			"query": query, "sessionInitStatement": source.PostgresSettings, "fetchsize": "10000", "ApplicationName": "darkfork-tables",
			"loginTimeout": strconv.Itoa(int(p.ConnectTimeout.Seconds())),
		}}}})
	}
	// Spark's web UI and event log show each request, so have it redact the password.
	if err := e.configure(ctx, map[string]string{"spark.sql.redaction.string.regex": `key: "password"\s+value: .*`}); err != nil {
		return nil, err
	}
	catalog, err := view(p.Catalog())
	if err != nil {
		return nil, err
	}
	var described [][]string
	err = e.Query(ctx, "SELECT * FROM "+catalog, false, func(r plan.Row) error {
		var texts []string
		for _, cell := range r {
			texts = append(texts, cell.String)
		}
		described = append(described, texts)
		return nil
	})
	if err != nil {
		return nil, err
	}
	t, selected, from, err := source.DescribePostgres(described)
	if err != nil {
		return nil, err
	}
	for i, column := range selected { // concat gives the same text as the wire protocol, and a cast does not
		selected[i] = fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN concat(%[1]s) END AS %s", column, t.Columns[i].ID())
	}
	rows, err := view("SELECT " + strings.Join(selected, ", ") + " FROM " + from)
	if err != nil {
		return nil, err
	}
	table, err := e.load(ctx, "SELECT * FROM "+rows)
	t.SetScan(p.Location, "SELECT * FROM "+table)
	return t, err
}
