package calls

import (
	"iter"
	"runtime"
	"sync"

	"github.com/darkfork/darkfork/parity/internal/spill"
)

const (
	// BlockSize is the size from which a block of stubs should go into a Journal.
	BlockSize = 32 << 10
	// Blocks beyond this many bytes spill to a temporary file.
	maxBufferedBlocks = 2 << 20
)

// A Journal collects blocks of encoded stubs from any number of goroutines, and afterwards gives them
// back. The zero Journal is empty.
type Journal struct {
	mu     sync.Mutex
	blocks []spill.Span
	text   spill.Text
	err    error
}

// Add copies a block.
func (j *Journal) Add(block []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.err != nil || len(block) == 0 {
		return
	}
	at, err := spill.Append(&j.text, block, maxBufferedBlocks)
	j.blocks, j.err = append(j.blocks, at), err
}

// Blocks yields the blocks, in no fixed order.
func (j *Journal) Blocks() iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 0; i < len(j.blocks) && j.err == nil; i++ {
			block, err := j.text.Read(j.blocks[i])
			if j.err = err; err != nil || !yield(string(block)) {
				return
			}
		}
	}
}

// Share divides the blocks among one call of work on each core, and waits for those.
func (j *Journal) Share(work func(blocks <-chan string)) {
	blocks := make(chan string)
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() { work(blocks) })
	}
	for block := range j.Blocks() {
		blocks <- block
	}
	close(blocks)
	workers.Wait()
}

// Err returns the error from writing or reading the temporary file, if any.
func (j *Journal) Err() error { return j.err }

// Close removes the temporary file, if there is one.
func (j *Journal) Close() { j.text.Close() }
