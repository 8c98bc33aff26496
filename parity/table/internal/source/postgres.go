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

const postgresForm = "write postgres://user@host:5432/database/schema.table"

// A password may hold any character, so this looks at the text and not at the parsed URL.
var password = regexp.MustCompile(`^[a-z]+://[^/@:]*:.*@|[?&;](ssl)?password=`)

// ErrPassword refuses a location, which reports would show.
var ErrPassword = errors.New("the URL holds a password: take it out, and set DARKFORK_PROD_PASSWORD, DARKFORK_TEST_PASSWORD or PGPASSWORD")

// SplitPostgres returns the URL of a table's database, and the table's name. Its errors
// never quote location.
func SplitPostgres(location string) (database, table string, err error) {
	u, err := url.Parse(location)
	if password.MatchString(location) || err == nil && (u.Query().Has("password") || u.Query().Has("sslpassword")) {
		return "", "", ErrPassword
	}
	if err != nil {
		return "", "", errors.New("the URL is malformed: " + postgresForm)
	}
	name, table, _ := strings.Cut(strings.TrimPrefix(u.Path, "/"), "/")
	if table == "" {
		return "", "", errors.New("the URL names no table: " + postgresForm)
	}
	u.Path, u.RawPath = "/"+name, ""
	return u.String(), table, nil
}

// The settings fix how values are spelled. With row_security off, a policy that would hide
// rows is an error.
const settings = `BEGIN READ ONLY; SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'postgres';
	SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex'; SET LOCAL client_encoding = 'UTF8'; SET LOCAL row_security = off`

// The catalog finds a name as it is typed, or else in lower case. It also does the quoting.
const catalog = `WITH RECURSIVE found AS (
		SELECT coalesce(to_regclass(concat_ws('.', quote_ident(nullif($1, '')), quote_ident($2))),
			to_regclass(concat_ws('.', quote_ident(nullif(lower($1), '')), quote_ident(lower($2))))) AS id),
	typed AS (
		SELECT attnum, attname, atttypid AS type, atttypmod AS size FROM pg_attribute, found
		WHERE attrelid = id AND attnum > 0 AND NOT attisdropped
		UNION ALL SELECT attnum, attname, typbasetype, typtypmod FROM typed JOIN pg_type t ON t.oid = type AND typtype = 'd')
	SELECT id::text, attname, quote_ident(attname), typname, typcategory, format_type(type, size)
	FROM found, typed JOIN pg_type t ON t.oid = type AND typtype <> 'd' ORDER BY attnum`

var postgresTypes = map[string]string{
	"bool": "boolean", "int2": "int16", "int4": "int32", "int8": "int64", "float4": "float32", "float8": "float64",
	"money": "decimal", "varchar": "text", "bpchar": "text", "bytea": "binary", "timestamptz": "instant", "jsonb": "json",
}

// selected returns a column's type, and what to select for it.
func selected(quoted, name, category, inFull string) (value.Type, string) {
	switch {
	case category == "A":
		return value.Declared("list"), "to_json(" + quoted + ")"
	case category == "C":
		return value.Declared("struct"), "to_json(" + quoted + ")"
	case category == "E":
		name = "text"
	case name == "numeric":
		name = strings.Replace(inFull, "numeric", "decimal", 1)
	case name == "money":
		quoted += "::numeric"
	case name == "bpchar": // which drops its padding
		quoted += "::text"
	}
	t := value.Declared(cmp.Or(postgresTypes[name], name))
	t.Padded = name == "bpchar"
	return t, quoted
}

// ReadPostgres passes the rows of a table or view to sink, as of one moment.
func ReadPostgres(ctx context.Context, spec Spec, sink Sink) (*Table, error) {
	database, name, err := SplitPostgres(spec.Location)
	if err != nil {
		return nil, err
	}
	t, err := readPostgres(ctx, database, name, spec.Password, sink)
	if errors.Is(err, ErrMissing) {
		return nil, fmt.Errorf("%s %w", spec.Location, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", spec.Location, err)
	}
	return t, nil
}

func readPostgres(ctx context.Context, database, name, password string, sink Sink) (*Table, error) {
	config, err := pgconn.ParseConfig(database)
	if err != nil {
		return nil, err
	}
	config.Password, config.ConnectTimeout = cmp.Or(password, config.Password), cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "darkfork-tables")
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		lines := strings.Split(err.Error(), "\n") // one for each way that it tried
		return nil, errors.New("cannot connect: " + strings.TrimSpace(lines[len(lines)-1]))
	}
	defer conn.Close(ctx)
	if err := conn.Exec(ctx, settings).Close(); err != nil {
		return nil, err
	}
	schema, table, qualified := strings.Cut(name, ".")
	if !qualified {
		schema, table = "", name
	}
	found := conn.ExecParams(ctx, catalog, [][]byte{[]byte(schema), []byte(table)}, nil, nil, nil).Read()
	if found.Err != nil || len(found.Rows) == 0 {
		return nil, cmp.Or(found.Err, ErrMissing)
	}
	var t Table
	var list []string
	for _, c := range found.Rows {
		typ, expr := selected(string(c[2]), string(c[3]), string(c[4]), string(c[5]))
		if err := t.Add(string(c[1]), typ); err != nil {
			return nil, err
		}
		list = append(list, expr)
	}
	rows := conn.ExecParams(ctx, "SELECT "+strings.Join(list, ", ")+" FROM "+string(found.Rows[0][0]), nil, nil, nil, nil)
	for cells := make([]any, len(list)); rows.NextRow(); {
		for i, cell := range rows.Values() {
			if cells[i] = nil; cell != nil {
				cells[i] = string(cell)
			}
		}
		if err := sink(cells); err != nil {
			return nil, err
		}
	}
	_, err = rows.Close()
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		err = fmt.Errorf("%s (SQLSTATE %s)", WithoutValues(failure.Code, failure.Message), failure.Code)
	}
	return &t, err
}

// WithoutValues cuts a message of PostgreSQL's where it may go on to quote a row.
func WithoutValues(code, message string) string {
	switch at := strings.IndexAny(message, `":`); {
	case strings.HasPrefix(code, "P0"):
		return "a function raised an error"
	case strings.HasPrefix(code, "22") && at >= 0:
		return message[:at] + "…"
	}
	return message
}
