package spool

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAShortTallyLeavesNothingOfALongOne(t *testing.T) {
	dir := t.TempDir()
	s := New(dir, 1<<20)
	defer s.Close()
	for _, line := range []string{strings.Repeat("x", 2*slotSize) + "\n", "short\n"} {
		if err := s.PutTally([]byte(line)); err != nil {
			t.Fatal(err)
		}
	}
	if text, err := os.ReadFile(filepath.Join(dir, slotName)); err != nil || strings.TrimSpace(string(text)) != "short" {
		t.Errorf("the slot holds %.20q and has %d bytes (%v)", text, len(text), err)
	}
}
