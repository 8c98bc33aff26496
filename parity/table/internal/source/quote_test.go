package source

import "testing"

func TestAnErrorIsCutWhereItMayQuoteACell(t *testing.T) {
	const query = `SELECT * FROM read_parquet(['/lake/a.parquet'])`
	for message, want := range map[string]string{
		`No magic bytes found at end of file '/lake/a.parquet'`: `No magic bytes found at end of file '/lake/a.parquet'`,
		`"/lake/a.parquet" doesn't hold 'Mara' or Quill`:        `"/lake/a.parquet" doesn't hold …`,
		`Malformed JSON. Input: "{"name": Mara"`:                `Malformed JSON. Input: …`,
		`For input string: ""Mara""`:                            `For input string: …`,
		`For input string: 'Mara Qui`:                           `For input string: …`,
	} {
		if got := CutAtQuote(message, query); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
