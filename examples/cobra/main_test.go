package main

import (
	"context"
	"net/http/httptest"
	"testing"

	"github.com/spf13/cobra"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheCartFollowsItsLimit(t *testing.T) {
	cmd := new(cobra.Command)
	cmd.SetContext(context.Background())
	cfg, err := load(cmd)
	check(t, err)
	defer cfg.Close()

	check(t, cfg.Set("max_items", 3))

	reply := httptest.NewRecorder()
	cart(cfg)(reply, nil)
	if got := reply.Body.String(); got != `{"max_items":3,"name":"Corner shop"}`+"\n" {
		t.Fatal(got)
	}
}
