package spark

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"math"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/google/uuid"

	"github.com/darkfork/darkfork/parity/table/internal/plan"
)

// Query implements plan.Engine. Rows are streamed in batches, as fast as row consumes them.
func (e *Engine) Query(ctx context.Context, query string, _ bool, row func(plan.Row) error) error {
	return e.execute(ctx, fields{"root": sqlRelation(query)}, row)
}

func sqlRelation(query string) fields { return fields{"sql": fields{"query": query}} }

// execute runs a plan. If ctx ends, it interrupts the work and waits up to closeTimeout for the cluster to stop.
// Just closing the stream would leave the work running, and it might create a table after Close has dropped them
// all.
func (e *Engine) execute(ctx context.Context, what fields, row func(plan.Row) error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	id := uuid.NewString()
	running, closeStream := context.WithCancel(context.WithoutCancel(ctx))
	defer closeStream()
	defer context.AfterFunc(ctx, func() {
		defer time.AfterFunc(closeTimeout, closeStream).Stop()
		for tick := time.Tick(time.Second); running.Err() == nil; <-tick { // retry, in case the interrupt arrived before the work
			_ = e.call(running, "Interrupt", fields{"interruptType": "INTERRUPT_TYPE_OPERATION_ID", "operationId": id}, nil)
		}
	})()
	err := e.executePlan(running, fields{"plan": what, "operationId": id}, row)
	return cmp.Or(ctx.Err(), err)
}

// executePlan sends one ExecutePlan request, records its progress, and passes its rows to row, which may be nil.
func (e *Engine) executePlan(ctx context.Context, request fields, row func(plan.Row) error) error {
	e.done.Store(math.Float64bits(-1))
	return e.call(ctx, "ExecutePlan", request, func(r reply) error {
		var done, all int64
		for _, stage := range r.list("execution_progress", "stages") {
			s := reply{stage.Message()}
			done, all = done+s.get("num_completed_tasks").Int(), all+s.get("num_tasks").Int()
		}
		if all > 0 {
			e.done.Store(math.Float64bits(float64(done) / float64(all)))
		}
		if batch := r.get("arrow_batch", "data").Bytes(); len(batch) > 0 && row != nil {
			return eachRow(batch, row)
		}
		return nil
	})
}

func eachRow(batch []byte, each func(plan.Row) error) error {
	in, err := ipc.NewReader(bytes.NewReader(batch))
	if err != nil {
		return err
	}
	defer in.Release()
	for in.Next() {
		columns := in.RecordBatch().Columns()
		row := make(plan.Row, len(columns))
		for at := range int(in.RecordBatch().NumRows()) {
			for i, column := range columns {
				row[i] = sql.NullString{}
				if column.IsValid(at) && column.NullN() < column.Len() {
					row[i] = sql.NullString{String: strings.Clone(column.ValueStr(at)), Valid: true}
				}
			}
			if err := each(row); err != nil {
				return err
			}
		}
	}
	return in.Err()
}
