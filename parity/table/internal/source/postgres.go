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

// PostgresSettings fix how values are spelled. With row_security off, a policy that would hide
// rows is an error.
const PostgresSettings = `BEGIN READ ONLY; SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'postgres';
	SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex'; SET LOCAL client_encoding = 'UTF8'; SET LOCAL row_security = off`

// The catalog finds a name as it is typed, or else in lower case. It also does the quoting.
const catalog = `WITH RECURSIVE found AS (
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

// Postgres is how to reach a table in PostgreSQL.
type Postgres struct {
	*pgconn.Config
	Location string
	Options  string // the URL's query
	name     string
}

// FindPostgres completes a location with its password, and with PostgreSQL's own variables and files.
func FindPostgres(spec Spec) (Postgres, error) {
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

// Catalog is the query that describes the table. JDBC takes no parameters from Spark, so the name is in hex.
func (p Postgres) Catalog() string {
	schema, table, qualified := strings.Cut(p.name, ".")
	if !qualified {
		schema, table = "", p.name
	}
	constant := func(text string) string { return fmt.Sprintf("convert_from(decode('%x', 'hex'), 'UTF8')", text) }
	return strings.NewReplacer("$1", constant(schema), "$2", constant(table)).Replace(catalog)
}

// DescribePostgres reads the rows of Catalog. It returns the table, and what to select from where for it.
func DescribePostgres(described [][]string) (t *Table, list []string, from string, err error) {
	if len(described) == 0 {
		return nil, nil, "", ErrMissing
	}
	t = new(Table)
	for _, c := range described {
		typ, expr := selected(c[2], c[3], c[4], c[5])
		if err := t.Add(c[1], typ); err != nil {
			return nil, nil, "", err
		}
		list = append(list, expr)
	}
	return t, list, described[0][0], nil
}

// ReadPostgres passes the rows of a table or view to sink, as of one moment.
func ReadPostgres(ctx context.Context, spec Spec, sink Sink) (*Table, error) {
	p, err := FindPostgres(spec)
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
		lines := strings.Split(err.Error(), "\n") // one for each way that it tried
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
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		err = fmt.Errorf("%s (SQLSTATE %s)", WithoutValues(failure.Code, failure.Message), failure.Code)
	}
	return t, err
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
