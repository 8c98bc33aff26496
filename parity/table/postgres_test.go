//go:build postgres

package table_test

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/darkfork/darkfork/parity/table"
)

// createDatabase creates a database on the server at POSTGRES_URL, whose superuser's password is
// POSTGRES_PASSWORD, and runs script in it. It sets that password in o, and returns the database's URL.
func createDatabase(t *testing.T, o *table.Options, script string) string {
	server, name := os.Getenv("POSTGRES_URL"), "t"+strings.ToLower(rand.Text())
	if server == "" {
		t.Fatal("set POSTGRES_URL to postgres://user@host:port, and POSTGRES_PASSWORD")
	}
	o.ProdPassword, o.TestPassword = os.Getenv("POSTGRES_PASSWORD"), os.Getenv("POSTGRES_PASSWORD")
	for _, step := range [][2]string{{"postgres", "CREATE DATABASE " + name}, {name, fmt.Sprintf(
		"ALTER DATABASE %s SET TimeZone = 'Asia/Kolkata'; ALTER DATABASE %[1]s SET DateStyle = 'German'; ALTER DATABASE %[1]s SET extra_float_digits = -3;", name) + script}} {
		config := must(pgconn.ParseConfig(server + "/" + step[0]))
		config.Password = o.ProdPassword
		conn := must(pgconn.ConnectConfig(t.Context(), config))
		must(0, conn.Exec(t.Context(), step[1]).Close())
		must(0, conn.Close(t.Context()))
	}
	return server + "/" + name
}

func TestTwoSchemasInPostgres(t *testing.T) { testTwoSchemasInPostgres(t, options(t)) }

func testTwoSchemasInPostgres(t *testing.T, o table.Options) {
	db := createDatabase(t, &o, `CREATE SCHEMA old; CREATE SCHEMA new;
		CREATE TABLE old.orders AS SELECT i::int AS id, (i / 7.0)::numeric(12, 2) AS total, timestamp '2026-01-01' + i * interval '1 s' AS placed FROM generate_series(1, 10000) i;
		CREATE TABLE new.orders AS SELECT placed AT TIME ZONE 'UTC' AS "Placed", total::numeric(14, 4), id::bigint FROM old.orders;
		CREATE TABLE old.notes AS SELECT * FROM (VALUES (1, 'a'), (2, ''), (3, 'c')) t(id, note);
		CREATE VIEW new.notes AS SELECT id, nullif(note, '') AS note FROM old.notes WHERE id < 3;
		CREATE TABLE old."Odd ""name""; --" AS SELECT 1 AS id, 2 AS "x"" FROM y; --";
		CREATE TABLE new."Odd ""name""; --" AS TABLE old."Odd ""name""; --";
		CREATE TABLE old.dropped AS SELECT 1 AS id`)
	s := table.Suite{Prod: db + "/old.{{table}}", Test: db + "/new.{{table}}?sslmode=disable"}
	for _, name := range []string{"ORDERS", "notes", `Odd "name"; --`, "dropped"} {
		s.Tables = append(s.Tables, table.Table{Name: name, Key: []string{"id"}})
	}
	var got []string
	for _, r := range must(table.Run(t.Context(), s, o)).Tables {
		got = append(got, outcome(r, nil)+r.Error)
	}
	expect(t, strings.Join(got, ", "), "pass matching=10000 type:id type:total type:placed, fail matching=1 different=1 prod=1, pass matching=1, fail")
}

func TestPostgresAgainstFiles(t *testing.T) { testPostgresAgainstFiles(t, options(t)) }

