package cli

import (
	"log/slog"
	"os"
	"sync"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// A Bar shows progress on standard error. Its Logger keeps clear of it.
type Bar struct {
	Terminal bool // if not, progress belongs in log lines
	Logger   *slog.Logger

	mu  sync.Mutex
	bar *progressbar.ProgressBar // nil unless one is shown
}

// NewBar shows nothing yet.
func NewBar() *Bar {
	b := &Bar{Terminal: term.IsTerminal(int(os.Stderr.Fd()))}
	b.Logger = slog.New(slog.NewTextHandler(b, nil))
	return b
}

func (b *Bar) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bar != nil {
		_ = b.bar.Clear() // the next update draws it again
	}
	return os.Stderr.Write(line)
}

// Draw shows how much is done. The first call, and the first after End, only sets the bar up:
// it has no time yet to take a rate over.
func (b *Bar) Draw(done, total int, options ...progressbar.Option) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bar == nil {
		b.bar = progressbar.NewOptions(total, append(options,
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionFullWidth(), progressbar.OptionClearOnFinish())...)
		return
	}
	_ = b.bar.Set(done) // it fails only if the terminal has gone
}

// End takes the bar away.
func (b *Bar) End() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bar != nil {
		_ = b.bar.Clear()
		b.bar = nil
	}
}
