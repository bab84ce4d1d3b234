package config

import (
	"context"
	"runtime"
	"slices"

	"go.dagstack.dev/config/internal/native"
)

// Instances gives the running processes that follow the entry, sorted by name, each with the revision that it runs.
func (s *Store) Instances(ctx context.Context, id string) ([]StoreInstance, error) {
	return askStore(ctx, s, listOf(decodeStoreInstance), "store_instances", label(id))
}

// ReportUnhealthy says that this process does not work well with the values that it runs now, until they change.
func (s *Store) ReportUnhealthy(reason string) {
	_, _ = run("store_report_unhealthy", s.core, label(reason))
}

// ReportHealthy takes back [Store.ReportUnhealthy].
func (s *Store) ReportHealthy() { _, _ = run("store_report_healthy", s.core) }

// isPanicking says whether a panic has called its caller. Unlike recover, it leaves the panic as it is.
func isPanicking() bool {
	var callers [16]uintptr
	return slices.ContainsFunc(callers[:runtime.Callers(0, callers[:])], func(pc uintptr) bool {
		return runtime.FuncForPC(pc-1).Name() == "runtime.gopanic"
	})
}

func decodeLabels(r *native.Results) map[string]string {
	labels := map[string]string{}
	for name, value := range decodeOrZero[Tree](r) {
		labels[name], _ = value.(string)
	}
	return labels
}
