// A web service that reconfigures without a restart. Edit app-config.yaml while it runs.
//
//	go run . app-config.yaml
//	curl http://127.0.0.1:8080/
package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"go.dagstack.dev/config"
)

type greeting struct {
	Text   string `validate:"required"`
	Repeat int    `validate:"min=1,max=10"`
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: service APP-CONFIG.yaml")
	}
	log.Fatal(serve(os.Args[1]))
}

func serve(path string) error {
	// The socket is opened once, so a new address has to wait for a restart.
	cfg, err := config.Load(context.Background(), path, config.WithFrozen("listen"))
	if err != nil {
		return err
	}
	defer cfg.Close()

	// This starts the watching, and keeps out any edit that would make the greeting invalid.
	subscription := cfg.OnSectionChange("greeting", new(greeting), func(_, new any) {
		slog.Info("the greeting changed", "text", new.(*greeting).Text)
	})
	if err := subscription.Err(); err != nil {
		return err
	}

	address, err := cfg.GetString("listen")
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Printf("listening on http://%s\n", listener.Addr())
	server := http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		// One view for each request, so that it sees one configuration throughout.
		Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { greet(w, cfg.View()) }),
	}
	return server.Serve(listener)
}

func greet(w http.ResponseWriter, view *config.Reader) {
	var g greeting
	if err := view.GetSection("greeting", &g); err != nil {
		slog.Error("no greeting", "error", err)
		w.WriteHeader(http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprintf(w, "%s(version %d)\n", strings.Repeat(g.Text+" ", g.Repeat), view.Version())
}
