package cli

import (
	"log/slog"
	"os"
	"sync"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// A Bar is a progress bar on standard error. Its Logger clears the bar before writing a line.
type Bar struct {
	Terminal bool // standard error is a terminal; if not, the caller should log progress instead
	Logger   *slog.Logger

	mu  sync.Mutex
	bar *progressbar.ProgressBar // nil unless one is shown
}

// NewBar returns a Bar that shows nothing until Draw is called.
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

// Draw updates the bar. The first call, and the first after End, only creates it, because no time
// has passed yet to compute a rate from.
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

// End removes the bar from the terminal.
func (b *Bar) End() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bar != nil {
		_ = b.bar.Clear()
		b.bar = nil
	}
}
