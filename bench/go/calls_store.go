//go:build ours

package main

import (
	"context"

	"go.dagstack.dev/config"
)

func openStore() *config.Store {
	return keep(must(config.OpenStore(ctx, "store", config.StoreOptions{})))
}

// writing gives write the entry's revision, and expects the next.
func writing(id string, write func(store *config.Store, at uint64) (uint64, error)) runner {
	store := openStore()
	at := must(store.Schema(ctx, id)).Revision
	return timed(func() bool {
		at++
		return must(write(store, at-1)) == at
	})
}

func atNextLevel() config.Tree { return config.Tree{"level": nextLevel()} }

func storeCall(name string) runner {
	switch name {
	case "Store.open":
		return timed(func() string {
			store := must(config.OpenStore(ctx, "store", config.StoreOptions{}))
			defer store.Close()
			return store.Location()
		})
	case "Store.get":
		return each(inStore((*config.Store).Get), plan.Entry...)
	case "Store.get, wide":
		return each(inStore((*config.Store).Get), "wide")
	case "Store.entry":
		return shown(inStore((*config.Store).Entry), plan.Entry, func(entry config.StoreEntry) any { return entry.Value })
	case "Store.schema":
		return shown(inStore((*config.Store).Schema), plan.Entry, func(found config.StoreSummary) any { return found.Name })
	case "Store.list":
		return shown(openStore().List, []context.Context{ctx}, length)
	case "Store.history":
		store := openStore()
		return one(func() []config.StoreRevision { return must(store.History(ctx, "long", false)) }, length)
	case "Store.source":
		store := openStore()
		return loading("", func() settings { return from(store.Source(plan.Entry[0])) })
	case "Store.subscribe":
		store := openStore()
		return timed(func() bool {
			subscription := must(store.Subscribe(ctx, "edited", func(config.StoreEvent) {}))
			defer subscription.Unsubscribe()
			return subscription.Active
		})
	case "Store.subscribe, set to callback":
		store := openStore()
		return hearing(func(heard chan<- int64) {
			must(store.Subscribe(ctx, "edited", func(event config.StoreEvent) {
				heard <- int64(event.NewValue.(config.Tree)["level"].(int))
			}))
		}, func(level int64) { must(store.Set(ctx, "edited", config.Tree{"level": level})) })
	case "Store.set":
		return writing("edited", func(store *config.Store, _ uint64) (uint64, error) {
			return store.Set(ctx, "edited", atNextLevel())
		})
	case "Store.set, wide":
		return writing("wide-edited", func(store *config.Store, _ uint64) (uint64, error) {
			plan.Wide["level"] = nextLevel()
			return store.Set(ctx, "wide-edited", plan.Wide)
		})
	case "Store.set_if":
		return writing("edited", func(store *config.Store, at uint64) (uint64, error) {
			return store.SetIf(ctx, "edited", atNextLevel(), at)
		})
	case "Store.rollback":
		for range 2 {
			must(openStore().Set(ctx, "edited", atNextLevel()))
		}
		return writing("edited", func(store *config.Store, at uint64) (uint64, error) {
			return store.Rollback(ctx, "edited", at-1)
		})
	case "Store.register":
		store, registration := openStore(), config.Registration{Schema: plan.Schema, Name: "edited"}
		at := must(store.Register(ctx, "edited", registration))
		return timed(func() bool { return must(store.Register(ctx, "edited", registration)) == at })
	case "Store.register and delete":
		store, registration := openStore(), config.Registration{Schema: plan.Schema, Name: "brief", Seed: config.Tree{}}
		return timed(func() bool {
			return must(store.Register(ctx, "brief", registration))+1 == must(store.Delete(ctx, "brief"))
		})
	}
	return nil
}

func inStore[R any](read func(*config.Store, context.Context, string) (R, error)) func(id string) (R, error) {
	store := openStore()
	return func(id string) (R, error) { return read(store, ctx, id) }
}
