//go:build unix

package shell

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAShellGetsTheSameWordsBack(t *testing.T) {
	words := []string{"plain", "", "two words", "it's", "$HOME", "`true`", "a;b", "*", "~", "=x", "a\nb", "-%s\\n\x1b1\u202e\xff'!$(false)", `back\slash`, "GET /c/{{client}}"}
	out, err := exec.Command("sh", "-c", Command(append([]string{"printf", "%s|"}, words...)...)).Output()
	if want := strings.Join(words, "|") + "|"; err != nil || string(out) != want {
		t.Errorf("got %q, %v, want %q", out, err, want)
	}
	if got := Command("darkfork", "--run=a", "s3://b/c.csv"); got != "darkfork --run=a s3://b/c.csv" {
		t.Errorf("plain words are quoted: %s", got)
	}
}
