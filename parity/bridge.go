package parity

import (
	"context"

	"github.com/darkfork/darkfork/parity/internal/bridge"
	"github.com/darkfork/darkfork/parity/internal/score"
)

func init() {
	bridge.NewEngine = func(options any) (bridge.Engine, error) {
		cfg, err := options.(Options).validate()
		if err != nil {
			return bridge.Engine{}, err
		}
		return bridge.Engine{
			Compare: newComparer(cfg.scorer.comparison).compare,
			Judge: func(ctx context.Context, total *score.Score) (any, error) {
				return cfg.judge.result(ctx, total, new(history))
			},
		}, nil
	}
}
