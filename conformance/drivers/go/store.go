package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math"

	"go.dagstack.dev/config"
)

// storeRequest has the fields that only the requests about stores have.
type storeRequest struct {
	Store, Location, Bootstrap, Description string
	Token, Username, Password, Author       string
	Variables                               []string
	Secrets, Raw, Reveal                    bool
	TTL                                     *span `json:"ttl_seconds"`
	Timeout                                 *span
	TLS                                     tlsSpec
	Seed, Metadata                          json.RawMessage
	InitialValue                            json.RawMessage `json:"initial_value"`
	IfRevision                              *uint64         `json:"if_revision"`
	Revision                                uint64
	Events                                  []config.StoreEventKind
	Percents                                []int
	FirstTo                                 string `json:"first_to"`
	Bake                                    *span
	InstanceName                            string `json:"instance_name"`
	Labels                                  map[string]string
	Report                                  *bool
	Reason                                  string
}

// These outlast a load.
var (
	stores           = map[string]*config.Store{}
	storeSubscribers = map[string]*subscriber{}
	warnings         = new(warningLog)
)

func (d *driver) openStore(req request) error {
	if old := stores[req.Store]; old != nil {
		if err := old.Close(); err != nil {
			return err
		}
	}
	options := config.StoreOptions{
		Bootstrap: req.Bootstrap, Variables: req.Variables, Secrets: req.Secrets, TTL: orZero(req.TTL.duration()),
		Token: req.Token, Username: req.Username, Password: req.Password, TLS: config.TLS(req.TLS),
		Timeout: orZero(req.Timeout.duration()), Author: req.Author, MaskedKeys: req.MaskedKeys, Logger: slog.New(warnings),
		InstanceName: req.InstanceName, Labels: req.Labels, NoReport: req.Report != nil && !*req.Report,
	}
	for _, spec := range req.SecretSources {
		source, err := d.secretSource(spec)
		if err != nil {
			return err
		}
		options.SecretSources = append(options.SecretSources, source)
	}
	store, err := config.OpenStore(context.Background(), req.Location, options)
	if err == nil {
		stores[req.Store] = store
	}
	return err
}

func (d *driver) storeRequest(req request) (any, error) {
	switch ctx, store := context.Background(), stores[req.Store]; req.Op {
	case "store_open":
		return nil, d.openStore(req)
	case "store_register":
		return store.Register(ctx, req.ID, config.Registration{
			Schema: decodeOptional(req.Schema), Name: req.Name, Description: req.Description, Seed: decodeOptional(req.Seed),
			InitialValue: decodeOptional(req.InitialValue), Metadata: decodeOptional(req.Metadata),
		})
	case "store_get":
		if req.Raw {
			entry, err := store.Entry(ctx, req.ID)
			return encoded(entry.Value, err)
		}
		return encoded(store.Get(ctx, req.ID))
	case "store_entry":
		entry, err := store.Entry(ctx, req.ID)
		record := encodeSummary(entry.StoreSummary)
		record["value"] = encode(entry.Value)
		return record, err
	case "store_set":
		if req.IfRevision != nil {
			return store.SetIf(ctx, req.ID, decodeRaw(req.Value), *req.IfRevision)
		}
		return store.Set(ctx, req.ID, decodeRaw(req.Value))
	case "store_list":
		summaries, err := store.List(ctx)
		return encodeEach(summaries, encodeSummary), err
	case "store_schema":
		summary, err := store.Schema(ctx, req.ID)
		return encodeSummary(summary), err
	case "store_delete":
		return store.Delete(ctx, req.ID)
	case "store_history":
		history, err := store.History(ctx, req.ID, req.Reveal)
		return encodeEach(history, encodeRevision), err
	case "store_rollback":
		if req.IfRevision != nil {
			return store.RollbackIf(ctx, req.ID, req.Revision, *req.IfRevision)
		}
		return store.Rollback(ctx, req.ID, req.Revision)
	case "store_start_rollout":
		plan := config.RolloutPlan{Percents: req.Percents, FirstTo: req.FirstTo, Bake: orZero(req.Bake.duration())}
		if req.IfRevision != nil {
			return store.StartRolloutIf(ctx, req.ID, decodeRaw(req.Value), plan, *req.IfRevision)
		}
		return store.StartRollout(ctx, req.ID, decodeRaw(req.Value), plan)
	case "store_rollout":
		rollout, err := store.Rollout(ctx, req.ID)
		return encodeRollout(rollout), err
	case "store_pause_rollout":
		return store.PauseRollout(ctx, req.ID)
	case "store_resume_rollout":
		return store.ResumeRollout(ctx, req.ID)
	case "store_promote_rollout":
		return store.PromoteRollout(ctx, req.ID)
	case "store_abort_rollout":
		return store.AbortRollout(ctx, req.ID)
	case "store_subscribe":
		return nil, subscribeToStore(store, req)
	case "store_unsubscribe":
		storeSubscribers[req.Name].Unsubscribe()
		return nil, nil
	case "store_events":
		return storeSubscribers[req.Name].events.all(), nil
	case "store_printed":
		things := []any{store, *store}
		if req.ID != "" {
			things = append(things, must(store.Entry(ctx, req.ID)), must(store.History(ctx, req.ID, true)))
		}
		return printed(things), nil
	case "store_instances":
		instances, err := store.Instances(ctx, req.ID)
		return encodeEach(instances, encodeInstance), err
	case "store_report_unhealthy":
		store.ReportUnhealthy(req.Reason)
		return nil, nil
	case "store_report_healthy":
		store.ReportHealthy()
		return nil, nil
	case "store_close":
		return nil, store.Close()
	default:
		return nil, fmt.Errorf("unknown op %q", req.Op)
	}
}

