package proxy

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/darkfork/darkfork/proxy/internal/translate"
	"github.com/darkfork/darkfork/proxy/internal/translate/redisstore"
)

// openTranslator makes the part that follows minted values, with its store.
func (p *Proxy) openTranslator(o *Options) error {
	to := translate.Options{TTL: o.MintedTTL, Size: o.MaxMinted, Budget: p.recorder.Budget(), MaxBody: p.recorder.MaxBody()}
	if o.MintedStore != "" {
		store, err := redisstore.Open(redisstore.Options{
			URL: o.MintedStore, Key: p.recorder.DeriveKey("minted store"), TTL: o.MintedTTL, Dial: p.shared.Files.DialSpare, Logger: o.Logger,
		})
		if err != nil {
			return fmt.Errorf("minted_store: %w", err)
		}
		to.Shared, p.mintedStore = store, store
	}
	p.translator = translate.New(to)
	if o.Meter == nil {
		return nil
	}
	return observeMinted(o.Meter, p.translator)
}

func observeMinted(meter metric.Meter, t *translate.Translator) error {
	learned, err1 := meter.Int64ObservableCounter("darkfork.minted.learned",
		metric.WithDescription("Sessions, ids and other minted values that were learned."))
	translated, err2 := meter.Int64ObservableCounter("darkfork.legs.translated",
		metric.WithDescription("Test legs that got a value of the test path's in the place of production's."))
	entries, err3 := meter.Int64ObservableGauge("darkfork.minted.entries",
		metric.WithDescription("Entries for minted values in memory. A value has two to four."))
	held, err4 := meter.Int64ObservableGauge("darkfork.minted.held", metric.WithUnit("By"),
		metric.WithDescription("Their bytes, against max_minted."))
	maxHeld, err5 := meter.Int64ObservableGauge("darkfork.max_minted", metric.WithUnit("By"),
		metric.WithDescription("The memory for minted values."))
	forgotten, err6 := meter.Int64ObservableCounter("darkfork.minted.forgotten",
		metric.WithDescription("Entries that memory has dropped, by why: full or expired."))
	if err := errors.Join(err1, err2, err3, err4, err5, err6); err != nil {
		return err
	}
	_, err := meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		s := t.Stats()
		o.ObserveInt64(learned, s.Learned)
		o.ObserveInt64(translated, s.Replaced)
		if m := s.Memory; m != nil {
			o.ObserveInt64(entries, m.Entries)
			o.ObserveInt64(held, m.Bytes)
			o.ObserveInt64(maxHeld, m.MaxBytes)
			o.ObserveInt64(forgotten, m.Evicted, metric.WithAttributes(attribute.String("reason", "full")))
			o.ObserveInt64(forgotten, m.Expired, metric.WithAttributes(attribute.String("reason", "expired")))
		}
		return nil
	}, learned, translated, entries, held, maxHeld, forgotten)
	return err
}
