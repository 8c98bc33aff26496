package parity

import "time"

// An Explanation holds the pairs of one client or one cause, or one pair alone.
type Explanation struct {
	// Pairs holds up to 50 pairs: the failing ones, then the uncompared, then the rest, each
	// group worst first. PairsCut counts the others.
	Pairs    []PairDetail `json:"pairs"`
	PairsCut int          `json:"pairs_cut"`
	// Revealed says that the pairs have their real values, from Options.Originals.
	Revealed bool `json:"-"`
}

// A PairDetail is one pair of an Explanation.
type PairDetail struct {
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Client  string    `json:"client"`
	Route   string    `json:"route"`
	Request Request   `json:"request"` // as the client sent it
	// Sent has the request as each leg got it: production's, the test path's, and any control leg's.
	Sent    []LegRequest `json:"sent"`
	Prod    Answer       `json:"prod"`
	Test    Answer       `json:"test"`
	Control *Answer      `json:"control,omitempty"`

	Outcome string  `json:"outcome"`          // fail, pass, uncompared, ignored or revalidated
	Reason  string  `json:"reason,omitempty"` // why it is uncompared
	Delta   float64 `json:"delta"`

	// Differences holds up to 200, those that count first.
	Differences     []Difference `json:"differences"`
	MoreDifferences bool         `json:"more_differences,omitempty"`
	DifferencesCut  int          `json:"differences_cut,omitempty"` // counts those

	// Lines holds the two bodies side by side. Past 50,000 rows, or fewer if the Result has many large
	// bodies, it has only the rows around Differences.
	Lines []Line `json:"-"`

	Calls              []Call           `json:"calls"` // by leg, then in the order that they were made
	CallDifferences    []CallDifference `json:"call_differences"`
	CallDifferencesCut int              `json:"call_differences_cut,omitempty"`
}

// An Answer has a Status or an Error.
type Answer struct {
	Status int     `json:"status,omitempty"`
	Error  string  `json:"error,omitempty"`
	MS     float64 `json:"ms,omitempty"`
	// Outcome is what a 200 carries inside, if anything, as in "grpc NOT_FOUND".
	Outcome string   `json:"outcome,omitempty"`
	Headers []Header `json:"headers,omitempty"`
	// Body is the start of the body, and is set only if the two legs' outcomes differ.
	Body string `json:"body,omitempty"`
}

// A Line is one row of two bodies that are shown side by side. Each value has a row of its own, beside
// the one that it was compared with, in production's order.
type Line struct {
	Prod, Test string // indented; empty for a side that lacks the row
	Mark       LineMark
	// Difference is the index in PairDetail.Differences of the difference that the row is a part of, or -1.
	// If it is a part of several, Others has the rest.
	Difference int
	Others     []int
	// Note says what the sides do not show, as in "[2], which is [0] on the test path".
	Note string
	// Cut says that the row stands for values that are left out of a large body, or has a part of a long one.
	Cut bool
}

// A LineMark says whether the sides of a Line differ. It is empty if they are equal, however they are spelled.
type LineMark string

// The marks of a row that differs. One that is past the listed differences has them too.
const (
	LineCounts  LineMark = "counts"
	LineExcused LineMark = "excused"
	LineDiffers LineMark = "differs" // the bodies were not compared, or it is not known whether the row counts
)

// A Call is a request that one leg made to a dependency.
type Call struct {
	Leg     string  `json:"leg"` // prod, test or control
	Service string  `json:"service"`
	Request Request `json:"request"`
	Answer  Answer  `json:"answer"`
}