func subscribeToStore(store *config.Store, req request) (err error) {
	if old := storeSubscribers[req.Name]; old != nil {
		old.Unsubscribe()
	}
	s := new(subscriber)
	storeSubscribers[req.Name] = s
	s.Subscription, err = store.Subscribe(context.Background(), req.ID, func(e config.StoreEvent) {
		s.events.add(object{
			"kind": e.Kind, "id": e.ID, "revision": e.Revision, "at": seconds(e.At.UnixNano()), "by": e.By,
			"old_value": encode(e.OldValue), "new_value": encode(e.NewValue), "printed": printed([]any{e, &e}),
		})
		if req.Fail == true {
			panic("a failure that was asked for")
		}
	}, req.Events...)
	return err
}

func decodeOptional(raw json.RawMessage) any {
	if raw == nil {
		return nil
	}
	return decodeRaw(raw)
}

func encodeEach[T any](items []T, encode func(T) object) []object {
	records := make([]object, len(items))
	for i, item := range items {
		records[i] = encode(item)
	}
	return records
}

func encodeSummary(s config.StoreSummary) object {
	return object{
		"id": s.ID, "name": s.Name, "description": s.Description, "metadata": encode(s.Metadata), "schema": encode(s.Schema),
		"revision": s.Revision, "updated_at": seconds(s.UpdatedAt.UnixNano()), "updated_by": s.UpdatedBy,
	}
}

func encodeRevision(r config.StoreRevision) object {
	record := object{"revision": r.Revision, "at": seconds(r.At.UnixNano()), "by": r.By, "action": r.Action, "value": encode(r.Value)}
	if r.Rollout != nil {
		record["rollout"] = encodeRollout(r.Rollout)
	}
	return record
}

func encodeRollout(r *config.Rollout) object {
	if r == nil {
		return nil
	}
	return object{
		"began": r.Began, "by": r.By, "state": r.State, "stages": r.Stages, "stage": r.Stage,
		"bake_seconds": math.Round(r.BakeSeconds), "step": r.Step, "cause": r.Cause,
	}
}

func encodeInstance(it config.StoreInstance) object {
	record := object{
		"token": it.Token, "rejected_revision": it.RejectedRevision, "rejection": it.Rejection,
		"unhealthy": it.Unhealthy, "unhealthy_revision": it.UnhealthyRevision,
	}
	for name, value := range record {
		if value == "" || value == uint64(0) {
			record[name] = nil
		}
	}
	maps.Copy(record, object{
		"key": it.Key, "name": it.Name, "seat": it.Seat, "labels": it.Labels, "started_at": seconds(it.StartedAt.UnixNano()),
		"state": it.State, "revision": it.Revision, "needs_restart": it.NeedsRestart,
	})
	return record
}

func encodeStoreError(failure *config.StoreError) object {
	fields := encodeEach(failure.Fields, func(f config.FieldError) object { return object{"path": f.Path, "message": f.Message} })
	return object{"code": failure.Code, "message": failure.Message, "fields": fields, "printed": printed([]any{failure})}
}
