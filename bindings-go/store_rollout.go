package config

import (
	"context"
	"time"

	"go.dagstack.dev/config/internal/native"
)

// RolloutPlan has the stages in which a value is to reach the instances. It needs Percents or FirstTo.
type RolloutPlan struct {
	// Percents has each stage's share of the instances, from 1 to 100 and rising.
	Percents []int
	// FirstTo, written as "key=value", starts with a stage of the instances that have this label.
	FirstTo string
	// Bake is how long each stage must run without a fault. Zero is a minute.
	Bake time.Duration
}

func (p RolloutPlan) described() map[string]any {
	plan := map[string]any{"percents": append([]int{}, p.Percents...)}
	if p.FirstTo != "" {
		plan["first_to"] = p.FirstTo
	}
	if p.Bake != 0 {
		plan["bake_seconds"] = p.Bake.Seconds()
	}
	return plan
}

// StartRollout validates the value, starts to give it to the instances stage by stage, and gives the revision.
func (s *Store) StartRollout(ctx context.Context, id string, value any, plan RolloutPlan) (uint64, error) {
	return s.write(ctx, "store_start_rollout", id, value, plan.described())
}

// StartRolloutIf is [Store.StartRollout], but fails with [CodeConflict] unless the entry is still at revision.
func (s *Store) StartRolloutIf(ctx context.Context, id string, value any, plan RolloutPlan, revision uint64) (uint64, error) {
	return s.write(ctx, "store_start_rollout", id, value, plan.described(), revision)
}

// Rollout gives the rollout that is under way, or the one that has ended if nothing was written since, or else nil.
func (s *Store) Rollout(ctx context.Context, id string) (*Rollout, error) {
	decode := func(r *native.Results) *Rollout { return decodeOptional(r, decodeRollout) }
	return askStore(ctx, s, decode, "store_rollout", label(id))
}

// PauseRollout holds the rollout at its stage, and gives the revision. A fault still rolls it back.
func (s *Store) PauseRollout(ctx context.Context, id string) (uint64, error) {
	return s.write(ctx, "store_pause_rollout", id)
}

// ResumeRollout lets a paused rollout go on, and gives the revision. Its stage bakes anew.
func (s *Store) ResumeRollout(ctx context.Context, id string) (uint64, error) {
	return s.write(ctx, "store_resume_rollout", id)
}

// PromoteRollout gives the staged value to every reader now, and gives the revision.
func (s *Store) PromoteRollout(ctx context.Context, id string) (uint64, error) {
	return s.write(ctx, "store_promote_rollout", id)
}

// AbortRollout gives the old value back to every reader, and gives the revision.
func (s *Store) AbortRollout(ctx context.Context, id string) (uint64, error) {
	return s.write(ctx, "store_abort_rollout", id)
}
