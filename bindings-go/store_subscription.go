package config

import (
	"context"
	"fmt"
	"runtime/debug"

	"go.dagstack.dev/config/internal/native"
)

// Subscribe calls callback with each later change to the entry id, or to any if id is empty. kinds
// limits the events, if given. The calls come in order, one at a time, and a panic in one is logged.
// ctx covers only the subscribing: it lasts until [Subscription.Unsubscribe] or [Store.Close].
func (s *Store) Subscribe(ctx context.Context, id string, callback func(StoreEvent), kinds ...StoreEventKind) (*Subscription, error) {
	if callback == nil {
		return nil, adapterError(invalidArgument("the callback is nil"))
	}
	var ids []string
	if id != "" {
		ids = []string{id}
	}
	args := native.Args{}.Texts(ids).Count(len(kinds))
	for _, kind := range kinds {
		args = args.Text(string(kind))
	}
	reply, err := s.call(ctx, native.Call{Op: native.StoreListen, Args: args})
	if err != nil {
		return nil, err
	}
	d := &storeDelivery{store: s, listening: reply.Object, callback: callback}
	s.deliveries.Store(d, nil)
	go d.run()
	return &Subscription{Active: true, Path: id, unsubscribe: d.stop}, nil
}

// storeDelivery gives one callback its events. Its goroutine keeps a dropped store open.
type storeDelivery struct {
	store     *Store
	listening *native.Object
	callback  func(StoreEvent)
}

func (d *storeDelivery) run() {
	var encoded native.Results
	defer func() {
		if encoded == "" {
			d.store.deliveries.Delete(d)
			return
		}
		// The callback panicked, or ended the goroutine as t.Fatal does.
		if panicked := recover(); panicked != nil {
			// Decoded again, as the callback may have changed its copy.
			d.logPanic(panicked, decodeStoreEvent(encoded))
		}
		go d.run()
	}()
	next := native.Call{Op: native.NextStoreEvent, Subject: d.listening, Host: environments{d.store.env}.answer}
	for {
		reply, err := run(next)
		if err != nil {
			orDefaultLogger(d.store.warnings.logger).Error("a store's change could not be delivered: " + err.Error())
			continue
		}
		if encoded = reply.Results; encoded == "" {
			return
		}
		d.callback(decodeStoreEvent(encoded))
	}
}

func (d *storeDelivery) logPanic(panicked any, event StoreEvent) {
	message := "a store subscription's callback panicked"
	scrub := native.Call{Op: native.ScrubValues, Args: native.Args{}.Text(fmt.Sprint(panicked))}
	if reply, err := runOnTree(scrub, []any{event.OldValue, event.NewValue}); err == nil {
		message += ": " + reply.Results.Text()
	}
	orDefaultLogger(d.store.warnings.logger).Error(message, "id", event.ID, "stack", string(debug.Stack()))
}

func (d *storeDelivery) stop() {
	native.Call{Op: native.StopListening, Subject: d.listening}.Run()
}
