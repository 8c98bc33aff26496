package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/darkfork/darkfork/parity/table/internal/value"
)

const connectTimeout = 15 * time.Second // unless the URL has connect_timeout

var postgresScheme = regexp.MustCompile(`^postgres(ql)?://`)

// InPostgres reports whether location names a table in PostgreSQL.
func InPostgres(location string) bool { return postgresScheme.MatchString(location) }

const postgresURLHint = "write postgres://user@host:5432/database/schema.table"

// passwordInURL is matched against the raw text, because a password may hold characters that mislead the URL
// parser.
var passwordInURL = regexp.MustCompile(`^[a-z]+://[^/@:]*:.*@|[?&;](ssl)?password=`)

// ErrPassword rejects a location that holds a password, because reports show locations.
var ErrPassword = errors.New("the URL holds a password: take it out, and set DARKFORK_PROD_PASSWORD, DARKFORK_TEST_PASSWORD or PGPASSWORD")

// SplitPostgres returns the URL of a table's database, and the table's name. Its errors
// never quote location.
func SplitPostgres(location string) (database, table string, err error) {
	u, err := url.Parse(location)
	if passwordInURL.MatchString(location) || err == nil && (u.Query().Has("password") || u.Query().Has("sslpassword")) {
		return "", "", ErrPassword
	}
	if err != nil {
		return "", "", errors.New("the URL is malformed: " + postgresURLHint)
	}
	name, table, _ := strings.Cut(strings.TrimPrefix(u.Path, "/"), "/")
	if table == "" {
		return "", "", errors.New("the URL names no table: " + postgresURLHint)
	}
	u.Path, u.RawPath = "/"+name, ""
	return u.String(), table, nil
}

// PostgresSettings starts a transaction and fixes the text format of values. With row_security off, a policy that
// would hide rows is an error.
const PostgresSettings = `BEGIN READ ONLY; SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'postgres';
	SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex'; SET LOCAL client_encoding = 'UTF8'; SET LOCAL row_security = off`

// catalogQuery describes the columns of table $2 in schema $1. It looks the names up as given, and then in lower
// case. It also has the server quote the identifiers.
const catalogQuery = `WITH RECURSIVE found AS (
		SELECT coalesce(to_regclass(concat_ws('.', quote_ident(nullif($1, '')), quote_ident($2))),
			to_regclass(concat_ws('.', quote_ident(nullif(lower($1), '')), quote_ident(lower($2))))) AS id),
	typed AS (
		SELECT attnum, attname, atttypid AS type, atttypmod AS size FROM pg_attribute, found
		WHERE attrelid = id AND attnum > 0 AND NOT attisdropped
		UNION ALL SELECT attnum, attname, typbasetype, typtypmod FROM typed JOIN pg_type t ON t.oid = type AND typtype = 'd')
	SELECT id::text, attname, quote_ident(attname), typname, typcategory::text, format_type(type, size)
	FROM found, typed JOIN pg_type t ON t.oid = type AND typtype <> 'd' ORDER BY attnum`

var postgresTypes = map[string]string{
	"bool": "boolean", "int2": "int16", "int4": "int32", "int8": "int64", "float4": "float32", "float8": "float64",
	"money": "decimal", "varchar": "text", "bpchar": "text", "bytea": "binary", "timestamptz": "instant", "jsonb": "json",
}

// postgresColumn returns a column's type, and the expression that selects it. name, category and fullType come
// from catalogQuery.
func postgresColumn(quoted, name, category, fullType string) (value.Type, string) {
	switch {
	case category == "A":
		return value.Declared("list"), "to_json(" + quoted + ")"
	case category == "C":
		return value.Declared("struct"), "to_json(" + quoted + ")"
	case category == "E":
		name = "text"
	case name == "numeric":
		name = strings.Replace(fullType, "numeric", "decimal", 1)
	case name == "money":
		quoted += "::numeric"
	case name == "bpchar": // the cast drops the padding
		quoted += "::text"
	}
	t := value.Declared(cmp.Or(postgresTypes[name], name))
	t.Padded = name == "bpchar"
	return t, quoted
}

// Postgres holds the connection settings and the name of a table in PostgreSQL.
type Postgres struct {
	*pgconn.Config
	Location string
	Options  string // the URL's query
	name     string
}

