package delta

import (
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/payload"
)

// A Note says that a rule could not be applied properly to a pair. A score holds Notes, so
// the field names must not change: see package score.
type Note struct {
	Rule    int
	Trouble Trouble

	// These say how to open the value of a SawToken.
	Setting string // of redact: readable, keep, or empty if none opens it
	ByName  bool   // the rule's path does not open it
	Name    string // if ByName, the name that does, where one is known
}

// A Trouble is the reason for a Note.
type Trouble uint8

// The reasons for a Note.
const (
	SawToken   Trouble = iota // the rule needed a value that redaction had replaced
	ExprFailed                // its expression failed on a value
	GaveUp                    // it reached its limits before it found the best match for an array
)

// HiddenNote returns the Note for a rule that needed the tokens in text.
func HiddenNote(rule int, text string) Note {
	n := Note{Rule: rule, Trouble: SawToken, Setting: "readable"}
	for _, token := range payload.Tokens(text) {
		name, _, _ := strings.Cut(token[1:], ":")
		switch k := kind.Named(name); {
		case k == kind.Client, k == kind.File, k == kind.Opaque:
			return Note{Rule: rule, Trouble: SawToken}
		case !k.IsShape():
			n.Setting = "keep"
		}
	}
	return n
}

// noteHidden records that r needed the tokens in text.
func (w *Walker) noteHidden(r *Rule, text string) {
	if !w.noting() {
		return
	}
	n := HiddenNote(r.ID, text)
	if w.format == (Page{}) { // the redactor knows an element only by its id, name or class
		n.Name = payload.SelectorLabel(r.Path.LastName())
		n.ByName = true
	}
	w.keepNote(n)
}

func (w *Walker) addNote(r *Rule, trouble Trouble) {
	if r != nil && w.noting() {
		w.keepNote(Note{Rule: r.ID, Trouble: trouble})
	}
}

func (w *Walker) noting() bool { return !w.inDryRun && w.pass == scorePass }

func (w *Walker) keepNote(n Note) {
	if !slices.Contains(w.out.Notes, n) {
		w.out.Notes = append(w.out.Notes, n)
	}
}