func testPostgresAgainstFiles(t *testing.T, o table.Options) {
	db := createDatabase(t, &o, `CREATE TYPE mood AS ENUM ('fine'); CREATE DOMAIN cents AS numeric(30, 2); CREATE TYPE pair AS (a int, b text);
		CREATE TABLE kinds (id bigint, price cents, ratio float8, small real, ok boolean, day date, at timestamptz, code char(5),
			mood mood, uid uuid, doc jsonb, tags text[], pair pair, raw bytea, cash money, clock time);
		INSERT INTO kinds VALUES (9007199254740993, 12345678901234567890.10, 0.1::float8 + 0.2::float8, 0.1, true, '2026-03-01', '2026-03-01 12:00:00.5+02', '007',
			'fine', '0f0f0f0f-0000-4000-8000-00000000000a', '{"b": 1.50, "a": null}', '{x,"y z"}', (1, 'b'), '\xff00', 1234.5, '10:00:00.5');
		INSERT INTO kinds (id, ratio, doc) VALUES (2, 'NaN', 'null')`)
	const parquet = `SELECT 9007199254740993 AS id, 12345678901234567890.10::DECIMAL(30,2) AS price, 0.1::DOUBLE + 0.2::DOUBLE AS ratio, 0.1::FLOAT AS small, true AS ok,
		DATE '2026-03-01' AS day, TIMESTAMPTZ '2026-03-01 10:00:00.5Z' AS "at", '007' AS code, 'fine' AS mood, '0f0f0f0f-0000-4000-8000-00000000000a' AS uid,
		{'a': NULL::INT, 'b': 1.5} AS doc, ['x', 'y z'] AS tags, {'a': 1, 'b': 'b'} AS pair, '\xFF\x00'::BLOB AS raw, 1234.5 AS cash, '10:00:00.5' AS clock
		UNION ALL BY NAME SELECT 2 AS id, 'nan'::DOUBLE AS ratio`
	const lines = `{"id":9007199254740993,"price":12345678901234567890.1,"ratio":0.30000000000000004,"small":0.1,"ok":true,"day":"2026-03-01",` +
		`"at":"2026-03-01T10:00:00.5Z","code":"007  ","mood":"fine","uid":"0F0F0F0F-0000-4000-8000-00000000000A","doc":{"a":null,"b":1.5},` +
		`"tags":["x","y z"],"pair":{"a":1,"b":"b"},"raw":"\\xff00","cash":1234.5,"clock":"10:00:00.500"}` + "\n" + `{"id":2,"ratio":"NaN"}`
	for content, want := range map[string]string{
		parquet: "pass matching=2 type:uid type:doc type:cash type:clock", lines: "pass matching=2", strings.Replace(lines, "890.1", "890.11", 1): "fail matching=1 different=1",
	} {
		expect(t, outcome(diffSaved(t, table.Table{Prod: db + "/kinds", Test: saveTable(t, "test", content)}, o)), want)
	}
}

func TestWhatPostgresRefuses(t *testing.T) { testPostgresErrors(t, options(t)) }

func testPostgresErrors(t *testing.T, o table.Options) {
	role := "r" + strings.ToLower(rand.Text())
	db := createDatabase(t, &o, fmt.Sprintf(`CREATE ROLE %s LOGIN PASSWORD 'reader''s'; CREATE TABLE open AS SELECT 1 AS id; CREATE TABLE shut AS TABLE open;
		CREATE TABLE hidden AS TABLE open; ALTER TABLE hidden ENABLE ROW LEVEL SECURITY; GRANT SELECT ON open, hidden TO %[1]s;
		CREATE VIEW broken AS SELECT 1 / (5000 - i) AS id FROM generate_series(1, 9000) i; 
		CREATE VIEW telling AS SELECT v::int AS id FROM unnest('{mara@example.com}'::text[]) v; 
		CREATE VIEW naming AS SELECT v::regclass::int AS id FROM unnest('{marabel}'::text[]) v;
		CREATE FUNCTION refuse() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RAISE check_violation USING MESSAGE = 'not for Marabel'; END $$;
		CREATE VIEW raising AS SELECT refuse() AS id; GRANT SELECT ON broken, telling, naming, raising TO %[1]s`, role))
	reader := must(url.Parse(db))
	reader.User = url.User(role)
	for _, c := range [][3]string{
		{"open", "reader's", "pass matching=1"}, {"open", "wrong", "error: password authentication failed"}, {"shut", "reader's", "error: permission denied"},
		{"hidden", "reader's", "error: row-level security"}, {"gone", "reader's", "error: /gone does not exist"}, {"broken", "reader's", "error: division by zero"},
		{"telling", "reader's", "error: invalid input syntax for type integer…"}, {"naming", "reader's", "error: relation …"},
		{"raising", "reader's", "error: a function raised an error"},
	} {
		o.TestPassword = c[1]
		expect(t, outcome(diffSaved(t, table.Table{Prod: db + "/open", Test: reader.String() + "/" + c[0]}, o)), c[2])
	}
}
