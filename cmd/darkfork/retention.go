package main

import (
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/cmd/darkfork/internal/retention"
)

func (a *app) folder() capture.Sink {
	if keep := time.Duration(a.config.Retention); keep > 0 {
		return retention.Folder(a.config.Lake, keep, a.logger)
	}
	return capture.Folder(a.config.Lake)
}