// ResolvePostgres parses a location, and fills in the rest from spec's password and from PostgreSQL's standard
// variables and files.
func ResolvePostgres(spec Spec) (Postgres, error) {
	database, name, err := SplitPostgres(spec.Location)
	if err != nil {
		return Postgres{}, err
	}
	config, err := pgconn.ParseConfig(database)
	if err != nil {
		return Postgres{}, fmt.Errorf("%s: %w", spec.Location, err)
	}
	config.Password = cmp.Or(spec.Password, config.Password)
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "darkfork-tables")
	_, options, _ := strings.Cut(database, "?")
	return Postgres{config, spec.Location, options, name}, nil
}

// Catalog returns the query that describes the table. Spark cannot pass parameters over JDBC, so the name is
// inlined, in hex.
func (p Postgres) Catalog() string {
	schema, table, qualified := strings.Cut(p.name, ".")
	if !qualified {
		schema, table = "", p.name
	}
	constant := func(text string) string { return fmt.Sprintf("convert_from(decode('%x', 'hex'), 'UTF8')", text) }
	return strings.NewReplacer("$1", constant(schema), "$2", constant(table)).Replace(catalogQuery)
}

// DescribePostgres parses the result of the Catalog query. It returns the table, and the select list and FROM
// clause that read it.
func DescribePostgres(described [][]string) (t *Table, list []string, from string, err error) {
	if len(described) == 0 {
		return nil, nil, "", ErrMissing
	}
	t = new(Table)
	for _, c := range described {
		typ, expr := postgresColumn(c[2], c[3], c[4], c[5])
		if err := t.Add(c[1], typ); err != nil {
			return nil, nil, "", err
		}
		list = append(list, expr)
	}
	return t, list, described[0][0], nil
}

// ReadPostgres passes the rows of a table or view to sink, all from one snapshot.
func ReadPostgres(ctx context.Context, spec Spec, sink Sink) (*Table, error) {
	p, err := ResolvePostgres(spec)
	if err != nil {
		return nil, err
	}
	t, err := p.read(ctx, sink)
	if errors.Is(err, ErrMissing) {
		return nil, fmt.Errorf("%s %w", spec.Location, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", spec.Location, err)
	}
	return t, nil
}

func (p Postgres) read(ctx context.Context, sink Sink) (*Table, error) {
	conn, err := pgconn.ConnectConfig(ctx, p.Config)
	if err != nil {
		lines := strings.Split(err.Error(), "\n") // one line for each connection attempt
		return nil, errors.New("cannot connect: " + strings.TrimSpace(lines[len(lines)-1]))
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, PostgresSettings+"; "+p.Catalog()).ReadAll()
	if err != nil {
		return nil, err
	}
	var described [][]string
	for _, row := range results[len(results)-1].Rows {
		var texts []string
		for _, cell := range row {
			texts = append(texts, string(cell))
		}
		described = append(described, texts)
	}
	t, list, from, err := DescribePostgres(described)
	if err != nil {
		return nil, err
	}
	rows := conn.ExecParams(ctx, "SELECT "+strings.Join(list, ", ")+" FROM "+from, nil, nil, nil, nil)
	for cells := make([]any, len(list)); rows.NextRow(); {
		for i, cell := range rows.Values() {
			cells[i] = nil
			if cell != nil {
				cells[i] = string(cell)
			}
		}
		if err := sink(cells); err != nil {
			return nil, err
		}
	}
	_, err = rows.Close()
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		err = fmt.Errorf("%s (SQLSTATE %s)", safeMessage(pgErr), pgErr.Code)
	}
	return t, err
}

// FunctionFailed stands for the message of an error that a function in PostgreSQL raised.
const FunctionFailed = "a function raised an error"

// safeMessage returns an error's message without what may quote a row. A function's own message can say anything.
func safeMessage(err *pgconn.PgError) string {
	if err.Routine == "exec_stmt_raise" || strings.HasPrefix(err.Code, "P0") || strings.HasPrefix(err.Code, "38") {
		return FunctionFailed
	}
	return StripValues(err.Message)
}

// StripValues removes the part of a PostgreSQL error message that may quote a row.
func StripValues(message string) string {
	if at := strings.IndexAny(message, `":`); at >= 0 {
		return message[:at] + "…"
	}
	return message
}
