package telemetry

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// newBatcher returns the SDK's batch span processor, whose bounded queue silently drops spans when
// it is full. Counting the spans that go in and come out shows how many are lost.
func newBatcher(exporter sdktrace.SpanExporter, meter metric.Meter) (sdktrace.SpanProcessor, error) {
	ended, err1 := meter.Int64Counter("darkfork.spans.ended", metric.WithDescription("Sampled spans that were offered for export."))
	exported, err2 := meter.Int64Counter("darkfork.spans.exported", metric.WithDescription("Spans in batches that the collector took."))
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	ended.Add(context.Background(), 0)
	exported.Add(context.Background(), 0)
	return countingProcessor{sdktrace.NewBatchSpanProcessor(countingExporter{exporter, exported}), ended}, nil
}

type countingProcessor struct {
	sdktrace.SpanProcessor
	ended metric.Int64Counter
}

func (p countingProcessor) OnEnd(span sdktrace.ReadOnlySpan) {
	p.ended.Add(context.Background(), 1)
	p.SpanProcessor.OnEnd(span)
}

type countingExporter struct {
	sdktrace.SpanExporter
	exported metric.Int64Counter
}

func (e countingExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	err := e.SpanExporter.ExportSpans(ctx, spans)
	if err == nil {
		e.exported.Add(context.Background(), int64(len(spans)))
	}
	return err
}
