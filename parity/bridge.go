package parity

import (
	"context"

	"github.com/darkfork/darkfork/parity/internal/bridge"
	"github.com/darkfork/darkfork/parity/internal/score"
)

func init() {
	bridge.NewEngine = func(options any) (bridge.Engine, error) {
		s, err := options.(Options).settle()
		if err != nil {
			return bridge.Engine{}, err
		}
		return bridge.Engine{
			Compare: newComparer(s).compare,
			Judge: func(ctx context.Context, total *score.Score) (any, error) {
				return s.result(ctx, total, new(history))
			},
		}, nil
	}
}
